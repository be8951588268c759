#include "policies/nodes/cluster_state_registry.hpp"

#include <algorithm>
#include <array>

#include <boost/unordered/unordered_flat_map.hpp>
#include <fmt/core.h>

#include "model/reason.hpp"
#include "policies/nodes/group_history.hpp"
#include "policies/nodes/roles.hpp"
#include "policies/nodes/startup.hpp"
#include "policies/nodes/taints.hpp"
#include "policies/nodes/transient_taints.hpp"

namespace bellows::nodes {
namespace {

constexpr auto unready_taints = std::to_array<std::string_view>(
    {"node.kubernetes.io/not-ready", "node.kubernetes.io/disk-pressure", "node.kubernetes.io/network-unavailable"});

bool holds(const std::optional<NodeCondition>& condition) {
  return condition && condition->status == ConditionStatus::True;
}

bool running(const Node& node, const TemplateSettings& settings) {
  return holds(node.ready) && !holds(node.disk_pressure) && !holds(node.network_unavailable) &&
         std::ranges::none_of(node.taints, [&settings](const Taint& taint) {
           return std::ranges::count(unready_taints, taint.key) > 0 || is_startup_taint(taint, settings);
         });
}

// The pods that have come to a starting node, other than those that a copy of its template has already.
std::vector<PodPtr> workload_on(const fit::ClusterSnapshot& snapshot, fit::NodeId id) {
  std::vector<PodPtr> pods;
  std::ranges::copy_if(snapshot.pods(id), std::back_inserter(pods),
                       [](const PodPtr& pod) { return !is_node_overhead(*pod); });
  return pods;
}

// The instances that the target still stands for. One that is being deleted, or is marked and has a target to match is
// not among them, though it lingers, or it would hide the next node asked for. But if the target comes back up before
// the provider has acted, it is kept after all, and no new node will come in its place.
std::vector<const Instance*> staying_in(const NodeGroup& group) {
  std::int32_t surplus = group.surplus();
  std::vector<const Instance*> staying;
  for (const Instance& instance : group.instances) {
    if (instance.state != Instance::State::Deleting && !(instance.marked_at_target && surplus-- > 0)) {
      staying.push_back(&instance);
    }
  }
  return staying;
}

void count(NodeCounts& counts, Readiness state, bool lacks_only_gpus) {
  counts.ready += state == Readiness::Ready ? 1 : 0;
  counts.not_started += state == Readiness::NotStarted ? 1 : 0;
  counts.unready += state == Readiness::Unready ? 1 : 0;
  counts.resource_unready += state == Readiness::Unready && lacks_only_gpus ? 1 : 0;
  counts.being_deleted += state == Readiness::BeingDeleted ? 1 : 0;
}

void report(ClusterStateUpdate& result, const Subject& subject, std::int32_t target, const Step& cause, Now now) {
  result.events.push_back({Event::Type::Warning, cause.reason, cause.message});
  result.decisions.push_back(decision_about(subject, target, target, cause, now.wall));
}

void recheck_after(ClusterStateUpdate& result, Instant deadline, Instant now) {
  if (deadline >= now) {
    result.recheck_at = std::min(result.recheck_at.value_or(Instant::max()), deadline + 1ms);
  }
}

}  // namespace

struct ClusterStateRegistry::State {
  struct Memory {
    GroupHistory history;
    TemplateCache templates;
    Startup startup;
    bool healthy = true;
  };

  // What belongs to one group in one iteration.
  struct Members {
    std::vector<const Instance*> staying;
    std::vector<NodeState> nodes;
    std::vector<std::size_t> positions;  // Of those, in ClusterState::nodes.
  };

  Settings settings;
  std::map<std::string, Memory> groups;
  std::map<Subject, Step> skipped;
  bool healthy = true;

  Memory& memory_of(const std::string& id) {
    const auto found = groups.find(id);
    return found != groups.end() ? found->second
                                 : groups.emplace(id, Memory{GroupHistory(settings.health)}).first->second;
  }

  void note_skipped(const std::vector<SkippedGroup>& present, ClusterStateUpdate& result, Now now) {
    const std::map<Subject, Step> before = std::exchange(skipped, {});
    for (const auto& [subject, cause] : present) {
      skipped.emplace(subject, cause);
      if (const auto known = before.find(subject); known == before.end() || known->second != cause) {
        const std::string message = fmt::format("{} {} is not scaled: {}", resource_of(subject.kind).kind,
                                                ObjectKey{subject.ns, subject.name}.text(), cause.message);
        report(result, subject, 0, {reason::NodeGroupSkipped, message}, now);
        result.decisions.back().steps.push_back(cause);
      }
    }
  }

  std::vector<Members> find_nodes(const fit::Cluster& cluster, ClusterStateUpdate& result, Now now) const {
    struct Home {
      std::size_t group;
      const Instance* instance;
      bool staying;
    };
    ClusterState& cluster_state = result.cluster_state;
    const std::vector<NodePtr> nodes = cluster.nodes();
    std::vector<Members> members;
    boost::unordered_flat_map<std::string_view, Home> homes(nodes.size());
    for (const NodeGroupState& group : cluster_state.groups) {
      const std::vector<const Instance*>& staying = members.emplace_back(Members{staying_in(group)}).staying;
      for (const Instance& instance : group.instances) {
        homes.emplace(instance.node,
                      Home{members.size() - 1, &instance, std::ranges::binary_search(staying, &instance)});
      }
    }

    cluster_state.nodes.reserve(nodes.size());
    for (const NodePtr& node : nodes) {
      const auto found = homes.find(node->name);
      const Home* home = found == homes.end() ? nullptr : &found->second;
      NodeState& each = cluster_state.nodes.emplace_back(NodeState{node});
      if ((home != nullptr && !home->staying) ||
          (has_taint(*node, deletion_taint) &&
           (home == nullptr || (!home->instance->record && !home->instance->deletable)))) {
        each.state = Readiness::BeingDeleted;
      } else if (!running(*node, settings.templates) ||
                 (home == nullptr && lacks_gpus(*node, cluster, cluster_state.gpu_label) &&
                  should_offer_gpus(*node, nullptr, {}, cluster))) {
        set_not_ready(each, result, now);
      }
      if (home != nullptr) {
        each.group = home->group;
        members[home->group].nodes.push_back(each);
        members[home->group].positions.push_back(cluster_state.nodes.size() - 1);
      }
    }
    return members;
  }

  void set_not_ready(NodeState& each, ClusterStateUpdate& result, Now now) const {
    const Duration startup_left = each.node->created + settings.health.node_startup_time - now.wall;
    each.state = startup_left > 0s ? Readiness::NotStarted : Readiness::Unready;
    recheck_after(result, now.boot + startup_left, now.boot);
  }

  // These go together: a node is starting while it falls short of the template, which comes from those that are not.
  void find_template_and_starting_nodes(const TemplateCache::Sources& sources, std::size_t position, Members& members,
                                        ClusterStateUpdate& result, Now now) {
    for (NodeState& each : members.nodes) {
      if (each.state == Readiness::Ready &&
          lacks_gpus(*each.node, sources.cluster, sources.group.gpu_label, sources.group.declared->dra_driver) &&
          should_offer_gpus(*each.node, &sources.group, members.nodes, sources.cluster)) {
        set_not_ready(each, result, now);
      }
    }
    Memory& memory = memory_of(sources.group.id);
    Startup::Result found =
        memory.startup.judge(members.nodes, memory.templates, sources, settings.health.node_startup_time, now.wall);
    result.cluster_state.groups[position].node_template = std::move(found.node_template);
    if (found.recheck_after) {
      recheck_after(result, now.boot + *found.recheck_after, now.boot);
    }
    for (std::size_t at = 0; at < members.nodes.size(); ++at) {
      result.cluster_state.nodes[members.positions[at]].state = members.nodes[at].state;
    }
  }

  void count_nodes(ClusterState& cluster_state) const {
    for (const NodeState& each : cluster_state.nodes) {
      const bool lacks_only_gpus = each.state == Readiness::Unready && running(*each.node, settings.templates);
      count(cluster_state.counts, each.state, lacks_only_gpus);
      if (each.group) {
        count(cluster_state.groups[*each.group].counts, each.state, lacks_only_gpus);
      }
    }
  }

  void judge_cluster(ClusterStateUpdate& result) {
    const NodeCounts& counts = result.cluster_state.counts;
    // A missing GPU driver is a fault of its group, and no sign that the cluster is in trouble.
    result.cluster_state.healthy =
        !too_many_unready(counts.unready - counts.resource_unready, counts.registered(), settings.health);
    if (std::exchange(healthy, result.cluster_state.healthy) && !healthy) {
      result.events.push_back({Event::Type::Warning, reason::ClusterUnhealthy,
                               fmt::format("{} of {} nodes are unready, so none is added or removed", counts.unready,
                                           counts.registered())});
    }
  }

  void judge_group(std::size_t position, const Members& members, ClusterStateUpdate& result, Now now) {
    ClusterState& cluster_state = result.cluster_state;
    NodeGroupState& group = cluster_state.groups[position];
    Memory& memory = memory_of(group.id);
    GroupHistory::Findings findings =
        memory.history.update(group, members.staying, members.nodes, cluster_state.healthy, now);
    cluster_state.counts.unregistered += group.counts.unregistered;
    cluster_state.counts.long_unregistered += group.counts.long_unregistered;

    if (const auto& failed = findings.failure) {
      ++result.failed_scale_ups[failed->cause.reason];
      report(result, group.subject(), group.target, {failed->event, failed->cause.message}, now);
    }
    if (findings.warning) {
      report(result, group.subject(), group.target, *findings.warning, now);
    }
    if (std::exchange(memory.healthy, group.healthy) && !group.healthy) {
      report(
          result, group.subject(), group.target,
          {reason::NodeGroupUnhealthy, fmt::format("{} has {} ready nodes for a target of {}, so it is not scaled up",
                                                   group.id, group.counts.ready, group.target)},
          now);
    }
    if (findings.repair) {
      findings.repair->group = position;
      result.repairs.push_back(std::move(*findings.repair));
    }
    for (const Instant deadline : findings.deadlines) {
      recheck_after(result, deadline, now.boot);
    }
  }
};

ClusterStateRegistry::ClusterStateRegistry(const Settings& settings)
    : state_(std::make_unique<State>(State{settings})) {}
ClusterStateRegistry::ClusterStateRegistry(ClusterStateRegistry&&) noexcept = default;
ClusterStateRegistry& ClusterStateRegistry::operator=(ClusterStateRegistry&&) noexcept = default;
ClusterStateRegistry::~ClusterStateRegistry() = default;

ClusterStateUpdate ClusterStateRegistry::cluster_state(NodeGroups node_groups, const fit::Cluster& cluster,
                                                       const std::vector<DaemonSetPtr>& daemon_sets, Now now) {
  ClusterStateUpdate result;
  result.cluster_state.gpu_label = node_groups.gpu_label;
  std::erase_if(state_->groups, [&node_groups](const auto& entry) {
    return !std::ranges::binary_search(node_groups.groups, entry.first, {}, &NodeGroup::id);
  });
  for (NodeGroup& group : node_groups.groups) {
    result.cluster_state.groups.push_back({std::move(group)});
  }
  state_->note_skipped(node_groups.skipped, result, now);
  std::vector<State::Members> members = state_->find_nodes(cluster, result, now);
  for (std::size_t position = 0; position < members.size(); ++position) {
    state_->find_template_and_starting_nodes({result.cluster_state.groups[position], members[position].nodes, cluster,
                                              daemon_sets, state_->settings.templates},
                                             position, members[position], result, now);
  }
  state_->count_nodes(result.cluster_state);
  state_->judge_cluster(result);
  for (std::size_t position = 0; position < members.size(); ++position) {
    state_->judge_group(position, members[position], result, now);
  }
  return result;
}

void ClusterStateRegistry::scaled_up(const std::string& group, std::int32_t count, Now now) {
  state_->memory_of(group).history.scaled_up(count, now.boot);
}

void ClusterStateRegistry::scale_up_failed(const std::string& group, Step cause, Now now) {
  state_->memory_of(group).history.failed(std::move(cause), now);
}

std::vector<fit::NodeId> add_upcoming(fit::ClusterSnapshot& snapshot, const ClusterState& cluster_state) {
  std::map<const NodeGroupState*, std::vector<std::vector<PodPtr>>> workloads;  // Of each of its starting nodes.
  for (const NodeState& each : cluster_state.nodes) {
    if (each.state == Readiness::NotStarted && each.group && cluster_state.groups[*each.group].node_template) {
      const fit::NodeId id = snapshot.id_of(each.node->name).value();
      workloads[&cluster_state.groups[*each.group]].push_back(workload_on(snapshot, id));
      snapshot.remove_node(id);
    }
  }
  std::vector<fit::NodeId> added;
  for (const NodeGroupState& group : cluster_state.groups) {
    for (std::int32_t made = 0; group.node_template && made < group.upcoming; ++made) {
      added.push_back(snapshot.add_node(group.node_template->node, group.node_template->overhead));
      if (const auto& starting = workloads[&group]; made < std::ssize(starting)) {
        for (const PodPtr& pod : starting[static_cast<std::size_t>(made)]) {
          snapshot.place(pod, added.back());
        }
      }
    }
  }
  return added;
}

}  // namespace bellows::nodes
