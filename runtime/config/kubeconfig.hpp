#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/result.hpp"
#include "runtime/config/cluster_config.hpp"

namespace bellows {

// Merges the files, of which the earliest to define a name wins, and reads the given or the current context. Only
// that context's cluster and user are checked. The environment plays no part.
[[nodiscard]] Result<ClusterConfig> read_kubeconfigs(const std::vector<std::string>& paths,
                                                     const std::optional<std::string>& context);

}  // namespace bellows
