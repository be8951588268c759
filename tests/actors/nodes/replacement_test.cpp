#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/actors/nodes/nodes_fixture.hpp"

namespace bellows::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// dear-0 is well used, and a node of the other group costs half as much.
class ReplacementDrain : public testing::Test, public NodesFixture {
 protected:
  ReplacementDrain() {
    options.nodes.settings.replacement.enabled = true;
    for (const auto& [name, size, price] : {std::tuple{"cheap", 0, "0.5"}, {"dear", 1, "1"}}) {
      add_group(name, size);
      api.patch(group_path(name),
                fmt::format(R"({{"metadata":{{"annotations":{{"bellows.dev/hourly-price":"{}"}}}}}})", price));
    }
    add_pod("a-small", "500m", "dear-0");
    add_pod("b-large", "2", "dear-0");
    add_pod("c-medium", "1", "dear-0");
  }

  [[nodiscard]] bool await_evictions() {
    start("a");
    return await([this] { return evicted.size() == 3; }, 2min);
  }

  // One that the scheduler has not looked at yet.
  void add_successor() { add_pod("successor", "2", "", R"({"status":null})"); }
};

TEST_F(ReplacementDrain, EvictsTheLargestFirstAndKeepsTheNodeUntilTheirSuccessorsAreBound) {
  ASSERT_TRUE(await_evictions());
  EXPECT_THAT(evicted, ElementsAre("b-large", "c-medium", "a-small"));
  add_pod("second", "1", "cheap-0");
  add_pod("third", "500m", "cheap-0");
  simulation.advance(30s);
  add_successor();
  simulation.advance(30s);
  EXPECT_THAT(deleted, IsEmpty());
  api.patch(shop(Kind::Pod, "successor"), R"({"spec":{"nodeName":"cheap-0"}})");
  simulation.advance(10s);
  EXPECT_THAT(deleted, ElementsAre("dear-0"));
  EXPECT_EQ(size("cheap"), 1);
}

TEST_F(ReplacementDrain, WaitsOnlySoLongForSuccessorsThatAreNeverCreated) {
  ASSERT_TRUE(await_evictions());
  simulation.advance(119s);
  EXPECT_THAT(deleted, IsEmpty());
  simulation.advance(15s);
  EXPECT_THAT(deleted, ElementsAre("dear-0"));
}

TEST_F(ReplacementDrain, GivesTheNodeBackIfASuccessorStaysUnbound) {
  ASSERT_TRUE(await_evictions());
  add_successor();
  simulation.advance(119s);
  EXPECT_TRUE(tainted("dear-0"));
  simulation.advance(5s);
  EXPECT_FALSE(tainted("dear-0"));
  EXPECT_THAT(deleted, IsEmpty());
}

TEST_F(ReplacementDrain, ABudgetThatHoldsALargePodDoesNotHoldTheSmallerOnes) {
  guarded = {"b-large"};
  start("a");
  ASSERT_TRUE(await([this] { return evicted.size() == 2; }, 2min));
  EXPECT_THAT(evicted, ElementsAre("c-medium", "a-small"));
}

TEST_F(ReplacementDrain, APurchaseWhoseAnswerIsLostIsMadeOnce) {
  api.inject({.verb = Match::Verb::Write, .path_has = "/cheap/scale"}, fault::LoseReply{}, 1);
  ASSERT_TRUE(await_evictions());
  EXPECT_EQ(size("cheap"), 1);
}

TEST_F(ReplacementDrain, APurchaseThatKeepsFailingIsGivenUpBeforeItIsOutOfDate) {
  api.inject({.verb = Match::Verb::Write, .path_has = "/cheap/scale"},
             fault::Answer{status_response(409, "Conflict", "")});
  start("a");
  simulation.advance(2min);
  EXPECT_THAT(decisions("a", "dear-0"), testing::Contains(testing::Field(
                                            &Decision::message, testing::HasSubstr("could not be grown within 30s"))));
}

TEST_F(ReplacementDrain, APurchaseThatLandsLateIsMadeOnce) {
  api.inject({.verb = Match::Verb::Write, .path_has = "/cheap/scale"}, fault::Late{3s}, 1);
  ASSERT_TRUE(await_evictions());
  EXPECT_EQ(size("cheap"), 1);
}

}  // namespace
}  // namespace bellows::test
