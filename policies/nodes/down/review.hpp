#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "api/core/disruption_budget.hpp"
#include "api/core/pod.hpp"
#include "model/decision.hpp"
#include "model/object_store.hpp"
#include "model/selector_index.hpp"
#include "policies/nodes/settings.hpp"

namespace bellows::nodes {

// What draining one node would take. With a blocker, the lists are empty.
struct DrainReview {
  std::optional<Step> blocker;  // Names the first pod, or its budget, that must not be evicted.
  std::vector<PodPtr> moving;   // These need another node.
  std::vector<PodPtr> daemon_set_pods;
};

// What is left of each PodDisruptionBudget as evictions are planned. It points into the store.
class Budgets {
 public:
  explicit Budgets(const ObjectStore& objects);

  // A budget that could not be decoded covers its whole namespace.
  [[nodiscard]] std::vector<const DisruptionBudget*> covering(const Pod& pod) const;
  [[nodiscard]] std::int32_t left(const DisruptionBudget& budget) const;
  // Counts the eviction of these pods. Returns whether every budget had enough left.
  bool take(const std::vector<PodPtr>& pods);
  // The same for those of a node's pods that its drain has yet to evict.
  void take_drain(const std::vector<PodPtr>& pods_on_node, WallTime now);
  void reset() { taken_.clear(); }

 private:
  std::unordered_map<std::string_view, SelectorIndex<const DisruptionBudget*>> by_namespace_;
  std::unordered_map<const DisruptionBudget*, std::int32_t> taken_;
};

// Whether it should have ended more than 30 s ago.
[[nodiscard]] bool long_terminating(const Pod& pod, WallTime now);
// Whether it would have to run elsewhere if its node went.
[[nodiscard]] bool needs_new_place(const Pod& pod, WallTime now);

// `objects` holds the ReplicaSets, ReplicationControllers, Jobs, StatefulSets and DaemonSets. The pods are those of
// fit::Cluster, which leaves out the finished and the expendable.
[[nodiscard]] DrainReview review_pods(const std::vector<PodPtr>& pods_on_node, const ObjectStore& objects,
                                      const Budgets& budgets, const ScaleDownSettings& settings, WallTime now);

}  // namespace bellows::nodes
