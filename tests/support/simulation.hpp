#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/actor/supervisor.hpp"
#include "runtime/random.hpp"

namespace bellows::test {

// Real actors with no threads and no real time. The seed decides the order in which they run.
class Simulation final : public Clock {
 public:
  explicit Simulation(std::uint64_t seed = 1);
  ~Simulation() override;

  [[nodiscard]] Instant boot() const override { return Instant(1h) + scheduler_.elapsed(); }
  // Starts at 2025-01-01T00:00:00Z.
  [[nodiscard]] WallTime wall() const override { return WallTime(1'735'689'600s) + scheduler_.elapsed(); }

  [[nodiscard]] Scheduler& scheduler() { return scheduler_; }
  [[nodiscard]] Random& random() { return random_; }
  // What has been logged since construction.
  [[nodiscard]] const std::vector<std::string>& log() const { return log_; }

  // Runs the action outside any actor, as an I/O thread would. Actions due together run in the order given.
  void after(Duration delay, std::function<void()> action);

  // Runs everything that is due, without moving time.
  void settle();
  void advance(Duration duration);
  // Advances until the condition holds, and no further. False if it does not within the limit.
  [[nodiscard]] bool advance_until(const std::function<bool()>& condition, Duration limit);

 private:
  // Moves to the next thing due, or to the limit if that is sooner.
  void move_on(Duration limit);

  Scheduler scheduler_{Scheduler::Mode::Manual};
  Random random_;
  std::multimap<Duration, std::function<void()>> actions_;
  std::vector<std::string> log_;
};

// When the next timer of a Manual scheduler is due, on the scale of its elapsed().
[[nodiscard]] std::optional<Duration> next_timer(Scheduler& scheduler);

// An actor with no protocol, for a test that needs a Context: to make an Api, say. It runs `body` at each start.
using Bare = Actor<>;
void spawn_bare(Supervisor& supervisor, const ActorSpec& spec, std::function<void(Context&)> body);

}  // namespace bellows::test
