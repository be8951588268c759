#include <chrono>

#include <gtest/gtest.h>

#include "testing/policy_harness.hpp"

namespace {

using namespace std::chrono_literals;

TEST(Headroom, TheFloorFollowsTheRecommendation) {
  bellows::PolicyHarness harness("headroom");
  EXPECT_EQ(harness.ask(R"({"spare": 2})", {.max_replicas = 10, .recommended = 5})->floor, 7);
  harness.advance(15s);
  EXPECT_EQ(harness.ask(R"({"spare": 2})", {.max_replicas = 10, .recommended = 3})->floor, 5);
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
