#pragma once

#include <algorithm>

#include "api/time.hpp"

namespace bellows {

// Waits that double after each failure, up to a cap.
class Backoff {
 public:
  Backoff(Duration first, Duration cap) : first_(first), cap_(cap), next_(first) {}

  [[nodiscard]] Duration next() { return std::exchange(next_, std::min(2 * next_, cap_)); }
  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration cap_;
  Duration next_;
};

}  // namespace bellows
