#include "policies/nodes/down/pass.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "model/reason.hpp"
#include "policies/nodes/down/removal.hpp"

namespace bellows::nodes::down {
namespace {

using enum Finding::Outcome;

// A simulation that fails has searched every node, so one plan affords only so many.
constexpr std::int32_t max_failed_simulations = 100;
// An unneeded node waits for a proposed replacement for the unneeded time again, and this much.
constexpr Duration replacement_patience = 1min;

template <class Order>
std::vector<Finding*> in_order(std::vector<Finding>& findings, Finding::Outcome outcome, Order order) {
  std::vector<Finding*> chosen;
  for (Finding& finding : findings) {
    if (finding.outcome == outcome) {
      chosen.push_back(&finding);
    }
  }
  std::ranges::stable_sort(chosen, {}, [&](const Finding* finding) { return order(*finding); });
  return chosen;
}

Instant unneeded_since(const Finding& finding) {
  return finding.memory.unneeded_since ? finding.memory.unneeded_since->boot : Instant::max();
}

}  // namespace

ScaleDownPass::ScaleDownPass(const Settings& settings, const ScaleDownInputs& inputs, fit::ClusterSnapshot& snapshot,
                             ScaleDownMemory& memory)
    : settings_(settings.scale_down),
      inputs_(inputs),
      now_(inputs.now),
      snapshot_(snapshot),
      memory_(memory),
      eligibility_(inputs, settings),
      budgets_(inputs.objects),
      under_way_(inputs.under_way) {}

ScaleDownPlan ScaleDownPass::run(std::vector<Finding>& findings) && {
  plan_.in_cool_down = cool_down({}).has_value();
  for (Finding& finding : findings) {
    if (finding.outcome == UnderWay) {
      continue;
    }
    if (std::optional<Step> why = screen(finding)) {
      finding.why = std::move(*why);
    } else {
      finding.outcome = Candidate;
    }
  }
  const fit::ClusterSnapshot::Mark start = snapshot_.mark();
  find_unneeded(findings);
  snapshot_.rollback(start);
  choose(findings);
  snapshot_.rollback(start);
  return std::move(plan_);
}

std::optional<Step> ScaleDownPass::screen(Finding& finding) {
  if (std::optional<Step> why = eligibility_.keeps(finding.observed)) {
    return why;
  }
  if (finding.role != nullptr && finding.role->under_way()) {
    return finding.role->step;
  }
  const std::optional<fit::NodeId> id = snapshot_.id_of(finding.node().name);
  if (!id || snapshot_.removed(*id)) {
    return Step{reason::NotStarted, "it is still starting, and pods are counting on it"};
  }
  finding.id = *id;
  const NodeGroupState& group = group_of(finding);
  const std::optional<Utilization> utilization = utilization_of(snapshot_, *id, settings_, group, now_.wall);
  if (!utilization) {
    return Step{reason::NoAllocatable, "it reports no allocatable cpu or memory, so its utilization is unknown"};
  }
  finding.utilization = *utilization;
  if (utilization->share > utilization->threshold(group.options)) {
    return utilization->describe(group.options);
  }
  if (const std::optional<Hold>& refusal = finding.memory.refusal; refusal && pending(refusal->until)) {
    return refusal->why;
  }
  const auto moving = std::ranges::count_if(inputs_.cluster.pods_on(finding.node().name),
                                            [&](const PodPtr& pod) { return needs_new_place(*pod, now_.wall); });
  const fit::Resources& room = snapshot_.allocatable(*id);
  finding.empty = moving == 0;
  finding.evictions_for_size = static_cast<double>(moving) / static_cast<double>(size_of(room.cpu, room.memory) + 1);
  return cool_down(group.id);
}

void ScaleDownPass::find_unneeded(std::vector<Finding>& findings) {
  RemovalSimulator removal_simulator(snapshot_, destination_kinds(findings), memory_.destinations, now_.wall);
  reset_budgets();
  // Those that were unneeded keep their claim on room. Of the others, none waits for ever behind those that fail.
  const auto order = [](const Finding& each) {
    return std::tuple(!each.empty, unneeded_since(each), each.memory.simulated, each.evictions_for_size,
                      each.utilization.share);
  };
  std::int64_t additions_left = 2 * std::int64_t{settings_.max_parallelism};
  std::int32_t failures_left = max_failed_simulations;
  for (Finding* finding : in_order(findings, Candidate, order)) {
    if (finding->memory.unneeded_since) {
      finding->outcome = simulate(*finding, removal_simulator) ? Unneeded : Needed;
    } else if (!inputs_.judge_every_node && (additions_left <= 0 || failures_left <= 0)) {
      finding->outcome = NotSimulated;
      finding->why = {reason::NotSimulatedYet, "it is underutilized, and other nodes are being considered first"};
    } else if (simulate(*finding, removal_simulator)) {
      finding->outcome = Unneeded;
      finding->memory.unneeded_since = now_;
      --additions_left;
    } else {
      finding->outcome = Needed;
      --failures_left;
    }
  }
  memory_.destinations = removal_simulator.take_destinations();
}

bool ScaleDownPass::simulate(Finding& finding, RemovalSimulator& removal_simulator) {
  finding.memory.simulated = now_.boot;
  const DrainReview pods = review(finding);
  const std::optional<Step> why = pods.blocker ? pods.blocker : removal_simulator.vacate({finding.id});
  if (!why) {
    finding.overdraws_budget = !budgets_.take(pods.moving);
    return true;
  }
  finding.why = *why;
  if (const Instant until = now_.boot + settings_.recheck_timeout; pending(until)) {
    finding.why.message += fmt::format("; the next check is at {}", format_time(now_.wall + settings_.recheck_timeout));
    finding.memory.refusal = Hold{finding.why, until};
  }
  return false;
}

// The unneeded nodes can all go together, but only some go now, and the rest may never: their pods still use budgets,
// repel other pods and count in a spread. So each batch is simulated again, alone, on the cluster as it is.
void ScaleDownPass::choose(std::vector<Finding>& findings) {
  RemovalSimulator removal_simulator(snapshot_, destination_kinds(findings), memory_.destinations, now_.wall);
  const fit::ClusterSnapshot::Mark start = snapshot_.mark();
  reset_budgets();
  std::vector<fit::NodeId> batch;
  const auto order = [](const Finding& each) {
    return std::tuple(!each.empty, each.overdraws_budget, unneeded_since(each), each.utilization.share);
  };
  for (Finding* finding : in_order(findings, Unneeded, order)) {
    if (std::optional<Step> why = waits(*finding)) {
      finding->why = std::move(*why);
      continue;
    }
    const DrainReview pods = review(*finding);
    batch.push_back(finding->id);
    if (std::optional<Step> why = pods.blocker ? pods.blocker : removal_simulator.vacate(batch)) {
      finding->why = std::move(*why);
      batch.pop_back();
      continue;
    }
    snapshot_.rollback(start);
    budgets_.take(pods.moving);
    eligibility_.remove(finding->observed);
    finding->outcome = Chosen;
    plan_.removals.push_back(removal_of(*finding, pods));
    under_way_.push_back({.node = finding->node().name, .needs_drain = !finding->empty});
  }
}

std::optional<Step> ScaleDownPass::waits(const Finding& finding) {
  const bool ready = finding.observed.state == Readiness::Ready;
  const GroupOptions& options = group_of(finding).options;
  const Duration time = ready ? options.unneeded_time : options.unready_time;
  const Now since = *finding.memory.unneeded_since;
  // It must have been unneeded for more than that time.
  if (pending(since.boot + time + Duration{1})) {
    return Step{ready ? reason::NotUnneededLongEnough : reason::NotUnreadyLongEnough,
                fmt::format("it {}has been unneeded since {}, and may go after {}", ready ? "" : "is not ready, ",
                            format_time(since.wall), format_time(since.wall + time))};
  }
  if (std::optional<Step> why = cool_down({})) {
    return why;
  }
  if (std::optional<Step> why = eligibility_.minimum_reached(finding.observed)) {
    return why;
  }
  const auto kind = finding.role == nullptr ? ReplacementRole::Kind::Reported : finding.role->kind;
  if (kind != ReplacementRole::Kind::Reported && pending(since.boot + 2 * time + replacement_patience)) {
    return finding.role->step;
  }
  return parallelism_reached(under_way_, !finding.empty, settings_);
}

Removal ScaleDownPass::removal_of(const Finding& finding, const DrainReview& review) const {
  const std::string since = format_time(finding.memory.unneeded_since->wall);
  const std::size_t count = review.moving.size();
  const std::string pods = count == 0   ? "no pod has to move"
                           : count == 1 ? "its one pod to move fits on another node"
                                        : fmt::format("its {} pods to move fit on other nodes", count);
  const bool ready = finding.observed.state == Readiness::Ready;
  const Step why{ready ? reason::Unneeded : reason::UnneededAndUnready,
                 fmt::format("it {}has been unneeded since {}, and {}", ready ? "" : "is not ready, ", since, pods)};
  Removal removal{.node = finding.observed.node,
                  .group = *finding.observed.group,
                  .needs_drain = !finding.empty,
                  .metric_reason = finding.empty ? "empty" : "underutilized",
                  .decision = decision_about(Subject::of(finding.node()), 1, 0, why, now_.wall)};
  if (!ready) {
    removal.metric_reason = "unready";
  }
  removal.decision.steps = {finding.utilization.describe(group_of(finding).options), why};
  return removal;
}

const NodeGroupState& ScaleDownPass::group_of(const Finding& finding) const {
  return inputs_.cluster_state.groups[*finding.observed.group];
}

std::optional<Step> ScaleDownPass::cool_down(const std::string& group) {
  const auto hold = memory_.cool_downs.find(group);
  if (hold == memory_.cool_downs.end() || !pending(hold->second.until)) {
    return std::nullopt;
  }
  return hold->second.why;
}

void ScaleDownPass::reset_budgets() {
  budgets_.reset();
  for (const RemovalUnderWay& removal : inputs_.under_way) {
    budgets_.take_drain(inputs_.cluster.pods_on(removal.node), now_.wall);
  }
}

DrainReview ScaleDownPass::review(const Finding& finding) const {
  return review_pods(inputs_.cluster.pods_on(finding.node().name), inputs_.objects, budgets_, settings_, now_.wall);
}

std::vector<DestinationKind> ScaleDownPass::destination_kinds(const std::vector<Finding>& findings) const {
  std::vector<DestinationKind> destination_kind(snapshot_.size(), DestinationKind::Never);
  for (const Finding& finding : findings) {
    const std::optional<fit::NodeId> id = snapshot_.id_of(finding.node().name);
    if (id && finding.observed.state == Readiness::Ready && !eligibility_.leaving(finding.observed) &&
        (finding.role == nullptr || !finding.role->under_way())) {
      destination_kind[*id] = finding.outcome == Needed && !finding.to_be_replaced() ? DestinationKind::Preferred
                                                                                     : DestinationKind::LastResort;
    }
  }
  return destination_kind;
}

bool ScaleDownPass::pending(Instant moment) {
  if (moment <= now_.boot) {
    return false;
  }
  plan_.recheck_at = std::min(moment, plan_.recheck_at.value_or(moment));
  return true;
}

}  // namespace bellows::nodes::down
