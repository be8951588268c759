#pragma once

#include "cli/plan/plan.hpp"
#include "cli/plan/source.hpp"
#include "cli/run_options.hpp"

namespace bellows::cli {

// Whether each node takes more load, and which nodes would be refused to each pod that awaits one.
[[nodiscard]] Plan plan_load(Source& source, const RunOptions& options, Now now);

}  // namespace bellows::cli
