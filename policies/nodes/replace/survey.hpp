#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "policies/nodes/cost/prices.hpp"
#include "policies/nodes/down/eligibility.hpp"
#include "policies/nodes/down/review.hpp"
#include "policies/nodes/replace/replacement.hpp"

namespace bellows::nodes::replace {

// A node, as the search for replacements sees it.
struct SurveyedNode {
  const NodeState* observed = nullptr;
  fit::NodeId id = 0;
  NodeCost cost;
  bool may_go = false;      // It is ready, and only `blocker` could keep it.
  bool takes_pods = false;  // Other nodes' pods may be moved to it.
  std::optional<Blocker> blocker;
  // It has been proposed for so long that it should not wait for nodes whose saving is newer.
  bool overdue = false;
  bool saving_held = false;  // For the unneeded time.

  [[nodiscard]] const Node& node() const { return *observed->node; }
};

// Null if there is none.
[[nodiscard]] const NodeState* find_node(const std::string& name, const ClusterState& cluster_state);

// Judges nodes by the rules of a scale-down, but for their utilization.
class Surveyor {
 public:
  Surveyor(const ScaleDownInputs& inputs, const Settings& settings, const Prices& prices);

  // What keeps the node from being drained now, if anything.
  [[nodiscard]] std::optional<Blocker> blocker(const NodeState& node) const;
  // The minimum that the removal of all these managed nodes would break.
  [[nodiscard]] std::optional<Step> minimum_reached(const std::vector<NodePtr>& nodes) const;
  [[nodiscard]] bool takes_pods(const NodeState& node) const;
  [[nodiscard]] bool leaving(const NodeState& node) const { return eligibility_.leaving(node); }
  // Every node that the snapshot has, virtual ones aside.
  [[nodiscard]] std::vector<SurveyedNode> survey(const fit::ClusterSnapshot& snapshot) const;

  [[nodiscard]] down::Eligibility& eligibility() { return eligibility_; }

 private:
  [[nodiscard]] std::string spent_budget(const std::vector<PodPtr>& pods) const;

  const ScaleDownInputs& inputs_;
  const Settings& settings_;
  const Prices& prices_;
  down::Eligibility eligibility_;
  Budgets budgets_;
};

}  // namespace bellows::nodes::replace
