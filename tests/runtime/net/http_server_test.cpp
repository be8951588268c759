#include "runtime/net/http_server.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/runtime/config/scratch_directory.hpp"
#include "tests/runtime/net/loopback.hpp"

namespace bellows::test {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string get(const std::string& target, const std::string& host = "localhost") {
  return fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\n\r\n", target, host);
}

class HttpServerTest : public ::testing::Test {
 protected:
  // Keeps the answer to /later for the test to give, and echoes every other request.
  void handle(const ServerRequest& request, HttpServer::Respond respond) {
    if (request.path == "/throw") {
      throw std::runtime_error("a fault of the handler");
    }
    if (request.path == "/later") {
      return postponed.put(std::move(respond));
    }
    std::string text = request.method + " " + request.path;
    for (const auto& [key, value] : request.query) {
      text += fmt::format(" [{}={}]", key, value);
    }
    respond({.body = text + " " + request.body});
  }

  Result<std::unique_ptr<HttpServer>> listen() {
    return HttpServer::listen(options, std::bind_front(&HttpServerTest::handle, this));
  }

  Peer connect(const std::string& bytes) {
    if (!server) {
      server = listen().value();
    }
    Peer peer = Peer::connect(server->port());
    peer.write(bytes);
    return peer;
  }

  ServerOptions options{.address = {"127.0.0.1"}, .max_body_bytes = 100'000};
  Inbox<HttpServer::Respond> postponed;
  std::unique_ptr<HttpServer> server;
};

TEST(ListenAddress, ParsesHostAndPortOrSaysWhyNot) {
  for (const auto& [text, loopback] : {std::pair("127.0.0.1:8080", true),
                                       {"[::1]:0", true},
                                       {"localhost:1", true},
                                       {":65535", false},
                                       {"0.0.0.0:80", false},
                                       {"127.example:80", false}}) {
    const ListenAddress address = ListenAddress::parse(text).value();
    EXPECT_EQ(address.text(), text);
    EXPECT_EQ(address.loopback(), loopback) << text;
  }
  for (const char* const text : {"", "8080", "host:", "host:65536", "host:-1", "::1:80", "[x]:80", "http://a:80"}) {
    const Result<ListenAddress> address = ListenAddress::parse(text);
    ASSERT_FALSE(address) << text;
    EXPECT_THAT(address.error(), HasSubstr(text));
  }
}

TEST_F(HttpServerTest, AnswersPipelinedRequestsInOrderOnOneConnection) {
  const std::string large(100'000, 'x');
  Peer client = connect(get("/a%20b?name=x%26y+z&empty&") + "HEAD /h HTTP/1.1\r\n\r\n" +
                        "POST /p HTTP/1.1\r\nContent-Length: 100000\r\n\r\n" + large + "GET /last HTTP/1.0\r\n\r\n");
  EXPECT_THAT(client.read_message(), AllOf(StartsWith("HTTP/1.1 200 OK"), HasSubstr("X-Content-Type-Options: nosniff"),
                                           EndsWith("GET /a b [empty=] [name=x&y z] ")));
  EXPECT_THAT(client.read_head(), HasSubstr("Content-Length: 7\r\n"));
  const std::string posted = client.read_message();
  EXPECT_TRUE(posted.starts_with("HTTP/1.1 200") && posted.ends_with("POST /p " + large));
  EXPECT_THAT(client.read_message(), AllOf(HasSubstr("Connection: close"), EndsWith("GET /last ")));
  EXPECT_TRUE(client.await_close());
}

TEST_F(HttpServerTest, InvitesTheBodyOfAClientThatWaits) {
  Peer client = connect("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
  EXPECT_THAT(client.read_head(), StartsWith("HTTP/1.1 100"));
  client.write("{}");
  EXPECT_THAT(client.read_message(), EndsWith("POST / {}"));
}

TEST_F(HttpServerTest, RefusesABadRequestAndGoesOn) {
  const std::vector<std::pair<std::string, int>> cases{
      {"\x16\x03\x01 junk\r\n\r\n", 400},
      {get("/%zz"), 400},
      {get("/" + std::string(40'000, 'x')), 431},
      {"POST / HTTP/1.1\r\nContent-Length: 100001\r\n\r\n" + std::string(50'000, 'x'), 413},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfffff\r\n", 413},
      {get("/throw"), 500},
      {get("/", "rebound.test:8080"), 403},
      {get("/", "localhost.rebound.test"), 403},
      {get("/", "127.0.0.1.rebound.test"), 403},
      {get("/", "LOCALHOST:9999"), 200},
      {get("/", "[::1]:8080"), 200},
      {get("/", "127.0.0.1"), 200},
  };
  for (const auto& [request, status] : cases) {
    EXPECT_THAT(connect(request).read_message(), StartsWith(fmt::format("HTTP/1.1 {} ", status)))
        << request.substr(0, 60);
  }
}

TEST_F(HttpServerTest, ClosesOnASlowClientAndAnswers503ForASlowHandler) {
  options.timeout = 300ms;
  Peer slow = connect("GET / HT");
  EXPECT_THAT(connect(get("/later")).read_message(), StartsWith("HTTP/1.1 503"));
  EXPECT_TRUE(slow.await_close());
}

TEST_F(HttpServerTest, OnlyTheFirstAnswerCountsAndNoneAfterTheServerHasGone) {
  Peer client = connect(get("/later") + get("/later"));
  const HttpServer::Respond first = postponed.take();
  first({.body = "one"});
  const HttpServer::Respond second = postponed.take();
  first({.body = "again"});
  second({.body = "two"});
  EXPECT_THAT(client.read_message(), EndsWith("one"));
  EXPECT_THAT(client.read_message(), EndsWith("two"));
  server.reset();
  second({});
  EXPECT_EQ(client.read(1), "");
}

TEST_F(HttpServerTest, ASlowClientGivesWayWhenTheServerIsFull) {
  options.max_connections = 2;
  options.timeout = 1h;
  Peer served = connect(get("/later"));
  const HttpServer::Respond respond = postponed.take();
  Peer slow = connect("GET / HT");
  EXPECT_THAT(connect(get("/")).read_message(), StartsWith("HTTP/1.1 200"));
  EXPECT_TRUE(slow.await_close());
  respond({.body = "kept"});
  EXPECT_THAT(served.read_message(), EndsWith("kept"));
}

TEST_F(HttpServerTest, ItsPortIsTakenWhileItRunsAndFreeAtOnceAfterwards) {
  Peer client = connect(get("/"));
  client.read_message();
  options.address.port = server->port();
  EXPECT_EQ(listen().error(), "cannot listen on " + options.address.text() + ": Address already in use");
  server.reset();
  EXPECT_TRUE(listen());
}

class HttpsServerTest : public HttpServerTest {
 protected:
  HttpsServerTest() { options.tls = {files.write("tls.crt", own.certificate), files.write("tls.key", own.key)}; }

  // Empty if the server does not answer.
  std::string ask(const Identity& trusted, const Identity& shown = {},
                  const std::string& request = get("/", "a.test")) {
    Peer peer = connect("");
    if (!peer.connect_tls({.authority = trusted.certificate, .certificate = shown.certificate, .key = shown.key})) {
      return "";
    }
    peer.write(request);
    return peer.read_message();
  }

  ScratchDirectory files;
  Identity authority = issue("authority");
  Identity other = issue("other");
  Identity own = issue("server", &authority, "IP:127.0.0.1");
};

TEST_F(HttpsServerTest, AnswersOnlyClientsThatItsAuthorityHasSigned) {
  options.tls->client_authority = files.write("ca.crt", authority.certificate);
  const std::string large(100'000, 'x');
  EXPECT_TRUE(ask(authority, issue("client", &authority), "POST / HTTP/1.1\r\nContent-Length: 100000\r\n\r\n" + large)
                  .ends_with("POST / " + large));
  EXPECT_EQ(ask(authority, issue("client", &other)), "");
  EXPECT_EQ(ask(authority), "");
  EXPECT_THAT(connect(get("/")).read_message(), ::testing::Not(HasSubstr("HTTP")));
}

TEST_F(HttpsServerTest, TakesUpRenewedFilesOnceTheyAreWhole) {
  EXPECT_THAT(ask(authority), StartsWith("HTTP/1.1 200"));
  const Identity renewed = issue("server", &other, "IP:127.0.0.1");
  files.write("tls.crt", renewed.certificate);
  EXPECT_THAT(ask(authority), StartsWith("HTTP/1.1 200"));
  files.write("tls.key", renewed.key);
  EXPECT_EQ(ask(authority), "");
  EXPECT_THAT(ask(other), StartsWith("HTTP/1.1 200"));
}

TEST_F(HttpsServerTest, ClosesOnAHandshakeThatStalls) {
  options.timeout = 100ms;
  EXPECT_TRUE(connect("\x16\x03").await_close());
}

TEST_F(HttpsServerTest, DoesNotStartOnUnusableFiles) {
  options.tls->client_authority = files.write("ca.crt", "");
  EXPECT_THAT(listen().error(), AllOf(HasSubstr("ca.crt"), HasSubstr("is empty")));
  options.tls->client_authority.reset();
  files.write("tls.key", other.key);
  EXPECT_THAT(listen().error(), AllOf(HasSubstr("tls.key"), HasSubstr("does not belong")));
}

}  // namespace
}  // namespace bellows::test
