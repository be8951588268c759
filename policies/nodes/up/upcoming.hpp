#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policies/fit/simulation.hpp"
#include "policies/nodes/survey.hpp"

namespace bellows::nodes {

// The name of the imagined node that takes a group's size from `ordinal` to one more. It stays the same from the
// purchase until the node is there, and no real node can have it.
[[nodiscard]] std::string upcoming_name(const NodeGroup& group, std::int32_t ordinal);

// Adds each group's upcoming nodes, and removes its nodes that have not started, so that none is counted twice.
void add_upcoming_nodes(const Survey& survey, fit::Simulation& simulation);

// Where a pod that has no node was put.
struct Placement {
  PodPtr pod;
  std::string node;
};

}  // namespace bellows::nodes
