#include "runtime/actor/scheduler.hpp"

#include <caf/scheduler/test_coordinator.hpp>

#include "runtime/actor/caf_host.hpp"

namespace bellows {
namespace {

caf::actor_system_config& configure(caf::actor_system_config& config, Scheduler::Mode mode) {
  if (mode == Scheduler::Mode::Manual) {
    return config.set("scheduler.policy", caf::atom("testing"));
  }
  // CAF's default, work stealing, polls when idle, and sizes its pool by the machine instead of the pod's quota.
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", 2);
  // Without a limit an actor keeps its worker until its mailbox is empty.
  return config.set("scheduler.max-throughput", 16);
}

caf::scheduler::test_coordinator& manual(Scheduler::System& system) {
  return dynamic_cast<caf::scheduler::test_coordinator&>(system.actors.scheduler());
}

}  // namespace

Scheduler::System::System(Mode mode) : actors(configure(config, mode)) {}

Scheduler::Scheduler(Mode mode) : mode_(mode), system_(std::make_unique<System>(mode)) {
  if (mode == Mode::Manual) {
    manual(*system_).clock().current_time = {};  // CAF starts it at 1 ns.
  }
}

Scheduler::~Scheduler() = default;

bool Scheduler::step(Random& random) {
  caf::scheduler::test_coordinator& coordinator = manual(*system_);
  if (coordinator.jobs.empty()) {
    return false;
  }
  std::swap(coordinator.jobs.front(), coordinator.jobs[random.below(coordinator.jobs.size())]);
  return coordinator.try_run_once();
}

bool Scheduler::jump_to_next_timer(Duration limit) {
  caf::detail::test_actor_clock& clock = manual(*system_).clock();
  const caf::actor_clock::time_point end(limit);
  if (clock.schedule().empty() || clock.schedule().begin()->first > end) {
    clock.current_time = std::max(clock.current_time, end);
    return false;
  }
  return clock.trigger_timeout();
}

Duration Scheduler::elapsed() const { return manual(*system_).clock().now().time_since_epoch(); }

}  // namespace bellows
