#pragma once

#include "api/time.hpp"

namespace bellows::hpa {

// The --horizontal-pod-autoscaler-* flags.
struct Settings {
  Duration sync_period = 15s;
  double tolerance = 0.1;
  Duration downscale_stabilization = 5min;
  Duration cpu_initialization_period = 5min;
  Duration initial_readiness_delay = 30s;
};

}  // namespace bellows::hpa
