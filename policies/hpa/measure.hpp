#pragma once

#include "policies/hpa/gate.hpp"
#include "policies/hpa/needs.hpp"
#include "policies/hpa/proposal.hpp"
#include "policies/hpa/settings.hpp"

namespace bellows::hpa {

// The workload as one evaluation sees it.
struct TargetPods {
  const Scale& scale;
  const Selection& selection;
};

// Sorts the pods into ready, unready, missing and ignored, and adds up their samples and requests.
[[nodiscard]] Result<Measurement> measure(const MetricSpec& metric, const Reading& reading, const TargetPods& target,
                                          const Settings& settings, WallTime now);

}  // namespace bellows::hpa
