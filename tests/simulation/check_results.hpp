#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

#include "runtime/clock.hpp"

namespace bellows::test {

enum class Check : std::uint8_t {
  Lease,        // No write leaves without a live lease.
  Stale,        // Nothing shrinks on stale data.
  Capacity,     // No pod carries more virtual replicas than it can.
  Expansion,    // No node is asked for twice.
  Convergence,  // Once the faults stop, everything comes right and stays so.
  Failover,     // No pod waits for good on a group that never boots.
  Foreign,      // No object of another cluster is written.
  Starvation,   // A quiet cluster shrinks on time, whatever a load balancer does to its watches.
  Room,         // No pod is evicted that has nowhere to go.
};

[[nodiscard]] constexpr std::string_view to_string(Check check) {
  return std::array{"lease",    "stale",   "capacity",   "expansion", "convergence",
                    "failover", "foreign", "starvation", "room"}
      .at(static_cast<std::size_t>(check));
}

enum class Tracing : std::uint8_t { Off, On };

// What came of one seed.
struct Outcome {
  std::map<Check, std::string> failures;  // The first of each check.
  std::map<std::string, int> counts;      // How often the checks had something to judge, and each fault struck.
  std::vector<std::string> trace;
};

// Fills an Outcome as the run goes.
class CheckResults {
 public:
  CheckResults(const Clock& clock, Tracing tracing) : clock_(clock), began_(clock.boot()), tracing_(tracing) {}

  void fail(Check check, const std::string& what) {
    note("FAILS the {} check: {}", to_string(check), what);
    outcome_.failures.try_emplace(check, fmt::format("at {:.3f} s, {}", seconds(), what));
  }

  void count(std::string_view what, int times = 1) { outcome_.counts[std::string(what)] += times; }

  template <class... Arguments>
  void note(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (tracing_ == Tracing::On) {
      outcome_.trace.push_back(
          fmt::format("{:8.3f} {}", seconds(), fmt::format(format, std::forward<Arguments>(arguments)...)));
    }
  }

  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

 private:
  [[nodiscard]] double seconds() const { return to_seconds(clock_.boot() - began_); }

  const Clock& clock_;
  Instant began_;
  Tracing tracing_;
  Outcome outcome_;
};

}  // namespace bellows::test
