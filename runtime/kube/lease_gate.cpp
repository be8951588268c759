#include "runtime/kube/lease_gate.hpp"

namespace bellows {
namespace {

// A write that timed out may still be running. After this long it is no likelier to land than one that a crashed
// leader left behind when its lease ran out.
constexpr Duration doubt_period = 15s;

}  // namespace

Term LeaseGate::open(Instant valid_until) {
  const std::scoped_lock lock(mutex_);
  open_ = true;
  valid_until_ = valid_until;
  term_ = Term{static_cast<std::uint64_t>(term_) + 1};
  return term_;
}

bool LeaseGate::extend(Term term, Instant valid_until) {
  const std::scoped_lock lock(mutex_);
  if (!holds(term, clock_.boot())) {
    return false;
  }
  valid_until_ = valid_until;
  return true;
}

void LeaseGate::close() {
  const std::scoped_lock lock(mutex_);
  open_ = false;
}

void LeaseGate::saw_holder(std::string holder) {
  const std::scoped_lock lock(mutex_);
  holder_ = std::move(holder);
}

std::optional<Duration> LeaseGate::time_left(Term term) const {
  const std::scoped_lock lock(mutex_);
  const Instant now = clock_.boot();
  return holds(term, now) ? std::optional(valid_until_ - now) : std::nullopt;
}

void LeaseGate::write_began() {
  const std::scoped_lock lock(mutex_);
  ++writes_in_flight_;
}

void LeaseGate::write_ended(bool outcome_known) {
  const std::scoped_lock lock(mutex_);
  --writes_in_flight_;
  if (!outcome_known) {
    doubt_until_ = clock_.boot() + doubt_period;
  }
}

bool LeaseGate::writes_in_flight() const {
  const std::scoped_lock lock(mutex_);
  return writes_in_flight_ > 0;
}

bool LeaseGate::write_in_doubt() const {
  const std::scoped_lock lock(mutex_);
  return clock_.boot() < doubt_until_;
}

LeaseGate::Snapshot LeaseGate::snapshot() const {
  const std::scoped_lock lock(mutex_);
  return {.holder = holder_, .leading = holds(term_, clock_.boot()), .term = term_};
}

}  // namespace bellows
