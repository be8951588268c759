// The cost of one placement decision, as the number of sets in the pool grows.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "policies/replicas/ledger.hpp"

namespace bellows::replicas {
namespace {

constexpr std::int32_t capacity = 20;
constexpr std::int64_t set_size = 3;

// Each decision resizes another set, between 3 and 5 virtual replicas, in a pool of three zones with a tenth spare.
void decide(benchmark::State& state, std::string_view strategy) {
  const std::int64_t count = state.range(0);
  std::vector<Seat> seats;
  for (Ordinal ordinal = 0; ordinal <= count * set_size * 11 / 10 / capacity; ++ordinal) {
    seats.push_back({ordinal, fmt::format("node-{}", ordinal / 2), fmt::format("zone-{}", ordinal / 2 % 3)});
  }
  Ledger ledger;
  ledger.arrange(capacity, *find_strategy(strategy), seats);
  std::vector<Seniority> sets;
  for (std::int64_t index = 0; index < count; ++index) {
    sets.push_back({WallTime(1s * index), fmt::format("set-{}", index), "default", fmt::format("{:036}", index)});
    ledger.ask(sets.back(), set_size);
  }
  benchmark::DoNotOptimize(ledger.place());

  std::size_t turn = 0;
  for ([[maybe_unused]] const auto round : state) {
    const Seniority& set = sets[turn / 2 * 7919 % sets.size()];
    ledger.ask(set, turn++ % 2 == 0 ? set_size + 2 : set_size);
    if (ledger.place().size() != 1) {
      state.SkipWithError("the decision changed nothing");
    }
    benchmark::DoNotOptimize(to_placements(ledger.held(set.uid), "dispatcher"));
  }
}

BENCHMARK_CAPTURE(decide, pack, "Pack")->RangeMultiplier(10)->Range(100, 10'000);
BENCHMARK_CAPTURE(decide, spread, "Spread")->RangeMultiplier(10)->Range(100, 10'000);

}  // namespace
}  // namespace bellows::replicas
