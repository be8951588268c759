#include <gmock/gmock.h>

#include "runtime/kube/client_actor.hpp"
#include "tests/runtime/kube/scripted_transport.hpp"

namespace bellows::test {
namespace {

using enum ApiError::Kind;
using testing::ElementsAre;
using testing::HasSubstr;
using Wire = TransportError::Kind;

// A ClientActor on a scripted wire, in a term that lasts 10 s.
struct Client {
  explicit Client(const ClientSettings& settings = {})
      : address(supervisor.spawn<ClientActor>({.name = "client"}, wire, gate, settings)) {}

  void get(const std::string& target, Lane lane = Lane::Objects, Duration timeout = 30s) {
    address.send(Get{target, lane, timeout, note(target)});
  }

  void write(const Write& write) { address.send(Mutate{term, write, note(write.path)}); }

  Reply<ApiResult> note(const std::string& target) {
    return [this, target](const ApiResult& result) {
      EXPECT_TRUE(answers.emplace(target, result).second) << target << " was answered twice";
    };
  }

  // Empty for a success.
  [[nodiscard]] std::optional<ApiError::Kind> error(const std::string& target) const {
    const ApiResult& answer = answers.at(target);
    return answer ? std::nullopt : std::optional(answer.error().kind);
  }

  [[nodiscard]] std::vector<std::string> paths_sent() const {
    std::vector<std::string> paths;
    paths.reserve(wire->sent.size());
    for (const auto& [request, at] : wire->sent) {
      paths.push_back(request.target.substr(0, request.target.find('?')));
    }
    return paths;
  }

  [[nodiscard]] std::vector<Duration> times_sent() const {
    std::vector<Duration> times;
    times.reserve(wire->sent.size());
    for (const auto& [request, at] : wire->sent) {
      times.push_back(at - start);
    }
    return times;
  }

  Simulation simulation;
  Instant start = simulation.boot();
  std::shared_ptr<ScriptedTransport> wire = std::make_shared<ScriptedTransport>(simulation);
  std::shared_ptr<LeaseGate> gate = std::make_shared<LeaseGate>(simulation);
  Term term = gate->open(start + 10s);
  std::map<std::string, ApiResult> answers;
  Supervisor supervisor{simulation.scheduler(), simulation, 1};
  ApiClient::Address address;
};

TEST(ApiClient, RetriesOnlyWhatIsSafeToSendAgain) {
  enum class Call { Read, GuardedWrite, BareWrite };
  using enum Call;
  struct Case {
    std::string_view name;
    Call call;
    HttpResult first;
    std::vector<Duration> times;
    std::optional<ApiError::Kind> error{};
  };
  const std::vector<Case> cases{
      {"429 waits out Retry-After", BareWrite, status(429, "", 2s), {0s, 2s}},
      {"429 without it waits a second", Read, status(429), {0s, 1s}},
      {"a wait beyond the deadline is not begun", Read, status(429, "", 31s), {0s}, TooManyRequests},
      {"nothing was sent", BareWrite, broken(Wire::NotSent), {0s, 250ms}},
      {"a read was cut off", Read, broken(Wire::Interrupted), {0s, 250ms}},
      {"a write was cut off", GuardedWrite, broken(Wire::Interrupted), {0s}, Interrupted},
      {"5xx without Retry-After", GuardedWrite, status(500), {0s}, Server},
      {"5xx with it, and a precondition", GuardedWrite, status(503, "", 1s), {0s, 1s}},
      {"5xx with it, and no precondition", BareWrite, status(503, "", 1s), {0s}, Server},
      {"a conflict is for the caller", GuardedWrite, status(409), {0s}, Conflict},
      {"so is a refusal", Read, status(403), {0s}, Forbidden},
  };
  for (const Case& row : cases) {
    SCOPED_TRACE(row.name);
    Client client;
    client.wire->script = {row.first};
    if (row.call == Read) {
      client.get("/a");
    } else {
      client.write({.path = "/a", .guarded = row.call == GuardedWrite});
    }
    client.simulation.advance(1min);
    EXPECT_EQ(client.times_sent(), row.times);
    EXPECT_EQ(client.error("/a"), row.error);
  }
}

TEST(ApiClient, GivesUpAfterTenRefusalsOrThreeTriesWithNoAnswer) {
  for (const auto& [answer, tries] : {std::pair{status(429), 10U}, {broken(Wire::NotSent), 3U}}) {
    Client client;
    client.wire->otherwise = answer;
    client.get("/a");
    client.simulation.advance(1min);
    EXPECT_EQ(client.wire->sent.size(), tries);
    EXPECT_TRUE(client.error("/a"));
  }
}

TEST(ApiError, ComesFromAStatusOrElseFromTheCode) {
  struct Case {
    int code;
    std::string body;
    ApiError::Kind kind;
    std::string message;
  };
  const std::vector<Case> cases{
      {409, R"({"code":409,"reason":"AlreadyExists","message":"it exists"})", AlreadyExists, "it exists"},
      {409, R"({"code":409,"reason":"Novel","message":"two\nlines"})", Conflict, "two lines"},
      {422, R"({"code":422,"reason":"Invalid","message":"bad"})", Invalid, "bad"},
      {502, "<html>\n<h1>Bad Gateway\xff</h1>\r\n", Server, "HTTP 502: <html> <h1>Bad Gateway?</h1>"},
      {503, std::string(5000, 'x'), Server, "HTTP 503: " + std::string(2048, 'x')},
      {404, R"({"code":"none"})", NotFound, R"(HTTP 404: {"code":"none"})"},
      {401, "[]", Unauthorized, "HTTP 401: []"},
  };
  for (const Case& row : cases) {
    const ApiError error = to_api_result(status(row.code, row.body)).error();
    EXPECT_EQ(error.message, row.message);
    EXPECT_EQ(error.kind, row.kind) << row.message;
    EXPECT_EQ(error.code, row.code);
  }
}

TEST(ApiClient, ChecksTheGateAfterTheRateLimit) {
  Client client({.qps = 0.05, .burst = 1});
  client.write({.path = "/in-time"});
  client.write({.path = "/late"});
  client.simulation.advance(1min);
  EXPECT_THAT(client.paths_sent(), ElementsAre("/in-time"));
  EXPECT_EQ(client.error("/late"), NotLeading);
}

TEST(ApiClient, ChecksTheGateAfterConnecting) {
  Client client;
  client.wire->connecting = 2s;
  client.write({.path = "/a"});
  client.simulation.advance(1s);
  client.gate->close();
  client.simulation.advance(1s);
  EXPECT_THAT(client.paths_sent(), ElementsAre());
  EXPECT_EQ(client.error("/a"), NotLeading);
  EXPECT_FALSE(client.gate->writes_in_flight());
  EXPECT_FALSE(client.gate->write_in_doubt());
}

TEST(ApiClient, DoesNotRetryAWriteInALaterTerm) {
  Client client;
  client.wire->script = {status(429, "", 2s)};
  client.write({.path = "/a"});
  client.simulation.advance(1s);
  client.gate->close();
  ASSERT_NE(client.gate->open(client.start + 1h), client.term);
  client.simulation.advance(1min);
  EXPECT_THAT(client.times_sent(), ElementsAre(0s));
  EXPECT_EQ(client.error("/a"), NotLeading);
}

TEST(ApiClient, EndsAWritesDeadlineWithItsTermButNotAReads) {
  Client client;
  client.wire->hangs = [](const HttpRequest&) { return true; };
  client.simulation.advance(6500ms);
  client.write({.path = "/write"});
  client.get("/read?limit=1");
  client.simulation.settle();
  ASSERT_EQ(client.wire->sent.size(), 2U);
  EXPECT_EQ(client.wire->sent[0].request.timeout, 3500ms);
  EXPECT_EQ(client.wire->sent[0].request.target, "/write?fieldManager=bellows&timeout=3.5s");
  EXPECT_EQ(client.wire->sent[1].request.target, "/read?limit=1&timeout=30s");
  EXPECT_TRUE(client.gate->writes_in_flight());

  client.simulation.advance(3500ms);
  EXPECT_EQ(client.error("/write"), Interrupted);
  EXPECT_FALSE(client.gate->writes_in_flight());
}

TEST(ApiClient, TellsTheServerOnlyTheTimeThatConnectingHasLeft) {
  Client client;
  client.wire->connecting = 7s;
  client.write({.path = "/write"});
  client.get("/read");
  client.simulation.advance(7s);
  ASSERT_EQ(client.wire->sent.size(), 2U);
  EXPECT_EQ(client.wire->sent[0].request.target, "/write?fieldManager=bellows&timeout=3s");
  EXPECT_EQ(client.wire->sent[1].request.target, "/read?timeout=23s");
}

TEST(ApiClient, LeavesAWriteInDoubtWhenItsOutcomeIsUnknown) {
  for (const auto& [answer, in_doubt] :
       {std::pair{status(200), false}, {status(409), false}, {status(504), true}, {broken(Wire::Interrupted), true}}) {
    Client client;
    client.wire->script = {answer};
    client.write({.path = "/a"});
    client.simulation.settle();
    EXPECT_EQ(client.gate->write_in_doubt(), in_doubt);
  }
}

TEST(ApiClient, LetsAScaleOvertakeStatusAndEvents) {
  Client client({.qps = 1, .burst = 1});
  client.write({.urgency = Write::Urgency::Status, .path = "/status-1"});
  client.write({.urgency = Write::Urgency::Status, .path = "/status-2"});
  client.write({.urgency = Write::Urgency::Event, .path = "/event"});
  client.write({.urgency = Write::Urgency::Scale, .path = "/scale"});
  client.simulation.advance(5s);
  EXPECT_THAT(client.paths_sent(), ElementsAre("/status-1", "/scale", "/event", "/status-2"));
}

TEST(ApiClient, SendsABacklogOfStatusEightAtATimeButAScaleWithTheNextToken) {
  Client client({.qps = 100, .burst = 8});
  for (int each = 0; each < 23; ++each) {
    client.write({.urgency = Write::Urgency::Status, .path = "/status-" + std::to_string(each)});
  }
  client.simulation.advance(90ms);
  client.write({.urgency = Write::Urgency::Scale, .path = "/scale"});
  client.simulation.advance(5s);
  std::vector<Duration> expected(8, 0s);
  expected.insert(expected.end(), 8, 80ms);
  expected.emplace_back(90ms);
  expected.insert(expected.end(), 7, 160ms);
  EXPECT_EQ(client.times_sent(), expected);
}

TEST(ApiClient, DoesNotWaitForEightTokensAtALowRate) {
  Client client({.qps = 1, .burst = 8});
  for (int each = 0; each < 9; ++each) {
    client.write({.path = "/eviction-" + std::to_string(each)});
  }
  client.simulation.advance(9s);
  EXPECT_EQ(client.times_sent().at(8), 1100ms);
}

TEST(ApiClient, LetsNoBacklogOfReadsStarveStatus) {
  Client client({.qps = 100, .burst = 8});
  for (int each = 0; each < 50; ++each) {
    client.write({.urgency = Write::Urgency::Status, .path = "/status-" + std::to_string(each)});
  }
  for (int each = 0; each < 50; ++each) {
    client.get("/read-" + std::to_string(each));
  }
  client.simulation.advance(200ms);
  EXPECT_THAT(client.paths_sent(), testing::IsSupersetOf({"/status-17", "/read-9"}));
}

TEST(ApiClient, LetsNoHungLaneDelayAnother) {
  Client client;
  client.wire->hangs = [](const HttpRequest& request) { return request.target.starts_with("/custom"); };
  for (int each = 0; each < 100; ++each) {
    client.get("/custom/" + std::to_string(each), Lane::CustomMetrics);
  }
  client.get("/cpu", Lane::ResourceMetrics);
  client.simulation.settle();
  EXPECT_THAT(client.answers, ElementsAre(testing::Key("/cpu")));
  EXPECT_EQ(client.wire->sent.size(), 10U + 1);

  client.simulation.advance(10 * 30s);
  EXPECT_EQ(client.answers.size(), 101U);
}

TEST(ApiClient, SpendsTheBurstAndThenKeepsToTheRateRetriesIncluded) {
  Client client({.qps = 10, .burst = 2});
  client.wire->script = {status(429, "", 0s)};
  for (const char* target : {"/a", "/b", "/c", "/d"}) {
    client.get(target);
  }
  client.simulation.advance(1s);
  EXPECT_THAT(client.times_sent(), ElementsAre(0s, 0s, 100ms, 200ms, 300ms));
}

TEST(ApiClient, ReadsButNeverWritesInADryRun) {
  Client client({.dry_run = true});
  client.write({.path = "/write"});
  client.get("/read");
  client.simulation.advance(1min);
  EXPECT_THAT(client.paths_sent(), ElementsAre("/read"));
  EXPECT_EQ(client.answers.at("/write").error().message, "this is a dry run");
}

TEST(ApiClient, LogsAnOutageOnceAndItsEndOnce) {
  Client client;
  client.wire->otherwise = broken(Wire::NotSent);
  for (int each = 0; each < 20; ++each) {
    client.get(std::to_string(each));
    client.simulation.advance(1s);
  }
  client.wire->otherwise = status(404);
  client.get("/a");
  client.get("/b");
  client.simulation.advance(1s);
  EXPECT_THAT(client.simulation.log(),
              ElementsAre(HasSubstr("cannot reach the API server, and keeps trying: the wire broke"),
                          HasSubstr("answers again")));
}

TEST(ApiClient, LogsEachOfTheServersWarningsOnce) {
  Client client;
  client.wire->otherwise = HttpResponse{.status = 200, .warnings = {"v1 is deprecated"}};
  client.get("/a");
  client.get("/b");
  client.simulation.settle();
  EXPECT_THAT(client.simulation.log(), ElementsAre(HasSubstr("v1 is deprecated")));
}

TEST(LeaseGate, LapsesAtItsDeadlineAndCannotBeRevived) {
  Simulation clock;
  LeaseGate gate(clock);
  EXPECT_FALSE(gate.snapshot().leading);
  const Term term = gate.open(clock.boot() + 10s);
  clock.advance(9s);
  EXPECT_TRUE(gate.extend(term, clock.boot() + 10s));
  clock.advance(10s - 1ns);
  EXPECT_EQ(gate.time_left(term), 1ns);
  EXPECT_TRUE(gate.snapshot().leading);

  clock.advance(1ns);
  EXPECT_FALSE(gate.extend(term, clock.boot() + 10s));
  EXPECT_EQ(gate.time_left(term), std::nullopt);
  EXPECT_FALSE(gate.snapshot().leading);
}

TEST(LeaseGate, KnowsOnlyThePresentTerm) {
  const Simulation clock;
  LeaseGate gate(clock);
  const Term first = gate.open(clock.boot() + 10s);
  gate.close();
  EXPECT_EQ(gate.time_left(first), std::nullopt);
  const Term second = gate.open(clock.boot() + 10s);
  EXPECT_EQ(second, Term{2});
  EXPECT_EQ(gate.time_left(first), std::nullopt);
  EXPECT_FALSE(gate.extend(first, clock.boot() + 1h));
  EXPECT_EQ(gate.time_left(second), 10s);
}

TEST(LeaseGate, DoubtsAnUnansweredWriteForFifteenSeconds) {
  Simulation clock;
  LeaseGate gate(clock);
  gate.write_began();
  gate.write_ended(false);
  clock.advance(15s - 1ns);
  EXPECT_TRUE(gate.write_in_doubt());
  clock.advance(1ns);
  EXPECT_FALSE(gate.write_in_doubt());
}

}  // namespace
}  // namespace bellows::test
