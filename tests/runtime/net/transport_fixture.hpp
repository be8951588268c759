#pragma once

#include <gmock/gmock.h>

#include "runtime/config/urls.hpp"
#include "runtime/net/http_transport.hpp"
#include "tests/runtime/net/loopback.hpp"

namespace bellows::test {

// A transport, and the TLS server on loopback that it talks to.
class TransportFixture : public ::testing::Test {
 protected:
  using Answer = std::function<void(Peer&, const std::string& request)>;

  static void echo(Peer& peer, const std::string& request) { peer.respond(200, request); }

  void listen(LoopbackServer::Script script, bool ipv6 = false) {
    server = std::make_unique<LoopbackServer>(std::move(script), ipv6);
    config.url.address.port = server->port();
    config.server = format_server_url(config.url);
  }

  // Answers each request of a connection until it closes.
  void converse(Peer& peer, const Answer& answer) {
    if (!config.url.secure || peer.accept_tls(server_identity)) {
      for (std::string request; !(request = peer.read_message()).empty();) {
        ++requests;
        answer(peer, request);
      }
    }
    closed.put(true);
  }

  void serve(const Answer& answer = echo, bool ipv6 = false) {
    listen([this, answer](Peer& peer) { converse(peer, answer); }, ipv6);
  }

  Connector connector() {
    Result<Connector> made = Connector::make(config, options);
    if (!made) {
      throw std::runtime_error(made.error());
    }
    return *made;
  }

  Transport& client() {
    if (!transport) {
      transport = connector().transport();
    }
    return *transport;
  }

  void start(HttpRequest request = {.target = "/"}) { start(client(), std::move(request)); }
  void start(Transport& through, HttpRequest request) {
    through.send(std::move(request), [this](HttpResult result) { results.put(std::move(result)); });
  }

  HttpResult call(HttpRequest request = {.target = "/"}) {
    start(std::move(request));
    return results.take();
  }

  std::string body(HttpRequest request = {.target = "/"}) {
    const HttpResult result = call(std::move(request));
    if (!result) {
      throw std::runtime_error(result.error().message);
    }
    return result->body;
  }

  static void expect_failure(const HttpResult& result, TransportError::Kind kind, const std::string& cause) {
    ASSERT_FALSE(result) << cause;
    EXPECT_EQ(result.error().kind, kind) << result.error().message;
    EXPECT_THAT(result.error().message, ::testing::HasSubstr(cause));
    EXPECT_THAT(result.error().message, ::testing::Not(::testing::HasSubstr("SECRET")));
  }

  std::unique_ptr<Stream> open(HttpRequest request = {.target = "/"}) {
    return client().open(std::move(request), [this](StreamEvent event) { events.put(std::move(event)); });
  }

  const Identity authority = issue("authority");
  Identity server_identity = issue("server", &authority, "IP:127.0.0.1,IP:::1,DNS:localhost,DNS:api.test");
  ClusterConfig config{
      .source = "the test", .url = {.address = {"127.0.0.1"}}, .trust = {.authority = {.text = authority.certificate}}};
  TransportOptions options;
  std::atomic<int> requests = 0;
  Inbox<bool> closed;
  Inbox<HttpResult> results;
  Inbox<StreamEvent> events;
  std::unique_ptr<LoopbackServer> server;
  std::shared_ptr<Transport> transport;
};

}  // namespace bellows::test
