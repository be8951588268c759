#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "policies/nodes/replace/budget.hpp"
#include "policies/nodes/replace/proposals.hpp"
#include "policies/nodes/replace/under_way.hpp"
#include "policies/nodes/up/pending_pods.hpp"

namespace bellows::nodes {

struct ReplacementInputs {
  ScaleDownInputs& scale_down;  // It gets the nodes' roles, and the removals that are started.
  const ScaleDownPlanner& scale_down_planner;
  const Priorities& priorities;
  bool scaling_up = false;  // Pending pods come first: nothing is searched for, bought or drained meanwhile.
  bool dry_run = false;     // What would start is only reported.
};

// A drain to give up, so that its node can take pods again.
struct CancelledDrain {
  std::string node;
  std::string why;
};

struct ReplacementPlan : replace::Actions {
  std::vector<Decision> decisions;         // About the nodes of a replacement that was given up.
  std::vector<Decision> price_decisions;   // Made again for as long as they hold.
  std::shared_ptr<const CostReport> cost;  // Null until the nodes have been surveyed.
  std::int32_t under_way = 0;
  std::int32_t completed = 0;  // In this iteration, as is the next.
  std::int32_t given_up = 0;
  std::optional<Instant> recheck_at;
};

// Replaces nodes with cheaper ones, or with none, and reports what that would save even if it may not. It holds what
// one term remembers.
class Replacer {
 public:
  explicit Replacer(const Settings& settings) : settings_(settings) {}

  // If a pod that a replacement has evicted finds no node, its old node is given back to it. Such a pod is taken out
  // of those that need new nodes. Call before the scale-up.
  [[nodiscard]] std::vector<CancelledDrain> give_nodes_back(PendingPods& pending,
                                                            std::span<const RemovalUnderWay> removals, Now now);
  // It leaves the snapshot as it found it.
  [[nodiscard]] ReplacementPlan plan(const ReplacementInputs& inputs, fit::ClusterSnapshot& snapshot);
  // The increases of this group that the last plan asked for have been written.
  void bought(const std::string& group, Now now);

 private:
  class Pass;

  Settings settings_;
  replace::Proposals proposals_;
  std::list<replace::ReplacementUnderWay> under_way_;  // Oldest first.
  Instant watched_since_{};                            // Of the caches, at the last plan.
};

}  // namespace bellows::nodes
