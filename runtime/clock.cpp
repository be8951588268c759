#include "runtime/clock.hpp"

#include <ctime>

namespace bellows {

// Unlike std::chrono::steady_clock this counts suspension, during which a lease runs out all the same.
Instant SystemClock::boot() const {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return Instant(std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec));
}

WallTime SystemClock::wall() const { return std::chrono::system_clock::now(); }

}  // namespace bellows
