#include "policies/nodes/replace/under_way.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "model/reason.hpp"
#include "policies/nodes/cost/mixes.hpp"
#include "policies/nodes/replace/drain_trials.hpp"
#include "policies/nodes/taints.hpp"
#include "policies/nodes/up/explain.hpp"

namespace bellows::nodes::replace {
namespace {

// For a write to show in the caches.
constexpr Duration cache_patience = 30s;
// After this, the nodes that have not been bought yet may no longer be the right ones.
constexpr Duration purchase_patience = 30s;
// For the pods of one drain to become ready, so that their disruption budget allows the next.
constexpr Duration blocker_patience = 10min;

// Null if it has gone, or another node has its name.
const NodeState* state_of(const NodePtr& node, const ClusterState& cluster_state) {
  const NodeState* found = find_node(node->name, cluster_state);
  return found != nullptr && found->node->uid == node->uid ? found : nullptr;
}

std::optional<std::size_t> position_of(const std::string& group, const ClusterState& cluster_state) {
  const auto found = std::ranges::find(cluster_state.groups, group, &NodeGroupState::id);
  return found == cluster_state.groups.end() ? std::nullopt
                                             : std::optional<std::size_t>(found - cluster_state.groups.begin());
}

}  // namespace

ReplacementUnderWay::ReplacementUnderWay(Replacement replacement, const std::vector<const NodeState*>& spare,
                                         const ClusterState& cluster_state, Now now)
    : replacement_(std::move(replacement)), left_(replacement_.old_nodes), began_(now.boot) {
  for (const auto& [group, count] : replacement_.new_nodes) {
    Purchase& purchase = purchases_.emplace_back(Purchase{.group = group, .count = count, .bought_at = now.boot});
    for (const Instance& instance : cluster_state.groups[position_of(group, cluster_state).value()].instances) {
      purchase.earlier_nodes.insert(instance.node);
    }
    for (const NodeState* node : spare) {
      if (cluster_state.groups[node->group.value()].id == group) {
        purchase.nodes.push_back(node->node->name);
      }
    }
    purchase.unbought = count - static_cast<std::int32_t>(purchase.nodes.size());
  }
}

void ReplacementUnderWay::bought(const std::string& group, Now now) {
  for (Purchase& purchase : purchases_) {
    if (purchase.group == group && purchase.asked) {
      purchase.unbought = 0;
      purchase.bought_at = now.boot;
    }
  }
}

std::optional<ReplacementUnderWay::Ended> ReplacementUnderWay::advance(const StepInputs& inputs, Actions& actions) {
  const ScaleDownInputs& down = inputs.scale_down;
  if (std::holds_alternative<Draining>(stage_) || std::holds_alternative<GivingBack>(stage_)) {
    const auto* giving_back = std::get_if<GivingBack>(&stage_);
    const NodeState* node = state_of(left_.front(), down.cluster_state);
    const bool being_removed = std::ranges::count(down.under_way, left_.front()->name, &RemovalUnderWay::node) > 0;
    const bool gone = node == nullptr || (!being_removed && inputs.surveyor.leaving(*node));
    if (!gone && (being_removed || has_taint(*node->node, deletion_taint)) &&
        (giving_back == nullptr || down.now.boot < giving_back->until)) {
      return std::nullopt;
    }
    if (!gone) {
      return Ended{
          giving_back != nullptr ? giving_back->why : fmt::format("the drain of {} failed", left_.front()->name), true};
    }
    if (giving_back != nullptr) {
      stopped_ = giving_back->why;
    }
    stage_ = AwaitingTurn{};
  }
  std::erase_if(left_, [&](const NodePtr& each) {
    const NodeState* node = state_of(each, down.cluster_state);
    return node == nullptr || inputs.surveyor.leaving(*node);
  });
  if (left_.empty() || stopped_) {
    return Ended{left_.empty() ? std::nullopt : stopped_};
  }
  if (std::holds_alternative<AwaitingNodes>(stage_)) {
    if (std::optional<Ended> ended = await_nodes(inputs, actions)) {
      return ended;
    }
  }
  auto* waiting = std::get_if<AwaitingTurn>(&stage_);
  return waiting != nullptr ? await_turn(*waiting, inputs, actions) : std::nullopt;
}

std::optional<ReplacementUnderWay::Ended> ReplacementUnderWay::await_nodes(const StepInputs& inputs, Actions& actions) {
  const std::size_t asked_before = actions.increases.size();
  bool all_ready = true;
  for (Purchase& purchase : purchases_) {
    const Result<bool> ready = follow(purchase, inputs, actions);
    if (!ready) {
      actions.increases.resize(asked_before);
      return Ended{.given_up = ready.error(), .group_at_fault = purchase.group};
    }
    if (purchase.unbought > 0 && inputs.scale_down.now.boot > began_ + purchase_patience) {
      actions.increases.resize(asked_before);
      return Ended{fmt::format("{} could not be grown within {}", purchase.group, format_duration(purchase_patience))};
    }
    all_ready = all_ready && *ready;
  }
  if (all_ready) {
    stage_ = AwaitingTurn{};
  }
  return std::nullopt;
}

Result<bool> ReplacementUnderWay::follow(Purchase& purchase, const StepInputs& inputs, Actions& actions) const {
  const ClusterState& cluster_state = inputs.scale_down.cluster_state;
  const Now now = inputs.scale_down.now;
  const std::optional<std::size_t> position = position_of(purchase.group, cluster_state);
  if (!position) {
    return failure(purchase.group + " is no longer autoscaled");
  }
  const NodeGroupState& group = cluster_state.groups[*position];
  // A write that got no answer may land later.
  if (purchase.unbought > 0 && purchase.asked_target && group.target >= *purchase.asked_target) {
    purchase.unbought = 0;
    purchase.bought_at = now.boot;
  }
  purchase.asked = purchase.unbought > 0 && inputs.may_act && inputs.headroom.room(*position) >= purchase.unbought;
  if (purchase.asked) {
    const std::int32_t from = inputs.headroom.target(*position);
    inputs.headroom.grow(*position, purchase.unbought);
    purchase.asked_target = from + purchase.unbought;
    actions.increases.push_back(increase_of(cluster_state, *position, from, from + purchase.unbought,
                                            {reason::ScaleUpForReplacement, "because " + replacement_.describe()},
                                            now.wall));
  } else if (purchase.unbought > 0 && inputs.may_act) {
    return failure(fmt::format("{} cannot grow enough: {}", group.id,
                               inputs.headroom.obstacle(*position).value_or(Step{{}, "it is near a limit"}).message));
  }

  std::erase_if(purchase.nodes, [&group](const std::string& name) { return group.instance_of(name) == nullptr; });
  for (const Instance& instance : purchase.unbought > 0 ? std::span<const Instance>() : group.instances) {
    if (std::ssize(purchase.nodes) < purchase.count && !instance.node.empty() &&
        !purchase.earlier_nodes.contains(instance.node) && inputs.spoken_for.insert(instance.node).second) {
      purchase.nodes.push_back(instance.node);
    }
  }
  const auto ready = std::ranges::count_if(purchase.nodes, [&](const std::string& name) {
    const NodeState* node = find_node(name, cluster_state);
    return node != nullptr && node->state == Readiness::Ready;
  });
  // A stale cache does not show the nodes that have come.
  if (ready == purchase.count || !inputs.scale_down.caches.live()) {
    return ready == purchase.count;
  }
  const bool none_coming =
      purchase.unbought == 0 && group.upcoming == 0 && now.boot > purchase.bought_at + cache_patience;
  if (none_coming ||
      now.boot > began_ + group.options.max_node_provision_time + inputs.settings.health.node_startup_time) {
    return failure(fmt::format("only {} of the {} new nodes of {} became ready", ready, purchase.count, group.id));
  }
  return false;
}

std::optional<ReplacementUnderWay::Ended> ReplacementUnderWay::await_turn(AwaitingTurn& waiting,
                                                                          const StepInputs& inputs, Actions& actions) {
  const ClusterState& cluster_state = inputs.scale_down.cluster_state;
  const Instant now = inputs.scale_down.now.boot;
  const auto paced = [&](const NodePtr& each) {
    const std::optional<std::size_t> group = state_of(each, cluster_state)->group;
    return group && !inputs.may_drain(cluster_state.groups[*group].id);
  };
  if (!inputs.may_act || std::ranges::any_of(left_, paced)) {
    return std::nullopt;
  }
  std::optional<std::string> obstacle;
  const auto blocked = [&](const NodePtr& each) {
    const std::optional<Blocker> blocker = inputs.surveyor.blocker(*state_of(each, cluster_state));
    obstacle = blocker ? fmt::format("{} has to stay: {}", each->name, blocker->why.message) : obstacle;
    return blocker.has_value();
  };
  // Until a pod has been evicted, it is all or nothing. After that the new nodes stay, so each old one is worth
  // draining.
  bool worth_draining = evicted_.count() > 0;
  if (!worth_draining && std::ranges::none_of(left_, blocked)) {
    if (const std::optional<Step> why = inputs.surveyor.minimum_reached(left_)) {
      return Ended{why->message, true};
    }
    if (std::optional<std::string> why = lost_saving(inputs)) {
      return Ended{std::move(why)};
    }
    worth_draining = scorings_with_room_for(left_, inputs) > 0;
  }
  const auto next = !worth_draining ? left_.end() : std::ranges::find_if(left_, [&](const NodePtr& each) {
    return !blocked(each) && scorings_with_room_for({&each, 1}, inputs) == likely_scorings.size();
  });
  if (next != left_.end()) {
    std::rotate(left_.begin(), next, next + 1);
    drain_first(inputs, actions);
    return std::nullopt;
  }
  // Pending pods may have filled its nodes, and then theirs are on the way.
  const bool nodes_coming = std::ranges::any_of(purchases_, [&](const Purchase& each) {
    const std::optional<std::size_t> group = position_of(each.group, cluster_state);
    return group && cluster_state.groups[*group].upcoming > 0;
  });
  waiting.blocked_since = waiting.blocked_since.value_or(now);
  if ((obstacle || nodes_coming) && now < *waiting.blocked_since + blocker_patience) {
    return std::nullopt;
  }
  return Ended{obstacle.value_or("the pods no longer fit the nodes that would remain"), true};
}

std::optional<std::string> ReplacementUnderWay::lost_saving(const StepInputs& inputs) const {
  const ClusterState& cluster_state = inputs.scale_down.cluster_state;
  double old_price = 0;
  for (const NodePtr& each : left_) {
    old_price += cost_of(*state_of(each, cluster_state), inputs.snapshot.id_of(each->name).value(), inputs.snapshot,
                         inputs.scale_down, inputs.prices, inputs.settings)
                     .price;
  }
  double new_price = 0;
  for (const Purchase& purchase : purchases_) {
    const std::optional<std::size_t> group = position_of(purchase.group, cluster_state);
    if (!group || inputs.prices[*group].doubt) {
      return group ? inputs.prices[*group].doubt.value().message : purchase.group + " is no longer autoscaled";
    }
    new_price += purchase.count * inputs.prices[*group].hourly.value_or(0);
  }
  if (cost::cheaper((1 - inputs.settings.replacement.min_saving) * old_price, new_price)) {
    return fmt::format("the new nodes now cost {} an hour, and the old ones {}", format_price(new_price),
                       format_price(old_price));
  }
  return std::nullopt;
}

std::size_t ReplacementUnderWay::scorings_with_room_for(std::span<const NodePtr> nodes,
                                                        const StepInputs& inputs) const {
  fit::ClusterSnapshot& snapshot = inputs.snapshot;
  const std::vector<std::string> own = destinations();
  std::vector<fit::NodeId> targets;
  for (const NodeState& each : inputs.scale_down.cluster_state.nodes) {
    const std::string& name = each.node->name;
    const std::optional<fit::NodeId> id = snapshot.id_of(name);
    if (id && !snapshot.removed(*id) && inputs.surveyor.takes_pods(each) &&
        (!inputs.spoken_for.contains(name) || std::ranges::count(own, name) > 0)) {
      targets.push_back(*id);
    }
  }
  std::vector<std::vector<cost::TrialPod>> pods;
  std::vector<cost::PodBatch> drains;
  pods.reserve(nodes.size());
  for (const NodePtr& node : nodes) {
    const fit::NodeId id = snapshot.id_of(node->name).value();
    drains.push_back({pods.emplace_back(pods_to_move(id, snapshot, inputs.scale_down.now.wall)), id});
  }
  return scorings_with_room(drains, targets, snapshot);
}

void ReplacementUnderWay::drain_first(const StepInputs& inputs, Actions& actions) {
  const WallTime now = inputs.scale_down.now.wall;
  const NodeState& node = *state_of(left_.front(), inputs.scale_down.cluster_state);
  std::vector<PodPtr> moving;
  std::ranges::copy_if(inputs.scale_down.cluster.pods_on(node.node->name), std::back_inserter(moving),
                       [now](const PodPtr& pod) { return needs_new_place(*pod, now); });
  evicted_.add(moving, inputs.scale_down.cluster);
  actions.removals.push_back(removal_for(replacement_, node, !moving.empty(), now));
  stage_ = Draining{};
}

std::optional<std::string> ReplacementUnderWay::give_back(const Pod& pod, std::span<const RemovalUnderWay> removals,
                                                          Now now) {
  if (std::holds_alternative<Draining>(stage_)) {
    const auto removal = std::ranges::find(removals, left_.front()->name, &RemovalUnderWay::node);
    if (removal == removals.end() || !removal->target_lowered) {
      stage_ = GivingBack{fmt::format("pod {} found no other node", pod.key().text()), now.boot + cache_patience};
    }
  }
  return std::holds_alternative<GivingBack>(stage_) ? std::optional(left_.front()->name) : std::nullopt;
}

std::vector<std::string> ReplacementUnderWay::destinations() const {
  std::vector<std::string> names = replacement_.destinations;
  for (const Purchase& purchase : purchases_) {
    names.insert(names.end(), purchase.nodes.begin(), purchase.nodes.end());
  }
  return names;
}

Step ReplacementUnderWay::state() const {
  return {reason::WaitingForReplacement,
          fmt::format("{}; {}", replacement_.describe(),
                      std::holds_alternative<AwaitingNodes>(stage_) ? "the new nodes have been asked for"
                                                                    : "the old nodes are drained one at a time")};
}

Removal removal_for(const Replacement& replacement, const NodeState& node, bool needs_drain, WallTime now) {
  const Step why{reason::Replaced, replacement.describe()};
  Removal removal{.node = node.node,
                  .group = node.group.value(),
                  .needs_drain = needs_drain,
                  .metric_reason = "replaced",
                  .decision = decision_about(Subject::of(*node.node), 1, 0, why, now),
                  .replaced = true};
  removal.decision.steps = {why};
  return removal;
}

}  // namespace bellows::nodes::replace
