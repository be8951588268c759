#include "policies/nodes/down/removal.hpp"

#include <algorithm>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>

namespace bellows::nodes {

bool scale_down_disabled(const Node& node) {
  const std::string* value = node.annotations.find(disabled_annotation);
  return value != nullptr && *value == "true";
}

bool deletion_delayed(const Node& node) {
  return std::ranges::any_of(node.annotations, [](const auto& annotation) {
    return annotation.first.starts_with("delay-deletion.cluster-autoscaler.kubernetes.io/");
  });
}

std::optional<std::string> reason_not_to_shrink(const std::string& id, const NodeGroup* group) {
  if (group == nullptr || group->max == 0) {
    return id + " is no longer autoscaled";
  }
  if (group->fault) {
    return fmt::format("for {}, {}", id, group->fault->message);
  }
  if (group->paused || group->rolling_out) {
    return fmt::format("{} is {}", id, group->paused ? "paused" : "being rolled out");
  }
  return std::nullopt;
}

EvictionBand band_of(const Pod& pod, const DrainSettings& settings) {
  const std::map<std::int32_t, std::int32_t>& bands = settings.grace_by_priority;
  if (bands.empty()) {
    return {0, std::chrono::seconds(settings.max_grace_seconds)};
  }
  const auto above = bands.upper_bound(pod.spec->priority);
  const auto& [priority, seconds] = above == bands.begin() ? *above : *std::prev(above);
  return {priority, std::chrono::seconds(seconds)};
}

EvictionRank eviction_rank(const Pod& pod, const fit::Resources& requests) {
  const PodSpec& spec = *pod.spec;
  const bool constrained = !spec.anti_affinity.empty() || !spec.spread.empty() || !spec.host_ports.empty() ||
                           !pod.claims.empty() || !spec.resource_claims.empty();
  return {constrained, size_of(requests.cpu, requests.memory)};
}

Write evict(const Pod& pod, const DrainSettings& settings) {
  const std::chrono::seconds grace =
      std::min(pod.spec->termination_grace.value_or(30s), band_of(pod, settings).max_grace);
  const boost::json::object eviction{
      {"apiVersion", "policy/v1"},
      {"kind", "Eviction"},
      {"metadata", {{"namespace", pod.ns}, {"name", pod.name}}},
      {"deleteOptions",
       {{"gracePeriodSeconds", grace.count()}, {"preconditions", boost::json::object{{"uid", pod.uid}}}}}};
  return {.verb = Write::Verb::Create, .path = pod.path("eviction"), .body = boost::json::serialize(eviction)};
}

void EvictedPods::add(const std::vector<PodPtr>& pods, const fit::Cluster& cluster) {
  std::set<std::string_view> added;
  for (const PodPtr& pod : pods) {
    ++count_;
    earlier_.insert(pod->uid);
    if (const std::string& controller = pod->controller->uid; !controller.empty()) {
      if (!lost_.contains(controller)) {
        added.insert(controller);
      }
      // The successor of a terminating pod may be there already.
      lost_[controller] += pod->terminating ? 0 : 1;
    }
  }
  const auto note = [&](const std::vector<PodPtr>& others) {
    for (const PodPtr& pod : others) {
      if (added.contains(pod->controller->uid)) {
        earlier_.insert(pod->uid);
      }
    }
  };
  note(cluster.unbound());
  for (const NodePtr& node : cluster.nodes()) {
    note(cluster.pods_on(node->name));
  }
}

bool EvictedPods::succeeded_by(const Pod& pod) const {
  return lost_.contains(pod.controller->uid) && !earlier_.contains(pod.uid);
}

bool EvictedPods::all_succeeded(const fit::Cluster& cluster) const {
  std::map<std::string, std::int32_t> lacking = lost_;
  for (const NodePtr& node : cluster.nodes()) {
    for (const PodPtr& pod : cluster.pods_on(node->name)) {
      if (succeeded_by(*pod)) {
        --lacking[pod->controller->uid];
      }
    }
  }
  return std::ranges::all_of(lacking, [](const auto& each) { return each.second <= 0; });
}

bool evicts_daemon_set_pod(const Pod& pod, bool node_was_empty, const DrainSettings& settings) {
  const std::string* own = pod.annotations->find("cluster-autoscaler.kubernetes.io/enable-ds-eviction");
  if (own != nullptr && (*own == "true" || *own == "false")) {
    return *own == "true";
  }
  return node_was_empty ? settings.evict_daemon_sets_from_empty : settings.evict_daemon_sets_from_occupied;
}

}  // namespace bellows::nodes
