#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "policies/fit/cluster_snapshot.hpp"
#include "policies/nodes/up/estimate.hpp"

// Places pods one after another, each on the node that scores best, as a scheduler does.
namespace bellows::nodes::cost {

// A pod that needs a node, with what a trial has to know of it.
struct TrialPod {
  PodPtr pod;
  BasicResources need;
  fit::ClassId pod_class = 0;
  fit::RulesId rules = 0;
  bool plain = false;  // Only its rules and BasicResources decide where it fits.

  [[nodiscard]] static TrialPod of(const PodPtr& pod, const fit::ClusterSnapshot& snapshot);
};

// Pods that need a node at the same time, in the order in which they get one.
struct PodBatch {
  std::span<const TrialPod> pods;
  std::optional<fit::NodeId> from;  // The node that they leave first, if any. It stays in the cluster.
};

// The weights of kube-scheduler's scores.
struct Scoring {
  double least_allocated = 1;  // Negative for MostAllocated.
  double balanced = 1;         // Between cpu and memory.
  double spread = 1;           // Of like pods over nodes, by the default topology spread.
  double earliest = 0;         // Prefers the first of the nodes, as if they came one at a time.
  double noise = 0;            // Stands for all that is not simulated. The same trial has the same noise.
};

struct Trial {
  enum class Mode : std::uint8_t {
    Quick,  // Counts plain pods without placing them in the snapshot, and stops at a batch that does not fit.
    Exact,  // Places every pod in the snapshot, and stops likewise.
    Count,  // Like Quick, but goes on past the pods that fit nowhere.
  };

  Scoring scoring;
  Mode mode = Mode::Quick;
};

struct TrialResult {
  std::vector<std::pair<const TrialPod*, std::uint32_t>> placed;  // In order, each with a position among the nodes.
  std::vector<const TrialPod*> unplaced;                          // Only Mode::Count finds them all.
  std::int64_t steps = 0;                                         // A measure of the work done.

  [[nodiscard]] bool all_placed() const { return unplaced.empty(); }
};

// The caller rolls the snapshot back.
[[nodiscard]] TrialResult run_trial(std::span<const PodBatch> batches, std::span<const fit::NodeId> nodes,
                                    const Trial& trial, fit::ClusterSnapshot& snapshot);

}  // namespace bellows::nodes::cost
