#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "policies/fit/cluster_snapshot.hpp"
#include "policies/nodes/down/planner.hpp"
#include "policies/nodes/totals.hpp"

namespace bellows::nodes::down {

struct Utilization {
  std::string_view resource;  // The one that decides.
  double share = 0;
  bool gpu = false;

  [[nodiscard]] double threshold(const GroupOptions& options) const {
    return gpu ? options.gpu_utilization_threshold : options.utilization_threshold;
  }
  // How it compares with the threshold. The reason is NotUnderutilized or Underutilized.
  [[nodiscard]] Step describe(const GroupOptions& options) const;
};

// Requests over allocatable, with whatever the simulation has placed on the node. Empty if it offers no cpu or memory.
[[nodiscard]] std::optional<Utilization> utilization_of(const fit::ClusterSnapshot& snapshot, fit::NodeId id,
                                                        const ScaleDownSettings& settings, const NodeGroup& group,
                                                        WallTime now);

// The rules that keep a node whatever runs on it: its own state, its group's, and the minimum sizes.
class Eligibility {
 public:
  Eligibility(const ScaleDownInputs& inputs, const Settings& settings);

  // Whether it is on its way out, at our wish or another's.
  [[nodiscard]] bool leaving(const NodeState& node) const;

  [[nodiscard]] std::optional<Step> keeps(const NodeState& node) const;
  // The minimum that the removal of this managed node would break.
  [[nodiscard]] std::optional<Step> minimum_reached(const NodeState& node) const;
  // Counts its removal against the minimums, or takes that back.
  void remove(const NodeState& node) { count(node, -1); }
  void restore(const NodeState& node) { count(node, 1); }

 private:
  void count(const NodeState& node, std::int32_t change);
  [[nodiscard]] std::optional<Step> group_keeps(const NodeState& node) const;

  const ScaleDownInputs& inputs_;
  const Settings& settings_;
  std::unordered_set<std::string_view> under_way_;
  std::unordered_map<std::string_view, const Instance*> instances_;  // By node name.
  std::vector<std::int32_t> sizes_;                                  // Targets less removals, by group position.
  // Others' marks for which the target has not been lowered, plus machines yet to be created.
  std::vector<std::int32_t> marks_ahead_;
  Totals totals_;  // Of the nodes that are not leaving.
};

}  // namespace bellows::nodes::down
