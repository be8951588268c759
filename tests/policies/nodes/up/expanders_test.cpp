#include "policies/nodes/up/expanders.hpp"

#include <set>

#include <gmock/gmock.h>

namespace bellows::nodes {
namespace {

using Names = std::vector<std::string>;
using testing::HasSubstr;

ConfigMapPtr config_map(const std::string& text, const std::string& key = "priorities") {
  auto result = std::make_shared<ConfigMap>();
  result->data[key] = text;
  return result;
}

// Each pod asks for one core and 2 GiB, and each node has 2 GiB a core unless told otherwise.
Option option(std::string_view group, std::int32_t nodes, double cores, std::size_t pods, double gib_per_core = 2) {
  const auto count = static_cast<double>(pods);
  return {group, nodes, pods, {nodes * cores, nodes * cores * gib_per_core}, {count, 2 * count}};
}

struct Outcome {
  std::set<std::string_view> possible;
  Names steps;
  Names events;
};

Outcome outcome_of(const std::vector<Option>& options, const Names& chain, const ConfigMapPtr& source = nullptr) {
  Priorities priorities;
  priorities.update(source);
  Outcome outcome;
  Choice choice;
  for (std::size_t roll = 0; roll < options.size(); ++roll) {
    choice = choose(options, chain, {priorities, [roll](std::size_t count) { return roll % count; }});
    outcome.possible.insert(options[choice.option].group);
  }
  std::ranges::transform(choice.steps, std::back_inserter(outcome.steps), &Step::reason);
  std::ranges::transform(choice.events, std::back_inserter(outcome.events), &Event::reason);
  return outcome;
}

TEST(Expanders, EachNarrowsWhatTheOneBeforeLeft) {
  struct Case {
    std::string_view name;
    Names chain;
    std::vector<Option> options;
    std::set<std::string_view> possible;
    Names steps;
  };
  const std::vector<Option> equally_full{option("small", 4, 2, 8), option("big", 1, 8, 8)};
  const std::vector<Option> tight_or_roomy{option("tight", 1, 2, 2), option("roomy", 2, 8, 10)};
  const std::vector<Case> cases{
      {"spare memory is waste",
       {"least-waste"},
       {option("a", 1, 8, 1, 4), option("b", 1, 8, 1)},
       {"b"},
       {"LeastWaste"}},
      {"spare cpu is waste", {"least-waste"}, {option("a", 1, 8, 1), option("b", 1, 4, 1, 4)}, {"b"}, {"LeastWaste"}},
      {"waste is a share", {"least-waste"}, {option("a", 3, 2, 6), option("b", 1, 8, 6)}, {"a"}, {"LeastWaste"}},
      {"a last tie", {"least-waste"}, equally_full, {"big"}, {"LeastWaste", "LeastNodes"}},
      {"a last tie of another", {"most-pods"}, equally_full, {"small", "big"}, {"MostPods", "Random"}},
      {"a tie in that too",
       {"least-waste"},
       {option("a", 1, 8, 8), option("b", 1, 8, 8)},
       {"a", "b"},
       {"LeastWaste", "Random"}},
      {"a tie passed on", {"least-waste", "least-nodes"}, equally_full, {"big"}, {"LeastWaste", "LeastNodes"}},
      {"fewer pods may win", {"least-waste"}, tight_or_roomy, {"tight"}, {"LeastWaste"}},
      {"one survivor ends the chain", {"most-pods", "least-waste"}, tight_or_roomy, {"roomy"}, {"MostPods"}},
      {"no nodes is no option", {"least-nodes"}, {option("a", 0, 2, 1), option("b", 5, 2, 1)}, {"b"}, {"LeastNodes"}},
      {"random", {"random"}, tight_or_roomy, {"tight", "roomy"}, {"Random"}},
  };
  for (const Case& row : cases) {
    SCOPED_TRACE(row.name);
    const Outcome outcome = outcome_of(row.options, row.chain);
    EXPECT_EQ(outcome.possible, row.possible);
    EXPECT_EQ(outcome.steps, row.steps);
  }
}

TEST(Expanders, PriorityDecidesOrSaysWhyItPassesEveryOptionOn) {
  constexpr std::string_view spot = "MachineDeployment/default/spot";
  constexpr std::string_view steady = "MachineDeployment/default/steady";
  const std::string unmatched = "PriorityConfigMapNotMatchedGroup";
  const std::string none = "PriorityConfigMapNoGroupMatched";
  const std::string invalid = "PriorityConfigMapInvalid";
  struct Case {
    std::string_view name;
    ConfigMapPtr source;
    std::string_view winner;
    std::string step;
    Names events;
  };
  const std::vector<Case> cases{
      {"compared as numbers", config_map("9: [steady]\n100: [spot]"), spot, "Priority"},
      {"the highest match counts", config_map("1: ['.*']\n5: [spot]"), spot, "Priority"},
      {"a tie goes to the next expander", config_map("1: ['.*']"), steady, "Priority"},
      {"below -1 too", config_map("-5: [spot]\n-10: [steady]"), spot, "Priority"},
      {"any match beats none", config_map("-5: [spot]"), spot, "Priority", {unmatched}},
      {"as an editor saves it",
       config_map("\xEF\xBB\xBF# ours\r\n---\r\n5: # cheap\r\n  - spot$\r\n3:\r\n1:\r\n  - .*\r\n"), spot, "Priority"},
      {"aliases", config_map("1: &a [spot]\n2: [steady]\n3: *a"), spot, "Priority"},
      {"absent", nullptr, steady, "PriorityConfigMapMissing"},
      {"another key", config_map("5: [spot]", "priority"), steady, invalid, {invalid}},
      {"one bad pattern", config_map("5: [spot]\n1: ['*x']"), steady, invalid, {invalid}},
      {"ids start with the kind", config_map("5: [^spot]"), steady, none, {unmatched, unmatched, none}},
      {"an empty map", config_map("{}"), steady, none, {unmatched, unmatched, none}},
  };
  for (const Case& row : cases) {
    SCOPED_TRACE(row.name);
    const Outcome outcome =
        outcome_of({option(spot, 1, 8, 2), option(steady, 1, 2, 2)}, {"priority", "least-waste"}, row.source);
    EXPECT_EQ(outcome.possible, std::set{row.winner});
    EXPECT_EQ(outcome.steps.front(), row.step);
    EXPECT_EQ(outcome.events, row.events);
  }
}

TEST(Priorities, ADefectNamesItsCauseAndARepairAppliesAtOnce) {
  std::string aliases = "0: &a [a, b, c, d, e, f, g, h, i, j]\n";
  for (int priority = 1; priority <= 100; ++priority) {
    aliases += std::to_string(priority) + ": *a\n";
  }
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is empty"},
      {"# nothing\n", "is empty"},
      {"- spot", "must map whole numbers"},
      {"1: [a]\nhigh: [spot]", "line 2: \"high\" is not a whole number"},
      {"99999999999999999999: [a]", "not a whole number"},
      {"20: spot", "priority 20 must have a list"},
      {"1: [a]\n20: [[a]]", "line 2: each pattern of priority 20 must be text"},
      {"20: &a [*a]", "line 1: an alias refers to no earlier anchor, or to a value that contains it"},
      {"1: &a [" + std::string(50'000, 'a') + "]\n2: [*a, *a, *a]", "aliases expand to too many values"},
      {"20: ['(?!a)']", "\"(?!a)\" of priority 20 does not compile"},
      {"20: [a", "line 1"},
      {aliases, "more than 1000 patterns"},
      {std::string(70'000, '#'), "larger than 65536 bytes"},
      {std::string(60'000, '['), "line 1"},
  };
  Priorities priorities;
  for (const auto& [text, cause] : cases) {
    priorities.update(config_map(text));
    EXPECT_THAT(priorities.defect(), HasSubstr(cause));
    EXPECT_EQ(priorities.of("a"), std::nullopt);
    priorities.update(config_map("7: [a]"));
    EXPECT_EQ(priorities.of("a"), 7);
    EXPECT_EQ(priorities.defect(), "");
  }
  priorities.update(nullptr);
  EXPECT_FALSE(priorities.present());
}

// Misbehaves as the first group's name tells it to.
struct Moody final : Expander {
  [[nodiscard]] Narrowing narrow(std::span<const Option* const> options,
                                 const ExpanderInputs& /*inputs*/) const override {
    const std::string_view mood = options.front()->group;
    if (mood == "throws") {
      throw std::runtime_error("oops");
    }
    if (mood == "keeps nothing") {
      return {};
    }
    return {{mood == "invents" ? nullptr : options.front()}, {"First", "kept the first"}};
  }
};

const Registration<Moody> moody{"moody", "For tests"};

TEST(Expanders, ARegisteredOneIsConsultedAndPassedOverWhenItMisbehaves) {
  const Names chain{"moody", "most-pods"};
  EXPECT_TRUE(check_expanders(chain));
  EXPECT_EQ(outcome_of({option("calm", 1, 2, 1), option("b", 1, 2, 2)}, chain).steps, Names{"First"});
  for (const char* mood : {"throws", "keeps nothing", "invents"}) {
    const Outcome outcome = outcome_of({option(mood, 1, 2, 1), option("b", 1, 2, 2)}, chain);
    EXPECT_EQ(outcome.steps, (Names{"ExpanderFailed", "MostPods"})) << mood;
    EXPECT_EQ(outcome.possible, std::set<std::string_view>{"b"}) << mood;
  }
}

TEST(Expanders, AChainThatCannotWorkIsRefusedByName) {
  EXPECT_TRUE(check_expanders({"priority", "most-pods", "least-waste", "least-nodes", "random"}));
  const std::vector<std::pair<Names, std::string>> cases{
      {{}, "at least one"},
      {{"cheapest"}, "no expander \"cheapest\""},
      {{"priority", " random"}, "no expander \" random\""},
      {{"least-waste", "priority", "least-waste"}, "\"least-waste\" is given twice"},
      {{"random", "priority"}, R"("priority" comes after "random")"},
  };
  for (const auto& [chain, cause] : cases) {
    const Result<void> checked = check_expanders(chain);
    ASSERT_FALSE(checked) << cause;
    EXPECT_THAT(checked.error(), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace bellows::nodes
