#include <array>

#include "api/json.hpp"
#include "tests/informers/rig.hpp"

namespace bellows::test {
namespace {

using enum CacheState;
using testing::ElementsAre;

TEST(Subscription, CoalescesByKeyBehindOneUnacknowledgedBatchAndStallsNobody) {
  Rig rig;
  for (const char* name : {"changed", "deleted", "recreated"}) {
    rig.touch(name);
  }
  rig.run_live();
  const std::shared_ptr<Subscriber> slow = rig.subscribe("slow");
  slow->prompt = false;
  rig.simulation.settle();
  EXPECT_THAT(slow->news(), ElementsAre("+changed", "+deleted", "+recreated"));

  for (int round = 0; round < 100; ++round) {
    for (const char* name : {"added", "changed", "deleted"}) {
      rig.touch(name);
    }
    rig.api.remove(rig.path("recreated"));
    rig.touch("recreated");
    rig.touch(fmt::format("brief-{}", round));
    rig.api.remove(rig.path(fmt::format("brief-{}", round)));
    rig.simulation.advance(10ms);
  }
  rig.api.remove(rig.path("deleted"));
  rig.simulation.advance(1s);
  EXPECT_EQ(slow->batches.size(), 1);

  slow->acknowledge();
  rig.simulation.settle();
  EXPECT_THAT(slow->news(), ElementsAre("+added", "~changed", "-deleted", "-recreated", "+recreated"));
  EXPECT_EQ(slow->view, rig.seen->view);
}

TEST(Subscription, HoldsNoVersionThatItWillNeverSend) {
  Store store([](const Change&) {});
  Subscription subscription({std::make_shared<Subscriber>(), Incarnation::Any}, store);
  const auto version = [](const char* name) { return std::make_shared<const Object>(Object{.name = name}); };
  const std::array<ObjectPtr, 4> objects{version("kept"), version("kept"), version("kept"), version("brief")};
  subscription.note({objects[0], objects[1]});
  subscription.note({objects[1], objects[2]});
  subscription.note({nullptr, objects[3]});
  subscription.note({objects[3], nullptr});
  EXPECT_EQ(objects[1].use_count(), 1);
  EXPECT_EQ(objects[3].use_count(), 1);
}

TEST(Subscription, StartsFromNothingWhenItsNameSubscribesAgain) {
  Rig rig;
  rig.touch("a");
  rig.run_live();
  rig.seen->prompt = false;
  rig.touch("b");
  rig.simulation.advance(1s);
  const std::shared_ptr<Subscriber> successor = rig.subscribe("first");
  rig.touch("c");
  rig.simulation.advance(1s);
  EXPECT_THAT(successor->news(), ElementsAre("+a", "+b", "+c"));
  EXPECT_THAT(rig.seen->news(), ElementsAre("+b"));
}

TEST(Subscription, TellsOfAChangeOfStateWithNoItems) {
  Rig rig;
  rig.run_live();
  rig.api.inject({}, fault::CutOff{});
  rig.simulation.advance(1s);
  EXPECT_THAT(rig.seen->states, ElementsAre(Live, Stale));
  EXPECT_TRUE(rig.seen->batches.back().items.empty());
}

using Versions = std::map<std::string, std::string>;

Versions versions_in(const Subscriber& subscriber) {
  Versions versions;
  for (const auto& [key, object] : subscriber.view) {
    versions[key] = object->uid + "@" + object->resource_version;
  }
  return versions;
}

Versions versions_in(const FakeApi& api) {
  Versions versions;
  JsonParser parser;
  for (const std::string& object : api.list(resource_of(Kind::Pod).path())) {
    const Json metadata = parser.parse(object).value()["metadata"];
    versions[metadata["namespace"].string() + "/" + metadata["name"].string()] =
        metadata["uid"].string() + "@" + metadata["resourceVersion"].string();
  }
  return versions;
}

void change_something(Rig& rig, Random& random) {
  const std::string name = fmt::format("pod-{}", random.below(6));
  const std::string ns = random.below(2) == 0 ? "a" : "b";
  if (rig.api.get(rig.path(name, ns)) && random.below(3) == 0) {
    rig.api.remove(rig.path(name, ns));
  } else {
    rig.touch(name, ns);
  }
}

void break_something(FakeApi& api, Random& random, std::vector<FakeApi::FaultId>& injected) {
  const std::vector<Fault> faults{fault::CutOff{},
                                  fault::Hang{},
                                  fault::LoseReply{},
                                  fault::Mute{},
                                  fault::Forbid{},
                                  fault::Delay{3s},
                                  fault::Answer{status_response(410, "Expired", "too old")},
                                  fault::Answer{status_response(429, "TooManyRequests", "slow down")},
                                  fault::Answer{status_response(503, "ServiceUnavailable", "starting")},
                                  fault::Answer{json_response("")}};
  const std::vector<std::function<void()>> mishaps{[&] { api.end_watches(); }, [&] { api.drop_watches(); },
                                                   [&] { api.compact(); }, [&] { api.write_to_watches("{\"type\":"); },
                                                   [&] {
                                                     const Fault& fault = faults[random.below(faults.size())];
                                                     const Match& match = random.below(2) == 0 ? lists : watches;
                                                     injected.push_back(api.inject(match, fault, 1 + random.below(2)));
                                                   }};
  mishaps[random.below(mishaps.size())]();
}

// Subscriber itself checks each `before`, and that no batch overtakes an acknowledgement.
TEST(Subscription, ConvergesOnTheServerWhateverChangesAndFails) {
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Rig rig({.namespaces = seed % 2 == 0 ? std::vector<std::string>{"a", "b"} : std::vector<std::string>{},
             .server = {.max_latency = 200ms, .max_chunk_bytes = 100 + random.below(400), .max_page_items = 3},
             .seed = seed});
    const std::shared_ptr<Subscriber> slow = rig.subscribe("slow");
    slow->prompt = false;
    std::vector<FakeApi::FaultId> injected;
    for (int step = 0; step < 300; ++step) {
      change_something(rig, random);
      if (random.below(10) == 0) {
        break_something(rig.api, random, injected);
      }
      if (random.below(20) == 0) {
        slow->acknowledge();
      }
      rig.simulation.advance(random.between(0s, random.below(10) == 0 ? 30s : 300ms));
    }

    for (const FakeApi::FaultId id : injected) {
      rig.api.lift(id);
    }
    slow->prompt = true;
    slow->acknowledge();
    rig.simulation.advance(7min);
    for (const std::shared_ptr<Subscriber>& subscriber : {rig.seen, slow}) {
      EXPECT_EQ(versions_in(*subscriber), versions_in(rig.api));
      EXPECT_EQ(subscriber->states.back(), Live);
    }
  }
}

TEST(Scope, ANameKeepsOtherObjectsOutOfTheListAndTheWatch) {
  Rig rig({.namespaces = {"shop"}, .name = "wanted"});
  rig.touch("wanted");
  rig.touch("unwanted");
  ASSERT_TRUE(rig.reaches(CacheState::Live));
  rig.touch("unwanted");
  rig.touch("wanted");
  rig.simulation.advance(1s);
  EXPECT_THAT(rig.seen->news(), testing::ElementsAre("+wanted", "~wanted"));
}

Resource machines_in(const std::string& version) { return {"machine.example.io", version, "machines", "Machine"}; }

TEST(Scope, AGroupIsAbsentUntilServedAndThenReadInItsPreferredVersion) {
  Rig rig({.kind = Kind::Machine, .served_as = ServedAs{"machine.example.io"}});
  ASSERT_TRUE(rig.reaches(CacheState::Absent));
  EXPECT_EQ(rig.logged("machines.machine.example.io"), 1);

  rig.api.serve({machines_in("v2")});
  rig.api.serve({machines_in("v1")});
  rig.api.put(machines_in("v2").path("shop", "a"), "{}");
  ASSERT_TRUE(rig.reaches(CacheState::Live));
  EXPECT_THAT(rig.seen->news(), testing::ElementsAre("+a"));
  EXPECT_EQ(rig.api.requests(watches).at(0).path, machines_in("v2").path());
}

TEST(Scope, AListAfterAnUpgradeReplacesTheObjectsOfTheOldVersion) {
  Rig rig({.kind = Kind::Machine, .served_as = ServedAs{"machine.example.io"}});
  rig.api.serve({machines_in("v1")});
  rig.api.put(machines_in("v1").path("shop", "a"), "{}");
  rig.run_live();
  const ObjectPtr before = rig.seen->view.at("shop/a");

  rig.api.serve({machines_in("v2")});
  rig.api.inject({.path_has = "/v1"}, fault::Answer{no_such_resource()});
  rig.api.inject({.where = [](const ApiRequest& request) { return request.path == "/apis/machine.example.io"; }},
                 fault::Answer{json_response(R"({"versions":[{"version":"v2"}]})")});
  rig.simulation.advance(1min);
  rig.api.end_watches();
  rig.simulation.advance(1min);
  EXPECT_EQ(rig.api.requests(watches).back().path, machines_in("v2").path());
  EXPECT_NE(rig.seen->view.at("shop/a"), before);
}

TEST(Scope, AGivenVersionNeedsNoDiscoveryAndARefusalNamesTheGroup) {
  Rig rig({.kind = Kind::Machine, .served_as = ServedAs{"machine.example.io", "v1"}});
  rig.api.inject(lists, fault::Forbid{});
  ASSERT_TRUE(rig.reaches(CacheState::Forbidden));
  EXPECT_THAT(rig.status->report().problem, testing::HasSubstr("list machines.machine.example.io"));
  EXPECT_EQ(rig.api.requests().at(0).path, machines_in("v1").path());
}

}  // namespace
}  // namespace bellows::test
