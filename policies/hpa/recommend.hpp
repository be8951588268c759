#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "policies/hpa/assess.hpp"
#include "policies/hpa/limits.hpp"

namespace bellows::hpa {

// The way from the metrics' proposals to a replica count.
struct Course {
  Recommendation recommendation;
  Stabilized stable;
  Limited limited;
  std::int32_t desired = 0;
  bool resumed = false;  // The recommendations had run out, and were started again.
  // Set if this sync period has had its write, for want of newer samples or because a bound caused it: when it ends.
  std::optional<Instant> paced_until;
};

struct Courses {
  std::optional<Course> real;  // Nothing if failed metrics leave no recommendation.
  std::optional<Course> without_tolerance;

  [[nodiscard]] Verdict verdict(std::int32_t current) const;
};

// Combines, stabilises and limits, with tolerance and without, and records both recommendations in `history`, which
// must be that of `at`.
[[nodiscard]] Courses recommend(std::span<const Assessment> metrics, bool may_shrink, const Position& at,
                                History& history);

}  // namespace bellows::hpa
