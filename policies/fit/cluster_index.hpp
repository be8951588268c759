#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "api/core/devices.hpp"
#include "api/core/storage.hpp"
#include "model/label_index.hpp"
#include "model/object_store.hpp"
#include "model/selector_index.hpp"
#include "policies/fit/resources.hpp"

// The inside of a Cluster, which only a ClusterSnapshot reads.
namespace bellows::fit {

// The pods on one node, and what they take together.
struct NodePods {
  std::vector<PodPtr> pods;
  Resources requested;
  std::vector<HostPort> ports;
  std::int32_t unreadable = 0;  // Pods with a defect, whose needs are not known.

  void add(std::size_t position, const PodPtr& pod, const Resources& requests);
  PodPtr remove(std::size_t position, const Resources& requests);
};

// Everything that names one node. Kinds arrive in any order, so the Node itself may be missing.
struct NodeEntry {
  NodePtr node;
  Resources allocatable;
  NodePods occupancy;
  std::vector<PodPtr> nominees;
  std::shared_ptr<const CsiNode> csi;
  std::vector<std::shared_ptr<const VolumeAttachment>> attachments;
};

struct AssignedPod {
  const Pod* pod = nullptr;
  const NodeEntry* host = nullptr;

  bool operator==(const AssignedPod&) const = default;
};

// An anti-affinity term, with the namespace of the pods that have it.
using AntiAffinity = std::pair<std::string, AffinityTerm>;
// How many pods on each host have the term.
using AntiAffinities = std::map<AntiAffinity, std::map<const NodeEntry*, std::int32_t>>;

template <class Key, class T>
using Buckets = std::map<Key, std::vector<std::shared_ptr<const T>>>;

// The ResourceClaims that the pod names, or that have been made for it.
[[nodiscard]] std::set<ObjectKey> resource_claims_of(const Pod& pod);

struct ClusterIndex {
  std::int32_t expendable_cutoff = 0;
  std::map<std::string, NodeEntry, std::less<>> hosts;
  std::map<ObjectKey, PodPtr> unbound;
  std::map<Labels::Entry, std::int32_t> node_labels;  // How many nodes have each.

  std::map<Selector, std::int32_t> unbound_affinities;  // How many pod affinity terms of unbound pods have each.
  SelectorIndex<const Selector*> unbound_affinities_by_selector;

  std::map<std::string, LabelIndex<AssignedPod>> assigned_pods;  // By namespace.
  AntiAffinities anti_affinities;
  SelectorIndex<const AntiAffinities::value_type*> anti_affinities_by_selector;

  ObjectStore objects;  // The kinds that are found by name.
  std::map<ObjectKey, std::int32_t> claim_users;
  Buckets<std::string, PersistentVolume> free_volumes;  // By storage class.
  Buckets<ObjectKey, PersistentVolume> kept_volumes;    // By claim.
  Buckets<std::string, CsiStorageCapacity> capacities;  // By storage class.
  SelectorIndex<const CsiStorageCapacity*> capacities_by_topology;

  std::set<Kind> known_dra_kinds;
  Buckets<std::string, ResourceSlice> slices;           // By spec.nodeName, which may be empty.
  std::map<DeviceId, std::int32_t> allocated_devices;   // How many claims have each.
  Buckets<ObjectKey, Pod> resource_claim_users;         // Those that have a node.
  std::map<std::string, std::int32_t> class_resources;  // How many DeviceClasses stand for each extended resource.

  [[nodiscard]] bool knows_devices() const;
  [[nodiscard]] const std::vector<ResourceSlicePtr>& slices_naming(const std::string& node) const;
  [[nodiscard]] const std::vector<PodPtr>& users_of_resource_claim(const ObjectKey& key) const;
  [[nodiscard]] bool expendable(const Pod& pod) const { return pod.usable() && pod.spec->priority < expendable_cutoff; }
  // Any pod that we place may preempt it.
  [[nodiscard]] bool takes_no_room(const Pod& pod) const { return !pod.node_name.empty() && expendable(pod); }
};

}  // namespace bellows::fit
