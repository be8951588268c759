#pragma once

#include <cstdint>
#include <list>
#include <optional>

#include "policies/nodes/replace/budget.hpp"
#include "policies/nodes/replace/proposals.hpp"
#include "policies/nodes/replace/under_way.hpp"
#include "policies/nodes/up/priorities.hpp"

// What a replacement has to wait for before it may start.
namespace bellows::nodes::replace {

[[nodiscard]] Step budget_reached(const Allowance& allowance);

// Why the priority expander's ConfigMap cannot tell which groups are preferred, if it cannot.
[[nodiscard]] std::optional<Blocker> lack_of(const Priorities& priorities);

// The timer that still runs: the proposal's own, one of its nodes', or the delay after another scale.
[[nodiscard]] std::optional<down::Hold> timer_of(const Proposals::Proposal& proposal, const ClusterState& cluster_state,
                                                 const ScaleDownPlanner& scale_down, Now now);

// The replacements that have been started, and how many may be.
struct Started {
  const std::list<ReplacementUnderWay>& under_way;
  std::int64_t count = 0;  // With those that a dry run has only reported.
  const Allowance& allowance;
};

// Why it is not the replacement's turn, if it is not.
[[nodiscard]] std::optional<Step> turn_of(const Replacement& replacement, const Started& started,
                                          const ClusterState& cluster_state, const Settings& settings);

}  // namespace bellows::nodes::replace
