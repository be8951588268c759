#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "policies/fit/node_info.hpp"

namespace bellows::fit {

class Devices;
struct PodClass;

// One of kube-scheduler's filters, or a few that go together. To add one, give it a Rule and list it in make_filters().
// It is asked and told only about the classes of pods that it applies to.
class Filter {
 public:
  virtual ~Filter() = default;

  // Called once for each class, with one of its pods. Returns whether it applies to the class.
  [[nodiscard]] virtual bool prepare(const Pod& /*pod*/, PodClass& /*pod_class*/) { return true; }
  [[nodiscard]] virtual Rule check(PodClass& pod_class, NodeId id) = 0;
  // Why check() has given this rule, in kube-scheduler's words if it refuses.
  [[nodiscard]] virtual std::string explain(Rule rule, PodClass& pod_class, NodeId id) = 0;
  // Whether it looks at nothing of the class but its NodeRules, its cpu and its memory.
  [[nodiscard]] virtual bool needs_only_room(PodClass& /*pod_class*/) { return false; }
  // Grows whenever one more pod or node may have made a node accept the class.
  [[nodiscard]] virtual std::uint64_t version(const PodClass& /*pod_class*/) const { return 0; }

  // Imagined nodes come and go at the end, and have no pods when they do.
  virtual void push_node(NodeId /*id*/) {}
  virtual void pop_node(NodeId /*id*/) {}
  // These count what comes (1) or goes (-1), a nominated pod included.
  virtual void count_node(NodeId /*id*/, std::int32_t /*sign*/) {}
  virtual void count_pod(PodClass& /*pod_class*/, NodeId /*id*/, std::int32_t /*sign*/) {}
  // For what a pod is given when it is bound, such as a volume or a device. undo() reverts the latest of either call.
  virtual void reserve(const Pod& /*pod*/, PodClass& /*pod_class*/, NodeId /*id*/) {}
  virtual void release(const Pod& /*pod*/, NodeId /*id*/) {}
  virtual void undo() {}
};

// In the order in which they are tried.
[[nodiscard]] std::vector<std::unique_ptr<Filter>> make_filters(const ClusterIndex& cluster,
                                                                const NodeInfos& node_infos, Devices& devices);

}  // namespace bellows::fit
