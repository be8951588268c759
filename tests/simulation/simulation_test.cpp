// BELLOWS_SEEDS=FIRST-LAST runs other seeds than the usual ones. BELLOWS_SEEDS=N runs one, and prints its trace.

#include <algorithm>
#include <cstdlib>

#include <gtest/gtest.h>

#include "tests/simulation/fault_injector.hpp"
#include "tests/simulation/run.hpp"

namespace bellows::test {
namespace {

// The seeds are run in this many tests, so that ctest can share them out.
constexpr std::uint64_t parts = 10;

struct Seeds {
  std::uint64_t first = 1;
  std::uint64_t count = 300;
};

Seeds chosen_seeds() {
  const char* const chosen = std::getenv("BELLOWS_SEEDS");
  if (chosen == nullptr) {
    return {};
  }
  const std::string text = chosen;
  const std::uint64_t first = std::stoull(text);
  const std::uint64_t last = std::stoull(text.substr(text.find('-') + 1));
  if (last < first) {
    throw std::invalid_argument("BELLOWS_SEEDS must be N or FIRST-LAST, and is " + text);
  }
  return {first, last - first + 1};
}

class UnderFaults : public testing::TestWithParam<std::uint64_t> {};

TEST_P(UnderFaults, EveryCheckHolds) {
  const auto [first, count] = chosen_seeds();
  for (std::uint64_t index = count * GetParam() / parts; index < count * (GetParam() + 1) / parts; ++index) {
    const std::uint64_t seed = first + index;
    const Outcome outcome = run_seed(seed, count == 1 ? Tracing::On : Tracing::Off);
    for (const std::string& line : outcome.trace) {
      fmt::print("{}\n", line);
    }
    for (const auto& [check, what] : outcome.failures) {
      ADD_FAILURE() << fmt::format(
          "seed {0} fails the {1} check: {2}\nReplay it with: BELLOWS_SEEDS={0} build/tests/simulation_tests "
          "--gtest_filter='*UnderFaults*'",
          seed, to_string(check), what);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Simulation, UnderFaults, testing::Range<std::uint64_t>(0, parts));

TEST(Simulation, ASeedReplaysExactlyWhateverRanBefore) {
  std::vector<std::vector<std::string>> traces;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    traces.push_back(run_seed(seed, Tracing::On).trace);
  }
  EXPECT_FALSE(traces[0] == traces[1]);
  for (std::uint64_t seed = 4; seed >= 1; --seed) {
    const std::vector<std::string>& trace = traces[seed - 1];
    const std::vector<std::string> replay = run_seed(seed, Tracing::On).trace;
    const auto [line, other] = std::ranges::mismatch(trace, replay);
    ASSERT_EQ(line == trace.end() ? "" : *line, other == replay.end() ? "" : *other) << "seed " << seed;
  }
}

TEST(Simulation, EveryFaultStrikesAndEveryCheckHasSomethingToJudge) {
  std::map<std::string_view, int> counts;
  for (const std::string_view name : FaultInjector::names()) {
    counts[name] = 0;
  }
  for (const char* name :
       {"writes", "takeovers", "scale-downs", "pool shrinks", "drains", "evictions", "node removals", "placements",
        "expansions", "raises taken back", "machines replaced", "foreign clusters", "gRPC changes", "replacements",
        "evictions with room", "evictions with room, while replacing"}) {
    counts[name] = 0;
  }
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    for (const auto& [name, count] : run_seed(seed).counts) {
      counts.at(name) += count;
    }
  }
  for (const auto& [name, count] : counts) {
    EXPECT_GE(count, 5) << name;
  }
}

}  // namespace
}  // namespace bellows::test
