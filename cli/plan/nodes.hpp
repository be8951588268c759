#pragma once

#include "cli/plan/plan.hpp"
#include "cli/plan/source.hpp"
#include "cli/run_options.hpp"

namespace bellows::cli {

// The groups that would grow, what is done for each pending pod, and why each node stays or goes.
[[nodiscard]] Plan plan_nodes(Source& source, const RunOptions& options, Now now);

}  // namespace bellows::cli
