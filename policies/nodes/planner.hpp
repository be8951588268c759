#pragma once

#include <optional>
#include <vector>

#include "policies/nodes/cluster_state_registry.hpp"
#include "policies/nodes/down/planner.hpp"
#include "policies/nodes/iteration_timer.hpp"
#include "policies/nodes/replace/replacer.hpp"
#include "policies/nodes/requests.hpp"
#include "policies/nodes/up/pending_pods.hpp"
#include "policies/nodes/view.hpp"

namespace bellows::nodes {

struct IterationInputs {
  const View& view;
  std::vector<RemovalUnderWay> under_way;
  bool scale_up_for_pods = true;
  bool scale_up_for_requests = true;
  Now now;
  RandomChoice random;
  bool heed_pod_age = true;       // False to decide as if every pending pod had waited long enough.
  bool judge_every_node = false;  // As ScaleDownInputs'.
  bool has_expander_server = false;
  bool dry_run = false;  // Nothing of the iteration will be carried out.
};

// The Decisions that an iteration has to record, other than those that are recorded when a write is answered.
struct IterationReport {
  std::vector<Decision> changes;   // Each is made only when it is news.
  std::vector<Decision> standing;  // Every iteration makes these again, for as long as they hold.
  std::vector<PodGroupDecision> pods;
};

// Everything that one iteration has decided.
struct Iteration {
  WallTime time;
  ClusterStateUpdate observed;
  PendingPods pending;
  ScaleUp scale_up;
  std::vector<Increase> minimums;
  std::vector<RequestUpdate> request_updates;
  std::vector<RequestUpdate> request_answers;  // To be written only if every increase is.
  bool picked_request = false;
  ScaleDownPlan scale_down;  // Its removals include those of replacements.
  ReplacementPlan replacement;
  std::vector<CancelledDrain> cancelled_drains;
  std::vector<Decision> priority_decisions;  // About the priority expander's ConfigMap.
  std::optional<Instant> recheck_at;
  // If set, no scale-up has been decided. Give the answer to Planner::expander_answered(), and iterate again.
  std::optional<ExpanderQuery> expander_query;

  [[nodiscard]] IterationReport report() const;
};

// A Decision that only carries the Event.
[[nodiscard]] Decision event_decision(const Subject& subject, const Event& event, WallTime now);

// One iteration of the node autoscaler, without its I/O. It holds what one term remembers. `run` drives it from
// the informers, and `plan` from a snapshot.
class Planner {
 public:
  // `ns` is that of the priority expander's ConfigMap.
  Planner(const Settings& settings, const std::string& ns, Now now);

  [[nodiscard]] Iteration iterate(const IterationInputs& inputs);
  // Stands in for carrying the iteration out. The report also has what would be done, as Decisions that are not
  // applied. The requests that would be answered are not picked again before `retry_at`.
  [[nodiscard]] IterationReport dry_run(const Iteration& iteration, Instant retry_at);

  void expander_answered(ExpanderAnswer answer) { expander_.answered(std::move(answer)); }
  // To be told what became of the writes.
  void scaled_up(const std::string& group, std::int32_t count, Now now);
  void scaled_up_for_replacement(const std::string& group, std::int32_t count, Now now);
  [[nodiscard]] ClusterStateRegistry& state_registry() { return state_registry_; }
  [[nodiscard]] ScaleDownPlanner& scale_down() { return scale_down_; }
  [[nodiscard]] ProvisioningRequestProcessor& request_processor() { return request_processor_; }

 private:
  [[nodiscard]] std::optional<Step> reason_not_to_scale_up(const ClusterStateUpdate& observed) const;
  void serve(const IterationInputs& inputs, const std::vector<RequestPtr>& requests, fit::ClusterSnapshot& snapshot,
             Iteration& iteration);

  Settings settings_;
  ObjectKey priority_config_map_;
  ClusterStateRegistry state_registry_;
  ScaleDownPlanner scale_down_;
  Replacer replacer_;
  ProvisioningRequestProcessor request_processor_;
  Priorities priorities_;
  ExpanderAnswers expander_;
  IterationKind expander_turn_ = IterationKind::Pods;  // What those answers are for.
  std::vector<Placement> placements_;                  // The last iteration's.
  IterationKind last_turn_ = IterationKind::Request;
};

}  // namespace bellows::nodes
