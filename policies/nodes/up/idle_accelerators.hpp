#pragma once

#include <span>

#include "api/core/devices.hpp"
#include "policies/nodes/up/estimate.hpp"

namespace bellows::nodes {

// How many whole devices of the estimate's nodes, which are like `node`, none of its pods asks for.
[[nodiscard]] double idle_accelerators(const Estimate& estimate, const Node& node, const NodeGroup& group);
// How many whole devices a node has that publishes these slices.
[[nodiscard]] double accelerators_of(const Node& node, std::span<const ResourceSlicePtr> slices,
                                     const NodeGroup& group);

}  // namespace bellows::nodes
