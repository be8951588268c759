#include "tests/support/simulation.hpp"

#include <caf/detail/simple_actor_clock.hpp>

#include "runtime/actor/caf_host.hpp"
#include "runtime/log.hpp"

namespace bellows::test {

Simulation::Simulation(std::uint64_t seed) : random_(seed) {
  log::redirect([this](std::string_view line) { log_.emplace_back(line); });
}

Simulation::~Simulation() { log::redirect({}); }

void Simulation::after(Duration delay, std::function<void()> action) {
  actions_.emplace(scheduler_.elapsed() + delay, std::move(action));
}

void Simulation::settle() {
  while (true) {
    if (!actions_.empty() && actions_.begin()->first <= scheduler_.elapsed()) {
      actions_.extract(actions_.begin()).mapped()();
    } else if (!scheduler_.step(random_) && !scheduler_.jump_to_next_timer(scheduler_.elapsed())) {
      return;
    }
  }
}

void Simulation::move_on(Duration limit) {
  scheduler_.jump_to_next_timer(actions_.empty() ? limit : std::min(limit, actions_.begin()->first));
}

void Simulation::advance(Duration duration) {
  static_cast<void>(advance_until([] { return false; }, duration));
}

bool Simulation::advance_until(const std::function<bool()>& condition, Duration limit) {
  const Duration end = scheduler_.elapsed() + limit;
  for (settle(); !condition(); settle()) {
    if (scheduler_.elapsed() >= end) {
      return false;
    }
    move_on(end);
  }
  return true;
}

std::optional<Duration> next_timer(Scheduler& scheduler) {
  const auto& timers = dynamic_cast<caf::detail::simple_actor_clock&>(scheduler.system().actors.clock()).schedule();
  return timers.empty() ? std::nullopt : std::optional(timers.begin()->first.time_since_epoch());
}

void spawn_bare(Supervisor& supervisor, const ActorSpec& spec, std::function<void(Context&)> body) {
  supervisor.host<Bare>(spec, [start = std::move(body)](Context& context, const Bare::Address& /*self*/) {
    start(context);
    return std::make_unique<Bare>();
  });
}

}  // namespace bellows::test
