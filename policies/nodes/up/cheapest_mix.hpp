#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "policies/nodes/cost/mixes.hpp"
#include "policies/nodes/up/scale_up_limits.hpp"

namespace bellows::nodes {

// New nodes of several groups, and the pending pods that each takes.
struct MixEstimate {
  Estimate estimate;
  std::vector<std::size_t> groups;  // For each of its nodes, a position in ClusterState::groups.
  double price = 0;
};

struct MixInputs {
  std::span<const PodEquivalenceGroup> pod_groups;
  std::span<const std::uint32_t> wanted;  // The positions of the pod groups to find nodes for.
  std::span<const cost::Offer> offers;
  ScaleUpLimits headroom;
  std::int64_t max_nodes = 0;
};

// The cheapest nodes that it finds for the pods. It leaves the snapshot as it found it.
//
// It first adds one node at a time, from the group whose node would take the dearest pod, and the most for its price.
// That chooses badly when few pods are left, so for the last nodes' pods it then tries the mixes that are cheaper.
[[nodiscard]] MixEstimate cheapest_mix(const MixInputs& inputs, fit::ClusterSnapshot& snapshot);

}  // namespace bellows::nodes
