#include "policies/nodes/down/eligibility.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "model/reason.hpp"
#include "policies/nodes/accelerators.hpp"
#include "policies/nodes/down/removal.hpp"
#include "policies/nodes/down/review.hpp"
#include "policies/nodes/dra_devices.hpp"
#include "policies/nodes/roles.hpp"
#include "policies/nodes/taints.hpp"

namespace bellows::nodes::down {
namespace {

Step below_minimum(std::string_view amount, std::string_view flag) {
  return {reason::MinimalResourceLimitExceeded,
          fmt::format("without it the cluster would have less than the {} that {} asks for", amount, flag)};
}

// The share of the node's DRA accelerators that its pods have, expendable ones aside. Empty if it has none.
template <class Ignored>
std::optional<double> allocated_share(const fit::ClusterSnapshot& snapshot, fit::NodeId id, const NodeGroup& group,
                                      const Ignored& ignored, WallTime now) {
  std::optional<double> offered;
  double allocated = 0;
  for (const fit::NodeDevice& each : snapshot.devices(id)) {
    if (!is_accelerator_driver(each.slice->driver, group.declared->dra_driver)) {
      continue;
    }
    offered = offered.value_or(0);
    if (each.user == nullptr || !ignored(*each.user)) {
      *offered += offered_size_of(*each.device);
      allocated += each.user != nullptr && !long_terminating(*each.user, now) ? size_of(*each.device) : 0;
    }
  }
  if (!offered) {
    return std::nullopt;
  }
  return allocated > 0 ? allocated / std::max(*offered, allocated) : 0;
}

}  // namespace

Step Utilization::describe(const GroupOptions& options) const {
  const bool above = share > threshold(options);
  return {above ? reason::NotUnderutilized : reason::Underutilized,
          fmt::format("pods request {:.4g}% of its {}, {} the threshold of {:.4g}%", 100 * share, resource,
                      above ? "above" : "within", 100 * threshold(options))};
}

std::optional<Utilization> utilization_of(const fit::ClusterSnapshot& snapshot, fit::NodeId id,
                                          const ScaleDownSettings& settings, const NodeGroup& group, WallTime now) {
  fit::Resources offered = snapshot.allocatable(id);
  if (offered.cpu <= 0 || offered.memory <= 0) {
    return std::nullopt;
  }
  const auto* gpu = std::ranges::find_if(gpu_resources, [&](std::string_view name) { return offered.of(name) > 0; });
  const bool ignore_daemon_sets =
      group.options.ignore_daemon_sets_utilization.value_or(settings.ignore_daemon_sets_utilization);
  const auto ignored = [&](const Pod& pod) {
    return (ignore_daemon_sets && belongs_to_daemon_set(pod)) ||
           (settings.ignore_mirror_pods_utilization && is_mirror_pod(pod));
  };
  fit::Resources used = snapshot.requested(id);
  for (const PodPtr& pod : snapshot.pods(id)) {
    if (ignored(*pod)) {
      used -= snapshot.requests(*pod);
      offered -= snapshot.requests(*pod);
    } else if (long_terminating(*pod, now)) {
      used -= snapshot.requests(*pod);
    }
  }
  // Ignored pods may take all that the node offers.
  const auto share = [](std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1));
  };
  const std::optional<double> claimed = allocated_share(snapshot, id, group, ignored, now);
  if (gpu != gpu_resources.end()) {
    return Utilization{*gpu, std::max(share(used.of(*gpu), offered.of(*gpu)), claimed.value_or(0)), true};
  }
  if (claimed || snapshot.node(id).labels->find(group.gpu_label) != nullptr) {
    // They may be offered as slices, or under a name of their own.
    double busiest = claimed.value_or(0);
    for (const auto& [name, amount] : offered.others) {
      busiest = std::max(busiest, is_accelerator(name) ? share(used.of(name), amount) : 0);
    }
    return Utilization{"GPUs", busiest, true};
  }
  const double cpu = share(used.cpu, offered.cpu);
  const double memory = share(used.memory, offered.memory);
  return cpu >= memory ? Utilization{"cpu", cpu} : Utilization{"memory", memory};
}

Eligibility::Eligibility(const ScaleDownInputs& inputs, const Settings& settings)
    : inputs_(inputs), settings_(settings) {
  std::unordered_map<std::string_view, std::int32_t> not_lowered;
  for (const RemovalUnderWay& removal : inputs.under_way) {
    under_way_.insert(removal.node);
    not_lowered[removal.group] += removal.target_lowered ? 0 : 1;
  }
  for (const NodeGroupState& group : inputs.cluster_state.groups) {
    sizes_.push_back(group.target - not_lowered[group.id]);
    const auto foreign_marks = std::ranges::count_if(group.instances, [](const Instance& each) {
      return each.marked && !each.marked_at_target && each.state != Instance::State::Deleting;
    });
    marks_ahead_.push_back(static_cast<std::int32_t>(foreign_marks) - group.surplus());
    for (const Instance& instance : group.instances) {
      instances_.emplace(instance.node, &instance);
    }
  }
  for (const NodeState& node : inputs.cluster_state.nodes) {
    // A virtual node claims a vast capacity, which would hide every minimum.
    if (!leaving(node) && !is_virtual(*node.node)) {
      totals_.add(totals_of(*node.node, inputs_.cluster_state.gpu_label));
    }
  }
}

bool Eligibility::leaving(const NodeState& node) const {
  const auto instance = instances_.find(node.node->name);
  return node.state == Readiness::BeingDeleted || node.node->terminating || under_way_.contains(node.node->name) ||
         (instance != instances_.end() && instance->second->state == Instance::State::Deleting);
}

std::optional<Step> Eligibility::keeps(const NodeState& node) const {
  if (!node.group) {
    return Step{reason::NotAutoscaled, "it is in no node group that is autoscaled"};
  }
  if (leaving(node)) {
    return Step{reason::CurrentlyBeingDeleted, "it is being deleted already"};
  }
  if (!settings_.scale_down.enabled) {
    return Step{reason::ScaleDownDisabled, "--scale-down-enabled is false"};
  }
  if (!node.node->usable()) {
    return Step{reason::UnreadableNode, fmt::format("it cannot be read: {}", *node.node->defect)};
  }
  if (scale_down_disabled(*node.node)) {
    return Step{reason::ScaleDownDisabledAnnotation, fmt::format("it is annotated {}=true", disabled_annotation)};
  }
  if (node.state != Readiness::Ready && !settings_.scale_down.unready_enabled) {
    return Step{reason::ScaleDownUnreadyDisabled, "it is not ready, and --scale-down-unready-enabled is false"};
  }
  if (const auto booking = inputs_.booked.find(node.node->name); booking != inputs_.booked.end()) {
    return Step{reason::CapacityBooked, fmt::format("ProvisioningRequest {} has booked room on it", booking->second)};
  }
  return group_keeps(node);
}

std::optional<Step> Eligibility::group_keeps(const NodeState& node) const {
  const NodeGroupState& group = inputs_.cluster_state.groups[*node.group];
  if (group.fault) {
    return Step{group.fault->reason, fmt::format("for its group {}, {}", group.id, group.fault->message)};
  }
  if (group.paused) {
    return Step{reason::NodeGroupPaused, fmt::format("its group {} is paused", group.id)};
  }
  if (group.rolling_out) {
    return Step{reason::NodeGroupRollingOut, fmt::format("its group {} is in the middle of a rollout", group.id)};
  }
  const auto found = instances_.find(node.node->name);
  if (found == instances_.end() || !found->second->deletable) {
    return Step{reason::MachineNotDeletable,
                fmt::format("its group {} cannot delete this machine in particular", group.id)};
  }
  // Its pods would be evicted for nothing: the group cannot then be lowered for this machine.
  if (marks_ahead_[*node.group] - (found->second->marked ? 1 : 0) > 0) {
    return Step{
        reason::MachinesInFlux,
        fmt::format("its group {} has Machines yet to be created, or one that somebody else has marked for deletion",
                    group.id)};
  }
  return minimum_reached(node);
}

std::optional<Step> Eligibility::minimum_reached(const NodeState& node) const {
  const NodeGroupState& group = inputs_.cluster_state.groups[*node.group];
  if (sizes_[*node.group] <= group.min) {
    return Step{reason::NodeGroupMinSizeReached,
                fmt::format("its group {} may not shrink below its minimum size of {}", group.id, group.min)};
  }
  const Limits& limits = settings_.limits;
  const Totals own = totals_of(*node.node, inputs_.cluster_state.gpu_label);
  if (own.cores > 0 && totals_.cores - own.cores < limits.cores.min) {
    return below_minimum(fmt::format("{} cores", limits.cores.min), "--cores-total");
  }
  if (own.memory > 0 && (totals_.memory - own.memory) / (std::int64_t{1} << 30) < limits.memory_gib.min) {
    return below_minimum(fmt::format("{} GiB of memory", limits.memory_gib.min), "--memory-total");
  }
  for (const auto& [type, count] : own.gpus) {
    const auto limit = limits.gpus.find(type);
    if (count > 0 && limit != limits.gpus.end() && totals_.gpus.at(type) - count < limit->second.min) {
      return below_minimum(fmt::format("{} GPUs of type {}", limit->second.min, type), "--gpu-total");
    }
  }
  return std::nullopt;
}

void Eligibility::count(const NodeState& node, std::int32_t change) {
  sizes_[*node.group] += change;
  totals_.add(totals_of(*node.node, inputs_.cluster_state.gpu_label), change);
}

}  // namespace bellows::nodes::down
