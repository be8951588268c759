#include "policies/nodes/replace/drain_trials.hpp"

#include <algorithm>

#include "policies/nodes/down/removal.hpp"
#include "policies/nodes/down/review.hpp"

namespace bellows::nodes::replace {

std::vector<cost::TrialPod> pods_to_move(fit::NodeId node, const fit::ClusterSnapshot& snapshot, WallTime now) {
  std::vector<std::pair<EvictionRank, cost::TrialPod>> ranked;
  for (const PodPtr& pod : snapshot.pods(node)) {
    if (needs_new_place(*pod, now)) {
      ranked.emplace_back(eviction_rank(*pod, snapshot.requests(*pod)), cost::TrialPod::of(pod, snapshot));
    }
  }
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& each) { return each.first; });
  std::vector<cost::TrialPod> pods;
  pods.reserve(ranked.size());
  for (auto& [rank, pod] : ranked) {
    pods.push_back(std::move(pod));
  }
  return pods;
}

std::size_t scorings_with_room(std::span<const cost::PodBatch> drains, std::span<const fit::NodeId> nodes,
                               fit::ClusterSnapshot& snapshot) {
  return static_cast<std::size_t>(std::ranges::count_if(likely_scorings, [&](const cost::Scoring& scoring) {
    const fit::ClusterSnapshot::Mark before = snapshot.mark();
    const bool placed = cost::run_trial(drains, nodes, {scoring, cost::Trial::Mode::Exact}, snapshot).all_placed();
    snapshot.rollback(before);
    return placed;
  }));
}

}  // namespace bellows::nodes::replace
