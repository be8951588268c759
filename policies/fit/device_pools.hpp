#pragma once

#include <cstdint>
#include <forward_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "api/core/devices.hpp"
#include "policies/fit/node_info.hpp"

namespace bellows::fit {

// The devices that each node reaches, and how many claims have each. It looks at a node only when asked about it.
class DevicePools {
 public:
  struct Offer {
    const ResourceSlice* slice = nullptr;
    const Device* device = nullptr;
    std::int32_t* claims = nullptr;  // The same counter on every node that reaches the device.
    bool local = false;              // No other node reaches it.
  };

  struct Reachable {
    std::vector<Offer> offers;
    // Each of these is a sentence about one pool or slice, or is empty.
    std::string invalid;     // kube-scheduler may fail on this pool.
    std::string incomplete;  // kube-scheduler fails on this pool if a request is for all devices.
    std::string unreadable;
    std::forward_list<std::int32_t> own_counters;  // Of an imagined node's own devices.
  };

  DevicePools(const ClusterIndex& cluster, const NodeInfos& node_infos) : cluster_(cluster), node_infos_(node_infos) {}

  [[nodiscard]] const Reachable& from(NodeId id);
  // Call it when a NodeId passes to another node.
  void forget_node(NodeId id) { nodes_.erase(id); }
  // The counter of a real device, whether or not a slice lists it. The names must outlive this object.
  [[nodiscard]] std::int32_t* claims_on(const std::string& driver, const std::string& pool, const std::string& device);

 private:
  using Names = std::tuple<std::string_view, std::string_view, std::string_view>;

  void add_pools(const std::vector<ResourceSlicePtr>& slices, bool imagined, Reachable& reachable);
  [[nodiscard]] const std::vector<Offer>& offers_of(const ResourceSlice& slice);

  const ClusterIndex& cluster_;
  const NodeInfos& node_infos_;
  std::unordered_map<NodeId, Reachable> nodes_;
  std::unordered_map<const ResourceSlice*, std::vector<Offer>> real_offers_;
  std::map<Names, std::int32_t> counters_;
};

}  // namespace bellows::fit
