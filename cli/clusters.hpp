#pragma once

#include <optional>

#include "cli/run_options.hpp"
#include "cli/session.hpp"

namespace bellows::cli {

struct Clusters {
  Cluster workload;
  std::optional<Cluster> management;  // Empty if the Cluster API objects are in the workload cluster.
};

[[nodiscard]] Result<Clusters> find_clusters(const RunOptions& options);

// Fills in what the flags leave to the environment. `own_namespace` is the pod's.
void complete_options(RunOptions& options, const std::optional<std::string>& own_namespace);

}  // namespace bellows::cli
