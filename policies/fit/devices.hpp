#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "policies/fit/device_allocator.hpp"

namespace bellows::fit {

// The rules that a pod's resourceClaims add, and which claims are allocated to which devices as pods come and go.
class Devices {
  struct Claim;

 public:
  // The claims of a pod, as they would be if it were put on a node. For a pod that has run, and for a template's, those
  // that come from a ResourceClaimTemplate are new ones. Pods with equal needs share one Needs.
  struct Needs {
    struct Use {
      const DeviceAllocator::Wanted* wanted = nullptr;
      Claim* claim = nullptr;  // Null for one of which each copy of the pod gets its own.
      bool reserved = false;   // The pod has no node yet, and the claim is reserved for it.

      auto operator<=>(const Use&) const = default;
    };

    std::string ns;
    std::vector<Use> uses;
    std::string refusal;  // Why no node fits, if so.
    std::string doubt;    // What cannot be judged, if anything.

    auto operator<=>(const Needs&) const = default;
  };

  struct Verdict {
    Rule rule = Rule::None;
    std::string_view why;  // Good until the next change.
    // If it has found devices: the uses that need them, and the picks, whose `claim` is a position among those.
    std::vector<const Needs::Use*> allocating;
    std::optional<std::vector<DevicePick>> picks;
  };

  Devices(const ClusterIndex& cluster, const NodeInfos& node_infos)
      : cluster_(cluster), node_infos_(node_infos), pools_(cluster, node_infos), allocator_(cluster) {}

  [[nodiscard]] const Needs& needs_of(const Pod& pod);
  [[nodiscard]] Verdict judge(const Needs& needs, NodeId id);
  // Whether a DeviceClass stands for the extended resource, and the node reaches any device.
  [[nodiscard]] bool may_provide(const std::string& resource, NodeId id);
  [[nodiscard]] std::vector<NodeDevice> local_to(NodeId id);

  // Allocates the pod's claims, if that can be done on the node.
  void reserve(const Pod& pod, const Needs& needs, NodeId id);
  // Deallocates those of its claims that are reserved for nobody else, as the resourceclaim controller does.
  void release(const Pod& pod, NodeId id);
  // Reverts the latest reserve() or release().
  void undo();
  // Call it when a NodeId passes to another node.
  void forget_node(NodeId id);
  // Grows whenever a claim that pods may share is allocated.
  [[nodiscard]] std::uint64_t version() const { return shared_allocations_; }

 private:
  struct Allocation {
    std::vector<std::int32_t*> counters;  // Of its devices.
    std::optional<NodeId> node;           // The only one that reaches them.
    std::vector<const NodeSelector*> selectors;
  };
  using AllocationPtr = std::shared_ptr<const Allocation>;

  struct Claim {
    const ResourceClaim* object = nullptr;
    AllocationPtr allocation;
    std::int32_t users = 0;            // The pods on nodes that have it.
    std::int32_t other_consumers = 0;  // Those in status.reservedFor that are not among these pods.
  };

  // A pod on a node, with its claims.
  struct Holder {
    const Pod* pod = nullptr;
    std::vector<Claim*> claims;
    std::vector<AllocationPtr> own;
    std::string doubt;  // Why it may have devices that we take to be free.
  };
  using Holders = std::vector<std::shared_ptr<const Holder>>;

  // How things were before one reserve() or release().
  struct Edit {
    NodeId node = 0;
    Holders holders;
    std::vector<std::pair<Claim*, Claim>> claims;
    std::vector<std::pair<AllocationPtr, std::int32_t>> counted;
  };

  [[nodiscard]] DeviceAllocator::Outcome allocate(const Needs& needs,
                                                  std::span<const DeviceAllocator::Wanted* const> wanted, NodeId id);
  // Null if there is no such object.
  [[nodiscard]] Claim* find_claim(const ObjectKey& key);
  [[nodiscard]] Holders& holders_on(NodeId id);
  [[nodiscard]] Holder bound_holder(const Pod& pod);
  void add_use(const Pod& pod, Claim& claim, bool own, Needs& needs);
  void add_generated(const Pod& pod, const PodResourceClaim& entry, Needs& needs);
  [[nodiscard]] bool reaches(const Allocation& allocation, NodeId id) const;
  [[nodiscard]] AllocationPtr allocation_of(std::uint32_t claim, const std::vector<DevicePick>& picks, NodeId id);
  // These two record what they change in the latest Edit.
  void count(const AllocationPtr& allocation, std::int32_t sign);
  void set(Claim& claim, AllocationPtr allocation, std::int32_t users);

  const ClusterIndex& cluster_;
  const NodeInfos& node_infos_;
  DevicePools pools_;
  DeviceAllocator allocator_;
  std::set<Needs> needs_;
  std::map<ObjectKey, Claim> claims_;
  std::unordered_map<NodeId, Holders> holders_;
  std::vector<Edit> edits_;
  std::uint64_t shared_allocations_ = 0;
  // The allocator's work beyond the usual.
  std::unordered_map<const Needs*, std::int64_t> excess_by_needs_;
  std::unordered_map<std::string, std::int64_t> excess_by_namespace_;
};

}  // namespace bellows::fit
