#pragma once

#include <optional>
#include <set>
#include <string>
#include <variant>

#include "actors/nodes/evictions.hpp"
#include "actors/nodes/instance_deletion.hpp"
#include "policies/nodes/down/removal.hpp"

namespace bellows::nodes {

// Removes one node: taints it, lists its pods, evicts them, and has the provider delete its instance. After any
// failure on the way, the node is untainted and stays.
class Drain {
 public:
  Drain(RemovalContext& context, const Removal& removal, std::string group);
  // Takes over a node that somebody left tainted. `instance` is null if it is in no group any more.
  Drain(RemovalContext& context, const NodePtr& node, std::string group, const Instance* instance);
  Drain(const Drain&) = delete;
  Drain& operator=(const Drain&) = delete;

  // Takes the next step, if one is due.
  void advance();
  // Fails the drain, unless the provider has begun to delete the instance.
  void cancel(const std::string& why) { cancelled_ = why; }

  [[nodiscard]] bool finished() const { return in<Finished>() && !lifetime_.value().ref().ended(); }
  [[nodiscard]] bool untainting() const { return in<Untainting>(); }
  [[nodiscard]] RemovalUnderWay under_way() const;
  [[nodiscard]] bool removes(const Instance& instance) const;

 private:
  struct Tainting {
    Instant give_up_at;
  };
  struct ListingPods {
    bool may_delay;  // Whether a delay-deletion annotation is still to be obeyed.
  };
  // For the pods that take the place of the evicted ones to get their nodes.
  struct AwaitingPods {
    Instant until;
  };
  struct Delaying {
    Instant until;
  };
  struct Deleting {
    std::set<std::string> listed;  // The UIDs of the cached pods that the last list has accounted for.
    std::optional<InstanceDeletion> deletion;
  };
  struct Untainting {};
  struct Finished {};
  using Stage = std::variant<Untainting, Tainting, ListingPods, Evictions, AwaitingPods, Delaying, Deleting, Finished>;

  template <class State>
  [[nodiscard]] bool in() const {
    return std::holds_alternative<State>(stage_);
  }
  // It destroys the present state. The new one's first step is taken after the pause.
  template <class State, class... Arguments>
  State& enter(Duration pause, Arguments&&... arguments);

  void isolate();
  void recover();
  void step();
  [[nodiscard]] std::optional<std::string> reason_to_stop() const;
  void taint(Instant give_up_at);
  void evicted();
  void await_pods(Instant until);
  void list_pods(bool may_delay);
  void listed(const std::vector<PodPtr>& pods, bool may_delay, std::set<std::string> cached);
  void delete_instance(Deleting& deleting);
  void follow(InstanceDeletion& deletion);
  [[nodiscard]] const InstanceDeletion* deletion() const;
  void untaint();
  void fail(std::string why);
  void write(const Write& write, WriteHandler handler);

  RemovalContext& context_;
  AutoscalingContext& shared_;
  Latest<Node> node_;
  NodePtr watched_;  // The version that `node_` last had from the cache.
  std::string group_;
  std::optional<Removal> removal_;    // Empty for one that was taken over.
  std::optional<Lifetime> lifetime_;  // An exception ends it, and recover() makes another.

  Stage stage_;
  Instant not_before_{};
  bool waiting_ = false;  // For an answer from the API server.
  int eviction_rounds_ = 0;
  EvictedPods evicted_;
  std::optional<std::string> cancelled_;
  Instant began_ = shared_.session.now();
  std::optional<Instant> stale_since_;  // The drain waits while a cache is stale, and fails after a long gap.
};

}  // namespace bellows::nodes
