#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/write.hpp"
#include "policies/fit/cluster.hpp"
#include "policies/fit/resources.hpp"
#include "policies/nodes/cluster_state.hpp"

// The rules of a removal: what can hold it back, when it is planned and again under way, and how its pods are evicted.
namespace bellows::nodes {

inline constexpr std::string_view disabled_annotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled";

[[nodiscard]] bool scale_down_disabled(const Node& node);
// Whether somebody asks, by an annotation, for the node to be kept a little longer.
[[nodiscard]] bool deletion_delayed(const Node& node);

// Why the group must not shrink at present, if it must not. Null stands for one that is not autoscaled any more.
[[nodiscard]] std::optional<std::string> reason_not_to_shrink(const std::string& id, const NodeGroup* group);

// Pods are evicted band by band, lowest first.
struct EvictionBand {
  std::int32_t priority;
  std::chrono::seconds max_grace;
};
[[nodiscard]] EvictionBand band_of(const Pod& pod, const DrainSettings& settings);
// For ordering pods by size. A core counts as much as 4 GiB.
[[nodiscard]] inline std::int64_t size_of(std::int64_t millicores, std::int64_t bytes) {
  return millicores + bytes / ((std::int64_t{4} << 30) / 1000);
}
// A replacement evicts the pods with the highest rank first: those with constraints, and the large. Otherwise small
// pods would break up the room that these need.
using EvictionRank = std::pair<bool, std::int64_t>;
[[nodiscard]] EvictionRank eviction_rank(const Pod& pod, const fit::Resources& requests);
[[nodiscard]] Write evict(const Pod& pod, const DrainSettings& settings);

// Tells the pods that controllers seem to have created in the place of evicted ones.
class EvictedPods {
 public:
  // Call before they are evicted.
  void add(const std::vector<PodPtr>& pods, const fit::Cluster& cluster);
  [[nodiscard]] std::int32_t count() const { return count_; }
  [[nodiscard]] bool succeeded_by(const Pod& pod) const;
  // Whether each controller has as many new pods on nodes as it has lost.
  [[nodiscard]] bool all_succeeded(const fit::Cluster& cluster) const;

 private:
  std::int32_t count_ = 0;
  std::map<std::string, std::int32_t> lost_;  // By the UID of a controller.
  std::set<std::string> earlier_;             // The UIDs of the pods that those controllers had before.
};

[[nodiscard]] bool evicts_daemon_set_pod(const Pod& pod, bool node_was_empty, const DrainSettings& settings);

}  // namespace bellows::nodes
