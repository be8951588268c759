#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policies/nodes/cluster_state.hpp"

namespace bellows::nodes {

struct NewNodes {
  std::string group;  // Its id.
  std::int32_t count = 0;
};

// Some nodes, and the cheaper ones, or none, that would take their pods. It names what it refers to, so that it
// outlasts the iteration that found it.
struct Replacement {
  std::vector<NodePtr> old_nodes;  // In the order in which they are drained.
  std::vector<NewNodes> new_nodes;
  std::vector<std::string> destinations;  // The existing nodes that may get some of the pods.
  double old_price = 0;
  double new_price = 0;
  std::int32_t evictions = 0;
  // Nodes whose pods could go to the same groups are one pool. Replacements in a pool can take each other's room.
  std::size_t pool = 0;
  std::int32_t pool_size = 0;

  [[nodiscard]] double saving() const { return old_price - new_price; }
  // "replacing a, b with 1 node of small saves 0.30 of 0.50 an hour, for 4 evictions"
  [[nodiscard]] std::string describe() const;
};

// What keeps some nodes that could be replaced but for it.
struct Blocker {
  Step why;            // As it is given for one of the nodes.
  std::string object;  // The PodDisruptionBudget or node group concerned, if there is one.

  [[nodiscard]] std::pair<std::string_view, std::string_view> key() const { return {why.reason, object}; }
};

struct BlockedReplacement {
  Replacement replacement;
  Blocker blocker;
};

}  // namespace bellows::nodes
