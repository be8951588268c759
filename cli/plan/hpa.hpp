#pragma once

#include "actors/hpa/options.hpp"
#include "actors/policies/environment.hpp"
#include "cli/plan/autoscaling_source.hpp"
#include "cli/plan/plan.hpp"
#include "cli/plan/workbench.hpp"

namespace bellows::cli {

// The first evaluation of every autoscaler. Their policies run on the workbench, whose clock says what time it is.
[[nodiscard]] Plan plan_hpa(AutoscalingSource& source, const hpa::Options& options, Workbench& workbench,
                            const PolicyEnvironment& policies);

}  // namespace bellows::cli
