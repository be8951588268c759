#pragma once

#include "cli/plan/plan.hpp"
#include "cli/plan/source.hpp"
#include "cli/run_options.hpp"

namespace bellows::cli {

// The size of each ReplicaPool, and the placements of each VirtualReplicaSet.
[[nodiscard]] Plan plan_replicas(Source& source, const RunOptions& options, Now now);

}  // namespace bellows::cli
