#include "model/latest.hpp"

#include <gtest/gtest.h>

#include "api/object.hpp"

namespace bellows {
namespace {

ObjectPtr version(const char* name) { return std::make_shared<const Object>(Object{.resource_version = name}); }

TEST(Latest, AWatchThatLagsBehindOurWritesDoesNotTakeUsBack) {
  Latest<Object> latest(version("a"));
  latest.wrote("a", version("b"));
  latest.wrote("b", version("c"));
  latest.watched(version("b"));
  EXPECT_EQ(latest->resource_version, "c");
  latest.watched(version("d"));
  EXPECT_EQ(latest->resource_version, "d");
}

TEST(Latest, AnAnswerThatTheWatchHasOvertakenDoesNotTakeUsBack) {
  Latest<Object> latest(version("a"));
  latest.watched(version("c"));
  latest.wrote("a", version("b"));
  EXPECT_EQ(latest->resource_version, "c");
}

}  // namespace
}  // namespace bellows
