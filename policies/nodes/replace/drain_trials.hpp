#pragma once

#include <array>
#include <vector>

#include "policies/nodes/cost/trial.hpp"

// Whether the scheduler will find room for the pods of drained nodes. It does not follow Bellows' packing, and breaks
// its ties at random, so a replacement has to hold under several ways of scoring.
namespace bellows::nodes::replace {

// The first is the nearest to kube-scheduler's defaults.
inline constexpr std::array<cost::Scoring, 5> likely_scorings{
    {{}, {.noise = 0.1}, {.spread = 0}, {.spread = 2, .noise = 0.05}, {.least_allocated = -1, .spread = 0}}};

// The pods that a drain of the node moves, in the order in which a replacement evicts them.
[[nodiscard]] std::vector<cost::TrialPod> pods_to_move(fit::NodeId node, const fit::ClusterSnapshot& snapshot,
                                                       WallTime now);

// Under how many of the likely scorings the pods find room on these nodes. It leaves the snapshot as it found it.
[[nodiscard]] std::size_t scorings_with_room(std::span<const cost::PodBatch> drains, std::span<const fit::NodeId> nodes,
                                             fit::ClusterSnapshot& snapshot);

}  // namespace bellows::nodes::replace
