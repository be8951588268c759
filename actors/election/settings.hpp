#pragma once

#include <string>

#include "api/time.hpp"

namespace bellows {

struct ElectionSettings {
  std::string ns;
  std::string name = "bellows";
  std::string identity;
  Duration lease_duration = 15s;  // Whole seconds.
  Duration renew_deadline = 10s;
  Duration retry_period = 2s;
};

}  // namespace bellows
