#include "policies/nodes/replace/waits.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "model/reason.hpp"

namespace bellows::nodes::replace {
namespace {

// The scheduler takes one replacement's pods to another's new nodes. Only in a large pool does that even out.
constexpr std::int32_t pool_nodes_per_replacement = 10;

}  // namespace

Step budget_reached(const Allowance& allowance) {
  return {reason::ReplacementBudgetReached,
          allowance.replacements > 0
              ? fmt::format("--replace-budget={} allows {} at a time", allowance.budget, allowance.replacements)
              : fmt::format("--replace-budget={} allows none{}", allowance.budget,
                            allowance.until ? " before " + format_time(*allowance.until) : "")};
}

std::optional<Blocker> lack_of(const Priorities& priorities) {
  const std::string object = fmt::format("ConfigMap {}", priority_config_map_name);
  if (!priorities.present()) {
    return Blocker{{reason::PriorityConfigMapMissing, object + " does not exist"}, object};
  }
  if (!priorities.defect().empty()) {
    return Blocker{{reason::PriorityConfigMapInvalid, fmt::format("{} is invalid: {}", object, priorities.defect())},
                   object};
  }
  return std::nullopt;
}

std::optional<down::Hold> timer_of(const Proposals::Proposal& proposal, const ClusterState& cluster_state,
                                   const ScaleDownPlanner& scale_down, Now now) {
  std::optional<Step> why;
  Instant until = now.boot;
  const auto wait = [&](Instant end, const auto& step) {
    if (end > until) {
      until = end;
      why = step();
    }
  };
  for (const NodePtr& node : proposal.replacement.old_nodes) {
    const NodeState* state = find_node(node->name, cluster_state);
    if (state == nullptr || !state->group) {
      continue;
    }
    const NodeGroupState& group = cluster_state.groups[*state->group];
    const Duration time = group.options.unneeded_time;
    // It must have held for more than that time. A node that is only as new as its saving is told of the saving.
    wait(proposal.since.boot + time + Duration{1}, [&] {
      return Step{reason::SavingNotHeldLongEnough,
                  fmt::format("that has held since {}, and it may start after {}", format_time(proposal.since.wall),
                              format_time(proposal.since.wall + time))};
    });
    if (now.wall - node->created < time) {
      wait(now.boot + time - (now.wall - node->created), [&] {
        return Step{reason::NodeTooYoung,
                    fmt::format("{} is not replaced before {}", node->name, format_time(node->created + time))};
      });
    }
    if (const std::optional<down::Hold> hold = scale_down.cool_down(group.id, now.boot); hold && !why) {
      wait(hold->until, [&hold] { return hold->why; });
    }
  }
  return why ? std::optional(down::Hold{*std::move(why), until}) : std::nullopt;
}

std::optional<Step> turn_of(const Replacement& replacement, const Started& started, const ClusterState& cluster_state,
                            const Settings& settings) {
  if (started.count >= started.allowance.replacements) {
    return budget_reached(started.allowance);
  }
  const auto in_pool = std::ranges::count(started.under_way, replacement.pool,
                                          [](const ReplacementUnderWay& each) { return each.replacement().pool; });
  // More would only pay for new nodes whose pods cannot come yet.
  if (started.count >= settings.scale_down.max_drain_parallelism ||
      (in_pool > 0 && (in_pool + 1) * pool_nodes_per_replacement > replacement.pool_size)) {
    return Step{reason::ParallelismLimitReached, "it waits for other replacements to end"};
  }
  // An earlier leader may have bought them for this very replacement.
  for (const NodeGroupState& group : cluster_state.groups) {
    if (group.upcoming > 0 && std::ranges::count(replacement.new_nodes, group.id, &NewNodes::group) > 0) {
      return Step{reason::WaitingForReplacement, fmt::format("it waits for the upcoming nodes of {}", group.id)};
    }
  }
  return std::nullopt;
}

}  // namespace bellows::nodes::replace
