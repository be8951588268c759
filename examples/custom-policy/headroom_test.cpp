#include <chrono>

#include <gtest/gtest.h>

#include "testing/policy_harness.hpp"

namespace {

using namespace std::chrono_literals;

TEST(Headroom, TheFloorFollowsTheRecommendation) {
  bellows::PolicyHarness harness("headroom");
  EXPECT_EQ(harness.ask(R"({"spare": 2})", {.max_replicas = 10, .recommended = 5})->floor, 7);
  EXPECT_EQ(harness.ask(R"({"spare": 2})", {.max_replicas = 10, .recommended = 3})->floor, 5);
}

TEST(Headroom, NewSparesGetNoSparesOfTheirOwnForTwoMinutes) {
  bellows::PolicyHarness harness("headroom");
  const auto floor = [&harness](int current, int recommended) {
    return harness.ask(R"({"spare": 2})", {.current = current, .max_replicas = 20, .recommended = recommended})->floor;
  };
  EXPECT_EQ(floor(5, 5), 7);
  harness.advance(119s);
  EXPECT_EQ(floor(7, 7), 7);
  harness.advance(1s);
  EXPECT_EQ(floor(7, 7), 9);
  EXPECT_EQ(floor(9, 10), 12) << "real load never waits";
}

TEST(Headroom, WithoutMetricsTheSparesAreTheFloor) {
  bellows::PolicyHarness harness("headroom");
  EXPECT_EQ(harness.ask(R"({"spare": 2})", {.max_replicas = 10})->floor, 2);
}

TEST(Headroom, BadParamsNameTheField) {
  bellows::PolicyHarness harness("headroom");
  const auto answer = harness.ask(R"({"spare": -1})");
  EXPECT_EQ(answer->status, bellows::Advice::Status::Invalid);
  EXPECT_TRUE(answer->message.starts_with("params.spare")) << answer->message;
}

}  // namespace
