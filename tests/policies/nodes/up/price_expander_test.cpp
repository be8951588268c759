#include <random>

#include <gmock/gmock.h>

#include "tests/policies/nodes/up/scale_up_fixture.hpp"

namespace bellows::nodes::test {
namespace {

struct PricedFixture : ScaleUpFixture {
  PricedFixture() { settings.scale_up.expanders = {"price"}; }

  NodeGroupState& add_priced(const std::string& id, const NodeText& text, double price, std::int32_t max = 1000) {
    NodeGroupState& group = add_group(id, text, max);
    group.hourly_price = price;
    return group;
  }

  // By group.
  [[nodiscard]] std::map<std::string, int> added() const {
    std::map<std::string, int> counts;
    for (const Expansion& expansion : planned.expansions) {
      for (const Increase& increase : expansion.increases) {
        counts[cluster_state.groups[increase.group].id] += increase.to - increase.from;
      }
    }
    return counts;
  }
};

class PriceExpander : public testing::Test, public PricedFixture {};
using Added = std::map<std::string, int>;

TEST_F(PriceExpander, MixesGroupsWhereNoSingleOneIsAsCheap) {
  add_priced("large", {.cpu = "8"}, 0.30);
  add_priced("small", {.cpu = "2"}, 0.10);
  add_pods(18, {.name = "web", .cpu = "1"});
  decide();
  EXPECT_EQ(bought(), "large 0->2 small 0->1 (18 pods)");
  EXPECT_THAT(planned.expansions[0].increases[0].decision.steps,
              testing::Contains(Step{
                  "CheapestMix",
                  "the cheapest nodes found for 18 pods cost 0.70 an hour: 2 of large at 0.30, 1 of small at 0.10"}));
}

TEST_F(PriceExpander, LooksAtAllThePodsTogether) {
  add_priced("compute", {.cpu = "8", .memory = "8Gi"}, 0.30);
  add_priced("even", {.cpu = "8", .memory = "32Gi"}, 0.40);
  add_priced("memory", {.cpu = "2", .memory = "32Gi"}, 0.20);
  add_pods(1, {.name = "encoder", .cpu = "7", .memory = "2Gi"});
  add_pods(1, {.name = "cache", .cpu = "1", .memory = "30Gi"});
  decide();
  EXPECT_EQ(added(), (Added{{"even", 1}}));
}

TEST(PriceExpanderCases, CountsWhatDaemonSetsTakeOfEachNode) {
  for (const auto& [overhead, expected] : {std::pair{"0", Added{{"small", 4}}}, {"1", Added{{"large", 1}}}}) {
    PricedFixture fixture;
    for (const auto& [id, cpu, price] : {std::tuple{"large", "9", 0.45}, {"small", "2", 0.10}}) {
      fixture.add_priced(id, {.cpu = cpu}, price).node_template.value().overhead = {
          fit::test::pod({.cpu = overhead, .owner = "DaemonSet"})};
    }
    fixture.add_pods(8, {.name = "web", .cpu = "1"});
    fixture.decide();
    EXPECT_EQ(fixture.added(), expected) << overhead;
  }
}

TEST_F(PriceExpander, BuysADearGroupOnlyForThePodsThatNeedIt) {
  add_priced("cpu", {.cpu = "4"}, 0.15);
  add_priced("gpu", {.cpu = "4", .labels = "'gpu':'yes'"}, 1.0);
  add_pods(1, {.name = "train", .cpu = "1", .spec = "'nodeSelector':{'gpu':'yes'}"});
  add_pods(11, {.name = "web", .cpu = "1"});
  decide();
  EXPECT_EQ(added(), (Added{{"cpu", 2}, {"gpu", 1}}));
}

TEST_F(PriceExpander, GivesPodsThatKeepApartTheirSmallNodes) {
  add_priced("large", {.cpu = "16"}, 0.40);
  add_priced("small", {.cpu = "2"}, 0.10);
  add_pods(3, {.name = "db", .cpu = "1", .spec = affinity("podAntiAffinity", "db", hostname_label)});
  add_pods(16, {.name = "web", .cpu = "1"});
  decide();
  EXPECT_EQ(added(), (Added{{"large", 1}, {"small", 2}}));
}

TEST_F(PriceExpander, GoesOnWithTheNextCheapestAtAGroupsMaximum) {
  add_priced("on-demand", {.cpu = "4"}, 0.40);
  add_priced("spot", {.cpu = "4"}, 0.10, 30);
  add_pods(200, {.name = "web", .cpu = "1"});
  decide();
  EXPECT_EQ(added(), (Added{{"on-demand", 20}, {"spot", 30}}));
}

TEST_F(PriceExpander, StaysWithinTheClustersLimits) {
  settings.limits.cores.max = 10;
  add_priced("large", {.cpu = "8"}, 0.30);
  add_priced("small", {.cpu = "2"}, 0.10);
  add_pods(18, {.name = "web", .cpu = "1"});
  decide();
  EXPECT_EQ(added(), (Added{{"large", 1}, {"small", 1}}));
  ASSERT_EQ(planned.refusals.size(), 1);
  EXPECT_EQ(planned.refusals[0].pods.size(), 8);
}

TEST(PriceExpanderCases, TakesItsPlaceInAChain) {
  struct Case {
    std::vector<std::string> chain;
    std::string preferred;
    Added expected;
  };
  for (const Case& row : std::vector<Case>{{{"priority", "price"}, "dear|small", {{"dear", 2}, {"small", 1}}},
                                           {{"price", "priority"}, "dear", {{"large-a", 2}, {"small", 1}}},
                                           {{"price", "priority"}, "large-b", {{"large-b", 2}, {"small", 1}}}}) {
    PricedFixture fixture;
    fixture.settings.scale_up.expanders = row.chain;
    fixture.priorities.update(fit::test::decoded<ConfigMap>(
        Kind::ConfigMap, "{'metadata':{'name':'p'},'data':{'priorities':'2: [" + row.preferred + "]\\n1: [a]'}}"));
    fixture.add_priced("dear", {.cpu = "8"}, 0.35);
    fixture.add_priced("large-a", {.cpu = "8"}, 0.30);
    fixture.add_priced("large-b", {.cpu = "8"}, 0.30);
    fixture.add_priced("small", {.cpu = "2"}, 0.10);
    fixture.add_pods(18, {.name = "web", .cpu = "1"});
    fixture.decide();
    EXPECT_EQ(fixture.added(), row.expected) << row.preferred;
  }
}

TEST_F(PriceExpander, SharesAMixAmongSimilarGroups) {
  settings.scale_up.balance.enabled = true;
  add_priced("large-a", {.cpu = "8", .labels = in_zone("a")}, 0.30);
  add_priced("large-b", {.cpu = "8", .labels = in_zone("b")}, 0.30);
  add_priced("small", {.cpu = "2"}, 0.10);
  add_pods(18, {.name = "web", .cpu = "1"});
  decide();
  EXPECT_EQ(added(), (Added{{"large-a", 1}, {"large-b", 1}, {"small", 1}}));
}

TEST_F(PriceExpander, AnAtomicScaleUpGetsTheCheapestSingleGroup) {
  add_priced("large", {.cpu = "8"}, 0.31);
  add_priced("small", {.cpu = "2"}, 0.10);
  add_pods(18, {.name = "web", .cpu = "1"});
  decide(true);
  EXPECT_EQ(bought(), "small 0->9 (18 pods)");
}

TEST_F(PriceExpander, EstimatesAPriceThatIsMissingOrInvalidWithItsGpus) {
  add_group("gpu", {.cpu = "2", .memory = "2Gi", .resources = "'nvidia.com/gpu':'1'"});
  add_group("plain", {.cpu = "8"}).hourly_price = failure("it is negative");
  add_pods(1, {.name = "web", .cpu = "1"});
  decide();
  EXPECT_EQ(added(), (Added{{"plain", 1}}));
}

// With pods of one size, the cheapest mix is easy to work out.
TEST(PriceExpanderCases, FindsTheOptimumForLikePods) {
  for (std::uint32_t seed = 1; seed <= 100; ++seed) {
    std::mt19937 random(seed);
    PricedFixture fixture;
    std::map<std::string, std::pair<std::size_t, double>> groups;
    for (const char* id : {"a", "b", "c", "d"}) {
      const std::size_t cores = 3 + random() % 14;
      groups[id] = {cores, static_cast<double>(cores * (80 + random() % 40)) / 1000};
      fixture.add_priced(id, {.cpu = std::to_string(cores)}, groups[id].second);
    }
    const std::size_t pods = 1 + random() % 60;
    std::vector<double> cheapest(pods + 1, 1e9);
    cheapest[0] = 0;
    for (std::size_t count = 1; count <= pods; ++count) {
      for (const auto& [id, group] : groups) {
        cheapest[count] = std::min(cheapest[count], group.second + cheapest[count - std::min(count, group.first)]);
      }
    }
    fixture.add_pods(static_cast<int>(pods), {.name = "web", .cpu = "1"});
    fixture.decide();
    double price = 0;
    for (const auto& [id, count] : fixture.added()) {
      price += count * groups[id].second;
    }
    EXPECT_THAT(fixture.planned.refusals, testing::IsEmpty()) << "seed " << seed;
    EXPECT_NEAR(price, cheapest[pods], 1e-9) << "seed " << seed;
  }
}

}  // namespace
}  // namespace bellows::nodes::test
