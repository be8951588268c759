#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/core/node.hpp"
#include "model/cache_states.hpp"
#include "model/decision.hpp"
#include "policies/nodes/settings.hpp"

namespace bellows::nodes {

// The label whose value is the type of a node's GPUs, unless the provider has another.
inline constexpr std::string_view default_gpu_label = "cluster-api/accelerator";

// The provider's record of a machine, whether or not it has a Node.
struct Instance {
  enum class State : std::uint8_t { Creating, Running, Deleting };

  std::string id;
  State state = State::Creating;
  std::optional<Step> creation_error;
  std::string node;  // Empty until it has registered.
  bool deletable = true;
  bool marked = false;  // By anybody: it is the first to go when the target falls.
  // If Bellows made the mark, the group's target at that moment. A provider that deletes in one step sets neither.
  std::optional<std::int32_t> marked_at_target;
  ObjectPtr record;       // The provider's own object for it, if there is one.
  bool outdated = false;  // A rollout is to replace it.
  // Since when it is being deleted, if the provider counts it towards the target until it has gone.
  std::optional<WallTime> blocks_since;
  std::string problem;  // Why its infrastructure is not ready, as a clause for the message about a timeout.

  // What it is known by for all of its life. Its id may change when it gets its node.
  [[nodiscard]] const std::string& key() const { return record && !record->uid.empty() ? record->uid : id; }
  // Without a record, it is the Node that it would have become.
  [[nodiscard]] Subject subject() const { return record ? Subject::of(*record) : Subject{Kind::Node, {}, id, {}}; }
};

// A set of like nodes, with the size that has been asked for.
struct NodeGroup {
  // What the provider says of a new node, even if that is too little for `described`.
  struct Declared {
    Labels labels;
    std::vector<Taint> taints;
    std::vector<Taint> initialization_taints;
    ResourceList devices;
    std::int32_t gpu_count = 0;  // Even if no resource is named for them, as with a DRA driver.
    std::string dra_driver;      // The one that offers those GPUs, if any does.
  };

  std::string id;
  ObjectPtr record;  // The provider's own object for it, if there is one.
  std::int32_t min = 0;
  std::int32_t max = 0;
  std::int32_t target = 0;
  GroupOptions options;
  std::vector<Instance> instances;
  NodePtr described;             // What the provider says a new node will be. Null if it cannot tell.
  std::string template_version;  // Changes whenever new nodes may differ from the present ones.
  bool paused = false;           // It must not be resized.
  bool rolling_out = false;      // It must not shrink: the provider might remove another machine than the one meant.
  Shared<Declared> declared;
  std::int32_t updated_target = 0;  // In a rollout, how many machines of the new kind have been asked for so far.
  std::string record_api_version;   // The one in which `record` is served.
  std::string gpu_label{default_gpu_label};
  std::optional<Result<double>> hourly_price;  // Of one node, or what is wrong with the price that is given.
  // Why the provider cannot be relied on for this group now. It is not resized meanwhile, but its timers run on.
  std::optional<Step> fault;

  [[nodiscard]] Subject subject() const { return record ? Subject::of(*record) : Subject{Kind::NodeGroup, {}, id, {}}; }
  // How many machines the provider has yet to delete, to reach the target. Negative while it has some to create.
  [[nodiscard]] std::int32_t surplus() const {
    const auto deleting = std::ranges::count(instances, Instance::State::Deleting, &Instance::state);
    return static_cast<std::int32_t>(std::ssize(instances) - deleting) - target;
  }
  // Null if the node is not one of the group's.
  [[nodiscard]] const Instance* instance_of(const std::string& node) const {
    const auto found = std::ranges::find(instances, node, &Instance::node);
    return found == instances.end() ? nullptr : &*found;
  }
};

// An object that was meant to be a group, and cannot be one.
struct SkippedGroup {
  Subject subject;
  Step cause;
};

// A group that does not ask to be scaled, or cannot be. It is paused, and has a max of 0.
struct UnscaledGroup : NodeGroup {
  bool left_to_others = false;  // Another autoscaler may be scaling it.
};

// All that a cloud provider publishes.
struct NodeGroups {
  std::vector<NodeGroup> groups;  // By id.
  std::vector<SkippedGroup> skipped{};
  // The next two tell which nodes can be untainted after their group has left autoscaling during their removal.
  std::vector<UnscaledGroup> unscaled{};
  std::vector<std::string> kept_nodes{};  // Those whose machine is neither marked nor being deleted, in a group or not.
  Freshness freshness{};                  // A provider that cannot be reached is stale too.
  // False while the provider waits to learn of a group's nodes or target, without which a scale-up could be wrong.
  bool may_scale_up = true;
  std::string gpu_label{default_gpu_label};

  // Null if no such group is scaled.
  [[nodiscard]] const NodeGroup* find(const std::string& id) const {
    const auto found = std::ranges::find(groups, id, &NodeGroup::id);
    return found == groups.end() ? nullptr : &*found;
  }
};

using NodeGroupsPtr = std::shared_ptr<const NodeGroups>;

}  // namespace bellows::nodes
