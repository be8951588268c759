#include "policies/schedule/window.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "api/text.hpp"

namespace bellows::schedule {
namespace {

constexpr std::size_t max_zone_name = 64;

// cctz opens the name as a file. With no dot, no colon and a capital in front, it stays inside the database, and
// cannot be "localtime", which differs from one machine to the next.
bool is_zone_name(std::string_view name) {
  const auto allowed = [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '/' || each == '_' || each == '-' || each == '+';
  };
  return !name.empty() && name.size() <= max_zone_name && name.front() >= 'A' && name.front() <= 'Z' &&
         std::ranges::all_of(name, allowed) && name.find("//") == std::string_view::npos;
}

// The furthest that the zone's clocks have come. It stands still while they go through an hour for the second time.
LocalMinute reached(const cctz::time_zone& zone, WallTime now) {
  cctz::civil_second shown = cctz::convert(now, zone);
  if (const auto when = zone.lookup(shown); when.kind == cctz::time_zone::civil_lookup::REPEATED && now >= when.trans) {
    shown = cctz::convert(when.trans - 1s, zone);
  }
  return LocalMinute(std::chrono::minutes(cctz::civil_minute(shown) - cctz::civil_minute()));
}

// The first moment at which the zone's clocks have come so far.
WallTime moment_of(const cctz::time_zone& zone, LocalMinute minute) {
  return cctz::convert(cctz::civil_minute() + minute.time_since_epoch().count(), zone);
}

}  // namespace

Result<cctz::time_zone> find_time_zone(const std::string& name) {
  cctz::time_zone zone;
  if (!is_zone_name(name) || !cctz::load_time_zone(name, &zone)) {
    return failure(
        fmt::format("\"{}\" is not a known time zone such as Europe/Berlin", printable(name, max_zone_name)));
  }
  return zone;
}

Window::State Window::at(WallTime now) const {
  const LocalMinute minute = reached(zone, now);
  // Compared as local times, which keep their order even where daylight saving moves both to the same moment.
  const bool open = start.at_or_before(minute) > end.at_or_before(minute);
  return {open, moment_of(zone, (open ? end : start).after(minute))};
}

}  // namespace bellows::schedule
