#include <gmock/gmock.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "runtime/journal/journal_actor.hpp"
#include "runtime/kube/client_actor.hpp"
#include "runtime/log.hpp"
#include "tests/runtime/kube/scripted_transport.hpp"

namespace bellows::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Wire = TransportError::Kind;

Decision steady(const std::string& name, const std::string& reason = "Steady") {
  return {.subject = {Kind::HorizontalPodAutoscaler, "shop", name, "uid-1"},
          .current = 2,
          .desired = 2,
          .reason = reason,
          .message = "all is well"};
}

Decision resting(const std::string& name, const std::string& reason) {
  Decision decision = steady(name, reason);
  decision.at_rest = true;
  return decision;
}

Decision scaled(const std::string& name, std::int64_t to) {
  Decision decision = steady(name, "To" + std::to_string(to));
  decision.desired = to;
  decision.applied = true;
  return decision;
}

Decision failed(const std::string& name, const std::string& message = "no metrics") {
  Decision decision = steady(name, "Failed");
  decision.events = {{Event::Type::Warning, "FailedGetMetric", message}};
  return decision;
}

// "name:reason name:reason".
std::string summary(const std::vector<Decision>& decisions) {
  std::string text;
  for (const Decision& decision : decisions) {
    text += (text.empty() ? "" : " ") + decision.subject.name + ":" + decision.reason;
  }
  return text;
}

TEST(DecisionLog, ForgetsRoutineBeforeScalesAndHistoryBeforeAnyLatestDecision) {
  struct Case {
    std::string_view name;
    DecisionLog::Limits limits;
    std::vector<Decision> decisions;
    std::string_view kept;
  };
  const std::vector<Case> cases{
      {"a repeat replaces the newest",
       {},
       {scaled("a", 4), steady("a"), steady("b"), steady("a")},
       "a:Steady b:Steady a:To4"},
      {"a reading that hovers at its target is a repeat",
       {},
       {steady("a", "X"), resting("a", "NoChangeNeeded"), resting("a", "WithinTolerance"),
        resting("a", "NoChangeNeeded")},
       "a:NoChangeNeeded a:X"},
      {"only the newest", {}, {steady("a"), scaled("a", 4), steady("a")}, "a:Steady a:To4 a:Steady"},
      {"changing reasons spare a scale",
       {.per_subject = 3},
       {scaled("a", 4), steady("a", "X"), steady("a", "Y"), steady("a", "Z")},
       "a:Z a:Y a:To4"},
      {"many scales leave room for reasons",
       {.per_subject = 3},
       {scaled("a", 4), scaled("a", 5), steady("a", "X"), steady("a", "Y")},
       "a:Y a:X a:To5"},
      {"another's changing reasons spare a scale",
       {.earlier = 2},
       {scaled("a", 4), steady("a"), steady("b", "X"), steady("b", "Y"), steady("b", "Z")},
       "b:Z b:Y a:Steady a:To4"},
      {"another's scales spare a latest decision",
       {.earlier = 1},
       {steady("a"), scaled("b", 4), scaled("b", 5), scaled("b", 6)},
       "b:To6 b:To5 a:Steady"},
      {"the subject longest silent goes whole",
       {.subjects = 2},
       {steady("a"), scaled("b", 4), steady("b"), steady("a"), steady("c")},
       "c:Steady a:Steady"},
  };
  for (const Case& row : cases) {
    DecisionLog log(row.limits);
    for (const Decision& decision : row.decisions) {
      log.add(decision);
    }
    EXPECT_EQ(summary(log.recall({})), row.kept) << row.name;
  }
}

TEST(DecisionLog, KeepsItsBoundsAndTheNewestDecisionWhateverComes) {
  Random random(7);
  DecisionLog log({.per_subject = 4, .subjects = 10, .earlier = 12});
  for (int round = 0; round < 3000; ++round) {
    const std::string name = std::to_string(random.below(13));
    const Decision decision =
        random.below(3) == 0 ? scaled(name, round) : steady(name, std::to_string(random.below(3)));
    log.add(decision);
    ASSERT_EQ(summary(log.recall({.limit = 1})), summary({decision}));
    ASSERT_LE(log.recall({.name = name}).size(), 4U);
    ASSERT_LE(log.recall({}).size(), 22U);
  }
}

TEST(DecisionLog, LeavesEachOfFifteenThousandSubjectsItsLatestDecision) {
  DecisionLog log({});
  for (const char* reason : {"Old", "New"}) {
    for (int each = 0; each < 15'000; ++each) {
      log.add(steady(std::to_string(each), reason));
    }
  }
  const std::vector<Decision> kept = log.recall({.limit = 100'000});
  EXPECT_EQ(std::ranges::count(kept, "New", &Decision::reason), 15'000);
  EXPECT_EQ(kept.size(), 17'000U);
}

TEST(DecisionLog, FiltersByKindNamespaceAndName) {
  DecisionLog log({});
  Decision other_kind = steady("a", "Kind");
  other_kind.subject.kind = Kind::PodAutoscaler;
  Decision other_namespace = steady("a", "Namespace");
  other_namespace.subject.ns = "bank";
  for (const Decision& decision : {steady("a"), steady("b"), other_kind, other_namespace}) {
    log.add(decision);
  }
  EXPECT_EQ(summary(log.recall({.kind = "PodAutoscaler"})), "a:Kind");
  EXPECT_EQ(summary(log.recall({.ns = "bank"})), "a:Namespace");
  EXPECT_EQ(summary(log.recall({.kind = "HorizontalPodAutoscaler", .ns = "shop", .name = "a"})), "a:Steady");
  EXPECT_EQ(summary(log.recall({.name = "a", .limit = 2})), "a:Namespace a:Kind");
}

TEST(DecisionLog, KeepsTheTextsOfTheLatestRepeatPrintableAndBounded) {
  DecisionLog log({});
  Decision decision = steady("a");
  log.add(decision);
  decision.time = WallTime(5s);
  decision.message = std::string("nul\0 bad\xff", 9);
  decision.steps = {{"Empty", ""}, {"Cpu", "50%"}};
  decision.steps.resize(20, {"Long", std::string(5000, 'x')});
  log.add(decision);

  const Decision kept = log.recall({}).at(0);
  const Step cut{"Long", std::string(1024, 'x')};
  EXPECT_EQ(kept.time, decision.time);
  EXPECT_EQ(kept.message, "nul  bad?");
  EXPECT_THAT(kept.steps, ElementsAre(Step{"Empty", ""}, Step{"Cpu", "50%"}, cut, cut, cut, cut,
                                      Step{"StepsOmitted", "14 more did not fit in the journal"}));
}

struct Correlation {
  std::optional<EventRecord> raise(const std::string& message, Event::Type type = Event::Type::Warning) {
    return correlator.correlate(controller, subject, {type, "Reason", message}, {Instant(now), WallTime(now)});
  }

  EventCorrelator correlator;
  Controller controller = Controller::Hpa;
  Subject subject = steady("web").subject;
  Duration now = 1h;
};

TEST(EventCorrelator, CountsRepeatsOnOneEventAndDescribesItInFull) {
  Correlation events;
  const EventRecord first = events.raise("no \"metrics\"\xff").value();
  EXPECT_NE(events.raise("another").value().name, first.name);
  events.now += 1min;
  const EventRecord again = events.raise("no \"metrics\"\xff").value();
  EXPECT_EQ(again.create().path, "/api/v1/namespaces/shop/events");
  EXPECT_EQ(again.create().body,
            R"({"apiVersion":"v1","kind":"Event","metadata":{"name":"web.34630b8a000","namespace":"shop"},)"
            R"("involvedObject":{"apiVersion":"autoscaling/v2","kind":"HorizontalPodAutoscaler","namespace":"shop",)"
            R"("name":"web","uid":"uid-1"},"type":"Warning","reason":"Reason","message":"no \"metrics\"?",)"
            R"("source":{"component":"horizontal-pod-autoscaler"},"reportingComponent":"horizontal-pod-autoscaler",)"
            R"("count":2,"firstTimestamp":"1970-01-01T01:00:00Z","lastTimestamp":"1970-01-01T01:01:00Z"})");
  EXPECT_EQ(again.patch().path, "/api/v1/namespaces/shop/events/" + first.name);
  EXPECT_EQ(again.patch().body, R"({"count":2,"lastTimestamp":"1970-01-01T01:01:00Z","message":"no \"metrics\"?"})");
  EXPECT_EQ(again.create().urgency, Write::Urgency::Event);
  EXPECT_EQ(again.patch().urgency, Write::Urgency::Event);

  events.subject.uid = "uid-2";
  EXPECT_EQ(events.raise("no \"metrics\"\xff").value().count, 1);
}

TEST(EventCorrelator, CombinesFromTheTenthMessageUntilAGapOfTenMinutes) {
  Correlation events;
  for (int each = 1; each <= 9; ++each) {
    EXPECT_EQ(events.raise(std::to_string(each)).value().event.message, std::to_string(each));
  }
  const EventRecord tenth = events.raise("10").value();
  EXPECT_EQ(tenth.event.message, "(combined from similar events): 10");
  events.now += 10min;
  const EventRecord eleventh = events.raise("11").value();
  EXPECT_EQ(eleventh.name, tenth.name);
  EXPECT_EQ(eleventh.count, 2);
  events.now += 10min + 1s;
  EXPECT_EQ(events.raise("12").value().event.message, "12");
}

TEST(EventCorrelator, AllowsTwentyFiveThenOneInFiveMinutesAndCountsTheRest) {
  Correlation events;
  int allowed = 0;
  for (int each = 0; each < 1000; ++each) {
    allowed += events.raise("same") ? 1 : 0;
  }
  EXPECT_EQ(allowed, 25);
  EXPECT_TRUE(events.raise("warnings must not hide a scale", Event::Type::Normal));
  events.now += 299s;
  EXPECT_FALSE(events.raise("same"));
  events.now += 1s;
  EXPECT_EQ(events.raise("same").value().count, 1002);
}

TEST(EventCorrelator, ForgetsTheKeyUsedLongestAgo) {
  Correlation events;
  const auto count_on = [&events](int object) {
    events.subject.name = std::to_string(object);
    return events.raise("same").value().count;
  };
  for (int object = 0; object < 4096; ++object) {
    count_on(object);
  }
  EXPECT_EQ(count_on(0), 2);
  EXPECT_EQ(count_on(4096), 1);
  EXPECT_EQ(count_on(0), 3);
  EXPECT_EQ(count_on(1), 1);
}

TEST(EventCorrelator, FindsAValidNameAndPlaceAndTheKnownSourceForAnyObject) {
  Correlation events;
  for (const std::string& name : {std::string("Web:1"), std::string("web-"), std::string(250, 'a')}) {
    events.subject.name = name;
    EXPECT_THAT(events.raise("m").value().name, testing::MatchesRegex("bellows\\.[0-9a-f]+"));
  }
  events.subject.ns.clear();
  EXPECT_EQ(events.raise("m").value().create().path, "/api/v1/namespaces/default/events");
  events.controller = Controller::Nodes;
  EXPECT_THAT(events.raise("m").value().create().body, HasSubstr(R"("component":"cluster-autoscaler")"));
  events.controller = Controller::Replicas;
  EXPECT_THAT(events.raise("m").value().create().body, HasSubstr(R"("component":"bellows")"));
}

// A JournalActor over a real client and a scripted wire.
struct Journalled {
  void record(std::vector<Decision> decisions) {
    journal.send(Record{std::move(decisions), term});
    simulation.settle();
  }

  [[nodiscard]] std::string metrics() const { return prometheus::TextSerializer().Serialize(registry->Collect()); }

  [[nodiscard]] std::string methods_sent() const {
    std::string methods;
    for (const auto& [request, at] : wire->sent) {
      methods += (methods.empty() ? "" : " ") + std::string(to_string(request.method));
    }
    return methods;
  }

  Simulation simulation;
  std::shared_ptr<ScriptedTransport> wire = std::make_shared<ScriptedTransport>(simulation);
  std::shared_ptr<LeaseGate> gate = std::make_shared<LeaseGate>(simulation);
  std::optional<Term> term = gate->open(simulation.boot() + 24h);
  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  Supervisor supervisor{simulation.scheduler(), simulation, 1};
  Journal::Address journal = supervisor.spawn<JournalActor>(
      {"journal"}, supervisor.spawn<ClientActor>({"client"}, wire, gate, ClientSettings{}), registry);
};

TEST(Journal, LogsNewsButCountsEverything) {
  Journalled process;
  Decision shadowed = scaled("shadowed", 9);
  shadowed.applied = false;
  process.record({steady("quiet"), steady("quiet"), failed("bad"), failed("bad"), steady("bad"), shadowed, shadowed,
                  scaled("busy", 4), scaled("busy", 4)});
  EXPECT_THAT(process.simulation.log(),
              ElementsAre(HasSubstr("info HorizontalPodAutoscaler shop/bad: stays at 2 (Failed): all is well"),
                          HasSubstr("shop/bad: stays at 2 (Steady)"), HasSubstr("shop/shadowed: 2 -> 9, not applied"),
                          HasSubstr("shop/busy: 2 -> 4 (To4)"), HasSubstr("shop/busy: 2 -> 4 (To4)")));
  EXPECT_THAT(process.metrics(),
              HasSubstr("bellows_decisions_total{applied=\"false\",controller=\"hpa\",reason=\"Steady\"} 3\n"));
  EXPECT_THAT(process.metrics(), HasSubstr("{applied=\"true\",controller=\"hpa\",reason=\"To4\"} 2\n"));

  log::configure(log::Level::Debug, log::Format::Text);
  process.record({steady("quiet")});
  log::configure(log::Level::Info, log::Format::Text);
  EXPECT_THAT(process.simulation.log().back(), HasSubstr("debug HorizontalPodAutoscaler shop/quiet"));
}

TEST(Journal, RaisesNoEventOutsideATerm) {
  Journalled process;
  process.gate->close();
  process.record({failed("term-over")});
  ASSERT_NE(process.gate->open(process.simulation.boot() + 1h), process.term);
  process.term.reset();
  process.record({failed("only-explained")});
  process.simulation.advance(10min);
  EXPECT_EQ(process.methods_sent(), "");
}

TEST(Journal, RetriesAnEventOnlyWhenTheServerDidNotAnswer) {
  struct Case {
    std::string_view name;
    std::deque<HttpResult> script;
    std::string_view methods;
    int dropped = 0;
  };
  const HttpResult exists = status(409, R"({"code":409,"reason":"AlreadyExists","message":"it exists"})");
  const std::vector<Case> cases{
      {"a repeat is a patch", {}, "POST PATCH"},
      {"an expired Event is made again", {status(201), status(404)}, "POST PATCH POST"},
      {"a lost answer", {broken(Wire::Interrupted), exists}, "POST POST PATCH"},
      {"a refusal", {status(403), status(404), status(404)}, "POST PATCH POST", 2},
      {"twelve tries", std::deque(12, broken(Wire::Interrupted)),
       "POST POST POST POST POST POST POST POST POST POST POST POST PATCH", 1},
  };
  for (const Case& row : cases) {
    SCOPED_TRACE(row.name);
    Journalled process;
    process.wire->script = row.script;
    process.record({failed("a"), failed("a")});
    process.simulation.advance(10min);
    EXPECT_EQ(process.methods_sent(), row.methods);
    EXPECT_THAT(process.metrics(), HasSubstr("bellows_events_dropped_total " + std::to_string(row.dropped) + "\n"));
    EXPECT_THAT(process.simulation.log(),
                testing::Contains(HasSubstr("FailedGetMetric on HorizontalPodAutoscaler shop/a was not written"))
                    .Times(row.dropped > 0 ? 1 : 0));
  }
}

TEST(Journal, AnswersAtOnceAndQueuesAThousandWhileEventWritesHang) {
  Journalled process;
  process.wire->hangs = [](const HttpRequest&) { return true; };
  for (int each = 0; each < 1200; ++each) {
    process.record({failed(std::to_string(each))});
  }
  std::string newest;
  process.journal.send(
      Recall{{.limit = 1}, [&newest](const std::vector<Decision>& found) { newest = summary(found); }});
  process.simulation.settle();
  EXPECT_EQ(newest, "1199:Failed");
  EXPECT_THAT(process.metrics(), HasSubstr("bellows_events_dropped_total 200\n"));

  process.wire->hangs = nullptr;
  process.simulation.advance(10min);
  EXPECT_EQ(process.wire->sent.size(), 1 + 1000U);
}

}  // namespace
}  // namespace bellows::test
