#pragma once

#include <string>

#include "runtime/net/transport.hpp"

namespace bellows::cli::why {

struct LeaseName {
  std::string ns;  // Empty for kube-system, else whichever one namespace has a running Bellows.
  std::string name = "bellows";
};

// Where the process that decides runs.
struct Leader {
  std::string ns;
  std::string object;  // As kubectl takes it: "pod/NAME", or "deployment/NAME" for a dry run, which has no Lease.
};

[[nodiscard]] Result<Leader> find_leader(Transport& api, const LeaseName& lease, WallTime now);

}  // namespace bellows::cli::why
