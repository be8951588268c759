#include <functional>

#include <gmock/gmock.h>

#include "tests/policies/nodes/down/world.hpp"

namespace bellows::nodes::down::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

std::vector<std::string> removed(const ScaleDownPlan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.removals.size());
  for (const Removal& removal : plan.removals) {
    names.push_back(removal.node->name);
  }
  return names;
}

std::string soft_taint(std::string_view value) {
  return fmt::format("'taints':[{{'key':'{}','value':'{}','effect':'PreferNoSchedule'}}]", candidate_taint, value);
}

class ScaleDown : public testing::Test, protected World {
 protected:
  // A managed node of four cores with one pod.
  void occupied(const std::string& name, const std::string& cpu = "1") {
    add_node({.name = name});
    add_pod({.name = "on-" + name, .node = name, .cpu = cpu});
  }
  // An unmanaged node to move to.
  void spare(const std::string& cpu) { add_node({.name = "spare", .cpu = cpu}, std::nullopt); }
  const std::string& reason(const std::string& node) { return last_decision.at(node).reason; }
  NodeGroupState& group() { return cluster_state.groups[0]; }
};

TEST_F(ScaleDown, ANodeGoesOnceUnneededForMoreThanItsGroupsTime) {
  occupied("a", "2");  // Exactly at the threshold.
  spare("4");
  group().options.unneeded_time = 2min;
  const ScaleDownPlan first = plan();
  EXPECT_EQ(reason("a"), "NotUnneededLongEnough");
  EXPECT_THAT(last_decision.at("a").message, HasSubstr("after 2026-01-01T00:02:00Z"));
  EXPECT_EQ(first.recheck_at, start.boot + 2min + 1ns);
  EXPECT_THAT(first.unneeded, ElementsAre(1));
  EXPECT_THAT(first.unremovable, ElementsAre(testing::Pair("NotAutoscaled", 1)));
  EXPECT_THAT(removed(plan(2min)), IsEmpty());
  const ScaleDownPlan last = plan(1ns);
  ASSERT_THAT(removed(last), ElementsAre("a"));
  EXPECT_TRUE(last.removals[0].needs_drain);
  EXPECT_EQ(last.removals[0].metric_reason, "underutilized");
  EXPECT_EQ(last.removals[0].decision.desired, 0);
}

TEST_F(ScaleDown, AnUnreadyNodeWaitsItsOwnTime) {
  add_node({.name = "a"}).state = Readiness::Unready;
  EXPECT_THAT(removed(ripe_plan()), IsEmpty());
  EXPECT_EQ(reason("a"), "NotUnreadyLongEnough");
  EXPECT_EQ(plan(10min).removals.at(0).metric_reason, "unready");
}

TEST(ScaleDownReasons, EveryNodeThatStaysIsToldWhy) {
  struct Case {
    std::string_view reason;
    std::string_view names;
    std::function<void(World&)> arrange;
  };
  const auto annotate = [](Node& node) {
    node.annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = "true";
  };
  const std::vector<Case> cases{
      {"StaleCache", "the cache of pods", [](World& it) { it.inputs.caches.stale = "pods"; }},
      {"ClusterUnhealthy", "", [](World& it) { it.cluster_state.healthy = false; }},
      {"ScaleDownDisabled", "", [](World& it) { it.settings.scale_down.enabled = false; }},
      {"NotAutoscaled", "", [](World& it) { it.cluster_state.nodes[0].group.reset(); }},
      {"CurrentlyBeingDeleted", "", [](World& it) { it.cluster_state.nodes[0].state = Readiness::BeingDeleted; }},
      {"CurrentlyBeingDeleted", "",
       [](World& it) { it.cluster_state.groups[0].instances[0].state = Instance::State::Deleting; }},
      {"ScaleDownDisabledAnnotation", "",
       [&](World& it) { it.cluster_state.nodes[0].node = edited(it.cluster_state.nodes[0].node, annotate); }},
      {"ScaleDownUnreadyDisabled", "",
       [](World& it) {
         it.cluster_state.nodes[0].state = Readiness::Unready;
         it.settings.scale_down.unready_enabled = false;
       }},
      {"CapacityBooked", "jobs/train", [](World& it) { it.inputs.booked["a"] = "jobs/train"; }},
      {"NodeGroupPaused", "group g", [](World& it) { it.cluster_state.groups[0].paused = true; }},
      {"NodeGroupRollingOut", "group g", [](World& it) { it.cluster_state.groups[0].rolling_out = true; }},
      {"MachineNotDeletable", "", [](World& it) { it.cluster_state.groups[0].instances[0].deletable = false; }},
      {"NodeGroupMinSizeReached", "size of 1", [](World& it) { it.cluster_state.groups[0].min = 1; }},
      {"MinimalResourceLimitExceeded", "1 cores", [](World& it) { it.settings.limits.cores.min = 1; }},
      {"MinimalResourceLimitExceeded", "1 GiB", [](World& it) { it.settings.limits.memory_gib.min = 1; }},
      {"MinimalResourceLimitExceeded", "2 cores",
       [](World& it) {
         it.settings.limits.cores.min = 2;
         it.add_node({.name = "virtual", .cpu = "10000", .labels = "'type':'virtual-kubelet'"}, std::nullopt);
       }},
      {"NotUnderutilized", "50.05% of its cpu, above the threshold of 50%",
       [](World& it) { it.add_pod({.node = "a", .cpu = "2002m"}); }},
      {"NotReplicated", "default/pod", [](World& it) { it.add(fit::test::pod({.node = "a"})); }},
      {"NoPlaceToMovePods", "default/pod", [](World& it) { it.add_pod({.node = "a"}); }},
  };
  for (const Case& row : cases) {
    SCOPED_TRACE(row.reason);
    World world;
    world.add_node({.name = "a"});
    row.arrange(world);
    EXPECT_THAT(removed(world.ripe_plan()), IsEmpty());
    EXPECT_EQ(world.last_decision.at("a").reason, row.reason);
    EXPECT_THAT(world.last_decision.at("a").message, HasSubstr(row.names));
  }
}

TEST(ScaleDownOrder, OfTwoLikeNodesTheOneWithFewerPodsGoes) {
  World world;
  world.add_node({.name = "many"});
  world.add_node({.name = "one"});
  for (const char* name : {"a", "b", "c"}) {
    world.add_pod({.name = name, .node = "many", .cpu = "300m"});
  }
  world.add_pod({.name = "large", .node = "one", .cpu = "1500m"});
  const ScaleDownPlan plan = world.ripe_plan();
  ASSERT_EQ(plan.removals.size(), 1);
  EXPECT_EQ(plan.removals[0].node->name, "one");
}

TEST_F(ScaleDown, AGpuNodeHasItsOwnThresholdAndMinimum) {
  for (const char* name : {"a", "b", "c"}) {
    add_node({.name = name, .resources = "'nvidia.com/gpu':'4'", .labels = "'cluster-api/accelerator':'big'"});
  }
  add_pod({.node = "a", .spec = "'overhead':{'nvidia.com/gpu':'1'}"});
  group().options.gpu_utilization_threshold = 0.2;
  settings.limits.gpus["big"].min = 8;
  EXPECT_THAT(removed(ripe_plan()), ElementsAre("b"));
  EXPECT_EQ(reason("a"), "NotUnderutilized");
  EXPECT_EQ(reason("c"), "MinimalResourceLimitExceeded");
}

TEST_F(ScaleDown, AReasonIsRepeatedOnlyEveryFiveMinutes) {
  add_node({.name = "a"});
  EXPECT_THAT(plan().decisions, SizeIs(1));
  EXPECT_THAT(plan(299s).decisions, IsEmpty());
  EXPECT_THAT(plan(1s).decisions, SizeIs(1));
}

TEST_F(ScaleDown, OneIterationOnAnUnhealthyClusterRestartsTheTimer) {
  add_node({.name = "a"});
  plan();
  cluster_state.healthy = false;
  EXPECT_THAT(removed(plan(1h)), IsEmpty());
  cluster_state.healthy = true;
  EXPECT_THAT(removed(plan(1s)), IsEmpty());
  EXPECT_THAT(removed(plan(601s)), ElementsAre("a"));
}

TEST_F(ScaleDown, AShortGapInAWatchHoldsARemovalAndLeavesItsTimerRunning) {
  add_node({.name = "a"});
  plan();
  inputs.caches.stale = "pods";
  EXPECT_THAT(removed(plan(601s)), IsEmpty());
  inputs.caches.stale.clear();
  EXPECT_THAT(removed(plan(1s)), ElementsAre("a"));
}

TEST_F(ScaleDown, ALongGapInAWatchRestartsTheTimer) {
  add_node({.name = "a"});
  plan();
  inputs.caches.watched_since = inputs.now.boot + 1h;
  EXPECT_THAT(removed(plan(1h)), IsEmpty());
  EXPECT_THAT(removed(plan(599s)), IsEmpty());
  EXPECT_THAT(removed(plan(2s)), ElementsAre("a"));
}

TEST_F(ScaleDown, ANodeThatIsReplacedUnderItsNameStartsAfresh) {
  NodeState& node = add_node({.name = "a"});
  plan();
  node.node = edited(node.node, [](Node& it) { it.uid = "new"; });
  EXPECT_THAT(removed(plan(1h)), IsEmpty());
}

TEST_F(ScaleDown, TimersRunOnThroughACoolDown) {
  add_node({.name = "a"});
  plan();
  wait(5min);
  planner().scaled_up("other", inputs.now);
  planner().deleted("other", inputs.now);
  const ScaleDownPlan held = plan(6min);
  EXPECT_TRUE(held.in_cool_down);
  EXPECT_THAT(held.soft_taint, SizeIs(1));
  EXPECT_EQ(held.recheck_at, start.boot + 15min);
  EXPECT_THAT(last_decision.at("a").message, HasSubstr("until 2026-01-01T00:15:00Z"));
  EXPECT_THAT(removed(plan(4min)), ElementsAre("a"));
}

TEST_F(ScaleDown, ALocalCoolDownHoldsOneGroupAndRestartsItsTimers) {
  settings.scale_down.delays_per_group = true;
  add_group("h");
  add_node({.name = "a"});
  add_node({.name = "b"}, 1);
  plan();
  wait(5min);
  planner().scaled_up("g", inputs.now);
  EXPECT_THAT(removed(plan(6min)), ElementsAre("b"));
  EXPECT_EQ(reason("a"), "CoolDown");
  plan(4min);
  EXPECT_EQ(reason("a"), "NotUnneededLongEnough");
}

TEST_F(ScaleDown, AFailedRemovalHoldsEveryNodeAndItsOwnForLonger) {
  add_node({.name = "a"});
  add_node({.name = "b"});
  ripe_plan();
  planner().failed("g", "a", inputs.now);
  EXPECT_THAT(removed(plan(179s)), IsEmpty());
  EXPECT_THAT(removed(plan(1s)), ElementsAre("b"));
  EXPECT_EQ(reason("a"), "RemovalFailed");
}

TEST_F(ScaleDown, ARefusalStandsForTheRecheckTimeout) {
  occupied("a");
  plan();
  spare("4");
  EXPECT_THAT(plan(299s).unneeded, ElementsAre(0));
  EXPECT_THAT(plan(1s).unneeded, ElementsAre(1));
}

TEST_F(ScaleDown, TwoNodesDoNotShareOneGap) {
  settings.scale_down.max_drain_parallelism = 2;
  occupied("a", "1900m");
  occupied("b", "1900m");
  spare("2");
  EXPECT_THAT(removed(ripe_plan()), ElementsAre("a"));
  EXPECT_EQ(reason("b"), "NoPlaceToMovePods");
}

TEST_F(ScaleDown, PodsMovedOnToANodeMustMoveAgainBeforeItGoes) {
  settings.scale_down.max_drain_parallelism = 9;
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    occupied(name, "1");
  }
  EXPECT_THAT(removed(ripe_plan()), SizeIs(3));
}

TEST_F(ScaleDown, ARemovalDoesNotCountOnOtherUnneededNodesGoingToo) {
  // The pod on b may not share a zone with the one on a, which is unneeded too, but for less than its group's time.
  add_group("slow");
  cluster_state.groups[1].options.unneeded_time = 1h;
  add_node({.name = "a", .labels = "'zone':'east'"}, 1);
  add_node({.name = "b", .labels = "'zone':'west'"});
  add_node({.name = "east", .cpu = "2", .labels = "'zone':'east','big':'yes'"}, std::nullopt);
  add_node({.name = "north", .cpu = "1", .labels = "'zone':'north','small':'yes'"}, std::nullopt);
  add_pod({.name = "first", .node = "a", .cpu = "1", .labels = "'app':'x'", .spec = "'nodeSelector':{'small':'yes'}"});
  add_pod({.name = "second",
           .node = "b",
           .cpu = "2",
           .spec = "'affinity':{'podAntiAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':"
                   "[{'topologyKey':'zone','labelSelector':{'matchLabels':{'app':'x'}}}]}}"});
  const ScaleDownPlan made = ripe_plan();
  EXPECT_THAT(made.unneeded, ElementsAre(1, 1));
  EXPECT_THAT(removed(made), IsEmpty());
  EXPECT_EQ(reason("b"), "NoPlaceToMovePods");
  EXPECT_THAT(removed(plan(1h)), ElementsAre("a"));
}

TEST_F(ScaleDown, NothingMovesToAnUpcomingUnreadyOrLeavingNode) {
  occupied("a");
  add_node({.name = "b"}, std::nullopt).state = Readiness::Unready;
  add_node({.name = "c"}, std::nullopt).state = Readiness::BeingDeleted;
  add_node({.name = "d"});
  inputs.under_way = {{.node = "d", .group = "g"}};
  fit::ClusterSnapshot snapshot(cluster);
  snapshot.add_node(fit::test::node({}));
  plan(snapshot);
  EXPECT_EQ(reason("a"), "NoPlaceToMovePods");
  EXPECT_FALSE(last_decision.contains("d"));
}

TEST_F(ScaleDown, PlacedPodsCountAsTheNodesOwnAndTheSimulationIsLeftAsItWas) {
  add_node({.name = "a"});
  add_node({.name = "b"});
  occupied("c");
  fit::ClusterSnapshot snapshot(cluster);
  snapshot.place(fit::test::pod({.name = "large", .cpu = "3"}), 0);
  snapshot.place(fit::test::pod({.name = "fussy", .spec = "'nodeSelector':{'kubernetes.io/hostname':'b'}"}), 1);
  EXPECT_THAT(plan(snapshot).unneeded, ElementsAre(1));
  EXPECT_EQ(reason("a"), "NotUnderutilized");
  EXPECT_EQ(reason("b"), "NoPlaceToMovePods");
  EXPECT_THAT(snapshot.pods(2), SizeIs(1));
}

TEST_F(ScaleDown, ABudgetCountsAcrossAllDrainsThoseUnderWayIncluded) {
  settings.scale_down.max_drain_parallelism = 9;
  for (const char* name : {"a", "b", "c"}) {
    occupied(name);
  }
  spare("64");
  add(budget({.allowed = "2"}));
  inputs.under_way = {{.node = "a", .group = "g", .needs_drain = true}};
  EXPECT_THAT(removed(ripe_plan()), ElementsAre("b"));
  EXPECT_THAT(last_decision.at("c").message, HasSubstr("default/budget, which is used up"));
}

TEST_F(ScaleDown, EmptyNodesGoFirstAndThoseThatOverdrawABudgetLast) {
  settings.scale_down.max_drain_parallelism = 9;
  add_node({.name = "a"});
  add_pod({.name = "one", .node = "a", .labels = "'app':'db'"});
  add_pod({.name = "two", .node = "a", .labels = "'app':'db'"});
  add(budget({.selector = "{'matchLabels':{'app':'db'}}"}));
  occupied("b");
  add_node({.name = "c"});
  spare("4");
  EXPECT_THAT(removed(ripe_plan()), ElementsAre("c", "b", "a"));
}

TEST_F(ScaleDown, RemovalsUnderWayCountAgainstParallelismAndTheMinimum) {
  settings.scale_down.max_parallelism = 3;
  for (const char* name : {"a", "b", "c"}) {
    occupied(name);
  }
  add_node({.name = "d"});
  add_node({.name = "e"});
  spare("64");
  EXPECT_THAT(removed(ripe_plan()), ElementsAre("d", "e", "a"));
  inputs.under_way = {{.node = "a", .group = "g", .needs_drain = true}};
  EXPECT_THAT(removed(plan()), ElementsAre("d", "e"));
  EXPECT_THAT(last_decision.at("b").message, HasSubstr("--max-scale-down-parallelism=3"));
  group().min = 3;
  EXPECT_THAT(removed(plan()), ElementsAre("d"));
  inputs.under_way[0].target_lowered = true;
  --group().target;
  EXPECT_THAT(removed(plan()), ElementsAre("d"));
  group().min = 0;
  inputs.under_way.push_back({.node = "gone", .group = "g", .target_lowered = true});
  cluster_state.nodes[3].group = cluster_state.nodes[4].group = std::nullopt;
  EXPECT_THAT(removed(plan()), ElementsAre("b")) << "the drain of a is over once its target is lowered";
  inputs.under_way[0].target_lowered = false;
  EXPECT_THAT(removed(plan()), IsEmpty());
  EXPECT_THAT(last_decision.at("b").message, HasSubstr("--max-drain-parallelism=1"));
}

TEST_F(ScaleDown, OnePlanDoesBoundedWorkAndNoNodeWaitsForEver) {
  settings.scale_down.recheck_timeout = 0s;
  for (int number = 100; number < 250; ++number) {
    add_node({.name = std::to_string(number)});
    add(fit::test::pod({.name = std::to_string(number), .node = std::to_string(number)}));
  }
  for (int number = 300; number < 325; ++number) {
    occupied(std::to_string(number), "1m");
  }
  EXPECT_EQ(plan().unremovable.at("NotSimulatedYet"), 75);
  EXPECT_THAT(plan(10s).unneeded, ElementsAre(20));
  EXPECT_THAT(plan(10s).unneeded, ElementsAre(25));
}

TEST_F(ScaleDown, SoftTaintsAreTakenOffFirstWithinTheBulkLimit) {
  settings.scale_down.max_soft_taints = 2;
  add_node({.name = "a", .spec = soft_taint("1")});
  add_node({.name = "b"});
  add_node({.name = "c"});
  add_node({.name = "d", .spec = soft_taint("1")});
  add_pod({.node = "d", .cpu = "3"});
  const ScaleDownPlan made = plan();
  EXPECT_THAT(made.soft_untaint, ElementsAre(cluster_state.nodes[3].node));
  EXPECT_THAT(made.soft_taint, ElementsAre(cluster_state.nodes[1].node));
}

TEST_F(ScaleDown, OnlyASoftTaintYoungerThanItsTtlRestoresATimer) {
  settings.scale_down.candidate_ttl = 1h;
  const auto aged = [](std::chrono::seconds age) { return std::to_string((start.wall - age).time_since_epoch() / 1s); };
  add_node({.name = "a", .spec = soft_taint(aged(11min))});
  add_node({.name = "b", .spec = soft_taint(aged(9min))});
  add_node({.name = "c", .spec = soft_taint(aged(61min))});
  add_node({.name = "d", .spec = soft_taint("yesterday")});
  EXPECT_THAT(removed(plan()), ElementsAre("a"));
  EXPECT_THAT(removed(plan(61s)), ElementsAre("a", "b"));
}

}  // namespace
}  // namespace bellows::nodes::down::test
