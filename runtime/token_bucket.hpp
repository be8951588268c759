#pragma once

#include <algorithm>
#include <cstdint>

#include "api/time.hpp"

namespace bellows {

// Allows a burst, and after it one action per interval.
class TokenBucket {
 public:
  TokenBucket(Duration interval, std::int32_t burst) : interval_(interval), head_start_(interval * (burst - 1)) {}

  // When the next token is there. It may be in the past.
  [[nodiscard]] Instant ready_at() const { return full_at_ - head_start_; }

  // When that many are, or as many as the bucket holds.
  [[nodiscard]] Instant ready_at(std::int32_t tokens) const {
    return ready_at() + std::min(interval_ * (tokens - 1), head_start_);
  }

  [[nodiscard]] bool take(Instant now) {
    if (now < ready_at()) {
      return false;
    }
    full_at_ = std::max(full_at_, now) + interval_;
    return true;
  }

 private:
  Duration interval_;
  Duration head_start_;
  Instant full_at_{};
};

}  // namespace bellows
