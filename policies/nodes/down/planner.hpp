#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/cache_states.hpp"
#include "model/decision.hpp"
#include "model/object_store.hpp"
#include "policies/nodes/cluster_state.hpp"
#include "policies/nodes/down/removal_simulator.hpp"

namespace bellows::nodes {

struct RemovalUnderWay {
  std::string node;
  std::string group;  // Its id.
  bool needs_drain = false;
  bool target_lowered = false;  // Whether the group's target already leaves this node out.
};

// What a node has to do with a replacement.
struct ReplacementRole {
  enum class Kind : std::uint8_t {
    Reported,  // It could be replaced, and will not be. Its Decision only says so.
    // The replacement has yet to start. The node's own removal waits for it for a time, or its pods could move twice.
    ProposedOld,
    ProposedDestination,
    // The replacement is under way. The node is not removed as unneeded, and no other node's pods count on it.
    Old,
    Destination,
  };

  Kind kind = Kind::Reported;
  Step step;

  [[nodiscard]] bool under_way() const { return kind == Kind::Old || kind == Kind::Destination; }
  [[nodiscard]] bool old() const { return kind == Kind::ProposedOld || kind == Kind::Old; }
};

struct ScaleDownInputs {
  const ClusterState& cluster_state;
  const fit::Cluster& cluster;
  const ObjectStore& objects;
  std::vector<RemovalUnderWay> under_way;
  // By node name, a ProvisioningRequest ("namespace/name") that has booked room there. Such a node stays.
  std::map<std::string, std::string> booked;
  Freshness caches;
  Now now;
  // A loop spreads the first look at many nodes over several plans. `plan`, which asks only once, cannot.
  bool judge_every_node = false;
  std::unordered_map<std::string, ReplacementRole> roles;  // By node name.
};

struct Removal {
  NodePtr node;
  std::size_t group = 0;  // A position in ClusterState::groups.
  bool needs_drain = false;
  std::string_view metric_reason;  // "empty", "underutilized", "unready" or "replaced".
  Decision decision;               // Not yet applied, and without Events.
  // Its pods are evicted by their EvictionRank, and it is kept until those that take their place have a node.
  bool replaced = false;
};

struct ScaleDownPlan {
  std::vector<Removal> removals;  // To start now. They hold together, whatever becomes of the other unneeded nodes.
  std::vector<NodePtr> soft_taint;
  std::vector<NodePtr> soft_untaint;
  std::vector<std::int32_t> unneeded;               // How many nodes, by position in ClusterState::groups.
  std::map<std::string, std::int32_t> unremovable;  // How many of the other nodes, by reason code.
  bool in_cool_down = false;
  std::optional<Instant> recheck_at;  // When time alone next changes the plan.
  // About nodes that stay: those whose reason has changed, or was last given some minutes ago.
  std::vector<Decision> decisions;
};

namespace down {

// A reason to stay that ends at a known time.
struct Hold {
  Step why;  // Its message gives that time.
  Instant until;
};

struct NodeMemory {
  std::string uid;
  std::optional<Now> unneeded_since;
  std::optional<Hold> refusal;  // From a simulation or a deletion that failed.
  std::optional<Instant> simulated;
  Step reported;
  std::vector<Step> reported_steps;
  Instant reported_at;
  bool soft_taint_ours = false;  // It is in one of our groups, or has kept its soft taint since it was.
};

// Why no further node may be removed beside these, if none may.
[[nodiscard]] std::optional<Step> parallelism_reached(const std::vector<RemovalUnderWay>& under_way, bool needs_drain,
                                                      const ScaleDownSettings& settings);

}  // namespace down

// What one plan leaves for the next.
struct ScaleDownMemory {
  std::unordered_map<std::string, down::NodeMemory> nodes;
  std::map<std::string, down::Hold> cool_downs;  // By group id. The one for all groups has an empty id.
  std::map<std::string, Instant> pauses;         // Likewise, the ends of those that follow a removal.
  down::Destinations destinations;
  Instant watched_since{};  // Of the caches, at the last plan.
  bool planned = false;     // Whether a plan has been made on a cluster that could be trusted.
};

// Chooses the nodes to remove. It holds the timers of one term of leadership.
class ScaleDownPlanner {
 public:
  ScaleDownPlanner(const Settings& settings, Now now);

  // Each starts a cool-down.
  void scaled_up(const std::string& group, Now now);
  void deleted(const std::string& group, Now now);
  // For a taint or a deletion that was refused. The node counts as given back too.
  void failed(const std::string& group, const std::string& node, Now now);

  // The node is left alone for the recheck timeout, and must then be unneeded for the full time again.
  void given_back(const std::string& node, Now now);

  // The cool-down that holds the group's nodes now, if one does.
  [[nodiscard]] std::optional<down::Hold> cool_down(const std::string& group, Instant now) const;
  // Whether one does that follows a removal or a failure, and not a scale-up.
  [[nodiscard]] bool pauses_removals(const std::string& group, Instant now) const;

  // Pods that `snapshot` has placed on a node count as that node's. The snapshot is left as it was found.
  [[nodiscard]] ScaleDownPlan plan(const ScaleDownInputs& inputs, fit::ClusterSnapshot& snapshot);

 private:
  void pause(const std::string& group, std::string_view cause, Now from, Duration delay);

  Settings settings_;
  ScaleDownMemory memory_;
};

}  // namespace bellows::nodes
