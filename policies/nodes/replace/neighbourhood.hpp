#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "policies/nodes/cost/mixes.hpp"

// The search for the best replacement of one node, alone or with a few others.
namespace bellows::nodes::replace {

inline constexpr std::int32_t max_new_nodes = 16;

struct OldNode {
  fit::NodeId id = 0;
  std::optional<std::size_t> group;
  double price = 0;
  std::span<const cost::TrialPod> pods;
};

// How hard to look.
struct Effort {
  std::size_t companions = 0;      // How many nodes besides the first are considered.
  std::size_t combined = 0;        // How many of those are tried in every combination. The rest join in their order.
  std::size_t tries = 0;           // How many replacements are put to a trial.
  std::int64_t mix_steps = 0;      // For listing the mixes of one combination.
  std::int64_t steps_per_pod = 0;  // After this many for each pod of a pool, its least promising nodes are left out.
};

struct Neighbourhood {
  std::span<const OldNode> old_nodes;         // Each proposal begins with the first. One that stays can take pods.
  std::span<const fit::NodeId> destinations;  // Other existing nodes.
  std::span<const cost::Offer> offers;
  const ScaleUpLimits* headroom = nullptr;  // Null to disregard the limits.
  double min_saving = 0;
  Effort effort;
};

struct LocalReplacement {
  std::vector<std::size_t> old_nodes;  // Positions in the Neighbourhood, in the order in which they are drained.
  std::vector<std::pair<std::size_t, std::int32_t>> new_nodes;  // A group, and how many.
  double new_price = 0;
  std::vector<fit::NodeId> destinations;  // The existing nodes that got a pod in some trial.
};

// The best is the one that saves the most beyond the minimum. So a node joins only if that saves the minimum share of
// its own price too. If there is one, it is carried out in the snapshot. The work done is added to `steps`.
[[nodiscard]] std::optional<LocalReplacement> replace_first(const Neighbourhood& neighbourhood,
                                                            fit::ClusterSnapshot& snapshot, std::int64_t& steps);

}  // namespace bellows::nodes::replace
