#include "policies/hpa/recommend.hpp"

#include <algorithm>

namespace bellows::hpa {
namespace {

// A scale-up rests on the leading metric alone, and a scale-down on all of them.
std::optional<Instant> spent_until(std::span<const Assessment> metrics, Recommendation recommendation,
                                   const Position& at) {
  std::optional<Instant> until;
  for (const RecentScale& write : at.history.recent_scales) {
    for (std::size_t index = 0; index < metrics.size(); ++index) {
      const bool counts = index == recommendation.metric || recommendation.replicas < at.current;
      const WallTime used = write.samples.size() == metrics.size() ? write.samples[index] : write.wall;
      if (counts && metrics[index].measurement && metrics[index].measurement->oldest_sample <= used) {
        until = write.at + at.settings.sync_period;
      }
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
                .samples_spent_until = spent_until(metrics, *recommendation, at)};
  course.stable = stabilize(trusted, earlier, at);
  course.limited = limit(course.stable.replicas, at);
  course.desired = course.samples_spent_until ? at.current : course.limited.replicas;
  // Old samples held against the new pods overstate the load, and the history would act on that later.
  if (!course.samples_spent_until) {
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
