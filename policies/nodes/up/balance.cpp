#include "policies/nodes/up/balance.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "api/core/devices.hpp"
#include "policies/fit/cluster_snapshot.hpp"
#include "policies/nodes/template_labels.hpp"

namespace bellows::nodes {
namespace {

bool within(std::int64_t left, std::int64_t right, double ratio) {
  const auto one = static_cast<double>(left);
  const auto other = static_cast<double>(right);
  return left == right || std::abs(one - other) <= std::max(one, other) * ratio;
}

bool within(const fit::Resources& left, const fit::Resources& right, double ratio) {
  const auto others_within = [ratio](const fit::Resources& one, const fit::Resources& other) {
    return std::ranges::all_of(one.others,
                               [&](const auto& entry) { return within(entry.second, other.of(entry.first), ratio); });
  };
  return within(left.cpu, right.cpu, ratio) && within(left.memory, right.memory, ratio) &&
         within(left.pods, right.pods, ratio) && others_within(left, right) && others_within(right, left);
}

bool same_capacity(const ResourceList& left, const ResourceList& right, double memory_ratio) {
  return std::ranges::equal(left, right, [memory_ratio](const auto& one, const auto& other) {
    return one.first == other.first &&
           (one.first == "memory" ? within(one.second.saturated_value(), other.second.saturated_value(), memory_ratio)
                                  : one.second == other.second);
  });
}

fit::Resources free_on(const TemplateNode& node_template) {
  fit::Resources free = fit::allocatable_of(*node_template.node);
  for (const PodPtr& pod : node_template.overhead) {
    free -= fit::effective_requests(*pod->spec);
  }
  return free;
}

FlatMap<std::size_t> devices_by_driver(const Node& node) {
  FlatMap<std::size_t> counts;
  for (const ResourceSlicePtr& slice : node.slices) {
    if (!slice->devices.empty()) {
      counts[slice->driver] += slice->devices.size();
    }
  }
  return counts;
}

bool shares(const Labels& left, const Labels& right, std::string_view key) {
  const std::string* one = left.find(key);
  const std::string* other = right.find(key);
  return one != nullptr && other != nullptr && *one == *other;
}

bool same_labels(const Labels& left, const Labels& right, const std::vector<std::string>& ignored) {
  static constexpr std::array<std::string_view, 5> expected_to_differ{
      hostname_label, "topology.kubernetes.io/zone", "topology.kubernetes.io/region",
      "beta.kubernetes.io/fluentd-ds-ready", "kops.k8s.io/instancegroup"};
  const auto agrees = [&](const Labels::Entry& label) {
    return shares(left, right, label.first) || std::ranges::count(expected_to_differ, label.first) > 0 ||
           std::ranges::count(ignored, label.first) > 0 || is_derived_label(label.first) ||
           label.second == fit::per_node_label_value;
  };
  return std::ranges::all_of(left, agrees) && std::ranges::all_of(right, agrees);
}

}  // namespace

bool similar(const TemplateNode& left, const TemplateNode& right, const BalanceSettings& settings) {
  const Node& one = *left.node;
  const Node& other = *right.node;
  if (!settings.labels.empty()) {
    return std::ranges::all_of(settings.labels,
                               [&](const std::string& key) { return shares(*one.labels, *other.labels, key); });
  }
  return same_capacity(one.capacity, other.capacity, settings.memory_ratio) &&
         devices_by_driver(one) == devices_by_driver(other) &&
         same_labels(*one.labels, *other.labels, settings.ignored_labels) &&
         within(fit::allocatable_of(one), fit::allocatable_of(other), settings.allocatable_ratio) &&
         within(free_on(left), free_on(right), settings.free_ratio);
}

}  // namespace bellows::nodes
