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

bool belongs(const Pod& pod, const Devices::Needs* devices, const PodClass& pod_class, const ClusterIndex& cluster) {
  const PodTraits& traits = pod_class.traits;
  return &*pod.spec == &*traits.spec && &*pod.labels == &*traits.labels && pod.ns == traits.ns &&
         pod.terminating == traits.terminating && pod.pinned_node == traits.pinned_node &&
         pod.claims == pod_class.claims && devices == pod_class.devices && pod.defect == pod_class.defect &&
         cluster.takes_no_room(pod) == pod_class.preemptible &&
         (is_individual(pod) ? identity(pod) == pod_class.individual : pod_class.individual.empty());
}

std::size_t class_hash(const Pod& pod, const Devices::Needs* devices) {
  const std::string_view claim = pod.claims.empty() ? std::string_view() : pod.claims.front().name;
  const std::string_view distinction = is_nominated(pod) ? pod.name : claim;
  return boost::hash_value(std::tuple(&*pod.spec, &*pod.labels, devices, std::string_view(pod.ns), distinction,
                                      std::string_view(*pod.pinned_node)));
}

bool refuses(Rule rule) { return FitResult{rule}.refused(); }

}  // namespace

SchedulingState::SchedulingState(const ClusterIndex& cluster)
    : cluster_(cluster),
      node_infos_(real_node_infos(cluster)),
      real_nodes_(static_cast<NodeId>(node_infos_.size())),
      devices_(cluster, node_infos_),
      filters_(make_filters(cluster, node_infos_, devices_)) {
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

PodClass& SchedulingState::add_class(const Pod& pod, const Devices::Needs* devices) {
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
  pod_class.devices = devices;
  pod_class.defect = pod.defect;
  pod_class.individual = is_individual(pod) ? identity(pod) : "";
  pod_class.id = static_cast<ClassId>(classes_.size() - 1);
  static const Resources nothing;
  pod_class.preemptible = cluster_.takes_no_room(pod);
  pod_class.requests = pod_class.preemptible ? &nothing : &requirements.requests;
  pod_class.has_ports = !spec.host_ports.empty();
  pod_class.nominated = is_nominated(pod);
  if (!pod.usable()) {
    pod_class.judge_everywhere(Rule::Unknown, fmt::format("the pod cannot be read: {}", *pod.defect));
  } else if (spec.gated) {
    pod_class.judge_everywhere(Rule::Gated, "waiting for scheduling gates");
  }
  for (const std::unique_ptr<Filter>& filter : filters_) {
    if (filter->prepare(pod, pod_class)) {
      pod_class.filters.push_back(filter.get());
    }
  }
  return pod_class;
}

PodClass& SchedulingState::class_of(const Pod& pod) {
  const Devices::Needs* devices = pod.spec->resource_claims.empty() ? nullptr : &devices_.needs_of(pod);
  if (last_class_ == nullptr || !belongs(pod, devices, *last_class_, cluster_)) {
    const std::size_t hash = class_hash(pod, devices);
    const auto [begin, end] = classes_by_hash_.equal_range(hash);
    const auto found =
        std::find_if(begin, end, [&](const auto& entry) { return belongs(pod, devices, *entry.second, cluster_); });
    last_class_ = (found != end ? found : classes_by_hash_.emplace(hash, &add_class(pod, devices)))->second;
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
  for (const std::unique_ptr<Filter>& filter : filters_) {
    filter->push_node(id);
  }
  return id;
}

void SchedulingState::pop_node() {
  const auto id = static_cast<NodeId>(node_infos_.size() - 1);
  for (const std::unique_ptr<Filter>& filter : filters_) {
    filter->pop_node(id);
  }
  node_infos_.pop_back();
}

void SchedulingState::set_removed(NodeId id, bool removed) {
  node_infos_[id].removed = removed;
  for (const std::unique_ptr<Filter>& filter : filters_) {
    filter->count_node(id, removed ? -1 : 1);
  }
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
  for (Filter* filter : pod_class.filters) {
    filter->count_pod(pod_class, id, sign);
  }
}

bool SchedulingState::needs_only_room(PodClass& pod_class) {
  return pod_class.everywhere == Rule::None &&
         std::ranges::all_of(pod_class.filters, [&](Filter* filter) { return filter->needs_only_room(pod_class); });
}

Rule SchedulingState::check_rules(RulesId rules, NodeId id) {
  return rules_caches_by_id_[rules]->at(node_infos_[id]).rule();
}

// The first refusal, or else the first doubt.
SchedulingState::Finding SchedulingState::check_alone(PodClass& pod_class, NodeId id) {
  const NodeInfo& node_info = node_infos_[id];
  if (node_info.removed) {
    return {Rule::NodeRemoved};
  }
  if (pod_class.everywhere != Rule::None) {
    return {pod_class.everywhere};
  }
  if (!node_info.readable) {
    return {Rule::Unknown};
  }
  Finding doubt;
  for (Filter* filter : pod_class.filters) {
    const Rule rule = filter->check(pod_class, id);
    if (refuses(rule)) {
      return {rule, filter};
    }
    if (rule == Rule::Unknown && doubt.filter == nullptr) {
      doubt = {rule, filter};
    }
  }
  return doubt;
}

std::string SchedulingState::describe(Finding finding, PodClass& pod_class, NodeId id) const {
  if (finding.filter != nullptr) {
    return finding.filter->explain(finding.rule, pod_class, id);
  }
  if (finding.rule == Rule::NodeRemoved) {
    return "node(s) were removed";
  }
  if (finding.rule == Rule::None || pod_class.everywhere != Rule::None) {
    return pod_class.why_everywhere;
  }
  return fmt::format("the node cannot be read: {}", *node_infos_[id].node->defect);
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
    return check_alone(pod_class, id).rule;
  }
  Rule with_nominated = Rule::None;
  with_nominees(pod_class, id, [&] { with_nominated = check_alone(pod_class, id).rule; });
  if (refuses(with_nominated)) {
    return with_nominated;
  }
  const Rule alone = check_alone(pod_class, id).rule;
  return alone == Rule::None ? with_nominated : alone;
}

std::string SchedulingState::explain(PodClass& pod_class, NodeId id) {
  const Rule rule = check(pod_class, id);
  std::string text;
  with_nominees(pod_class, id, [&] {
    if (const Finding finding = check_alone(pod_class, id); finding.rule == rule) {
      text = describe(finding, pod_class, id);
    }
  });
  return text.empty() ? describe(check_alone(pod_class, id), pod_class, id) : text;
}

}  // namespace bellows::fit
