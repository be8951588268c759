#pragma once

#include <optional>
#include <vector>

#include "policies/nodes/down/eligibility.hpp"
#include "policies/nodes/down/review.hpp"

namespace bellows::nodes::down {

// What one plan finds out about a node.
struct Finding {
  enum class Outcome : std::uint8_t { Needed, Candidate, NotSimulated, Unneeded, Chosen, UnderWay };

  const NodeState& observed;
  NodeMemory& memory;
  Outcome outcome = Outcome::Needed;
  Step why;  // Why the node stays.
  fit::NodeId id = 0;
  Utilization utilization;
  bool empty = false;
  double evictions_for_size = 0;
  bool overdraws_budget = false;
  const ReplacementRole* role = nullptr;

  [[nodiscard]] bool to_be_replaced() const { return role != nullptr && role->old(); }
  [[nodiscard]] const Node& node() const { return *observed.node; }
};

// The judgement of every node, in the three steps of run().
class ScaleDownPass {
 public:
  ScaleDownPass(const Settings& settings, const ScaleDownInputs& inputs, fit::ClusterSnapshot& snapshot,
                ScaleDownMemory& memory);

  // Gives each finding its outcome, and returns the plan's removals, `in_cool_down` and `recheck_at`.
  [[nodiscard]] ScaleDownPlan run(std::vector<Finding>& findings) &&;

 private:
  // Which nodes are worth a simulation.
  [[nodiscard]] std::optional<Step> screen(Finding& finding);
  // Which of those could all go.
  void find_unneeded(std::vector<Finding>& findings);
  [[nodiscard]] bool simulate(Finding& finding, RemovalSimulator& removal_simulator);
  // Which of those go now.
  void choose(std::vector<Finding>& findings);
  [[nodiscard]] std::optional<Step> waits(const Finding& finding);
  [[nodiscard]] Removal removal_of(const Finding& finding, const DrainReview& review) const;

  [[nodiscard]] const NodeGroupState& group_of(const Finding& finding) const;
  [[nodiscard]] std::optional<Step> cool_down(const std::string& group);
  // Leaves the budgets with only the removals under way taken from them.
  void reset_budgets();
  [[nodiscard]] DrainReview review(const Finding& finding) const;
  [[nodiscard]] std::vector<DestinationKind> destination_kinds(const std::vector<Finding>& findings) const;
  // Whether the moment is still to come, in which case the plan asks to be made again then.
  bool pending(Instant moment);

  const ScaleDownSettings& settings_;
  const ScaleDownInputs& inputs_;
  const Now now_;
  fit::ClusterSnapshot& snapshot_;
  ScaleDownMemory& memory_;
  Eligibility eligibility_;
  Budgets budgets_;
  std::vector<RemovalUnderWay> under_way_;  // With those that this pass has chosen.
  ScaleDownPlan plan_;
};

}  // namespace bellows::nodes::down
