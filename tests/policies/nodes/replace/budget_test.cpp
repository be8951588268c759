#include "policies/nodes/replace/budget.hpp"

#include <gmock/gmock.h>

namespace bellows::nodes {
namespace {

constexpr std::string_view office_hours = "0; start=0 8 * * 1-5; end=0 18 * * 1-5; timeZone=Europe/Berlin";

Allowance allowed(const std::vector<std::string_view>& texts, std::int64_t nodes, std::string_view time) {
  std::vector<ReplacementBudget> budgets;
  budgets.reserve(texts.size());
  for (const std::string_view text : texts) {
    budgets.push_back(parse_replacement_budget(text).value());
  }
  return allowance_of(budgets, nodes, parse_time(time).value());
}

TEST(ReplacementBudget, TheLowestThatAppliesCountsAndTheDefaultOnlyIfNoneDoes) {
  constexpr std::string_view monday_morning = "2026-03-02T07:00:00Z";
  constexpr std::string_view a_second_earlier = "2026-03-02T06:59:59Z";
  EXPECT_EQ(allowed({}, 1, monday_morning).replacements, 1);
  EXPECT_EQ(allowed({}, 101, monday_morning).replacements, 11);
  EXPECT_EQ(allowed({"50%"}, 100, monday_morning).replacements, 50);
  EXPECT_EQ(allowed({"50%", "3"}, 100, monday_morning).replacements, 3);
  EXPECT_EQ(allowed({"0%"}, 100, monday_morning).replacements, 0);
  EXPECT_EQ(allowed({office_hours}, 100, a_second_earlier).replacements, 10);
  EXPECT_EQ(allowed({office_hours, "20"}, 100, a_second_earlier).replacements, 20);

  const Allowance calm = allowed({office_hours, "20"}, 100, monday_morning);
  EXPECT_EQ(calm.replacements, 0);
  EXPECT_EQ(calm.budget, office_hours);
  EXPECT_EQ(calm.until, parse_time("2026-03-02T17:00:00Z").value());
}

TEST(ReplacementBudget, AMistakeIsNamed) {
  for (const auto& [text, named] : std::vector<std::pair<std::string_view, std::string>>{
           {"", "not a number of nodes"},
           {"-1", "\"-1\""},
           {"101%", "\"101%\""},
           {"0;start=0 8 * * *", "both start and end"},
           {"0;timeZone=UTC", "both start and end"},
           {"0;from=0 8 * * *", "\"from=0 8 * * *\""},
           {"0;start=0 8 * *;end=0 9 * * *", "start: "},
           {"0;start=0 8 * * *;end=0 25 * * *", "end: "},
           {"0;start=0 8 * * *;end=0 8 * * *", "never close"},
           {"0;start=0 8 * * *;start=0 9 * * *", "twice"},
           {"0;start=0 8 * * *;end=0 9 * * *;timeZone=Mars", "timeZone: "}}) {
    const Result<ReplacementBudget> budget = parse_replacement_budget(text);
    ASSERT_FALSE(budget) << text;
    EXPECT_THAT(budget.error(), testing::HasSubstr(named));
  }
}

}  // namespace
}  // namespace bellows::nodes
