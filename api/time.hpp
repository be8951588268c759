#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "api/result.hpp"

namespace bellows {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;

// Calendar time. It can jump, and other machines disagree about it: use it only for objects' timestamps.
using WallTime = std::chrono::sys_time<Duration>;

// Time since boot, suspension included. Every timer and deadline of ours runs on it.
struct BootClock {
  using duration = Duration;
};
using Instant = std::chrono::time_point<BootClock>;

// One moment on both clocks.
struct Now {
  Instant boot{};
  WallTime wall{};
};

// Go's duration text: "90s", "1m30s", "1.5h", "500ms", "0".
[[nodiscard]] Result<Duration> parse_duration(std::string_view text);
[[nodiscard]] std::string format_duration(Duration duration);

// RFC 3339, with any offset and fraction. Years outside 1850 to 2100 are clamped, so that differences cannot overflow.
[[nodiscard]] Result<WallTime> parse_time(std::string_view text);
// UTC to the whole second, as metav1.Time.
[[nodiscard]] std::string format_time(WallTime time);
// UTC with exactly six fractional digits, as metav1.MicroTime.
[[nodiscard]] std::string format_micro_time(WallTime time);

[[nodiscard]] inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace bellows
