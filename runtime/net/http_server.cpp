#include "runtime/net/http_server.hpp"

#include <algorithm>
#include <tuple>

#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fmt/core.h>

#include "runtime/config/urls.hpp"
#include "runtime/net/resolver.hpp"
#include "runtime/net/server_session.hpp"

namespace bellows {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

Result<tcp::acceptor> open_acceptor(asio::io_context& io, const ListenAddress& address) {
  std::vector<std::string> hosts{"::", "0.0.0.0"};
  if (!address.host.empty()) {
    const Resolver::Addresses found = look_up(address.host);
    if (!found) {
      return failure(found.error());
    }
    // Clients of "localhost" try 127.0.0.1 more surely than ::1.
    const auto version4 =
        std::ranges::find_if(*found, [](const std::string& host) { return host.find(':') == host.npos; });
    hosts = {version4 == found->end() ? found->front() : *version4};
  }
  error_code error;
  for (const std::string& host : hosts) {
    try {
      const tcp::endpoint endpoint(asio::ip::make_address(host), address.port);
      tcp::acceptor acceptor(io, endpoint.protocol());
      acceptor.set_option(tcp::acceptor::reuse_address(true));
      if (endpoint.address().is_v6()) {
        acceptor.set_option(asio::ip::v6_only(false));
      }
      acceptor.bind(endpoint);
      acceptor.listen();
      return acceptor;
    } catch (const boost::system::system_error& thrown) {
      error = thrown.code();
    }
  }
  return failure(error.message());
}

class Listener : public std::enable_shared_from_this<Listener> {
 public:
  Listener(std::shared_ptr<ServerState> server, tcp::acceptor acceptor)
      : server_(std::move(server)), acceptor_(std::move(acceptor)), pause_(acceptor_.get_executor()) {}

  void accept() {
    acceptor_.async_accept([this, self = shared_from_this()](error_code error, tcp::socket socket) {
      if (!acceptor_.is_open()) {
        return;
      }
      if (error) {
        // Out of file descriptors, most likely. The client stays queued, so trying again at once would spin.
        pause_.expires_after(100ms);
        pause_.async_wait([self](error_code /*cancelled*/) { self->accept(); });
        return;
      }
      accept();
      if (make_room()) {
        serve(server_, std::move(socket));
      }
    });
  }

  void close() {
    error_code ignored;
    std::ignore = acceptor_.close(ignored);
    pause_.cancel();
    while (!server_->sessions.empty()) {
      (*server_->sessions.begin())->close();
    }
  }

 private:
  // The client that has kept us waiting longest gives way, so that idle and slow ones cannot lock a probe out. One
  // that has never got as far as a request goes before the scheduler's kept-alive connection.
  bool make_room() {
    const std::set<ServerSession*>& sessions = server_->sessions;
    if (sessions.size() < server_->options.max_connections) {
      return true;
    }
    const auto slowest = std::ranges::min_element(sessions, {}, [](const ServerSession* each) {
      return std::pair(each->has_made_a_request(), each->waiting_since());
    });
    if (slowest == sessions.end() || (*slowest)->waiting_since() == std::chrono::steady_clock::time_point::max()) {
      return false;
    }
    (*slowest)->close();
    return true;
  }

  std::shared_ptr<ServerState> server_;
  tcp::acceptor acceptor_;
  asio::steady_timer pause_;
};

class RunningServer final : public HttpServer {
 public:
  RunningServer(const std::shared_ptr<EventLoop>& loop, const std::shared_ptr<Listener>& listener, std::uint16_t port)
      : port_(port), thread_(loop, "http-server", [listener] { listener->close(); }) {
    loop->post([listener] { listener->accept(); });
  }

  [[nodiscard]] std::uint16_t port() const override { return port_; }

 private:
  std::uint16_t port_;
  LoopThread thread_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::listen(const ServerOptions& options, Handler handler) {
  std::optional<ServerTls> tls;
  if (options.tls) {
    Result<ServerTls> loaded = ServerTls::load(*options.tls);
    if (!loaded) {
      return failure(loaded.error());
    }
    tls = std::move(*loaded);
  }
  const auto loop = std::make_shared<EventLoop>();
  Result<tcp::acceptor> acceptor = open_acceptor(loop->io(), options.address);
  if (!acceptor) {
    return failure(fmt::format("cannot listen on {}: {}", options.address.text(), acceptor.error()));
  }
  const tcp::endpoint bound = acceptor->local_endpoint();
  const bool checks_host = !tls && is_loopback(bound.address().to_string());
  auto state =
      std::make_shared<ServerState>(ServerState{loop, options, std::move(handler), checks_host, std::move(tls)});
  return std::make_unique<RunningServer>(loop, std::make_shared<Listener>(std::move(state), std::move(*acceptor)),
                                         bound.port());
}

}  // namespace bellows
