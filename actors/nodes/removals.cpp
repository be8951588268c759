#include "actors/nodes/removals.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "model/reason.hpp"
#include "policies/nodes/down/removal.hpp"
#include "policies/nodes/taints.hpp"

namespace bellows::nodes {
namespace {

// What a removal waits for shows in the cache, or is a time. Nothing is polled while there is none.
constexpr Duration poll_interval = 200ms;

}  // namespace

Removals::Removals(AutoscalingContext& shared, std::function<void()> ended)
    : shared_(shared), ended_(std::move(ended)), context_{shared, [this] { wake_after(0s); }} {}

bool Removals::start(const Iteration& iteration) {
  const ClusterState& cluster_state = iteration.observed.cluster_state;
  if (!cluster_state.healthy) {
    cancel("too many nodes are unready");
  }
  for (auto& [name, drain] : drains_) {
    const std::string group = drain.under_way().group;
    if (const auto why = reason_not_to_shrink(group, shared_.view.published().find(group))) {
      drain.cancel(*why);
    }
  }
  for (const auto& [name, why] : iteration.cancelled_drains) {
    if (const auto drain = drains_.find(name); drain != drains_.end()) {
      drain->second.cancel(why);
    }
  }
  if (shared_.view.live()) {
    take_over(iteration);
    inherits_ = false;
  }
  for (const Repair& repair : iteration.observed.repairs) {
    if (const auto* deletion = std::get_if<Repair::DeleteInstances>(&repair.action)) {
      for (const Instance& instance : deletion->instances) {
        remove_nodeless(cluster_state.groups[repair.group], instance, repair.cause, false);
      }
    }
  }
  // A node that is still being given back waits. Counting it would start one iteration after another until it is.
  const std::size_t before = drains_.size();
  for (const Removal& removal : iteration.scale_down.removals) {
    drains_.try_emplace(removal.node->name, context_, removal, cluster_state.groups[removal.group].id);
  }
  wake_after(0s);
  return drains_.size() > before;
}

void Removals::take_over(const Iteration& iteration) {
  const ClusterState& cluster_state = iteration.observed.cluster_state;
  std::vector<NodePtr> outside;
  const std::set<std::string> untainted = std::exchange(soft_untainted_, {});
  for (const NodeState& each : cluster_state.nodes) {
    const Node& node = *each.node;
    if (!each.group && untainted.contains(node.name)) {
      soft_untainted_.insert(node.name);
    }
    if (!node.usable() || drains_.contains(node.name)) {
      continue;
    }
    if (!each.group) {
      if (drained_by_bellows(node) || (has_taint(node, candidate_taint) && !untainted.contains(node.name))) {
        outside.push_back(each.node);
      }
    } else if (drained_by_bellows(node) || (inherits_ && has_taint(node, deletion_taint))) {
      take_over(each.node, cluster_state.groups[*each.group]);
    }
  }
  if (!outside.empty()) {
    untaint_outside_groups(outside, iteration.scale_down);
  }
  for (const NodeGroup& group : cluster_state.groups) {
    for (const Instance& instance : group.instances) {
      if (instance.marked_at_target && instance.state != Instance::State::Deleting &&
          !drains_.contains(instance.node)) {
        remove_nodeless(group, instance, {reason::DeleteMarked, "It was found marked for deletion."}, true);
      }
    }
  }
}

void Removals::take_over(const NodePtr& node, const NodeGroup& group) {
  if (const Instance* instance = group.instance_of(node->name);
      instance != nullptr && instance->state != Instance::State::Deleting) {
    drains_.try_emplace(node->name, context_, node, group.id, instance);
  }
}

// For tainted nodes that are in none of our groups. Such a node may be another release's, unless its group is one that
// nobody scales.
void Removals::untaint_outside_groups(const std::vector<NodePtr>& nodes, const ScaleDownPlan& plan) {
  const NodeGroups& published = shared_.view.published();
  std::map<std::string_view, const UnscaledGroup*> groups;
  for (const UnscaledGroup& group : published.unscaled) {
    for (const Instance& instance : group.instances) {
      groups.emplace(instance.node, &group);
    }
  }
  const WallTime now = shared_.now().wall;
  std::int32_t writes_left = ScaleDownSettings().max_soft_taints;
  for (const NodePtr& node : nodes) {
    const auto group = groups.find(node->name);
    if (group == groups.end()) {
      if (drained_by_bellows(*node) && abandoned(*node, now) &&
          std::ranges::count(published.kept_nodes, node->name) > 0) {
        drains_.try_emplace(node->name, context_, node, "", nullptr);
      }
    } else if (drained_by_bellows(*node)) {
      take_over(node, *group->second);
    } else if (!group->second->left_to_others && std::ranges::count(plan.soft_untaint, node) == 0 &&
               writes_left-- > 0) {
      shared_.session.write(set_candidate_taint(*node, false, now), [this, name = node->name](const ApiResult& answer) {
        if (answer) {
          soft_untainted_.insert(name);
        }
      });
    }
  }
}

void Removals::remove_nodeless(const NodeGroup& group, const Instance& instance, const Step& cause, bool resume) {
  const auto same = [&instance](const NodelessRemoval& each) {
    return each.deletion.instance().key() == instance.key();
  };
  if (std::ranges::none_of(nodeless_, same) &&
      std::ranges::none_of(drains_, [&instance](const auto& each) { return each.second.removes(instance); })) {
    nodeless_.emplace_back(context_, group.id, instance, resume).cause = cause;
  }
}

void Removals::suspend() {
  cancel("cluster-autoscaler is at work");
  inherits_ = true;
}

void Removals::cancel(const std::string& why) {
  for (auto& [name, drain] : drains_) {
    drain.cancel(why);
  }
  for (NodelessRemoval& removal : nodeless_) {
    removal.cancelled = true;
  }
}

std::vector<RemovalUnderWay> Removals::under_way() const {
  std::vector<RemovalUnderWay> all;
  all.reserve(drains_.size());
  for (const auto& [name, drain] : drains_) {
    if (!drain.untainting()) {
      all.push_back(drain.under_way());
    }
  }
  return all;
}

void Removals::wake_after(Duration delay) {
  if (!next_.pending() || next_.deadline() > shared_.session.now() + delay) {
    next_ = shared_.session.context().after(delay, [this] { advance(); });
  }
}

void Removals::advance() {
  for (auto& [name, drain] : drains_) {
    drain.advance();
  }
  nodeless_.remove_if([this](NodelessRemoval& each) { return advance(each); });
  for (auto& [group, instances] : std::exchange(context_.requests, {})) {
    shared_.provider.send(DeleteInstances{shared_.session.term(), group, std::move(instances)});
  }
  if (std::erase_if(drains_, [](const auto& each) { return each.second.finished(); }) > 0) {
    ended_();
  }
  if (!drains_.empty() || !nodeless_.empty()) {
    wake_after(poll_interval);
  }
}

bool Removals::advance(NodelessRemoval& removal) {
  InstanceDeletion& deletion = removal.deletion;
  if (removal.cancelled && deletion.can_cancel()) {
    return true;
  }
  deletion.advance();
  if (!deletion.deleted() && !deletion.failed()) {
    return false;
  }
  Decision decision = decision_about(deletion.instance().subject(), 1, 0, removal.cause, shared_.now().wall);
  const Subject& subject = decision.subject;
  const std::string machine = resource_of(subject.kind).kind + " " + ObjectKey{subject.ns, subject.name}.text();
  decision.applied = deletion.deleted();
  if (decision.applied) {
    if (decision.reason == reason::DeleteUnregistered) {
      shared_.telemetry.removed_unregistered();
    }
    shared_.recorder.record_status_event(
        {Event::Type::Normal, decision.reason, fmt::format("Removed {}. {}", machine, decision.message)});
  } else {
    decision.steps = {removal.cause};
    decision.desired = 1;
    decision.reason = reason::DeleteUnregisteredFailed;
    decision.message = fmt::format("{} stays: {}.", machine, deletion.failure());
    shared_.recorder.record_status_event({Event::Type::Warning, decision.reason, decision.message});
  }
  shared_.recorder.record_unless_repeated(std::move(decision));
  return true;
}

}  // namespace bellows::nodes
