#include "policies/nodes/down/removal.hpp"

#include <algorithm>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

namespace bellows::nodes {
namespace {

// Its value says whether the cordon is ours too.
constexpr std::string_view removal_annotation = "bellows.dev/removal";
constexpr std::string_view tainted = "tainted";
constexpr std::string_view tainted_and_cordoned = "tainted-and-cordoned";

// The list of taints without the key, and with `added` under it if that is given.
boost::json::value taints_with(const Node& node, std::string_view key,
                               std::optional<std::pair<Taint::Effect, WallTime>> added) {
  std::vector<Taint> taints = node.taints;
  std::erase_if(taints, [key](const Taint& taint) { return taint.key == key; });
  if (added) {
    taints.push_back({std::string(key), std::to_string(added->second.time_since_epoch() / 1s), added->first});
  }
  return boost::json::parse(encode(taints));
}

Write patch_node(const Node& node, boost::json::object spec, boost::json::value note) {
  boost::json::object patch;
  patch["spec"] = std::move(spec);
  patch["metadata"].emplace_object()["annotations"].emplace_object()[removal_annotation] = std::move(note);
  return Write::patch(node, std::move(patch));
}

}  // namespace

bool has_taint(const Node& node, std::string_view key) { return std::ranges::count(node.taints, key, &Taint::key) > 0; }

bool drained_by_bellows(const Node& node) { return node.annotations.find(removal_annotation) != nullptr; }

bool abandoned(const Node& node, WallTime now) {
  const auto taint = std::ranges::find(node.taints, deletion_taint, &Taint::key);
  const Result<Duration> tainted_at = taint == node.taints.end() ? 0s : parse_duration(taint->value + "s");
  return now - WallTime(tainted_at.value_or(0s)) >= 1h;
}

Write set_candidate_taint(const Node& node, bool wanted, WallTime now) {
  const auto added = wanted ? std::optional(std::pair(Taint::Effect::PreferNoSchedule, now)) : std::nullopt;
  return Write::patch(
      node, boost::json::object{{"spec", boost::json::object{{"taints", taints_with(node, candidate_taint, added)}}}});
}

Write begin_removal(const Node& node, const DrainSettings& settings, WallTime now) {
  boost::json::object spec{{"taints", taints_with(node, deletion_taint, {{Taint::Effect::NoSchedule, now}})}};
  const bool cordon = settings.cordon && !node.cordoned;
  if (cordon) {
    spec["unschedulable"] = true;
  }
  return patch_node(node, std::move(spec), boost::json::string(cordon ? tainted_and_cordoned : tainted));
}

Write undo_removal(const Node& node, const DrainSettings& settings) {
  boost::json::object spec{{"taints", taints_with(node, deletion_taint, std::nullopt)}};
  // A taint without the annotation is cluster-autoscaler's, which cordons by the same flag.
  const std::string* note = node.annotations.find(removal_annotation);
  if (note != nullptr ? *note == tainted_and_cordoned : settings.cordon) {
    spec["unschedulable"] = nullptr;
  }
  return patch_node(node, std::move(spec), nullptr);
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

bool evicts_daemon_set_pod(const Pod& pod, bool node_was_empty, const DrainSettings& settings) {
  const std::string* own = pod.annotations->find("cluster-autoscaler.kubernetes.io/enable-ds-eviction");
  if (own != nullptr && (*own == "true" || *own == "false")) {
    return *own == "true";
  }
  return node_was_empty ? settings.evict_daemon_sets_from_empty : settings.evict_daemon_sets_from_occupied;
}

std::optional<std::string> deletion_delay(const Node& node) {
  for (const auto& [key, value] : node.annotations) {
    if (key.starts_with("delay-deletion.cluster-autoscaler.kubernetes.io/")) {
      return key;
    }
  }
  return std::nullopt;
}

std::int32_t surplus(const NodeGroup& group) {
  const auto staying = std::ranges::count_if(
      group.instances, [](const Instance& each) { return each.state != Instance::State::Deleting; });
  return static_cast<std::int32_t>(staying) - group.target;
}

std::int32_t marked(const NodeGroup& group) {
  return static_cast<std::int32_t>(std::ranges::count_if(
      group.instances, [](const Instance& each) { return each.marked && each.state != Instance::State::Deleting; }));
}

std::optional<std::string> reason_to_keep(const NodeGroup& group, const Instance& instance) {
  if (!instance.deletable) {
    return "it has no Machine that could be marked for deletion";
  }
  if (group.paused || group.rolling_out) {
    return fmt::format("{} is {}", group.id, group.paused ? "paused" : "being rolled out");
  }
  if (group.target <= group.min) {
    return fmt::format("{} is at its minimum size", group.id);
  }
  return std::nullopt;
}

}  // namespace bellows::nodes
