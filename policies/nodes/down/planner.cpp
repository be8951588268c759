#include "policies/nodes/down/planner.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "model/reason.hpp"
#include "policies/nodes/down/pass.hpp"
#include "policies/nodes/taints.hpp"

namespace bellows::nodes {
namespace {

using down::Finding;
using enum Finding::Outcome;

// The journal is bounded, so a reason that holds for long is given again.
constexpr Duration repeat_interval = 5min;

void start_cool_down(ScaleDownMemory& memory, const ScaleDownSettings& settings, const std::string& group,
                     std::string_view cause, Now from, Duration delay) {
  const std::string scope = settings.delays_per_group ? group : std::string();
  const auto held = memory.cool_downs.find(scope);
  if (held == memory.cool_downs.end() || held->second.until < from.boot + delay) {
    const Step why{reason::CoolDown, fmt::format("after {}, no node {}is removed until {}", cause,
                                                 scope.empty() ? "" : "of its group ", format_time(from.wall + delay))};
    memory.cool_downs.insert_or_assign(scope, down::Hold{why, from.boot + delay});
  }
}

// When an earlier leader found the node unneeded, if its soft taint is young enough to be believed.
std::optional<Now> inherited_timer(const Node& node, Duration ttl, Now now) {
  const std::optional<WallTime> since = tainted_at(node, candidate_taint);
  if (!since || *since > now.wall || now.wall - *since >= ttl) {
    return std::nullopt;
  }
  const Duration age = now.wall - *since;
  return Now{now.boot - age, now.wall - age};
}

// One blank finding for each node. Forgets the nodes that have gone, or been replaced under their name.
std::vector<Finding> start_findings(ScaleDownMemory& memory, const ScaleDownInputs& inputs) {
  std::unordered_set<std::string_view> under_way;
  for (const RemovalUnderWay& removal : inputs.under_way) {
    under_way.insert(removal.node);
  }
  const bool after_long_gap =
      std::exchange(memory.watched_since, inputs.caches.watched_since) != inputs.caches.watched_since;
  auto earlier = std::exchange(memory.nodes, {});
  std::vector<Finding> findings;
  findings.reserve(inputs.cluster_state.nodes.size());
  for (const NodeState& observed : inputs.cluster_state.nodes) {
    const Node& node = *observed.node;
    if (auto known = earlier.extract(node.name);
        known && (known.mapped().uid.empty() || known.mapped().uid == node.uid)) {
      memory.nodes.insert(std::move(known));
    }
    down::NodeMemory& remembered = memory.nodes[node.name];
    remembered.uid = node.uid;
    remembered.soft_taint_ours = observed.group || (remembered.soft_taint_ours && has_taint(node, candidate_taint));
    if (after_long_gap) {
      remembered.unneeded_since.reset();
    }
    const auto role = inputs.roles.find(node.name);
    findings.push_back({.observed = observed,
                        .memory = remembered,
                        .outcome = under_way.contains(node.name) ? UnderWay : Needed,
                        .role = role == inputs.roles.end() ? nullptr : &role->second});
  }
  return findings;
}

std::optional<Step> reason_not_to_scale_down(const ScaleDownInputs& inputs) {
  // A pod that we have not heard about looks exactly like no pod.
  if (!inputs.caches.live()) {
    return Step{reason::StaleCache, "no node is removed while " + inputs.caches.problem()};
  }
  if (!inputs.cluster_state.healthy) {
    return Step{reason::ClusterUnhealthy, "no node is removed while too many nodes are unready"};
  }
  return std::nullopt;
}

void add_soft_taints(const std::vector<Finding>& findings, std::int32_t limit, ScaleDownPlan& plan) {
  // Removals first, and even if no more are added: a taint that is left on keeps pods off a node that is needed.
  const std::int32_t removals = limit > 0 ? limit : ScaleDownSettings().max_soft_taints;
  for (const Finding& finding : findings) {
    if (finding.outcome == Needed && !finding.to_be_replaced() && finding.memory.soft_taint_ours &&
        finding.node().usable() && has_taint(finding.node(), candidate_taint) &&
        std::ssize(plan.soft_untaint) < removals) {
      plan.soft_untaint.push_back(finding.observed.node);
    }
  }
  for (const Finding& finding : findings) {
    const bool may_go = finding.outcome == Unneeded || (finding.outcome == Needed && finding.to_be_replaced());
    if (may_go && !has_taint(finding.node(), candidate_taint) &&
        std::ssize(plan.soft_untaint) + std::ssize(plan.soft_taint) < limit) {
      plan.soft_taint.push_back(finding.observed.node);
    }
  }
}

// Counts the outcome, remembers it, and reports it if that is news.
void conclude(Finding& finding, const ScaleDownInputs& inputs, ScaleDownPlan& plan) {
  const Now now = inputs.now;
  down::NodeMemory& memory = finding.memory;
  if (finding.outcome == Unneeded || finding.outcome == Chosen) {
    ++plan.unneeded[*finding.observed.group];
  } else if (inputs.caches.live()) {
    // A stale cache does not show that the node is needed. If the gap turns out long, start_findings() restarts the
    // timer.
    memory.unneeded_since.reset();
  }
  std::vector<Step> steps;
  if (finding.to_be_replaced() && finding.outcome == Needed && inputs.caches.live()) {
    finding.why = finding.role->step;
  } else if (finding.role != nullptr && finding.role->step != finding.why) {
    steps.push_back(finding.role->step);
  }
  if (finding.outcome == Needed || finding.outcome == NotSimulated) {
    ++plan.unremovable[finding.why.reason];
  }
  if (finding.outcome == Chosen || finding.outcome == UnderWay) {
    memory.reported = {};
  } else if (finding.why != memory.reported || steps != memory.reported_steps ||
             now.boot >= memory.reported_at + repeat_interval) {
    plan.decisions.push_back(decision_about(Subject::of(finding.node()), 1, 1, finding.why, now.wall));
    plan.decisions.back().steps = steps;
    memory.reported = std::move(finding.why);
    memory.reported_steps = std::move(steps);
    memory.reported_at = now.boot;
  }
}

}  // namespace

std::optional<Step> down::parallelism_reached(const std::vector<RemovalUnderWay>& under_way, bool needs_drain,
                                              const ScaleDownSettings& settings) {
  const auto full = [](std::string_view flag, std::int32_t limit) {
    return Step{reason::ParallelismLimitReached,
                fmt::format("it is unneeded, and waits for other removals to end ({}={})", flag, limit)};
  };
  if (std::ssize(under_way) >= settings.max_parallelism) {
    return full("--max-scale-down-parallelism", settings.max_parallelism);
  }
  // Once the target is lowered the drain is over, however long the provider then takes.
  const auto draining = [](const RemovalUnderWay& each) { return each.needs_drain && !each.target_lowered; };
  if (needs_drain && std::ranges::count_if(under_way, draining) >= settings.max_drain_parallelism) {
    return full("--max-drain-parallelism", settings.max_drain_parallelism);
  }
  return std::nullopt;
}

ScaleDownPlanner::ScaleDownPlanner(const Settings& settings, Now now) : settings_(settings) {
  // What an earlier leader did last is unknown, and is taken to lie an hour back.
  const ScaleDownSettings& down = settings_.scale_down;
  start_cool_down(memory_, down, {}, "a change of leader", {now.boot - 1h, now.wall - 1h},
                  std::max({down.delay_after_add, down.delay_after_delete, down.delay_after_failure}));
}

void ScaleDownPlanner::scaled_up(const std::string& group, Now now) {
  start_cool_down(memory_, settings_.scale_down, group, "a scale-up", now, settings_.scale_down.delay_after_add);
}

void ScaleDownPlanner::deleted(const std::string& group, Now now) {
  pause(group, "a removal", now, settings_.scale_down.delay_after_delete);
}

void ScaleDownPlanner::failed(const std::string& group, const std::string& node, Now now) {
  pause(group, "a failed removal", now, settings_.scale_down.delay_after_failure);
  given_back(node, now);
}

void ScaleDownPlanner::pause(const std::string& group, std::string_view cause, Now from, Duration delay) {
  start_cool_down(memory_, settings_.scale_down, group, cause, from, delay);
  Instant& until = memory_.pauses[settings_.scale_down.delays_per_group ? group : ""];
  until = std::max(until, from.boot + delay);
}

std::optional<down::Hold> ScaleDownPlanner::cool_down(const std::string& group, Instant now) const {
  for (const std::string& scope : {group, std::string()}) {
    if (const auto hold = memory_.cool_downs.find(scope);
        hold != memory_.cool_downs.end() && now < hold->second.until) {
      return hold->second;
    }
  }
  return std::nullopt;
}

bool ScaleDownPlanner::pauses_removals(const std::string& group, Instant now) const {
  const auto until = memory_.pauses.find(settings_.scale_down.delays_per_group ? group : "");
  return until != memory_.pauses.end() && now < until->second;
}

void ScaleDownPlanner::given_back(const std::string& node, Now now) {
  const ScaleDownSettings& down = settings_.scale_down;
  down::NodeMemory& memory = memory_.nodes[node];
  memory.unneeded_since.reset();
  memory.refusal = down::Hold{{reason::RemovalFailed, fmt::format("its removal failed; the next check is at {}",
                                                                  format_time(now.wall + down.recheck_timeout))},
                              now.boot + down.recheck_timeout};
}

ScaleDownPlan ScaleDownPlanner::plan(const ScaleDownInputs& inputs, fit::ClusterSnapshot& snapshot) {
  std::vector<Finding> findings = start_findings(memory_, inputs);
  ScaleDownPlan plan;
  if (const std::optional<Step> why = reason_not_to_scale_down(inputs)) {
    memory_.destinations.clear();
    for (Finding& finding : findings) {
      finding.why = *why;
    }
  } else {
    if (!std::exchange(memory_.planned, true)) {
      for (Finding& finding : findings) {
        finding.memory.unneeded_since = inherited_timer(finding.node(), settings_.scale_down.candidate_ttl, inputs.now);
      }
    }
    plan = down::ScaleDownPass(settings_, inputs, snapshot, memory_).run(findings);
    add_soft_taints(findings, settings_.scale_down.max_soft_taints, plan);
  }
  plan.unneeded.resize(inputs.cluster_state.groups.size());
  for (Finding& finding : findings) {
    conclude(finding, inputs, plan);
  }
  return plan;
}

}  // namespace bellows::nodes
