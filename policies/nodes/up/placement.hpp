#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include <fmt/core.h>

#include "policies/fit/cluster_snapshot.hpp"
#include "policies/nodes/cluster_state.hpp"

namespace bellows::nodes {

// Where a pod that has no node was put.
struct Placement {
  PodPtr pod;
  std::string node;                 // From NodeNames. Empty if the pod has lost its place, and waits for the scheduler.
  std::optional<WallTime> lost_at;  // Set in that case.
};

// Names for a snapshot's nodes that mean the same in the next iteration. A node that is not there yet is
// "<group id>#<the group's size without it>", which no real node can be.
class NodeNames {
 public:
  // The snapshot's first simulated nodes must be those of add_upcoming().
  NodeNames(const ClusterState& cluster_state, const fit::ClusterSnapshot& snapshot) : snapshot_(snapshot) {
    fit::NodeId id = snapshot.size();
    while (id > 0 && snapshot.imagined(id - 1)) {
      --id;
    }
    for (const NodeGroupState& group : cluster_state.groups) {
      for (std::int32_t left = group.upcoming; group.node_template && left > 0 && id < snapshot.size(); --left) {
        add(id++, group, group.target - left);
      }
    }
  }

  void add(fit::NodeId id, const NodeGroup& group, std::int32_t ordinal) {
    ids_[names_[id] = fmt::format("{}#{}", group.id, ordinal)] = id;
  }

  [[nodiscard]] const std::string& of(fit::NodeId id) const {
    const auto found = names_.find(id);
    return found == names_.end() ? snapshot_.node(id).name : found->second;
  }

  [[nodiscard]] std::optional<fit::NodeId> find(const std::string& name) const {
    const auto found = ids_.find(name);
    return found == ids_.end() ? snapshot_.id_of(name) : found->second;
  }

 private:
  const fit::ClusterSnapshot& snapshot_;
  std::unordered_map<fit::NodeId, std::string> names_;
  std::unordered_map<std::string, fit::NodeId> ids_;
};

}  // namespace bellows::nodes
