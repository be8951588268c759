#include "policies/fit/scheduling_state.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include <boost/container_hash/hash.hpp>
#include <fmt/core.h>

namespace bellows::fit {
namespace {

// No real name or label value has parentheses.
constexpr std::string_view imagined_suffix = "(imagined)";

NodeInfos real_node_infos(const ClusterIndex& cluster) {
  NodeInfos node_infos;
  node_infos.reserve(cluster.hosts.size());
  for (const auto& [name, host] : cluster.hosts) {
    if (host.node) {
      node_infos.push_back({.node = host.node.get(),
                            .allocatable = &host.allocatable,
                            .csi = host.csi.get(),
                            .host = &host,
                            .occupancy = &host.occupancy,
                            .profile = static_cast<ProfileId>(node_infos.size()),
                            .readable = host.node->usable(),
                            .has_nominees = !host.nominees.empty()});
    }
  }
  return node_infos;
}

bool is_nominated(const Pod& pod) { return !pod.nominated_node->empty() && pod.node_name.empty(); }

bool is_individual(const Pod& pod) {
  return is_nominated(pod) || std::ranges::any_of(pod.claims, &PodClaim::ephemeral);
}

std::string identity(const Pod& pod) { return pod.name + "/" + pod.uid; }

bool belongs(const Pod& pod, const PodClass& pod_class, const ClusterIndex& cluster) {
  const PodTraits& traits = pod_class.traits;
  return &*pod.spec == &*traits.spec && &*pod.labels == &*traits.labels && pod.ns == traits.ns &&
         pod.terminating == traits.terminating && pod.pinned_node == traits.pinned_node &&
         pod.claims == pod_class.claims && pod.defect == pod_class.defect &&
         cluster.takes_no_room(pod) == pod_class.preemptible &&
         (is_individual(pod) ? identity(pod) == pod_class.individual : pod_class.individual.empty());
}

std::size_t class_hash(const Pod& pod) {
  const std::string_view claim = pod.claims.empty() ? std::string_view() : pod.claims.front().name;
  const std::string_view distinction = is_nominated(pod) ? pod.name : claim;
  return boost::hash_value(
      std::tuple(&*pod.spec, &*pod.labels, std::string_view(pod.ns), distinction, std::string_view(*pod.pinned_node)));
}

bool ports_clash(const std::vector<HostPort>& wanted, const std::vector<HostPort>& used) {
  return std::ranges::find_first_of(wanted, used, &HostPort::clashes) != wanted.end();
}

// Calls `lacks(name)` for each resource of which the node has too little left.
template <class Lacks>
void find_shortages(const Resources& requests, const NodeInfo& node_info, const Lacks& lacks) {
  const Resources& offered = *node_info.allocatable;
  const Resources& taken = node_info.occupancy->requested;
  if (requests.cpu > 0 && requests.cpu > offered.cpu - taken.cpu) {
    lacks("cpu");
  }
  if (requests.memory > 0 && requests.memory > offered.memory - taken.memory) {
    lacks("memory");
  }
  for (const auto& [name, amount] : requests.others) {
    if (amount > offered.of(name) - taken.of(name)) {
      lacks(name);
    }
  }
}

Rule check_pod(const Pod& pod, const Volumes::Needs& volumes) {
  if (!pod.usable()) {
    return Rule::Unknown;
  }
  if (pod.spec->gated) {
    return Rule::Gated;
  }
  return volumes.refusal.empty() ? Rule::None : Rule::ClaimUnusable;
}

Rule rule_of(NodeRulesCache::Answer answer) {
  if (answer.cordoned) {
    return Rule::Cordoned;
  }
  if (answer.tainted) {
    return Rule::Taint;
  }
  return answer.selected ? Rule::None : Rule::NodeAffinity;
}

Rule check_node(const PodTraits& pod, const NodeInfo& node_info) {
  const Rule rule = rule_of(pod.rules_cache->at(node_info));
  return rule == Rule::None && pod.pinned && *pod.pinned_node != node_info.node->name ? Rule::NodeAffinity : rule;
}

Rule check_resources(const PodClass& pod_class, const NodeInfo& node_info) {
  if (pod_class.has_ports && ports_clash(pod_class.traits.spec->host_ports, node_info.occupancy->ports)) {
    return Rule::HostPort;
  }
  if (node_info.occupancy->requested.pods >= node_info.allocatable->pods) {
    return Rule::TooManyPods;
  }
  Rule rule = Rule::None;
  find_shortages(*pod_class.requests, node_info, [&rule](std::string_view /*name*/) { rule = Rule::Resources; });
  return rule;
}

bool refuses(Rule rule) { return FitResult{rule}.refused(); }

std::string describe_unknown(const PodClass& pod_class, const NodeInfo& node_info) {
  const PodSpec& spec = *pod_class.traits.spec;
  const std::vector<PodPtr>& pods = node_info.occupancy->pods;
  if (!pod_class.defect->empty()) {
    return fmt::format("the pod cannot be read: {}", *pod_class.defect);
  }
  if (!node_info.node->usable()) {
    return fmt::format("the node cannot be read: {}", *node_info.node->defect);
  }
  if (const auto other = std::ranges::find(pods, false, &Pod::usable); other != pods.end()) {
    return fmt::format("pod {} on the node cannot be read: {}", (*other)->key().text(), *(*other)->defect);
  }
  if (!spec.resource_claims.empty()) {
    return "the pod has resourceClaims, and dynamic resource allocation is not simulated";
  }
  if (const Taint* taint = spec.node_rules.may_be_barred_by(*node_info.node)) {
    return fmt::format("the pod's toleration of the taint {} has an operator that is not known", taint->key);
  }
  return pod_class.volumes.doubt.empty() ? "the node's attach limit or the volumes that count against it are not known"
                                         : pod_class.volumes.doubt;
}

std::string_view scheduler_message(Rule rule) {
  static const std::map<Rule, std::string_view> words{
      {Rule::NodeRemoved, "node(s) were removed"},
      {Rule::Gated, "waiting for scheduling gates"},
      {Rule::Cordoned, "node(s) were unschedulable"},
      {Rule::NodeAffinity, "node(s) didn't match Pod's node affinity/selector"},
      {Rule::HostPort, "node(s) didn't have free ports for the requested pod ports"},
      {Rule::TooManyPods, "Too many pods"},
      {Rule::DiskConflict, "node(s) had no available disk"},
      {Rule::ClaimInUse,
       "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another "
       "pod"},
      {Rule::AttachLimit, "node(s) exceed max volume count"},
      {Rule::VolumeAffinity, "node(s) didn't match PersistentVolume's node affinity"},
      {Rule::NoVolume, "node(s) didn't find available persistent volumes to bind"},
      {Rule::StorageCapacity, "node(s) did not have enough free storage"},
      {Rule::VolumeZone, "node(s) had no available volume zone"},
      {Rule::SpreadLabel, "node(s) didn't match pod topology spread constraints (missing required label)"},
      {Rule::Spread, "node(s) didn't match pod topology spread constraints"},
      {Rule::HostnameSpread, "node(s) didn't match pod topology spread constraints"},
      {Rule::PodAffinity, "node(s) didn't match pod affinity rules"},
      {Rule::PodAntiAffinity, "node(s) didn't match pod anti-affinity rules"},
      {Rule::ExistingAntiAffinity, "node(s) didn't satisfy existing pods anti-affinity rules"},
  };
  const auto found = words.find(rule);
  return found == words.end() ? std::string_view{} : found->second;
}

std::string describe(Rule rule, const PodClass& pod_class, const NodeInfo& node_info) {
  if (rule == Rule::Unknown) {
    return describe_unknown(pod_class, node_info);
  }
  if (rule == Rule::ClaimUnusable) {
    return pod_class.volumes.refusal;
  }
  if (rule == Rule::Taint) {
    const Taint& taint = *pod_class.traits.spec->node_rules.barred_by(*node_info.node);
    return fmt::format("node(s) had untolerated taint {{{}: {}}}", taint.key, taint.value);
  }
  std::string text(scheduler_message(rule));
  if (rule == Rule::TooManyPods || rule == Rule::Resources) {
    find_shortages(*pod_class.requests, node_info, [&text](std::string_view name) {
      text.append(text.empty() ? "" : ", ").append("Insufficient ").append(name);
    });
  }
  return text;
}

}  // namespace

SchedulingState::SchedulingState(const ClusterIndex& cluster)
    : cluster_(cluster),
      node_infos_(real_node_infos(cluster)),
      real_nodes_(static_cast<NodeId>(node_infos_.size())),
      topology_(cluster, node_infos_),
      volumes_(cluster, node_infos_) {
  for (NodeId id = 0; id < real_nodes_; ++id) {
    index_free_resources(id);
  }
}

std::optional<NodeId> SchedulingState::id_of(std::string_view name) const {
  const auto end = node_infos_.begin() + real_nodes_;
  const auto found = std::partition_point(node_infos_.begin(), end,
                                          [name](const NodeInfo& node_info) { return node_info.node->name < name; });
  return found != end && found->node->name == name ? std::optional(found->profile) : std::nullopt;
}

PodClass& SchedulingState::add_class(const Pod& pod) {
  const PodSpec& spec = *pod.spec;
  const auto [entry, added] = requirement_sets_.try_emplace(&spec);
  Requirements& requirements = entry->second;
  if (added) {
    const auto next = static_cast<RulesId>(rules_caches_.size());
    requirements = {effective_requests(spec),
                    &rules_caches_.try_emplace(&spec.node_rules, spec.node_rules, next).first->second};
    if (requirements.rules_cache->id() == next) {
      rules_caches_by_id_.push_back(requirements.rules_cache);
    }
  }
  PodClass& pod_class = classes_.emplace_back();
  pod_class.traits = {pod.spec,
                      pod.labels,
                      pod.pinned_node,
                      pod.ns,
                      !pod.pinned_node->empty(),
                      pod.terminating,
                      requirements.rules_cache};
  pod_class.claims = pod.claims;
  pod_class.defect = pod.defect;
  pod_class.individual = is_individual(pod) ? identity(pod) : "";
  pod_class.id = static_cast<ClassId>(classes_.size() - 1);
  static const Resources nothing;
  pod_class.preemptible = cluster_.takes_no_room(pod);
  pod_class.requests = pod_class.preemptible ? &nothing : &requirements.requests;
  pod_class.volumes = volumes_.needs_of(pod);
  pod_class.everywhere = check_pod(pod, pod_class.volumes);
  pod_class.has_ports = !spec.host_ports.empty();
  pod_class.doubtful = !spec.resource_claims.empty() || !pod_class.volumes.doubt.empty();
  pod_class.uses_volumes = !pod.claims.empty() || !spec.inline_disks.empty();
  pod_class.nominated = is_nominated(pod);
  return pod_class;
}

PodClass& SchedulingState::class_of(const Pod& pod) {
  if (last_class_ == nullptr || !belongs(pod, *last_class_, cluster_)) {
    const std::size_t hash = class_hash(pod);
    const auto [begin, end] = classes_by_hash_.equal_range(hash);
    const auto found =
        std::find_if(begin, end, [&](const auto& entry) { return belongs(pod, *entry.second, cluster_); });
    last_class_ = (found != end ? found : classes_by_hash_.emplace(hash, &add_class(pod)))->second;
  }
  return *last_class_;
}

// An overcommitted resource counts as none left, which still suits a pod that asks for none.
void SchedulingState::index_free_resources(NodeId id) {
  const NodeInfo& node_info = node_infos_[id];
  if (!node_info.readable && !node_info.removed && !node_info.closed) {
    // Its room is not known, so it is not passed over as full.
    constexpr std::int64_t any = std::numeric_limits<std::int64_t>::max();
    return free_resources_.set(id, {any, any, 1});
  }
  const Resources& taken = node_info.occupancy->requested;
  free_resources_.set(id, {std::max<std::int64_t>(node_info.allocatable->cpu - taken.cpu, 0),
                           std::max<std::int64_t>(node_info.allocatable->memory - taken.memory, 0),
                           node_info.removed || node_info.closed ? 0 : node_info.allocatable->pods - taken.pods});
}

NodeId SchedulingState::push_node(const NodePtr& like) {
  static const NodePods no_pods;
  const auto [entry, added] = shared_templates_.try_emplace(like.get());
  SharedTemplate& shared_template = entry->second;
  if (added) {
    shared_template = {like, *like, allocatable_of(*like), static_cast<ProfileId>(shared_templates_.size() - 1)};
    shared_template.node.name += imagined_suffix;
    Labels labels = *like->labels;
    labels[hostname_label] = shared_template.node.name;
    for (const auto& [key, value] : *like->labels) {
      if (value == per_node_label_value) {
        labels[key] = shared_template.node.name;
      }
    }
    shared_template.node.labels = std::move(labels);
  }
  const std::optional<NodeId> real_sibling = id_of(like->name);
  const auto id = static_cast<NodeId>(node_infos_.size());
  node_infos_.push_back({.node = &shared_template.node,
                         .allocatable = &shared_template.allocatable,
                         .csi = real_sibling ? node_infos_[*real_sibling].csi : nullptr,
                         .sibling = real_sibling ? node_infos_[*real_sibling].node : nullptr,
                         .occupancy = &no_pods,
                         .profile = shared_template.profile,
                         .serial = ++serial_,
                         .readable = like->usable()});
  index_free_resources(id);
  topology_.learn_node(id);
  topology_.count_node(id, 1);
  return id;
}

void SchedulingState::pop_node() {
  const auto id = static_cast<NodeId>(node_infos_.size() - 1);
  topology_.count_node(id, -1);
  volumes_.forget_node(id);
  node_infos_.pop_back();
}

void SchedulingState::set_removed(NodeId id, bool removed) {
  node_infos_[id].removed = removed;
  topology_.count_node(id, removed ? -1 : 1);
  index_free_resources(id);
}

void SchedulingState::set_closed(NodeId id, bool closed) {
  node_infos_[id].closed = closed;
  index_free_resources(id);
}

NodePods& SchedulingState::edit(NodeId id) {
  NodeInfo& node_info = node_infos_[id];
  if (!node_info.changed) {
    node_info.changed = std::make_unique<NodePods>(*node_info.occupancy);
    node_info.occupancy = node_info.changed.get();
  }
  return *node_info.changed;
}

void SchedulingState::attach(const PodPtr& pod, PodClass& pod_class, NodeId id, std::size_t position) {
  edit(id).add(position, pod, *pod_class.requests);
  count(pod_class, id, 1);
}

PodPtr SchedulingState::detach(PodClass& pod_class, NodeId id, std::size_t position) {
  PodPtr pod = edit(id).remove(position, *pod_class.requests);
  count(pod_class, id, -1);
  return pod;
}

void SchedulingState::count(PodClass& pod_class, NodeId id, std::int32_t sign) {
  index_free_resources(id);
  pod_class.placements += sign;
  topology_.count_pod(pod_class.class_state, id, sign);
  if (pod_class.uses_volumes) {
    volumes_.count_pod(pod_class.volumes, id, sign);
  }
}

bool SchedulingState::needs_only_room(PodClass& pod_class) {
  return pod_class.everywhere == Rule::None && !pod_class.doubtful && !pod_class.has_ports && !pod_class.uses_volumes &&
         !pod_class.traits.pinned && pod_class.requests->others.empty() &&
         topology_.unconstrained(pod_class.class_state);
}

Rule SchedulingState::check_rules(RulesId rules, NodeId id) {
  return rule_of(rules_caches_by_id_[rules]->at(node_infos_[id]));
}

Rule SchedulingState::check_alone(PodClass& pod_class, NodeId id) {
  const NodeInfo& node_info = node_infos_[id];
  if (node_info.removed) {
    return Rule::NodeRemoved;
  }
  if (pod_class.everywhere != Rule::None) {
    return pod_class.everywhere;
  }
  if (!node_info.readable) {
    return Rule::Unknown;
  }
  if (const Rule rule = check_node(pod_class.traits, node_info); rule != Rule::None) {
    return rule;
  }
  if (const Rule rule = check_resources(pod_class, node_info); rule != Rule::None) {
    return rule;
  }
  const Rule storage = pod_class.uses_volumes ? volumes_.check(pod_class.volumes, id) : Rule::None;
  if (refuses(storage)) {
    return storage;
  }
  if (const Rule rule = topology_.check(pod_class.class_state, id); rule != Rule::None) {
    return rule;
  }
  const bool doubtful = pod_class.doubtful || node_info.occupancy->unreadable > 0 ||
                        pod_class.traits.rules_cache->at(node_info).maybe_tainted;
  return doubtful ? Rule::Unknown : storage;
}

template <class Action>
void SchedulingState::with_nominees(const PodClass& pod_class, NodeId id, const Action& action) {
  const NodeInfo& node_info = node_infos_[id];
  if (!node_info.has_nominees || node_info.removed) {
    return;
  }
  std::vector<PodClass*> waiting;
  for (const PodPtr& nominee : node_info.host->nominees) {
    PodClass& other = class_of(*nominee);
    if (&other != &pod_class && other.placements == 0 && nominee->spec->priority >= pod_class.traits.spec->priority) {
      attach(nominee, other, id, node_info.occupancy->pods.size());
      waiting.push_back(&other);
    }
  }
  if (!waiting.empty()) {
    action();
  }
  for (; !waiting.empty(); waiting.pop_back()) {
    detach(*waiting.back(), id, node_info.occupancy->pods.size() - 1);
  }
}

// The nominees may or may not arrive, so the pod has to fit both with them and without.
Rule SchedulingState::check(PodClass& pod_class, NodeId id) {
  if (!node_infos_[id].has_nominees) {
    return check_alone(pod_class, id);
  }
  Rule with_nominated = Rule::None;
  with_nominees(pod_class, id, [&] { with_nominated = check_alone(pod_class, id); });
  if (refuses(with_nominated)) {
    return with_nominated;
  }
  const Rule alone = check_alone(pod_class, id);
  return alone == Rule::None ? with_nominated : alone;
}

std::string SchedulingState::explain(PodClass& pod_class, NodeId id) {
  const Rule rule = check(pod_class, id);
  std::string text;
  with_nominees(pod_class, id, [&] {
    if (check_alone(pod_class, id) == rule) {
      text = describe(rule, pod_class, node_infos_[id]);
    }
  });
  return text.empty() ? describe(rule, pod_class, node_infos_[id]) : text;
}

}  // namespace bellows::fit
