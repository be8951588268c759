#include "policies/nodes/planner.hpp"

#include <algorithm>
#include <set>

#include "model/reason.hpp"
#include "policies/fit/cluster_snapshot.hpp"
#include "policies/nodes/load_check.hpp"

namespace bellows::nodes {
namespace {

// Takes the nodes that are being removed out of the snapshot, and returns their pods.
std::vector<PodPtr> take_out(const std::vector<RemovalUnderWay>& removals, fit::ClusterSnapshot& snapshot) {
  std::vector<PodPtr> pods;
  for (const RemovalUnderWay& removal : removals) {
    if (const std::optional<fit::NodeId> id = snapshot.id_of(removal.node); id && !snapshot.removed(*id)) {
      std::ranges::copy(snapshot.pods(*id), std::back_inserter(pods));
      snapshot.remove_node(*id);
    }
  }
  return pods;
}

// Tells the pods that wait for a group's node why it has no machine yet.
void explain_delays(const ClusterState& cluster_state, PendingPods& pending) {
  for (const NodeGroupState& group : cluster_state.groups) {
    if (!group.delay) {
      continue;
    }
    std::set<const Pod*> waiting;
    for (const Placement& placement : pending.placements) {
      if (placement.node.starts_with(group.id + "#")) {
        waiting.insert(placement.pod.get());
      }
    }
    for (PodGroupDecision& decision : pending.not_needing_nodes) {
      if (!decision.pods.empty() && waiting.contains(decision.pods.front().get())) {
        decision.steps.push_back(*group.delay);
      }
    }
  }
}

}  // namespace

IterationReport Iteration::report() const {
  IterationReport all{observed.decisions, priority_decisions, scale_up.refusals};
  std::ranges::copy(scale_down.decisions, std::back_inserter(all.changes));
  std::ranges::copy(replacement.decisions, std::back_inserter(all.changes));
  std::ranges::copy(replacement.price_decisions, std::back_inserter(all.standing));
  std::ranges::copy(pending.not_needing_nodes, std::back_inserter(all.pods));
  return all;
}

Decision event_decision(const Subject& subject, const Event& event, WallTime now) {
  Decision decision = decision_about(subject, 0, 0, {event.reason, event.message}, now);
  decision.events = {event};
  return decision;
}

Planner::Planner(const Settings& settings, const std::string& ns, Now now)
    : settings_(settings),
      priority_config_map_{ns, std::string(priority_config_map_name)},
      state_registry_(settings),
      scale_down_(settings, now),
      replacer_(settings),
      request_processor_(settings.requests) {}

Iteration Planner::iterate(const IterationInputs& inputs) {
  const View& view = inputs.view;
  const Now now = inputs.now;
  Iteration iteration{.time = now.wall,
                      .observed = state_registry_.cluster_state(view.node_groups(), view.cluster(),
                                                                view.objects().all<DaemonSet>(Kind::DaemonSet), now)};
  const ClusterState& cluster_state = iteration.observed.cluster_state;
  if (!view.live()) {
    iteration.observed.repairs.clear();
  }

  fit::ClusterSnapshot snapshot(view.cluster());
  std::optional<LoadCheck> load_check;
  if (view.loads()) {
    snapshot.set_extra_check(load_check.emplace(*view.loads(), cluster_state, snapshot, now.wall));
  }
  add_upcoming(snapshot, cluster_state);
  iteration.pending = filter_pending_pods(view.cluster(), snapshot, cluster_state, take_out(inputs.under_way, snapshot),
                                          settings_, inputs.heed_pod_age ? now.wall : WallTime::max(), placements_);
  explain_delays(cluster_state, iteration.pending);
  // A pod that is being drained and finds no room here stops further removals. It adds no node: the scheduler may well
  // pack it as the scale-down did, and if not it will be pending soon enough.
  const bool drained_pod_unplaced =
      std::erase_if(iteration.pending.needing_nodes, [](const PodPtr& pod) { return !pod->node_name.empty(); }) > 0;
  iteration.cancelled_drains = replacer_.give_nodes_back(iteration.pending, inputs.under_way, now);
  const std::vector<RequestPtr> requests = view.requests();
  Bookings bookings = request_processor_.book(requests, view.cluster(), view.objects(), snapshot, now.wall);
  iteration.request_updates = std::move(bookings.updates);

  // Scale-down must not count on nodes whose scale-up may yet fail.
  const fit::ClusterSnapshot::Mark before_expansions = snapshot.mark();
  if (const std::optional<Step> stop = reason_not_to_scale_up(iteration.observed)) {
    iteration.scale_up.refusals.push_back(
        {.reason = stop->reason, .message = stop->message, .pods = iteration.pending.needing_nodes});
  } else {
    serve(inputs, requests, snapshot, iteration);
  }
  // The answers are kept only while the scale-up that they are for has yet to be decided.
  if (!iteration.expander_query && (inputs.scale_up_for_pods || !iteration.request_answers.empty())) {
    expander_ = {};
  }
  snapshot.rollback(before_expansions);
  placements_ = iteration.pending.placements;
  std::ranges::copy(iteration.scale_up.placements, std::back_inserter(placements_));

  if (load_check) {
    load_check->begin_scale_down();
  }
  // Room that has just been added or promised may be on a node that looks unneeded.
  const bool growing = !iteration.scale_up.expansions.empty() || !iteration.request_answers.empty() ||
                       drained_pod_unplaced || iteration.expander_query;
  const bool burst_open = !inputs.scale_up_for_pods && !inputs.judge_every_node;
  ScaleDownInputs down{cluster_state,
                       view.cluster(),
                       view.objects(),
                       inputs.under_way,
                       std::move(bookings.by_node),
                       view.freshness(),
                       now,
                       inputs.judge_every_node};
  iteration.replacement = replacer_.plan(
      {down, scale_down_, priorities_,
       growing || burst_open || !iteration.minimums.empty() || !view.published().may_scale_up, inputs.dry_run},
      snapshot);
  iteration.scale_down = scale_down_.plan(down, snapshot);
  if (growing) {
    iteration.scale_down.removals.clear();
  }
  std::ranges::copy(iteration.replacement.removals, std::back_inserter(iteration.scale_down.removals));

  std::optional<Instant> held_pod;
  if (iteration.pending.next_eligible) {
    held_pod = now.boot + (*iteration.pending.next_eligible - now.wall);
  }
  for (const std::optional<Instant>& time :
       {iteration.observed.recheck_at, iteration.scale_down.recheck_at, iteration.replacement.recheck_at, held_pod}) {
    if (time && *time < iteration.recheck_at.value_or(Instant::max())) {
      iteration.recheck_at = time;
    }
  }
  return iteration;
}

IterationReport Planner::dry_run(const Iteration& iteration, Instant retry_at) {
  IterationReport report = iteration.report();
  const auto add = [&report](const auto& actions) {
    for (const auto& action : actions) {
      report.standing.push_back(action.decision);
    }
  };
  std::vector<PodGroupDecision> triggered;
  for (const Expansion& expansion : iteration.scale_up.expansions) {
    add(expansion.increases);
    triggered.emplace_back(expansion.triggered).applied = false;
  }
  report.pods.insert(report.pods.begin(), triggered.begin(), triggered.end());
  add(iteration.minimums);
  add(iteration.replacement.increases);
  add(iteration.scale_down.removals);
  add(iteration.request_updates);
  add(iteration.request_answers);
  for (const Repair& repair : iteration.observed.repairs) {
    if (const auto* deletion = std::get_if<Repair::DeleteInstances>(&repair.action)) {
      for (const Instance& instance : deletion->instances) {
        report.standing.push_back(decision_about(instance.subject(), 1, 0, repair.cause, iteration.time));
      }
    }
  }
  for (const RequestUpdate& answer : iteration.request_answers) {
    request_processor_.postpone(*answer.request, retry_at);
  }
  return report;
}

void Planner::scaled_up(const std::string& group, std::int32_t count, Now now) {
  state_registry_.scaled_up(group, count, now);
  scale_down_.scaled_up(group, now);
}

// It starts no cool-down, or the old nodes would be paid for beside the new ones for that long.
void Planner::scaled_up_for_replacement(const std::string& group, std::int32_t count, Now now) {
  state_registry_.scaled_up(group, count, now);
  replacer_.bought(group, now);
}

std::optional<Step> Planner::reason_not_to_scale_up(const ClusterStateUpdate& observed) const {
  if (!observed.cluster_state.healthy) {
    return Step{reason::ClusterUnhealthy, "Too many nodes are unready, so nothing is scaled either way."};
  }
  if (!settings_.scale_up.from_zero && observed.cluster_state.counts.ready == 0) {
    return Step{reason::NoReadyNode, "The cluster has no ready node, and --scale-up-from-zero is false."};
  }
  return std::nullopt;
}

void Planner::serve(const IterationInputs& inputs, const std::vector<RequestPtr>& requests,
                    fit::ClusterSnapshot& snapshot, Iteration& iteration) {
  const ClusterState& cluster_state = iteration.observed.cluster_state;
  const bool may_scale_up = inputs.view.published().may_scale_up;
  const std::vector<RequestPtr> picked =
      may_scale_up && inputs.scale_up_for_requests
          ? request_processor_.pick(requests, inputs.view.objects(), inputs.view.live(), inputs.now)
          : std::vector<RequestPtr>{};
  const bool pods_wait = may_scale_up && inputs.scale_up_for_pods && !iteration.pending.needing_nodes.empty();
  iteration.picked_request = !picked.empty();
  const auto priorities = inputs.view.objects().find<ConfigMap>(Kind::ConfigMap, priority_config_map_);
  priorities_.update(priorities);
  const ScaleUpInputs scale_up{cluster_state, iteration.pending.needing_nodes,
                               settings_,     priorities_,
                               inputs.now,    inputs.random,
                               false,         inputs.has_expander_server ? &expander_ : nullptr};

  const IterationKind turn_before = last_turn_;
  if (pods_wait || iteration.picked_request) {
    last_turn_ = next_turn(last_turn_, pods_wait, iteration.picked_request);
  }
  if (std::exchange(expander_turn_, last_turn_) != last_turn_ && (pods_wait || iteration.picked_request)) {
    expander_ = {};
  }
  expander_.begin();
  if (pods_wait && last_turn_ == IterationKind::Pods) {
    iteration.scale_up = plan_scale_up(scale_up, snapshot);
  }
  for (const RequestPtr& request : picked) {
    if (last_turn_ == IterationKind::Request) {
      RequestAnswer answer = request_processor_.answer(request, inputs.view.objects(), scale_up, snapshot);
      iteration.request_answers.push_back(std::move(answer.update));
      iteration.scale_up = std::move(answer.scale_up);
    } else if (std::optional<RequestUpdate> update = ProvisioningRequestProcessor::accept(request, inputs.now.wall)) {
      iteration.request_updates.push_back(*std::move(update));
    }
  }
  iteration.expander_query = expander_.query();
  if (iteration.expander_query) {
    last_turn_ = turn_before;
    iteration.scale_up = {};
    iteration.request_answers.clear();
    return;
  }
  for (const Event& event : priorities ? iteration.scale_up.priority_events : std::vector<Event>{}) {
    iteration.priority_decisions.push_back(event_decision(Subject::of(*priorities), event, inputs.now.wall));
  }
  if (may_scale_up && iteration.scale_up.expansions.empty()) {
    iteration.minimums = raise_to_minimums(cluster_state, settings_, inputs.now.wall);
  }
}

}  // namespace bellows::nodes
