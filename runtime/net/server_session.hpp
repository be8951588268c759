#pragma once

#include <chrono>
#include <memory>
#include <set>

#include <boost/asio/ip/tcp.hpp>

#include "runtime/net/event_loop.hpp"
#include "runtime/net/http_server.hpp"
#include "runtime/net/server_tls.hpp"

namespace bellows {

// One client's connection to an HttpServer. Its pending operations keep it alive.
class ServerSession {
 public:
  virtual ~ServerSession() = default;

  // Since when it has been waiting for its client. The far future while its request is with the handler.
  [[nodiscard]] virtual std::chrono::steady_clock::time_point waiting_since() const = 0;
  [[nodiscard]] virtual bool has_made_a_request() const = 0;
  virtual void close() = 0;
};

// What a server's sessions have in common. It is changed on the loop's thread only.
struct ServerState {
  std::shared_ptr<EventLoop> loop;
  ServerOptions options;
  HttpServer::Handler handler;
  bool checks_host = false;
  std::optional<ServerTls> tls;
  std::set<ServerSession*> sessions;  // Those not yet closed.
};

void serve(std::shared_ptr<ServerState> server, boost::asio::ip::tcp::socket socket);

}  // namespace bellows
