#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policies/fit/cluster.hpp"
#include "policies/fit/fit_result.hpp"
#include "policies/fit/resources.hpp"

namespace bellows {
struct Device;
}

namespace bellows::fit {

// Real nodes are numbered from 0 by name, and imagined ones follow in the order they were added.
using NodeId = std::uint32_t;
// Pods of one class get the same verdict on every node. Classes are numbered from 0, and outlast a rollback.
using ClassId = std::uint32_t;
// Stands for a node selector, node affinity and tolerations, which many classes share. Numbered from 0.
using RulesId = std::uint32_t;

// A label with this value gets a different one on each imagined node, as the hostname does. No real label can have it.
inline constexpr std::string_view per_node_label_value = "(per node)";

// A device that a DRA driver offers on one node alone.
struct NodeDevice {
  const ResourceSlice* slice = nullptr;
  const Device* device = nullptr;
  bool allocated = false;
  const Pod* user = nullptr;  // A pod on the node whose claim has it, if there is one.
};

class ExtraCheck;

// Answers "would kube-scheduler put this pod on this node?" about a Cluster with undoable changes laid over it. It
// starts in time that depends on the number of nodes alone. For one thread: even its const methods fill caches.
//
// A pod's own spec.nodeName is ignored: to ask about moving one, first unplace it or remove its node. One PodPtr may be
// placed many times over. A nominated pod holds room against pods of no higher priority until it is placed.
class ClusterSnapshot {
 public:
  enum class Mark : std::size_t {};

  // The cluster must outlive it, and must not change.
  explicit ClusterSnapshot(const Cluster& cluster);
  ClusterSnapshot(ClusterSnapshot&&) noexcept;
  ClusterSnapshot& operator=(ClusterSnapshot&&) noexcept;
  ~ClusterSnapshot();

  // Before any change. The check must outlive the simulation's use.
  void set_extra_check(ExtraCheck& check);
  // Null if there is none.
  [[nodiscard]] ExtraCheck* extra_check() const;

  // One more than the highest NodeId. Removed nodes keep theirs.
  [[nodiscard]] NodeId size() const;
  // Of a real node, removed or not.
  [[nodiscard]] std::optional<NodeId> id_of(std::string_view name) const;
  // For an imagined node, a copy of what it was made from, under a name that no real node can have.
  [[nodiscard]] const Node& node(NodeId id) const;
  [[nodiscard]] bool imagined(NodeId id) const;
  [[nodiscard]] bool removed(NodeId id) const;
  // These two are good until the next change. A removed node has no pods.
  [[nodiscard]] const std::vector<PodPtr>& pods(NodeId id) const;
  [[nodiscard]] const Resources& requested(NodeId id) const;
  [[nodiscard]] const Resources& allocatable(NodeId id) const;
  // Good until the next change.
  [[nodiscard]] std::vector<NodeDevice> devices(NodeId id) const;

  [[nodiscard]] ClassId class_of(const Pod& pod) const;
  [[nodiscard]] RulesId rules_of(const Pod& pod) const;
  // Whether, as things stand, nothing about the pod but its rules, its cpu and its memory decides where it fits. But
  // for the extra check, such pods with the same rules get the same verdict on an imagined node that has room for them.
  [[nodiscard]] bool needs_only_room(const Pod& pod) const;
  // effective_requests(), remembered.
  [[nodiscard]] const Resources& requests(const Pod& pod) const;
  // The DeviceClasses that the pod's claims name.
  [[nodiscard]] std::vector<std::string_view> device_classes(const Pod& pod) const;

  // Adds a node like this one, with a name and hostname of its own, and with the overhead pods on it. It has the attach
  // limits of the real node that has the name of `like`, and its own copy of the devices in `like->slices`.
  // Pass the same pointer for each node of a group: what is learnt about one then serves them all.
  NodeId add_node(const NodePtr& like, const std::vector<PodPtr>& overhead = {});
  // Takes the node out, and its pods with it.
  void remove_node(NodeId id);
  // Keeps find() from choosing the node. It stays in the cluster with its pods, and check() still judges it.
  void close(NodeId id);
  // Whether or not it fits.
  void place(const PodPtr& pod, NodeId id);
  // Returns whether this very object was on the node.
  bool unplace(const Pod& pod, NodeId id);

  // Marks nest. To keep the changes made since one, just forget it.
  [[nodiscard]] Mark mark() const;
  void rollback(Mark mark);

  [[nodiscard]] FitResult check(const Pod& pod, NodeId id) const;
  // The first steps of check(), which look at the node alone: Cordoned, Taint, NodeAffinity or None.
  [[nodiscard]] Rule check_rules(RulesId rules, NodeId id) const;
  // Why check() refuses, in kube-scheduler's words, or why it cannot tell. Empty if the pod fits.
  [[nodiscard]] std::string explain(const Pod& pod, NodeId id) const;

  // An open node, numbered `from` or higher, that the pod is known to fit. It goes round from where it last found room
  // for the pod's class, or else from `from`, and skips nodes that refused the class and whose answer cannot have
  // changed.
  [[nodiscard]] std::optional<NodeId> find(const Pod& pod, NodeId from = 0) const;
  // The same among the nodes that `allowed` accepts. It cannot remember refusals, so prefer close() and `from`.
  [[nodiscard]] std::optional<NodeId> find_if(const Pod& pod, const std::function<bool(NodeId)>& allowed) const;
  // The open nodes that kube-scheduler's own rules do not refuse, in order. The extra check is not asked.
  [[nodiscard]] std::vector<NodeId> not_refused(const Pod& pod) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bellows::fit
