#include "policies/nodes/cost/trial.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <boost/unordered/unordered_flat_map.hpp>

namespace bellows::nodes::cost {
namespace {

// A change to the snapshot takes about as long as scoring this many nodes.
constexpr std::int64_t steps_per_placement = 50;

class TrialRun {
 public:
  TrialRun(std::span<const fit::NodeId> nodes, const Trial& trial, fit::ClusterSnapshot& snapshot)
      : scoring_(trial.scoring), mode_(trial.mode), snapshot_(snapshot) {
    nodes_.reserve(nodes.size());
    for (const fit::NodeId id : nodes) {
      const fit::Resources& all = snapshot.allocatable(id);
      nodes_.push_back({id, room_on(id, snapshot), 1 / static_cast<double>(std::max<std::int64_t>(all.cpu, 1)),
                        1 / static_cast<double>(std::max<std::int64_t>(all.memory, 1))});
    }
  }

  // Returns whether to go on to the next batch.
  bool place(const PodBatch& batch) {
    for (const TrialPod& each : batch.from ? batch.pods : std::span<const TrialPod>()) {
      if (in_snapshot(each)) {
        snapshot_.unplace(*each.pod, *batch.from);
      }
    }
    std::vector<const TrialPod*> followers;
    for (const TrialPod& each : batch.pods) {
      if (!place(each)) {
        (follows_others(*each.pod) ? followers : result_.unplaced).push_back(&each);
      }
      if (!result_.unplaced.empty() && mode_ != Trial::Mode::Count) {
        return false;
      }
    }
    // The scheduler tries such a pod again once other pods have been placed.
    while (std::erase_if(followers, [this](const TrialPod* each) { return place(*each); }) > 0) {
    }
    result_.unplaced.insert(result_.unplaced.end(), followers.begin(), followers.end());
    return result_.unplaced.empty() || mode_ == Trial::Mode::Count;
  }

  TrialResult take() { return std::move(result_); }

 private:
  struct Target {
    fit::NodeId id;
    BasicResources room;
    double per_millicore;  // The share of the node that one is.
    double per_byte;
  };

  [[nodiscard]] bool in_snapshot(const TrialPod& pod) const { return !pod.plain || mode_ == Trial::Mode::Exact; }

  [[nodiscard]] bool admits(const TrialPod& pod, fit::NodeId id) const {
    return in_snapshot(pod) ? snapshot_.check(*pod.pod, id).fits()
                            : snapshot_.check_rules(pod.rules, id) == fit::Rule::None;
  }

  // From 0 up to 1.
  double next_noise() {
    random_ = random_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<double>(random_ >> 40U) / (1U << 24U);
  }

  // How many pods of the class have been put on each node, and then how many in all.
  std::span<std::int32_t> counts_of(fit::ClassId pod_class) {
    const auto [found, added] = offsets_.try_emplace(pod_class, counts_.size());
    counts_.resize(counts_.size() + (added ? nodes_.size() + 1 : 0));
    return std::span(counts_).subspan(found->second, nodes_.size() + 1);
  }

  bool place(const TrialPod& pod) {
    const std::span<std::int32_t> counts = counts_of(pod.pod_class);
    // kube-scheduler scales this score by that of the worst node, which grows with the pods in its zone.
    const double per_sibling = scoring_.spread * 2.3 / (5.5 + counts.back());
    std::optional<std::uint32_t> best;
    double best_score = -std::numeric_limits<double>::infinity();
    for (std::uint32_t at = 0; at < nodes_.size(); ++at) {
      const Target& node = nodes_[at];
      if (!node.room.holds(pod.need)) {
        continue;
      }
      const double cpu = static_cast<double>(node.room.cpu - pod.need.cpu) * node.per_millicore;
      const double memory = static_cast<double>(node.room.memory - pod.need.memory) * node.per_byte;
      const double score =
          (scoring_.least_allocated * (cpu + memory) - scoring_.balanced * std::abs(cpu - memory)) / 2 -
          per_sibling * counts[at] - scoring_.earliest * at + scoring_.noise * next_noise();
      if (score > best_score && admits(pod, node.id)) {
        best = at;
        best_score = score;
      }
    }
    result_.steps += std::ssize(nodes_) + (in_snapshot(pod) ? steps_per_placement : 1);
    if (!best) {
      return false;
    }
    Target& node = nodes_[*best];
    node.room = {node.room.cpu - pod.need.cpu, node.room.memory - pod.need.memory, node.room.pods - pod.need.pods};
    ++counts[*best];
    ++counts.back();
    if (in_snapshot(pod)) {
      snapshot_.place(pod.pod, node.id);
    }
    result_.placed.emplace_back(&pod, *best);
    return true;
  }

  Scoring scoring_;
  Trial::Mode mode_;
  fit::ClusterSnapshot& snapshot_;
  std::vector<Target> nodes_;
  boost::unordered_flat_map<fit::ClassId, std::size_t> offsets_;  // Into counts_.
  std::vector<std::int32_t> counts_;
  std::uint64_t random_ = static_cast<std::uint64_t>(1e6 * scoring_.noise);
  TrialResult result_;
};

}  // namespace

TrialPod TrialPod::of(const PodPtr& pod, const fit::ClusterSnapshot& snapshot) {
  const fit::Resources& requests = snapshot.requests(*pod);
  return {.pod = pod,
          .need = {requests.cpu, requests.memory, requests.pods},
          .pod_class = snapshot.class_of(*pod),
          .rules = snapshot.rules_of(*pod),
          .plain = snapshot.extra_check() == nullptr && snapshot.needs_only_room(*pod)};
}

TrialResult run_trial(std::span<const PodBatch> batches, std::span<const fit::NodeId> nodes, const Trial& trial,
                      fit::ClusterSnapshot& snapshot) {
  TrialRun run(nodes, trial, snapshot);
  for (const PodBatch& batch : batches) {
    if (!run.place(batch)) {
      break;
    }
  }
  return run.take();
}

}  // namespace bellows::nodes::cost
