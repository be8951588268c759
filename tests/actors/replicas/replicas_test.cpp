#include <fmt/core.h>
#include <gtest/gtest.h>

#include "policies/replicas/strategy.hpp"
#include "tests/actors/replicas/pool_fixture.hpp"

namespace bellows::test {
namespace {

using enum Match::Verb;
using replicas::Shares;

struct RunningPool : PoolFixture {
  void run(int pods, const std::string& pool_fields = {}) {
    add_stateful_set(pods);
    add_pool(pool_fields);
    start("a");
    simulation.advance(5s);
  }

  // Each size that Bellows has written, with the whole seconds since `origin`.
  [[nodiscard]] std::vector<std::pair<int, int>> resizes(Instant origin) const {
    std::vector<std::pair<int, int>> found;
    for (const ApiRequest& write : writes({}, "/scale")) {
      const auto size = decode_json(write.body, [](Json json) { return *json["spec"]["replicas"].int32(); });
      found.emplace_back((write.at - origin) / 1s, size.value());
    }
    return found;
  }
};

class Replicas : public testing::Test, public RunningPool {};

TEST_F(Replicas, ABurstGetsAllItsPodsInOneStepAndThenNothingIsWritten) {
  for (int index = 0; index < 50; ++index) {
    add_set("set-" + std::to_string(index), 3);
  }
  run(1);
  EXPECT_EQ(writes({}, "/scale").size(), 1);
  EXPECT_EQ(size(), 15);
  EXPECT_EQ(number(pool, "/status/placed"), 150);
  EXPECT_EQ(condition(pool, "Ready"), "True EnoughCapacity");
  simulation.advance(10s);
  const std::size_t settled = writes().size();
  simulation.advance(10min);
  EXPECT_EQ(writes().size(), settled);
}

TEST(PoolSize, GrowsAtOnceAndShrinksToTheMostWantedInAGracePeriod) {
  struct Case {
    std::string_view name;
    std::vector<std::pair<int, int>> demand;  // From this second on. The first is what the pool is sized for.
    std::vector<std::pair<int, int>> sizes;
  };
  const std::vector<Case> cases{
      {"growth", {{0, 10}, {5, 31}}, {{5, 4}}},
      {"the grace runs from the fall", {{0, 30}, {110, 5}}, {{170, 1}}},
      {"a short dip", {{0, 30}, {100, 0}, {150, 30}}, {}},
      {"a partial recovery", {{0, 50}, {100, 10}, {130, 30}}, {{160, 3}}},
      {"two shrinks are a grace apart", {{0, 50}, {100, 30}, {110, 10}}, {{160, 3}, {220, 1}}},
      {"a brief peak", {{0, 20}, {100, 5}, {150, 40}, {155, 5}}, {{150, 4}, {215, 1}}},
      {"to zero", {{0, 10}, {100, 0}}, {{160, 0}}}};
  for (const Case& row : cases) {
    RunningPool world;
    world.add_set("a", row.demand.front().second);
    world.run(row.demand.front().second / 10);
    const Instant origin = world.simulation.boot();
    for (const auto& [second, demand] : row.demand) {
      world.simulation.advance(origin + 1s * second - world.simulation.boot());
      world.resize_set("a", demand);
    }
    world.simulation.advance(5min);
    EXPECT_EQ(world.resizes(origin), row.sizes) << row.name;
  }
}

TEST_F(Replicas, SomebodyElsesSizeIsRaisedAtOnceAndLoweredAfterTheGrace) {
  add_set("a", 20);
  run(2);
  const Instant origin = simulation.boot();
  api.patch(stateful_set, R"({"spec":{"replicas":1}})");
  simulation.advance(100s);
  api.patch(stateful_set, R"({"spec":{"replicas":6}})");
  simulation.advance(100s);
  EXPECT_EQ(resizes(origin), (std::vector<std::pair<int, int>>{{0, 2}, {160, 2}}));
}

TEST_F(Replicas, ANewLeaderMovesNothingAndCountsTheGraceAfresh) {
  add_set("a", 5, {{2, 5}});
  run(3);
  start("b");
  simulation.advance(45s);
  stop("a");
  ASSERT_TRUE(await_leader("b"));
  simulation.advance(59s);
  EXPECT_TRUE(writes("b").empty());
  simulation.advance(2s);
  EXPECT_EQ(size(), 1);
  EXPECT_EQ(shares("a"), (Shares{{0, 5}}));
}

TEST_F(Replicas, ANewLeaderWhoseWatchLagsStillSeesWhatItsPredecessorPlaced) {
  add_set("older", 10);
  add_set("younger", 10);
  unstartable = {0, 1};
  run(2);
  start("b");
  simulation.advance(5s);
  api.mute_watches({.client = "b", .path_has = "virtualreplicasets"});
  resize_set("older", 0);
  unstartable = {1};
  simulation.advance(5s);
  ASSERT_EQ(shares("younger"), (Shares{{0, 10}}));
  stop("a");
  simulation.advance(10s);
  EXPECT_TRUE(writes("b", "virtualreplicasets").empty());
}

TEST_F(Replicas, ANewLeaderWhosePodWatchLagsDropsNoPlacement) {
  add_set("a", 10);
  run(1);
  start("b");
  simulation.advance(5s);
  api.mute_watches({.client = "b", .path_has = "/pods"});
  resize_set("a", 25);
  simulation.advance(5s);
  stop("a");
  simulation.advance(10s);
  ASSERT_TRUE(leading("b"));
  EXPECT_TRUE(writes("b", "virtualreplicasets").empty());
}

TEST_F(Replicas, APoolWaitsForTheSetsOfADeletedPoolToLeaveItsPods) {
  add_set("a", 15);
  run(2);
  api.remove(pool);
  add_pool({}, "successor");
  simulation.advance(5min);
  EXPECT_EQ(condition(shop(Kind::ReplicaPool, "successor"), "Ready"), "False StatefulSetInUse");
  EXPECT_EQ(size(), 2);
  resize_set("a", 0);
  simulation.advance(62s);
  EXPECT_EQ(std::pair(size(), shares("a")), std::pair(0, Shares{}));
}

TEST_F(Replicas, AnOutsidersStatusThatCannotBeClearedHoldsNobodyUp) {
  api.inject({.verb = Write, .path_has = "/guest/"}, fault::Answer{status_response(422, "Invalid", "too many")});
  api.put(resource_of(Kind::VirtualReplicaSet).path("guest", "g"), R"({"spec":{"pool":"pool","poolNamespace":"shop"},
                     "status":{"placements":[{"podName":"w-0","vreplicas":10}]}})");
  add_set("a", 5);
  run(1);
  EXPECT_EQ(shares("a"), (Shares{{0, 5}}));
}

TEST_F(Replicas, WritesThatMeetA404AreTriedAgainThoughNothingChanges) {
  for (const char* path : {"/a/status", "/pool/status", "/scale"}) {
    api.inject({.verb = Write, .path_has = path}, fault::Answer{status_response(404, "NotFound", "not served")}, 2);
  }
  add_set("a", 15);
  run(1);
  simulation.advance(1min);
  EXPECT_EQ(shares("a"), (Shares{{0, 10}, {1, 5}}));
  EXPECT_EQ(condition(shop(Kind::ReplicaPool, "pool"), "Ready").substr(0, 4), "True");
}

TEST_F(Replicas, AShrinkThatWasRefusedClosesNoPod) {
  add_set("a", 10, {{0, 10}});
  run(2);
  api.inject({.verb = Write, .path_has = "/scale"}, fault::Forbid{});
  simulation.advance(65s);
  add_set("b", 3);
  simulation.advance(1s);
  EXPECT_EQ(shares("b"), (Shares{{1, 3}}));
}

TEST_F(Replicas, RoomThatASetGivesUpIsUsedOnlyOnceThatIsStored) {
  add_set("a", 2, {{0, 2}});
  add_set("b", 8, {{0, 8}});
  run(1, R"("maxReplicas":1)");
  const auto failing = api.inject({.verb = Write, .path_has = "/b/status"}, fault::Forbid{});
  resize_set("b", 4);
  resize_set("a", 6);
  simulation.advance(1min);
  EXPECT_EQ(shares("a"), (Shares{{0, 2}}));
  api.lift(failing);
  simulation.advance(31s);
  EXPECT_EQ(shares("a"), (Shares{{0, 6}}));
}

TEST_F(Replicas, APodThatStillHoldsAPlacementIsNeverRemoved) {
  add_set("a", 10, {{0, 8}, {1, 2}});
  run(2);
  const auto failing = api.inject({.verb = Write, .path_has = "/a/status"}, fault::CutOff{});
  simulation.advance(5min);
  EXPECT_EQ(size(), 2);
  api.lift(failing);
  simulation.advance(35s);
  EXPECT_EQ(size(), 1);
  EXPECT_EQ(shares("a"), (Shares{{0, 10}}));
}

TEST_F(Replicas, VacatedPodsStayClosedUntilTheOutcomeOfTheShrinkIsKnown) {
  add_set("a", 10, {{0, 10}});
  run(2);
  const auto held = api.inject({.verb = Write, .path_has = "/scale"}, fault::Hold{}, 1);
  ASSERT_TRUE(simulation.advance_until([this] { return !writes({}, "/scale").empty(); }, 1min));
  add_set("b", 3);
  simulation.advance(20s);
  EXPECT_EQ(shares("b"), Shares{});
  api.lift(held);
  simulation.advance(5s);
  EXPECT_EQ(size(), 2);
  EXPECT_EQ(shares("b"), (Shares{{1, 3}}));
}

TEST_F(Replicas, NothingMovesUntilThePodsThatStayCanHoldEverything) {
  unstartable = {1};
  add_set("a", 15, {{0, 10}, {2, 5}});
  run(3);
  simulation.advance(5min);
  EXPECT_EQ(std::pair(size(), shares("a")), std::pair(3, Shares{{0, 10}, {2, 5}}));
  EXPECT_EQ(decisions("a", "pool").at(0).reason, "WaitingForPods");
  unstartable.clear();
  simulation.advance(3s);
  EXPECT_EQ(std::pair(size(), shares("a")), std::pair(2, Shares{{0, 10}, {1, 5}}));
}

TEST_F(Replicas, ALoweredMaximumWinsAtOnceAndSaysWhatIsPending) {
  add_set("a", 25);
  run(3);
  api.patch(pool, R"({"spec":{"maxReplicas":2}})");
  simulation.advance(1s);
  EXPECT_EQ(std::pair(size(), shares("a")), std::pair(2, Shares{{0, 10}, {1, 10}}));
  EXPECT_EQ(condition(set_path("a"), "Scheduled"), "False MaxReplicasReached");
  EXPECT_TRUE(condition_message(set_path("a"), "Scheduled").starts_with("5 virtual replicas are pending"));
}

TEST_F(Replicas, BlockedPodsAreLeftAndMadeUpFor) {
  add_set("a", 4, {{0, 1}, {1, 1}, {2, 1}, {3, 1}});
  run(4);
  api.put("/api/v1/nodes/node-0", R"({"spec":{"unschedulable":true}})");
  api.put("/api/v1/nodes/node-1",
          R"({"spec":{"taints":[{"key":"node.kubernetes.io/unreachable","effect":"NoExecute"}]}})");
  api.patch(pod_path(2), R"({"metadata":{"annotations":{"eventing.knative.dev/unschedulable":"T"}}})");
  api.patch(pod_path(3), R"({"metadata":{"annotations":{"eventing.knative.dev/unschedulable":"yes"}}})");
  resize_set("a", 11);
  simulation.advance(5min);
  EXPECT_EQ(std::pair(size(), shares("a")), std::pair(5, Shares{{3, 10}, {4, 1}}));
}

TEST_F(Replicas, APodOnANodeThatIsBeingScaledDownServesUntilItIsEvictedAndIsNotMadeUpFor) {
  add_set("a", 15, {{0, 10}, {1, 5}});
  run(2);
  api.put("/api/v1/nodes/node-0", R"({"spec":{"unschedulable":true,
    "taints":[{"key":"ToBeDeletedByClusterAutoscaler","effect":"NoSchedule"}]}})");
  simulation.advance(1min);
  EXPECT_EQ(std::pair(size(), shares("a")), std::pair(2, Shares{{0, 10}, {1, 5}}));
}

TEST_F(Replicas, SpreadRebalancesOnceThePodsHaveSettledForTheGrace) {
  add_set("a", 3);
  run(1, R"("strategy":"Spread","minReplicas":3)");
  simulation.advance(50s);
  EXPECT_EQ(shares("a"), (Shares{{0, 3}}));
  simulation.advance(10s);
  EXPECT_EQ(shares("a"), (Shares{{0, 1}, {1, 1}, {2, 1}}));
}

TEST_F(Replicas, AnUnknownStrategyIsAnInvalidSpecAndMovesNothing) {
  add_set("a", 5, {{0, 3}});
  run(2, R"("strategy":"pack")");
  simulation.advance(5min);
  EXPECT_EQ(condition(pool, "Ready"), "False InvalidSpec");
  EXPECT_TRUE(condition_message(pool, "Ready").ends_with(R"(spec.strategy: "pack" is not one of Pack, Spread.)"));
  EXPECT_EQ(std::pair(size(), shares("a")), std::pair(2, Shares{{0, 3}}));
  api.patch(pool, R"({"spec":{"strategy":"Pack"}})");
  simulation.advance(1s);
  EXPECT_EQ(shares("a"), (Shares{{0, 5}}));
}

TEST_F(Replicas, NothingShrinksOnALostWatchOrWithUnwatchedNamespaces) {
  options.watch_namespaces = {"shop"};
  run(3, R"("allowedNamespaces":["elsewhere"])");
  simulation.advance(5min);
  EXPECT_EQ(decisions("a", "pool").at(0).reason, "NamespacesUnwatched");
  const auto cut = api.inject({.path_has = "virtualreplicasets"}, fault::CutOff{});
  simulation.advance(1s);
  api.patch(pool, R"({"spec":{"allowedNamespaces":null}})");
  simulation.advance(5min);
  EXPECT_EQ(decisions("a", "pool").at(0).reason, "StaleCache");
  api.lift(cut);
  simulation.advance(59s);
  EXPECT_EQ(size(), 3);
  simulation.advance(65s);
  EXPECT_EQ(size(), 0);
}

TEST_F(Replicas, NothingIsPlacedOnThePodsOfAShrinkWhoseAnswerIsLostAndThatNoWatchShows) {
  add_set("a", 10);
  run(3);
  api.mute_watches({.path_has = "/statefulsets"});
  api.mute_watches({.path_has = "/pods"});
  api.inject({.verb = Match::Verb::Write, .path_has = "/scale"}, fault::LoseReply{}, 1);
  ASSERT_TRUE(simulation.advance_until([this] { return size() == 1; }, 1min));
  resize_set("a", 30);
  EXPECT_FALSE(simulation.advance_until([this] { return shares("a").rbegin()->first >= size(); }, 1min));
  EXPECT_EQ(std::pair(size(), shares("a")), std::pair(3, Shares{{0, 10}, {1, 10}, {2, 10}}));
}

TEST_F(Replicas, WhatIsMissingIsNamedAndPlacementsStay) {
  add_set("a", 5);
  run(1);
  api.remove(stateful_set);
  api.remove(pod_path(0));
  simulation.advance(1s);
  EXPECT_EQ(shares("a"), (Shares{{0, 5}}));
  EXPECT_EQ(condition(pool, "Ready"), "False StatefulSetNotFound");
  EXPECT_EQ(condition(set_path("a"), "Scheduled"), "False StatefulSetNotFound");
  api.remove(pool);
  simulation.advance(1s);
  EXPECT_EQ(condition(set_path("a"), "Scheduled"), "False PoolNotFound");
  EXPECT_EQ(shares("a"), (Shares{{0, 5}}));
  add_stateful_set(1);
  add_pool();
  simulation.advance(1s);
  EXPECT_EQ(condition(set_path("a"), "Scheduled"), "True AllPlaced");
}

TEST_F(Replicas, ASecondPoolOnAStatefulSetStandsBackAndTheFirstGoesOn) {
  run(1);
  add_pool(R"("minReplicas":9)", "another");
  add_set("a", 15);
  simulation.advance(5s);
  EXPECT_EQ(condition(shop(Kind::ReplicaPool, "another"), "Ready"), "False StatefulSetInUse");
  EXPECT_EQ(std::pair(size(), shares("a")), std::pair(2, Shares{{0, 10}, {1, 5}}));
}

TEST_F(Replicas, ASetInAnotherNamespaceGetsNothingUnlessThePoolAllowsIt) {
  const std::string guest = resource_of(Kind::VirtualReplicaSet).path("guest", "g");
  api.put(guest, R"({"spec":{"pool":"pool","poolNamespace":"shop","replicas":30},
                     "status":{"placements":[{"podName":"w-0","vreplicas":10}]}})");
  simulation.advance(1s);
  add_set("a", 5, {{0, 5}});
  run(1);
  EXPECT_EQ(condition(guest, "Scheduled"), "False NamespaceNotAllowed");
  EXPECT_EQ(std::tuple(size(), number(guest, "/status/replicas"), shares("a")), std::tuple(1, 0, Shares{{0, 5}}));
  api.patch(pool, R"({"spec":{"allowedNamespaces":["guest"]}})");
  simulation.advance(5s);
  EXPECT_EQ(std::pair(size(), number(guest, "/status/replicas")), std::pair(4, 30));
}

TEST_F(Replicas, ADryRunExplainsAndWritesNothing) {
  options.client.dry_run = true;
  add_set("a", 15);
  run(1, R"("publishShares":true)");
  EXPECT_TRUE(writes().empty());
  EXPECT_EQ(decisions("a", "pool").at(0).desired, 2);
  EXPECT_EQ(decisions("a", "a").at(0).desired, 10);
}

TEST_F(Replicas, APoolWithMoreToPlaceThanOneTurnAllowsWritesEachSetOnceAndWhole) {
  Shares even;
  for (int ordinal = 0; ordinal < 150; ++ordinal) {
    even[ordinal] = 1;
    add_set(std::to_string(ordinal), 150);
  }
  run(150, R"("strategy":"Spread","podCapacity":150,"maxReplicas":150)");
  EXPECT_EQ(number(pool, "/status/placed"), 150 * 150);
  EXPECT_EQ(shares("99"), even);
  EXPECT_EQ(writes({}, "/virtualreplicasets/").size(), 150);
}

// Places as Pack does, and notes the size of each set that it is asked about.
class Noting final : public replicas::Strategy {
 public:
  static inline std::vector<std::int64_t> asked;

  void add(replicas::Room& room, Shares& shares, std::int64_t count) const override {
    asked.push_back(count);
    replicas::find_strategy("Pack")->add(room, shares, count);
  }
  void remove(replicas::Room& /*room*/, Shares& /*shares*/, std::int64_t /*count*/) const override {}
  replicas::Balance rebalance(replicas::Room& /*room*/, Shares& /*shares*/) const override {
    return replicas::Balance::Even;
  }
};

TEST_F(Replicas, ANamespaceWithManyPoolsGetsOneTurnLikeAnyOther) {
  const Registration<Noting> registration{"Noting", "Notes the order of the sets"};
  const auto add = [this](const std::string& ns, const std::string& name, int size) {
    api.put(resource_of(Kind::StatefulSet).path(ns, name), R"({"spec":{"replicas":1}})");
    api.put(resource_of(Kind::Pod).path(ns, name + "-0"), R"({"spec":{"nodeName":"node"}})");
    api.put(resource_of(Kind::ReplicaPool).path(ns, name),
            fmt::format(R"({{"spec":{{"statefulSetName":"{}","podCapacity":10,"strategy":"Noting"}}}})", name));
    api.put(resource_of(Kind::VirtualReplicaSet).path(ns, name),
            fmt::format(R"({{"spec":{{"pool":"{}","replicas":{}}}}})", name, size));
  };
  for (int index = 0; index < 20; ++index) {
    add("busy", fmt::format("p{}", index), 1);
    if (index == 10) {
      add("quiet", "p", 2);
    }
  }
  start("a");
  simulation.advance(5s);
  ASSERT_EQ(Noting::asked.size(), 21);
  EXPECT_LE(std::ranges::find(Noting::asked, 2) - Noting::asked.begin(), 1);
}

}  // namespace
}  // namespace bellows::test
