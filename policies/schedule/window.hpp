#pragma once

#include <string>

#include <cctz/time_zone.h>

#include "api/time.hpp"
#include "policies/schedule/cron.hpp"

namespace bellows::schedule {

// By its IANA name, such as "Europe/Berlin".
[[nodiscard]] Result<cctz::time_zone> find_time_zone(const std::string& name);

// Open whenever its latest start is no earlier than its latest end. A time that daylight saving skips takes effect at
// the change, and one that it repeats takes effect the first time only.
struct Window {
  Cron start;
  Cron end;
  cctz::time_zone zone;

  struct State {
    bool open = false;
    WallTime until{};  // The next end of an open window, or the next start of a closed one.
  };

  [[nodiscard]] State at(WallTime now) const;
};

}  // namespace bellows::schedule
