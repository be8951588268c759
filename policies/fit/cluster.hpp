#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string_view>
#include <vector>

#include "api/core/node.hpp"
#include "api/core/pod.hpp"
#include "api/core/storage.hpp"
#include "model/changes.hpp"

namespace bellows::fit {

struct ClusterIndex;

// The nodes, pods, storage and devices that decide where a pod fits, indexed as they change. It leaves out finished
// pods. Expendable ones, whose priority is below the cutoff, take no room on any node, and are left out unless they are
// a DaemonSet's: other pods may have to run beside those.
class Cluster {
 public:
  explicit Cluster(std::int32_t expendable_cutoff = -10);
  Cluster(Cluster&&) noexcept;
  Cluster& operator=(Cluster&&) noexcept;
  ~Cluster();

  // The kinds that it reads. apply() ignores any other.
  [[nodiscard]] static std::vector<Kind> kinds();
  // No ClusterSnapshot of this cluster may be used afterwards.
  void apply(const Changes& changes);

  // By name.
  [[nodiscard]] std::vector<NodePtr> nodes() const;
  // Null when there is none.
  [[nodiscard]] NodePtr node(std::string_view name) const;
  [[nodiscard]] std::shared_ptr<const CsiNode> csi_node(std::string_view name) const;
  [[nodiscard]] bool has_csi_driver(std::string_view name) const;
  [[nodiscard]] std::int32_t nodes_with(const Labels::Entry& label) const;
  // The storage classes that have a CSIStorageCapacity for a node with these labels. Good until the next apply().
  [[nodiscard]] std::set<std::string_view> classes_with_capacity(const Labels& labels) const;
  // Whether it has been given all four kinds of dynamic resource allocation, and none is absent or forbidden.
  [[nodiscard]] bool knows_devices() const;
  // The readable slices that name the node, of each pool's newest generation. None unless knows_devices().
  [[nodiscard]] std::vector<ResourceSlicePtr> slices_on(std::string_view node) const;
  // Whether the pod affinity of an unbound pod selects this pod's labels, and those of no pod on the node.
  [[nodiscard]] bool is_awaited_on(const Pod& pod, std::string_view node) const;
  // By namespace and name. Good until the next apply().
  [[nodiscard]] const std::vector<PodPtr>& pods_on(std::string_view node) const;
  // The pods that have no node, expendable ones too, by namespace and name.
  [[nodiscard]] std::vector<PodPtr> unbound() const;

 private:
  friend class ClusterSnapshot;

  std::unique_ptr<ClusterIndex> index_;
};

}  // namespace bellows::fit
