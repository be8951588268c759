#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "policies/fit/cluster_snapshot.hpp"
#include "policies/fit/extra_check.hpp"
#include "policies/nodes/cluster_state.hpp"
#include "policies/nodes/up/expanders.hpp"

namespace bellows::nodes {

// The resources that every pod takes, cheap enough to compare for each pod on each node of each group.
struct BasicResources {
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
  std::int64_t pods = 0;

  [[nodiscard]] bool holds(const BasicResources& need) const {
    return need.cpu <= cpu && need.memory <= memory && need.pods <= pods;
  }
  bool operator==(const BasicResources&) const = default;
};

// Pending pods that get the same result on every node.
struct PodEquivalenceGroup {
  std::vector<PodPtr> pods;  // Those that have no node yet. They are served from the back, where the oldest is.
  BasicResources need;
  FlatMap<std::int64_t> other_needs;  // Of the resources that BasicResources leaves out.
  fit::RulesId rules = 0;
  fit::ExtraCheck::Sort sort = 0;
  bool follows_others = false;
  // Whether BasicResources and the extra check alone decide how many fit a node that one fits, and no other pod minds
  // where they go.
  bool independent = false;
  // Whether it is that, and there is no extra check. Such pods are packed by arithmetic, without the snapshot.
  bool plain = false;
  // Whether it is independent, and but for the extra check gets the result of any other such pod group with its rules,
  // on a new node that has room for both.
  bool follows_rules = false;
  // Whether nothing refuses it before its rules are tried, and whether BasicResources is what is tried next.
  bool judged_by_node = false;
  bool judged_by_room = false;
};

[[nodiscard]] std::vector<PodEquivalenceGroup> pod_groups_of(std::span<const PodPtr> pods,
                                                             const ClusterState& cluster_state,
                                                             const fit::ClusterSnapshot& snapshot);

// Whether a node that refuses the pod may take it once other pods have been placed.
[[nodiscard]] inline bool follows_others(const Pod& pod) {
  return !pod.spec->affinity.empty() || !pod.spec->spread.empty();
}

// The next pod of a pod group, and where it goes.
struct Slot {
  std::uint32_t pod_group = 0;
  std::uint32_t node = 0;  // A position among the opened nodes, or else a fit::NodeId.
  bool opened = true;
};

struct Estimate {
  std::int32_t nodes = 0;
  std::vector<Slot> slots;  // In the order in which they were filled.
  CpuAndMemory requested;
  FlatMap<double> others_requested;
  FlatMap<double> devices_claimed;    // On the opened nodes, in whole devices, by DRA driver.
  WallTime oldest = WallTime::max();  // When the oldest of the pods was created.
};

// What a new node of a group has left for pods, beside its overhead.
[[nodiscard]] BasicResources room_on(fit::NodeId fresh, const fit::ClusterSnapshot& snapshot);

// Packs pending pods on copies of one group's template. It leaves the snapshot as it found it.
class Estimator {
 public:
  Estimator(const TemplateNode& node_template, std::span<const PodEquivalenceGroup> pod_groups,
            fit::ClusterSnapshot& snapshot);

  // Whether it would always estimate as the other does, so that two groups can share one. Neither has been used yet.
  [[nodiscard]] bool equivalent(const Estimator& other) const;

  // Looks again at which pod groups fit, after pods have been placed.
  void refresh();
  // The pod groups that have pods and fit a new node.
  [[nodiscard]] const std::vector<std::uint32_t>& fitting() const { return fitting_; }
  [[nodiscard]] bool fits(std::uint32_t pod_group) const { return fits_[pod_group]; }

  // It is worked out again only if something that it rests on has changed.
  [[nodiscard]] std::shared_ptr<const Estimate> estimate(std::int32_t max_nodes);

 private:
  void list_fitting();
  void sort_largest_first();

  const TemplateNode& template_;
  std::span<const PodEquivalenceGroup> pod_groups_;
  fit::ClusterSnapshot& snapshot_;
  BasicResources allocatable_;
  BasicResources free_;
  std::vector<std::int64_t> extra_room_;
  std::vector<std::uint32_t> possible_;  // Like fitting_, with those that other pods may yet let in.
  std::vector<std::uint32_t> fitting_;
  std::vector<bool> fits_;
  bool independent_ = true;  // All the possible pod groups are.
  bool sorted_ = false;
  std::size_t pods_ = 0;                                                             // Of the fitting pod groups.
  std::vector<std::pair<std::int32_t, std::shared_ptr<const Estimate>>> estimates_;  // Each with its max_nodes.
};

}  // namespace bellows::nodes
