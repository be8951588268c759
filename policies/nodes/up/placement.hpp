#pragma once

#include <cstdint>
#include <string>

#include "api/pod.hpp"
#include "policies/nodes/provider.hpp"

namespace bellows::nodes {

// Names the node that takes a group's size from `ordinal` to one more, from its purchase until it is there. No real
// node can have the name.
[[nodiscard]] inline std::string upcoming_name(const NodeGroup& group, std::int32_t ordinal) {
  return group.id + "#" + std::to_string(ordinal);
}

// Where a pod that has no node was put.
struct Placement {
  PodPtr pod;
  std::string node;
};

}  // namespace bellows::nodes
