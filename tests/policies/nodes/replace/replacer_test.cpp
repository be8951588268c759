#include <gmock/gmock.h>

#include "tests/policies/nodes/down/world.hpp"
#include "tests/policies/nodes/replace/fleet.hpp"
#include "tests/policies/nodes/up/scale_up_fixture.hpp"

namespace bellows::nodes::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A large node for 1.00 runs three pods of a core, which a small one for 0.30 would hold. All timers are the defaults.
struct OversizedFleet : Fleet {
  std::string large;

  explicit OversizedFleet(std::uint32_t seed = 1) : Fleet(seed) {
    settings.replacement.enabled = true;
    add_group({.id = "large", .cores = 16, .gib = 64, .price = 1.0});
    add_group({.id = "small", .price = 0.3});
    large = add_node("large");
    add_workload({.name = "web", .node = large, .cpu = "1", .memory = "1Gi"}, 3);
  }

  [[nodiscard]] bool await_purchase() {
    return run_until([this] { return bought > 0; });
  }
  [[nodiscard]] const CostReport& report() const { return *last().replacement.cost; }
  [[nodiscard]] const std::string& reason_of(const std::string& name) { return last_decision[name].reason; }

  void expect_nothing_left_over() {
    EXPECT_TRUE(run_to_rest(1h, 48h));
    EXPECT_EQ(pending(), 0);
    EXPECT_THAT(tainted(deletion_taint), IsEmpty());
    EXPECT_THAT(tainted(candidate_taint), IsEmpty());
    EXPECT_EQ(nodes().size(), 1) << sizes();
  }
};

class Replacing : public testing::Test, public OversizedFleet {};

TEST_F(Replacing, BuysOnceTheSavingHasHeldAndDrainsOnceTheNewNodeIsReady) {
  run_for(10min);
  EXPECT_EQ(bought, 0);
  EXPECT_EQ(reason_of(large), "SavingNotHeldLongEnough");
  EXPECT_THAT(last_decision[large].message,
              HasSubstr("replacing " + large + " with 1 node of small saves 0.70 of 1.00 an hour, for 3 evictions"));
  EXPECT_THAT(tainted(candidate_taint), ElementsAre(large));
  run_for(15s);
  EXPECT_EQ(sizes(), "large:1 small:1");
  EXPECT_EQ(reason_of("small"), "ScaleUpForReplacement");
  run_for(50s);
  EXPECT_THAT(tainted(deletion_taint), IsEmpty());
  EXPECT_EQ(reason_of(large), "WaitingForReplacement");
  // The purchase has started no cool-down.
  run_for(1min);
  EXPECT_EQ(sizes(), "small:1");
  EXPECT_EQ(reason_of(large), "Replaced");
  expect_nothing_left_over();
  EXPECT_EQ(std::tuple(bought, evictions, displaced, completed, given_up), std::tuple(1, 3, 0, 1, 0));
}

TEST_F(Replacing, ASavingThatLapsesMustHoldForTheWholeTimeAgain) {
  run_for(9min);
  scale("web", 14);
  run_for(1min);
  scale("web", 3);
  run_for(9min);
  EXPECT_EQ(bought, 0);
  run_for(2min);
  EXPECT_EQ(bought, 1);
}

TEST(Replacement, NeedsTheMinimumSaving) {
  for (const auto& [price, replaced] : {std::pair{0.85, true}, {0.86, false}}) {
    OversizedFleet fleet;
    fleet.group("small").hourly_price = price;
    fleet.run_for(1h);
    EXPECT_EQ(fleet.sizes(), replaced ? "small:1" : "large:1") << price;
  }
}

TEST_F(Replacing, ANodeYoungerThanTheUnneededTimeStays) {
  // By its own clock, which is ahead.
  change(nodes().at(large), edited(nodes().at(large), [this](Node& node) { node.created = now().wall + 20min; }));
  run_for(29min);
  EXPECT_EQ(bought, 0);
  EXPECT_EQ(reason_of(large), "NodeTooYoung");
  run_for(2min);
  EXPECT_EQ(bought, 1);
}

TEST_F(Replacing, WhenItIsOffItOnlySaysWhatWouldBeSaved) {
  settings.replacement.enabled = false;
  run_for(1h);
  EXPECT_EQ(sizes(), "large:1");
  EXPECT_THAT(tainted(candidate_taint), IsEmpty());
  EXPECT_EQ(reason_of(large), "NoPlaceToMovePods");
  ASSERT_EQ(last_decision[large].steps.size(), 1);
  EXPECT_EQ(last_decision[large].steps[0].reason, "ReplacementDisabled");
  EXPECT_DOUBLE_EQ(report().fleet.hourly, 1);
  EXPECT_DOUBLE_EQ(report().fleet.requested, 3 * (0.032 + 0.0043) / (16 * 0.032 + 64 * 0.0043));
  EXPECT_DOUBLE_EQ(report().saving, 0.7);
}

TEST_F(Replacing, ADryRunSaysWhatItWouldBuyAndRemove) {
  dry_run = true;
  run_for(11min);
  EXPECT_EQ(std::pair(reason_of("small"), last_decision["small"].desired),
            std::pair(std::string("ScaleUpForReplacement"), std::int64_t{1}));
  EXPECT_EQ(std::pair(reason_of(large), last_decision[large].desired),
            std::pair(std::string("Replaced"), std::int64_t{0}));
  EXPECT_EQ(last().replacement.under_way, 0);
}

TEST(Replacement, RemovesAWellUsedNodeWhosePodsFitElsewhereAndPrefersFewEvictions) {
  Fleet fleet;
  fleet.settings.replacement.enabled = true;
  fleet.add_group({.id = "g", .cores = 10, .gib = 40, .price = 1.0, .min = 3, .max = 4});
  const std::string many = fleet.add_node("g");
  const std::string few = fleet.add_node("g");
  fleet.add_workload({.name = "many", .node = many, .cpu = "500m"}, 12);
  fleet.add_workload({.name = "few", .node = few, .cpu = "3"}, 2);
  for (const char* name : {"pinned-a", "pinned-b"}) {
    fleet.add_workload({.name = name,
                        .node = fleet.add_node("g"),
                        .cpu = "6",
                        .annotations = "'cluster-autoscaler.kubernetes.io/safe-to-evict':'false'"},
                       1);
  }
  ASSERT_TRUE(fleet.run_to_rest(1h));
  EXPECT_THAT(fleet.removed, ElementsAre(few));
  EXPECT_EQ(std::pair(fleet.bought, fleet.evictions), std::pair(0, 2));
}

// Five small nodes for 1.50 run a pod each, which one large node for 0.80 would hold.
class ReplacingSeveral : public testing::Test, public Fleet {
 protected:
  ReplacingSeveral() {
    settings.replacement.enabled = true;
    add_group({.id = "large", .cores = 16, .gib = 64, .price = 0.8});
    add_group({.id = "small", .price = 0.3});
    for (int index = 0; index < 5; ++index) {
      add_workload({.name = fmt::format("app{}", index), .node = add_node("small"), .cpu = "2500m"}, 1);
    }
  }
};

TEST_F(ReplacingSeveral, EachPodMovesOnce) {
  ASSERT_TRUE(run_until([this] { return completed > 0; }));
  EXPECT_EQ(std::tuple(sizes(), bought, evictions, completed), std::tuple("large:1", 1, 5, 1));
}

TEST_F(ReplacingSeveral, ANewLeaderFinishesWithTheNodeThatWasBought) {
  ASSERT_TRUE(run_until([this] { return !removed.empty(); }));
  change_leader();
  ASSERT_TRUE(run_to_rest(1h));
  EXPECT_EQ(std::tuple(sizes(), bought, evictions), std::tuple("large:1", 1, 5));
}

TEST_F(ReplacingSeveral, OneThatIsGivenUpHalfwayIsNotUndone) {
  ASSERT_TRUE(run_until([this] { return evictions > 0; }));
  change(nullptr,
         down::test::budget({.selector = "{'matchExpressions':[{'key':'app','operator':'NotIn','values':['app0']}]}",
                             .allowed = "0"}));
  run_for(3h);
  EXPECT_EQ(std::tuple(sizes(), bought, evictions, given_up), std::tuple("large:1 small:4", 1, 1, 1));
}

TEST_F(ReplacingSeveral, NoneIsDrainedIfTheMinimumSizeWouldKeepSome) {
  ASSERT_TRUE(run_until([this] { return bought > 0; }));
  group("small").min = 4;
  ASSERT_TRUE(run_to_rest(1h));
  EXPECT_EQ(std::pair(sizes(), evictions), std::pair(std::string("small:5"), 0));
}

TEST_F(Replacing, ASavingThatAChangeOfPriceBringsMustHoldToo) {
  add_group({.id = "typo", .price = 0.9});
  run_for(9min);
  group("typo").hourly_price = 0.09;
  run_for(9min);
  EXPECT_EQ(bought, 0);
}

TEST_F(Replacing, ACordonedEmptyNodeIsNotTakenForANewOne) {
  const NodePtr spare = nodes().at(add_node("small"));
  change(spare, edited(spare, [](Node& node) { node.cordoned = true; }));
  ASSERT_TRUE(run_until([this] { return completed + given_up > 0; }));
  EXPECT_EQ(std::pair(bought, given_up), std::pair(1, 0));
}

TEST_F(Replacing, ADryRunHasAReportThoughAPodIsPending) {
  dry_run = true;
  add_workload({.name = "late", .cpu = "15"}, 1);
  run_for(1min);
  ASSERT_NE(last().replacement.cost, nullptr);
  EXPECT_DOUBLE_EQ(report().fleet.hourly, 1);
}

TEST_F(Replacing, DaemonSetsCountAgainstTheNewNode) {
  change(nullptr,
         fit::test::decoded(Kind::DaemonSet,
                            "{'metadata':{'name':'agent','namespace':'default','uid':'agent'},'spec':{'template':{'"
                            "spec':{'containers':[{'name':'a','resources':{'requests':{'cpu':'1500m'}}}]}}}}"));
  ASSERT_TRUE(await_purchase());
  EXPECT_EQ(sizes(), "large:1 small:2");
}

TEST(Replacement, KeepsAZoneThatASpreadNeeds) {
  Fleet fleet;
  fleet.settings.replacement.enabled = true;
  fleet.add_group({.id = "cheap", .price = 0.3, .zone = "a"});
  fleet.add_group({.id = "dear", .price = 1.0, .zone = "b"});
  fleet.add_node("cheap");
  fleet.add_node("dear");
  fleet.add_workload({.name = "web", .cpu = "1100m", .spec = spread("web", zone_label, 1)}, 4);
  fleet.run_for(1h);
  EXPECT_EQ(std::pair(fleet.sizes(), fleet.bought), std::pair(std::string("cheap:1 dear:1"), 0));
}

TEST(Replacement, RestsOnNoPriceThatIsInvalidOrMissing) {
  using Price = std::optional<Result<double>>;
  for (const auto& [price, reason] :
       {std::pair{Price(failure("it is -1")), "InvalidPrice"}, {Price(), "MissingPrice"}}) {
    for (const char* group : {"large", "small"}) {
      OversizedFleet fleet;
      fleet.group(group).hourly_price = price;
      fleet.run_for(1h);
      EXPECT_EQ(fleet.sizes(), "large:1");
      ASSERT_EQ(fleet.last_decision[group].events.size(), 1);
      EXPECT_EQ(fleet.last_decision[group].events[0].reason, reason);
      EXPECT_EQ(fleet.report().price_warnings.size(), 1);
    }
  }
}

TEST_F(Replacing, WithNoPriceAtAllTheRatesServe) {
  group("large").hourly_price = group("small").hourly_price = std::nullopt;
  run_for(10s);
  EXPECT_DOUBLE_EQ(report().fleet.hourly, 16 * 0.032 + 64 * 0.0043);
  EXPECT_EQ(report().fleet.estimated_nodes, 1);
  run_for(1h);
  EXPECT_EQ(sizes(), "small:1");
}

TEST(Replacement, TheReportSaysWhatEachBlockerKeeps) {
  struct Case {
    std::string reason;
    std::string object;
    std::function<void(OversizedFleet&)> block;
  };
  for (const Case& row : std::vector<Case>{
           {"NotEnoughPdb", "PodDisruptionBudget default/budget",
            [](Fleet& fleet) { fleet.change(nullptr, down::test::budget({.allowed = "0"})); }},
           {"NodeGroupMinSizeReached", "large", [](Fleet& fleet) { fleet.group("large").min = 1; }},
           {"GroupPaused", "small", [](Fleet& fleet) { fleet.group("small").paused = true; }},
           {"ScaleDownDisabled", "", [](Fleet& fleet) { fleet.settings.scale_down.enabled = false; }},
           {"PriorityConfigMapMissing", "ConfigMap cluster-autoscaler-priority-expander",
            [](Fleet& fleet) { fleet.settings.scale_up.expanders = {"priority"}; }},
           {"ReplacementBudgetReached", "--replace-budget",
            [](Fleet& fleet) { fleet.settings.replacement.budgets = {parse_replacement_budget("0").value()}; }}}) {
    SCOPED_TRACE(row.reason);
    OversizedFleet fleet;
    row.block(fleet);
    fleet.run_for(1h);
    EXPECT_EQ(std::pair(fleet.sizes(), fleet.bought), std::pair(std::string("large:1"), 0));
    EXPECT_THAT(fleet.tainted(candidate_taint), IsEmpty());
    EXPECT_EQ(fleet.report().saving, 0);
    ASSERT_EQ(fleet.report().blockers.size(), 1);
    const CostReport::Kept& kept = fleet.report().blockers[0];
    EXPECT_EQ(std::pair(kept.blocker.why.reason, kept.blocker.object), std::pair(row.reason, row.object));
    EXPECT_DOUBLE_EQ(kept.saving, 0.7);
  }
}

TEST_F(Replacing, WaitsUntilTheBudgetsWindowHasClosed) {
  settings.replacement.budgets = {parse_replacement_budget("0;start=0 0 * * *;end=0 2 * * *").value()};
  run_for(119min);
  EXPECT_EQ(bought, 0);
  run_for(2min);
  EXPECT_EQ(bought, 1);
}

TEST_F(Replacing, EvictsNothingOnceTheBudgetsWindowHasOpened) {
  settings.replacement.budgets = {parse_replacement_budget("0;start=11 0 * * *;end=0 0 * * *").value()};
  ASSERT_TRUE(await_purchase());
  expect_nothing_left_over();
  EXPECT_EQ(std::tuple(sizes(), evictions, given_up), std::tuple("large:1", 0, 1));
}

TEST_F(Replacing, MovesNoPodToAGroupOfLowerPriority) {
  settings.scale_up.expanders = {"priority", "price"};
  change(
      nullptr,
      fit::test::decoded(
          Kind::ConfigMap,
          R"({'metadata':{'namespace':'kube-system','name':'cluster-autoscaler-priority-expander'},'data':{'priorities':'2: [large]\n1: [small]'}})"));
  run_for(1h);
  EXPECT_EQ(bought, 0);
}

TEST_F(Replacing, ChecksAgainBeforeItDrains) {
  ASSERT_TRUE(await_purchase());
  scale("web", 12);
  ASSERT_TRUE(run_until([this] { return given_up > 0; }));
  EXPECT_THAT(last_decision[large].message, HasSubstr("given up"));
  expect_nothing_left_over();
  EXPECT_EQ(std::pair(sizes(), evictions), std::pair(std::string("large:1"), 0));
}

TEST_F(Replacing, ANewNodeStaysWhileItWaitsForItsPods) {
  settings.group_defaults.unneeded_time = 1min;
  ASSERT_TRUE(await_purchase());
  const ObjectPtr spent = down::test::budget({.allowed = "0"});
  change(nullptr, spent);
  run_for(9min);
  EXPECT_EQ(std::pair(sizes(), evictions), std::pair(std::string("large:1 small:1"), 0));
  EXPECT_EQ(reason_of(group("small").instances[0].node), "ReservedForReplacement");
  change(spent, nullptr);
  expect_nothing_left_over();
  EXPECT_EQ(std::pair(sizes(), bought), std::pair(std::string("small:1"), 1));
}

TEST_F(Replacing, AGroupWhoseNodesDoNotComeGivesWayToTheNextCheapest) {
  add_group({.id = "spot", .price = 0.1});
  never_boot = {"spot"};
  ASSERT_TRUE(run_until([this] { return completed > 0; }));
  EXPECT_EQ(std::tuple(sizes(), evictions, given_up), std::tuple("small:1", 3, 1));
}

TEST_F(Replacing, AnOldNodeIsGivenBackToPodsThatTheSchedulerPutsNowhereElseAndIsTriedLessAndLess) {
  shunned = {"small"};
  run_for(24h);
  EXPECT_EQ(std::tuple(sizes(), pending(), completed), std::tuple("large:1", 0, 0));
  // After 5, 20, 80 and 320 minutes, and then not for 21 hours.
  EXPECT_EQ(given_up, 5);
}

TEST_F(Replacing, APodThatLosesItsRoomDuringTheDrainGetsItsOldNodeBackAndNoNewOne) {
  ASSERT_TRUE(run_until([this] { return !tainted(deletion_taint).empty(); }));
  add_workload({.name = "intruder", .node = group("small").instances[0].node, .cpu = "3"}, 1);
  run_for(30s);
  EXPECT_EQ(std::tuple(sizes(), bought, pending(), given_up), std::tuple("large:1 small:1", 1, 0, 1));
  EXPECT_THAT(tainted(deletion_taint), IsEmpty());
}

TEST_F(Replacing, NewReplicasGetNodesAtOnceWhileAnOldNodeIsGivenBack) {
  ASSERT_TRUE(run_until([this] { return evictions > 0; }));
  scale("web", 60);
  run_for(tick);
  EXPECT_GT(bought, 1);
}

TEST(Replacement, ANewLeaderAtAnyStepLeavesNothingOverAndBuysNoSecondNode) {
  for (Duration time = 595s; time < 700s; time += 5s) {
    SCOPED_TRACE(format_duration(time));
    OversizedFleet fleet;
    fleet.run_for(time);
    fleet.change_leader();
    fleet.expect_nothing_left_over();
    EXPECT_EQ(std::pair(fleet.sizes(), fleet.bought), std::pair(std::string("small:1"), 1));
  }
}

TEST_F(Replacing, ANewLeaderWaitsForTheNodeThatIsStillOnItsWay) {
  boot_time = 14min;
  ASSERT_TRUE(await_purchase());
  change_leader();
  expect_nothing_left_over();
  EXPECT_EQ(std::pair(sizes(), bought), std::pair(std::string("small:1"), 1));
}

TEST_F(Replacing, MovedPodsStayUntilOneEndsOrAPriceChanges) {
  add_group({.id = "tiny", .cores = 2, .gib = 4, .price = 0.05, .max = 0});
  ASSERT_TRUE(run_until([this] { return completed > 0; }));
  group("tiny").max = 10;
  run_for(2h);
  EXPECT_EQ(sizes(), "small:1");
  ASSERT_EQ(report().blockers.size(), 1);
  EXPECT_EQ(report().blockers[0].blocker.why.reason, "FilledByReplacement");
  scale("web", 1);
  run_for(15min);
  EXPECT_EQ(sizes(), "tiny:1");
  group("tiny").hourly_price = 0.9;
  run_for(15min);
  EXPECT_EQ(sizes(), "small:1");
}

// Three to five groups, and as many workloads, of which some keep their pods apart.
void draw_fleet(Fleet& fleet, std::mt19937& random, std::map<std::string, int>& replicas) {
  const auto pick = [&random](std::initializer_list<int> values) {
    return *(values.begin() + random() % values.size());
  };
  for (int index = pick({3, 4, 5}); index > 0; --index) {
    const int cores = pick({4, 8, 16, 32});
    const int gib = cores * pick({2, 4, 8});
    fleet.add_group({fmt::format("g{}", index), cores, gib, 0.032 * cores + 0.0043 * gib, index % 2 == 0 ? "a" : "b"});
  }
  for (int index = pick({3, 4, 5}); index > 0; --index) {
    const std::string name = fmt::format("app{}", index);
    const int millicores = pick({250, 500, 750, 1000, 1500, 2000, 3000});
    const int rule = pick({0, 0, 0, 0, 1, 2});
    replicas[name] = rule == 1 ? pick({2, 3, 4}) : pick({4, 7, 10, 13, 16});
    fleet.add_workload({.name = name,
                        .cpu = fmt::format("{}m", millicores),
                        .memory = fmt::format("{}Mi", millicores * pick({1, 2, 2, 4})),
                        .spec = rule == 0   ? ""
                                : rule == 1 ? affinity("podAntiAffinity", name, hostname_label)
                                            : spread(name, zone_label, 1)},
                       replicas[name]);
  }
}

struct PhaseTotals {
  double cost = 0;
  int pods = 0;
  int evictions = 0;
  int displaced = 0;
};

// The totals when the workloads are busy, and once they have lost most of their pods.
std::array<PhaseTotals, 2> play_fleets(bool cheap) {
  std::array<PhaseTotals, 2> totals;
  for (std::uint32_t seed = 1; seed <= 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Fleet fleet(seed);
    fleet.tick = 10s;
    fleet.settings.group_defaults.unneeded_time = fleet.settings.scale_down.delay_after_add =
        fleet.settings.scale_down.recheck_timeout = 2min;
    fleet.settings.replacement.enabled = cheap;
    fleet.settings.scale_up.expanders = {cheap ? "price" : "least-waste"};
    std::map<std::string, int> replicas;
    draw_fleet(fleet, random, replicas);
    for (PhaseTotals& phase : totals) {
      EXPECT_TRUE(fleet.run_to_rest(15min, 2h));
      EXPECT_EQ(fleet.pending(), 0);
      EXPECT_THAT(fleet.tainted(deletion_taint), IsEmpty());
      phase.cost += fleet.cost();
      phase.evictions += std::exchange(fleet.evictions, 0);
      phase.displaced += std::exchange(fleet.displaced, 0);
      for (auto& [name, count] : replicas) {
        phase.pods += count;
        count = std::max(1, count * 2 / 5);
        fleet.scale(name, count);
      }
    }
  }
  return totals;
}

TEST(Replacement, RandomFleetsComeToRestCheaperWithAtMostOneEvictionAPod) {
  const std::array<PhaseTotals, 2> usual = play_fleets(false);
  const std::array<PhaseTotals, 2> cheap = play_fleets(true);
  EXPECT_LT(cheap[0].cost, 0.97 * usual[0].cost);
  EXPECT_LT(cheap[1].cost, 0.95 * usual[1].cost);
  for (const PhaseTotals& phase : cheap) {
    EXPECT_LE(phase.evictions, phase.pods);
    EXPECT_EQ(phase.displaced, 0);
  }
}

}  // namespace
}  // namespace bellows::nodes::test
