#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "policies/nodes/down/removal.hpp"
#include "policies/nodes/replace/survey.hpp"
#include "policies/nodes/up/scale_up.hpp"
#include "policies/nodes/up/scale_up_limits.hpp"

namespace bellows::nodes::replace {

// What the replacements under way want written in this iteration.
struct Actions {
  std::vector<Increase> increases;
  std::vector<Removal> removals;
};

// What one iteration offers the replacements under way.
struct StepInputs {
  const ScaleDownInputs& scale_down;  // Its removals under way grow by those that are started.
  const Settings& settings;
  const Prices& prices;
  fit::ClusterSnapshot& snapshot;
  ScaleUpLimits& headroom;
  const Surveyor& surveyor;
  // The nodes that are to go, or that some replacement counts on.
  std::set<std::string>& spoken_for;
  bool may_act = false;
  // Whether a node of this group may be drained now, by the limits on parallelism and the delays after removals.
  std::function<bool(const std::string& group)> may_drain;
};

// One replacement, from its first write to its last. It only decides, and learns from the next iteration's cluster
// what came of each step. Nothing of it is stored: a new leader gives back a half-drained node, and either removes the
// new nodes as unneeded or uses them for the same replacement.
class ReplacementUnderWay {
 public:
  struct Ended {
    std::optional<std::string> given_up;  // Why, unless all of its old nodes have gone.
    // If trying it again at once would end the same way, it is because of the old nodes or of a group.
    bool old_nodes_at_fault = false;
    std::string group_at_fault;
  };

  // `spare` are empty nodes of the groups that it needs, which it takes instead of new ones.
  ReplacementUnderWay(Replacement replacement, const std::vector<const NodeState*>& spare,
                      const ClusterState& cluster_state, Now now);

  // Takes the next step, if one is due.
  [[nodiscard]] std::optional<Ended> advance(const StepInputs& inputs, Actions& actions);
  // The group's target has been raised as asked.
  void bought(const std::string& group, Now now);
  // Ends it at the next advance(), or once the drain that has begun is over.
  void stop(std::string why) { stopped_ = std::move(why); }

  // Whether the pod seems to take the place of one that this replacement has evicted.
  [[nodiscard]] bool has_moved(const Pod& pod) const { return evicted_.succeeded_by(pod); }
  [[nodiscard]] std::int32_t evictions() const { return evicted_.count(); }
  // Such a pod has found no node. Returns the node to give back to it, unless that is too late.
  [[nodiscard]] std::optional<std::string> give_back(const Pod& pod, std::span<const RemovalUnderWay> removals,
                                                     Now now);

  [[nodiscard]] const Replacement& replacement() const { return replacement_; }
  [[nodiscard]] const std::vector<NodePtr>& old_nodes_left() const { return left_; }
  // Its new nodes so far, and the existing ones that it counts on.
  [[nodiscard]] std::vector<std::string> destinations() const;
  [[nodiscard]] Step state() const;

 private:
  struct Purchase {
    std::string group;
    std::int32_t count = 0;
    std::int32_t unbought = 0;
    bool asked = false;  // In the last iteration.
    std::optional<std::int32_t> asked_target;
    Instant bought_at{};
    std::set<std::string> earlier_nodes;
    std::vector<std::string> nodes;
  };

  struct AwaitingNodes {};
  struct AwaitingTurn {
    std::optional<Instant> blocked_since;
  };
  struct Draining {};  // The first of `left_`.
  struct GivingBack {
    std::string why;
    Instant until;
  };

  [[nodiscard]] std::optional<Ended> await_nodes(const StepInputs& inputs, Actions& actions);
  // Whether all of its nodes are ready, or else why they will not be.
  [[nodiscard]] Result<bool> follow(Purchase& purchase, const StepInputs& inputs, Actions& actions) const;
  [[nodiscard]] std::optional<Ended> await_turn(AwaitingTurn& waiting, const StepInputs& inputs, Actions& actions);
  [[nodiscard]] std::optional<std::string> lost_saving(const StepInputs& inputs) const;
  [[nodiscard]] std::size_t scorings_with_room_for(std::span<const NodePtr> nodes, const StepInputs& inputs) const;
  void drain_first(const StepInputs& inputs, Actions& actions);

  Replacement replacement_;
  std::vector<NodePtr> left_;
  std::vector<Purchase> purchases_;
  std::variant<AwaitingNodes, AwaitingTurn, Draining, GivingBack> stage_;
  std::optional<std::string> stopped_;
  Instant began_;
  EvictedPods evicted_;
};

[[nodiscard]] Removal removal_for(const Replacement& replacement, const NodeState& node, bool needs_drain,
                                  WallTime now);

}  // namespace bellows::nodes::replace
