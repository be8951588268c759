#include "policies/hpa/recommend.hpp"

#include <algorithm>

namespace bellows::hpa {
namespace {

// Whether the write leaves no room for another in its sync period. One that went to a bound, or rested on other
// metrics, never does. Otherwise a scale-up needs new samples of the leading metric, and a scale-down of them all.
bool stands(const RecentScale& write, std::span<const Assessment> metrics, Recommendation wanted,
            std::int32_t current) {
  if (write.samples.size() != metrics.size()) {
    return true;
  }
  for (std::size_t index = 0; index < metrics.size(); ++index) {
    const Result<Measurement>& measured = metrics[index].measurement;
    if ((index == wanted.metric || wanted.replicas < current) && measured &&
        measured->oldest_sample <= write.samples[index]) {
      return true;
    }
  }
  return false;
}

std::optional<Instant> paced_until(std::span<const Assessment> metrics, Recommendation wanted, const Position& at) {
  std::optional<Instant> until;
  for (const RecentScale& write : at.history.recent_scales) {
    if (stands(write, metrics, wanted, at.current)) {
      until = write.at + at.settings.sync_period;
    }
  }
  return until;
}

std::optional<Course> follow(std::span<const Assessment> metrics, std::optional<std::int32_t> Assessment::* proposal,
                             bool may_shrink, const Position& at, Recommendations& earlier) {
  const std::optional<Recommendation> recommendation = combine(metrics, proposal, at.current);
  if (!recommendation) {
    earlier.interrupt();
    return std::nullopt;
  }
  const Windows windows = windows_of(at.spec, at.settings);
  // Recording `current` in place of a lower figure that cannot be trusted makes a later scale-down wait a full window.
  const std::int32_t trusted = may_shrink ? recommendation->replicas : std::max(recommendation->replicas, at.current);
  Course course{.recommendation = *recommendation,
                .resumed = earlier.resume({at.now, at.current}, windows),
                .paced_until = paced_until(metrics, *recommendation, at)};
  course.stable = stabilize(trusted, earlier, at);
  course.limited = limit(course.stable.replicas, at);
  course.desired = course.paced_until ? at.current : course.limited.replicas;
  // Old samples held against the new pods overstate the load, and the history would act on that later.
  if (!course.paced_until) {
    earlier.record({at.now, trusted}, windows);
  } else if (!may_shrink) {
    earlier.record({at.now, at.current}, windows);
  }
  return course;
}

}  // namespace

Verdict Courses::verdict(std::int32_t current) const {
  if (!real) {
    return Verdict::NotEvaluated;
  }
  if (real->desired != current) {
    return Verdict::Scaling;
  }
  if (real->recommendation.replicas != current || !without_tolerance) {
    return Verdict::HeldByOtherRule;
  }
  const std::int32_t wanted = without_tolerance->recommendation.replicas;
  if (wanted == current) {
    return Verdict::NoChangeNeeded;
  }
  if ((without_tolerance->desired <=> current) != (wanted <=> current)) {
    return Verdict::HeldByOtherRule;
  }
  return wanted > current ? Verdict::ToleranceHoldsUp : Verdict::ToleranceHoldsDown;
}

Courses recommend(std::span<const Assessment> metrics, bool may_shrink, const Position& at, History& history) {
  return {follow(metrics, &Assessment::proposal, may_shrink, at, history.recommendations),
          follow(metrics, &Assessment::without_tolerance, may_shrink, at, history.without_tolerance)};
}

}  // namespace bellows::hpa
