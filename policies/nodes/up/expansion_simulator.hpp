#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "policies/nodes/up/estimate.hpp"
#include "policies/nodes/up/scale_up_limits.hpp"

namespace bellows::nodes {

struct ExpansionOption {
  std::vector<std::size_t> groups;  // The one that was estimated, then those that it is balanced with.
  std::shared_ptr<const Estimate> estimate;
  // If the estimate is for a mix of groups: for each of its nodes, the groups that it may come from. `groups` has all.
  std::vector<std::vector<std::size_t>> mix;
};

struct NewNode {
  fit::NodeId id = 0;
  std::size_t group = 0;
  std::int32_t ordinal = 0;  // The group's size without it.
};

// Carries an ExpansionOption out in the snapshot. The estimate knew neither the limits nor the similar groups, so each
// pod is checked again on the node that it really gets, and a node is added only for a pod that fits it.
class ExpansionSimulator {
 public:
  // `fits_option` says whether an independent pod group fits a new node of any of the option's groups.
  ExpansionSimulator(const ClusterState& cluster_state, const ExpansionOption& option,
                     std::span<const PodEquivalenceGroup> pod_groups,
                     const std::function<bool(std::uint32_t)>& fits_option, ScaleUpLimits headroom,
                     fit::ClusterSnapshot& snapshot)
      : cluster_state_(cluster_state),
        pod_groups_(pod_groups),
        headroom_(std::move(headroom)),
        snapshot_(snapshot),
        taken_(pod_groups.size()) {
    const fit::NodeId first = snapshot.size();
    follow(option);
    while (!nodes_.empty() && settle(first, fits_option)) {
    }
  }

  [[nodiscard]] const ScaleUpLimits& headroom() const { return headroom_; }
  [[nodiscard]] const std::vector<NewNode>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<std::pair<PodPtr, fit::NodeId>>& placed() const { return placed_; }
  [[nodiscard]] std::size_t taken(std::size_t pod_group) const { return taken_[pod_group]; }

 private:
  [[nodiscard]] const PodPtr& next(std::size_t pod_group) const {
    return *(pod_groups_[pod_group].pods.end() - 1 - static_cast<std::ptrdiff_t>(taken_[pod_group]));
  }

  void put(std::size_t pod_group, fit::NodeId node) {
    snapshot_.place(next(pod_group), node);
    placed_.emplace_back(next(pod_group), node);
    ++taken_[pod_group];
  }

  void follow(const ExpansionOption& option) {
    const Estimate& estimate = *option.estimate;
    std::vector<std::optional<fit::NodeId>> opened(static_cast<std::size_t>(estimate.nodes));
    for (const Slot& slot : estimate.slots) {
      if (slot.opened && !opened[slot.node]) {
        opened[slot.node] =
            add_node_for(*next(slot.pod_group), option.mix.empty() ? option.groups : option.mix[slot.node]);
      }
      const std::optional<fit::NodeId> node = slot.opened ? opened[slot.node] : slot.node;
      if (node && snapshot_.check(*next(slot.pod_group), *node).fits()) {
        put(slot.pod_group, *node);
      }
    }
  }

  // From the smallest group that can have one more.
  std::optional<fit::NodeId> add_node_for(const Pod& pod, std::vector<std::size_t> order) {
    std::ranges::stable_sort(order, {}, [this](std::size_t group) { return headroom_.target(group); });
    for (const std::size_t group : order) {
      const std::optional<TemplateNode>& node_template = cluster_state_.groups[group].node_template;
      if (!node_template || headroom_.obstacle(group)) {
        continue;
      }
      const fit::ClusterSnapshot::Mark mark = snapshot_.mark();
      const fit::NodeId id = snapshot_.add_node(node_template->node, node_template->overhead);
      if (snapshot_.check(pod, id).fits()) {
        nodes_.push_back({id, group, headroom_.target(group)});
        headroom_.grow(group, 1);
        return id;
      }
      snapshot_.rollback(mark);
    }
    return std::nullopt;
  }

  // Places the other pods that now fit, as the next iteration would. Returns whether more might.
  bool settle(fit::NodeId first_new, const std::function<bool(std::uint32_t)>& fits_option) {
    const std::size_t before = placed_.size();
    bool followers = false;
    // No new node has more than this.
    BasicResources most;
    for (const NewNode& node : nodes_) {
      const BasicResources room = room_on(node.id, snapshot_);
      most = {std::max(most.cpu, room.cpu), std::max(most.memory, room.memory), std::max(most.pods, room.pods)};
    }
    for (std::uint32_t pod_group = 0; pod_group < pod_groups_.size(); ++pod_group) {
      if (pod_groups_[pod_group].independent && (!most.holds(pod_groups_[pod_group].need) || !fits_option(pod_group))) {
        continue;
      }
      while (taken_[pod_group] < pod_groups_[pod_group].pods.size()) {
        const bool follows = follows_others(*next(pod_group));
        const std::optional<fit::NodeId> node = snapshot_.find(*next(pod_group), follows ? 0 : first_new);
        if (!node) {
          followers = followers || follows;
          break;
        }
        put(pod_group, *node);
      }
    }
    return followers && placed_.size() > before;
  }

  const ClusterState& cluster_state_;
  std::span<const PodEquivalenceGroup> pod_groups_;
  ScaleUpLimits headroom_;
  fit::ClusterSnapshot& snapshot_;
  std::vector<std::size_t> taken_;
  std::vector<NewNode> nodes_;
  std::vector<std::pair<PodPtr, fit::NodeId>> placed_;
};

}  // namespace bellows::nodes
