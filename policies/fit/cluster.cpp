#include "policies/fit/cluster.hpp"

#include <algorithm>
#include <tuple>

#include "policies/fit/cluster_index.hpp"
#include "policies/fit/slices.hpp"

namespace bellows::fit {
namespace {

constexpr std::size_t dra_kinds = 4;

enum class Edit : std::int8_t { Remove = -1, Add = 1 };

template <class T>
auto place_in(const std::vector<std::shared_ptr<const T>>& sorted, const Object& object) {
  return std::ranges::partition_point(sorted, [&object](const std::shared_ptr<const T>& each) {
    return std::tie(each->ns, each->name) < std::tie(object.ns, object.name);
  });
}

// Lists stay sorted, so that no answer depends on the order in which objects arrived.
template <class T>
void edit_list(std::vector<std::shared_ptr<const T>>& sorted, const std::shared_ptr<const T>& object, Edit edit) {
  if (edit == Edit::Add) {
    sorted.insert(place_in(sorted, *object), object);
  } else {
    std::erase(sorted, object);
  }
}

template <class Key, class T>
void edit_bucket(Buckets<Key, T>& buckets, const Key& key, const std::shared_ptr<const T>& object, Edit edit) {
  edit_list(buckets[key], object, edit);
  if (buckets[key].empty()) {
    buckets.erase(key);
  }
}

template <class Key, class T>
const std::vector<std::shared_ptr<const T>>& bucket_of(const Buckets<Key, T>& buckets, const Key& key) {
  static const std::vector<std::shared_ptr<const T>> none;
  const auto found = buckets.find(key);
  return found == buckets.end() ? none : found->second;
}

template <class Key>
void edit_count(std::map<Key, std::int32_t>& counts, const Key& key, Edit edit) {
  std::int32_t& count = counts[key];
  count += static_cast<std::int32_t>(edit);
  if (count == 0) {
    counts.erase(key);
  }
}

template <class Action>
void edit_host(ClusterIndex& index, const std::string& name, const Action& action) {
  const auto entry = index.hosts.try_emplace(name).first;
  NodeEntry& host = entry->second;
  action(host);
  if (!host.node && !host.csi && host.occupancy.pods.empty() && host.nominees.empty() && host.attachments.empty()) {
    index.hosts.erase(entry);
  }
}

void edit_anti_affinity(ClusterIndex& index, const AntiAffinity& anti_term, const NodeEntry* host, Edit edit) {
  const Selector& selector = *anti_term.second.selector;
  const auto [entry, added] = index.anti_affinities.try_emplace(anti_term);
  if (added) {
    index.anti_affinities_by_selector.add(selector, &*entry);
  }
  edit_count(entry->second, host, edit);
  if (entry->second.empty()) {
    index.anti_affinities_by_selector.remove(selector, &*entry);
    index.anti_affinities.erase(entry);
  }
}

void edit_assigned_pod(ClusterIndex& index, const PodPtr& pod, NodeEntry& host, Edit edit) {
  const std::vector<PodPtr>& pods = host.occupancy.pods;
  LabelIndex<AssignedPod>& in_namespace = index.assigned_pods[pod->ns];
  const Resources requests = index.takes_no_room(*pod) ? Resources{} : effective_requests(*pod->spec);
  if (edit == Edit::Add) {
    const auto position = static_cast<std::size_t>(place_in(pods, *pod) - pods.begin());
    host.occupancy.add(position, pod, requests);
    in_namespace.add(pod->labels, {pod.get(), &host});
  } else if (in_namespace.remove(pod->labels, {pod.get(), &host})) {
    const auto position = static_cast<std::size_t>(std::ranges::find(pods, pod) - pods.begin());
    host.occupancy.remove(position, requests);
  } else {
    return;
  }
  if (in_namespace.empty()) {
    index.assigned_pods.erase(pod->ns);
  }
  for (const AffinityTerm& term : pod->spec->anti_affinity) {
    if (term.selector) {
      edit_anti_affinity(index, {pod->ns, term}, &host, edit);
    }
  }
  for (const PodClaim& claim : pod->claims) {
    edit_count(index.claim_users, {pod->ns, claim.name}, edit);
  }
  for (const ObjectKey& claim : resource_claims_of(*pod)) {
    edit_bucket(index.resource_claim_users, claim, pod, edit);
  }
}

void edit_unbound_affinity(ClusterIndex& index, const Selector& selector, Edit edit) {
  const auto [entry, added] = index.unbound_affinities.try_emplace(selector);
  if (added) {
    index.unbound_affinities_by_selector.add(selector, &entry->first);
  }
  entry->second += static_cast<std::int32_t>(edit);
  if (entry->second <= 0) {
    index.unbound_affinities_by_selector.remove(selector, &entry->first);
    index.unbound_affinities.erase(entry);
  }
}

void edit_pod(ClusterIndex& index, const PodPtr& pod, Edit edit) {
  if (pod->finished() || (index.takes_no_room(*pod) && pod->controller->kind != "DaemonSet")) {
    return;
  }
  if (!pod->node_name.empty()) {
    edit_host(index, pod->node_name, [&](NodeEntry& host) { edit_assigned_pod(index, pod, host, edit); });
    return;
  }
  if (edit == Edit::Add) {
    index.unbound.insert_or_assign(pod->key(), pod);
  } else {
    index.unbound.erase(pod->key());
  }
  for (const AffinityTerm& term : pod->spec->affinity) {
    if (term.selector) {
      edit_unbound_affinity(index, *term.selector, edit);
    }
  }
  if (!index.expendable(*pod) && !pod->nominated_node->empty()) {
    edit_host(index, *pod->nominated_node, [&](NodeEntry& host) { edit_list(host.nominees, pod, edit); });
  }
}

void edit_volume(ClusterIndex& index, const std::shared_ptr<const PersistentVolume>& volume, Edit edit) {
  if (volume->claim) {
    edit_bucket(index.kept_volumes, *volume->claim, volume, edit);
  } else if (volume->available) {
    edit_bucket(index.free_volumes, volume->offers.storage_class, volume, edit);
  }
}

void edit_capacity(ClusterIndex& index, const std::shared_ptr<const CsiStorageCapacity>& capacity, Edit edit) {
  if (capacity->topology && edit == Edit::Add) {
    index.capacities_by_topology.add(*capacity->topology, capacity.get());
  } else if (capacity->topology) {
    index.capacities_by_topology.remove(*capacity->topology, capacity.get());
  }
  edit_bucket(index.capacities, capacity->storage_class, capacity, edit);
}

void edit_resource_claim(ClusterIndex& index, const ResourceClaim& claim, Edit edit) {
  if (claim.allocation) {
    for (const DeviceId& device : claim.allocation->devices) {
      edit_count(index.allocated_devices, device, edit);
    }
  }
}

void count_node_labels(ClusterIndex& index, const NodePtr& before, const NodePtr& after) {
  if (before && after && *before->labels == *after->labels) {
    return;
  }
  for (const auto& [node, edit] : {std::pair(before.get(), Edit::Remove), std::pair(after.get(), Edit::Add)}) {
    if (node == nullptr) {
      continue;
    }
    for (const Labels::Entry& label : *node->labels) {
      edit_count(index.node_labels, label, edit);
    }
  }
}

void edit_object(ClusterIndex& index, const ObjectPtr& object, Edit edit) {
  const ObjectPtr kept = edit == Edit::Add ? object : nullptr;
  switch (object->kind) {
    case Kind::Pod:
      return edit_pod(index, as<Pod>(object), edit);
    case Kind::Node:
      return edit_host(index, object->name, [&kept](NodeEntry& host) {
        host.node = as<Node>(kept);
        host.allocatable = host.node ? allocatable_of(*host.node) : Resources{};
      });
    case Kind::CSINode:
      return edit_host(index, object->name, [&kept](NodeEntry& host) { host.csi = as<CsiNode>(kept); });
    case Kind::VolumeAttachment: {
      const auto attachment = as<VolumeAttachment>(object);
      return edit_host(index, attachment->node_name,
                       [&](NodeEntry& host) { edit_list(host.attachments, attachment, edit); });
    }
    case Kind::PersistentVolume:
      return edit_volume(index, as<PersistentVolume>(object), edit);
    case Kind::CSIStorageCapacity:
      return edit_capacity(index, as<CsiStorageCapacity>(object), edit);
    case Kind::DeviceClass:
      return edit_count(index.class_resources, as<DeviceClass>(object)->extended_resource, edit);
    case Kind::ResourceSlice:
      return edit_bucket(index.slices, as<ResourceSlice>(object)->node_name, as<ResourceSlice>(object), edit);
    case Kind::ResourceClaim:
      return edit_resource_claim(index, *as<ResourceClaim>(object), edit);
    default:
      return;
  }
}

bool found_by_name(Kind kind) {
  return kind == Kind::Namespace || kind == Kind::PersistentVolume || kind == Kind::PersistentVolumeClaim ||
         kind == Kind::StorageClass || kind == Kind::CSIDriver || (is_dra(kind) && kind != Kind::ResourceSlice);
}

}  // namespace

std::set<ObjectKey> resource_claims_of(const Pod& pod) {
  std::set<ObjectKey> keys;
  for (const PodResourceClaim& entry : pod.spec->resource_claims) {
    const std::string* name = entry.claim.empty() ? pod.generated_claims->find(entry.name) : &entry.claim;
    if (name != nullptr && !name->empty()) {
      keys.insert({pod.ns, *name});
    }
  }
  return keys;
}

bool ClusterIndex::knows_devices() const { return known_dra_kinds.size() == dra_kinds; }

const std::vector<ResourceSlicePtr>& ClusterIndex::slices_naming(const std::string& node) const {
  return bucket_of(slices, node);
}

const std::vector<PodPtr>& ClusterIndex::users_of_resource_claim(const ObjectKey& key) const {
  return bucket_of(resource_claim_users, key);
}

void NodePods::add(std::size_t position, const PodPtr& pod, const Resources& requests) {
  pods.insert(pods.begin() + static_cast<std::ptrdiff_t>(position), pod);
  requested += requests;
  for (const HostPort& port : pod->spec->host_ports) {
    ports.push_back(port);
  }
  unreadable += pod->usable() ? 0 : 1;
}

PodPtr NodePods::remove(std::size_t position, const Resources& requests) {
  PodPtr pod = std::move(pods[position]);
  pods.erase(pods.begin() + static_cast<std::ptrdiff_t>(position));
  requested -= requests;
  for (const HostPort& port : pod->spec->host_ports) {
    ports.erase(std::ranges::find(ports, port));
  }
  unreadable -= pod->usable() ? 0 : 1;
  return pod;
}

Cluster::Cluster(std::int32_t expendable_cutoff) : index_(std::make_unique<ClusterIndex>()) {
  index_->expendable_cutoff = expendable_cutoff;
}
Cluster::Cluster(Cluster&&) noexcept = default;
Cluster& Cluster::operator=(Cluster&&) noexcept = default;
Cluster::~Cluster() = default;

std::vector<Kind> Cluster::kinds() {
  return {Kind::Pod,
          Kind::Node,
          Kind::Namespace,
          Kind::PersistentVolume,
          Kind::PersistentVolumeClaim,
          Kind::StorageClass,
          Kind::CSINode,
          Kind::CSIDriver,
          Kind::CSIStorageCapacity,
          Kind::VolumeAttachment,
          Kind::DeviceClass,
          Kind::ResourceSlice,
          Kind::ResourceClaim,
          Kind::ResourceClaimTemplate};
}

void Cluster::apply(const Changes& changes) {
  if (is_dra(changes.kind) && changes.synced && changes.state != CacheState::Absent &&
      changes.state != CacheState::Forbidden) {
    index_->known_dra_kinds.insert(changes.kind);
  } else {
    index_->known_dra_kinds.erase(changes.kind);
  }
  if (found_by_name(changes.kind)) {
    index_->objects.apply(changes);
  }
  for (const Change& change : changes.items) {
    if (changes.kind == Kind::Node) {
      count_node_labels(*index_, as<Node>(change.before), as<Node>(change.after));
    }
    if (change.before) {
      edit_object(*index_, change.before, Edit::Remove);
    }
    if (change.after) {
      edit_object(*index_, change.after, Edit::Add);
    }
  }
}

std::vector<NodePtr> Cluster::nodes() const {
  std::vector<NodePtr> nodes;
  for (const auto& [name, host] : index_->hosts) {
    if (host.node) {
      nodes.push_back(host.node);
    }
  }
  return nodes;
}

NodePtr Cluster::node(std::string_view name) const {
  const auto found = index_->hosts.find(name);
  return found == index_->hosts.end() ? nullptr : found->second.node;
}

std::shared_ptr<const CsiNode> Cluster::csi_node(std::string_view name) const {
  const auto found = index_->hosts.find(name);
  return found == index_->hosts.end() ? nullptr : found->second.csi;
}

bool Cluster::has_csi_driver(std::string_view name) const {
  return index_->objects.find(Kind::CSIDriver, {"", std::string(name)}) != nullptr;
}

std::int32_t Cluster::nodes_with(const Labels::Entry& label) const {
  const auto found = index_->node_labels.find(label);
  return found == index_->node_labels.end() ? 0 : found->second;
}

std::set<std::string_view> Cluster::classes_with_capacity(const Labels& labels) const {
  std::set<std::string_view> classes;
  index_->capacities_by_topology.candidates(labels, [&](const std::vector<const CsiStorageCapacity*>& candidates) {
    for (const CsiStorageCapacity* capacity : candidates) {
      if (capacity->topology && capacity->topology->matches(labels)) {
        classes.insert(capacity->storage_class);
      }
    }
  });
  return classes;
}

bool Cluster::knows_devices() const { return index_->knows_devices(); }

std::vector<ResourceSlicePtr> Cluster::slices_on(std::string_view node) const {
  if (index_->slices.empty() || !knows_devices()) {
    return {};
  }
  return current_slices(index_->slices_naming(std::string(node)));
}

bool Cluster::is_awaited_on(const Pod& pod, std::string_view node) const {
  const auto unmet = [&](const Selector* selector) {
    return selector->matches(*pod.labels) &&
           std::ranges::none_of(pods_on(node), [&](const PodPtr& each) { return selector->matches(*each->labels); });
  };
  bool awaited = false;
  index_->unbound_affinities_by_selector.candidates(*pod.labels, [&](const std::vector<const Selector*>& candidates) {
    awaited = awaited || std::ranges::any_of(candidates, unmet);
  });
  return awaited;
}

const std::vector<PodPtr>& Cluster::pods_on(std::string_view node) const {
  static const std::vector<PodPtr> none;
  const auto found = index_->hosts.find(node);
  return found == index_->hosts.end() ? none : found->second.occupancy.pods;
}

std::vector<PodPtr> Cluster::unbound() const {
  std::vector<PodPtr> pods;
  pods.reserve(index_->unbound.size());
  for (const auto& [key, pod] : index_->unbound) {
    pods.push_back(pod);
  }
  return pods;
}

}  // namespace bellows::fit
