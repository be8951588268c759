#include "policies/nodes/up/headroom.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "policies/fit/resources.hpp"

namespace bellows::nodes {
namespace {

constexpr std::int64_t gib = std::int64_t{1024} * 1024 * 1024;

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

fit::Resources free_on(const NodeTemplate& node_template) {
  fit::Resources free = fit::allocatable_of(*node_template.node);
  for (const PodPtr& pod : node_template.overhead) {
    free -= fit::effective_requests(*pod->spec);
  }
  return free;
}

bool shares(const Labels& left, const Labels& right, std::string_view key) {
  const std::string* one = left.find(key);
  const std::string* other = right.find(key);
  return one != nullptr && other != nullptr && *one == *other;
}

bool same_labels(const Labels& left, const Labels& right, const std::vector<std::string>& ignored) {
  static constexpr std::array<std::string_view, 7> expected_to_differ{hostname_label,
                                                                      "topology.kubernetes.io/zone",
                                                                      "topology.kubernetes.io/region",
                                                                      "failure-domain.beta.kubernetes.io/zone",
                                                                      "failure-domain.beta.kubernetes.io/region",
                                                                      "beta.kubernetes.io/fluentd-ds-ready",
                                                                      "kops.k8s.io/instancegroup"};
  const auto agrees = [&](const Labels::Entry& label) {
    return shares(left, right, label.first) || std::ranges::count(expected_to_differ, label.first) > 0 ||
           std::ranges::count(ignored, label.first) > 0;
  };
  return std::ranges::all_of(left, agrees) && std::ranges::all_of(right, agrees);
}

}  // namespace

Headroom::Headroom(const Survey& survey, const Limits& limits)
    : survey_(&survey), limits_(&limits), totals_(cluster_totals(survey)), nodes_(usable_nodes(survey)) {
  for (const SurveyedGroup& group : survey.groups) {
    targets_.push_back(group.target);
    per_node_.push_back(group.node_template ? totals_of(*group.node_template->node) : Totals{});
    nodes_ += group.upcoming;
  }
}

void Headroom::grow(std::size_t group, std::int32_t count) {
  targets_[group] += count;
  totals_.add(per_node_[group], count);
  nodes_ += count;
}

std::int64_t Headroom::in_group(std::size_t group) const {
  return std::max<std::int64_t>(std::int64_t{survey_->groups[group].max} - targets_[group], 0);
}

std::int64_t Headroom::in_cluster() const {
  return limits_->max_nodes_total > 0 ? std::max<std::int64_t>(limits_->max_nodes_total - nodes_, 0)
                                      : std::numeric_limits<std::int32_t>::max();
}

std::vector<std::pair<std::string_view, std::int64_t>> Headroom::allowances(std::size_t group) const {
  std::vector<std::pair<std::string_view, std::int64_t>> result;
  const auto allow = [&](std::string_view resource, std::int64_t max, std::int64_t used, std::int64_t each) {
    if (max > 0 && each > 0) {
      result.emplace_back(resource, used < max ? (max - used) / each : 0);
    }
  };
  const Totals& node = per_node_[group];
  allow("cpu", limits_->cores.max, totals_.cores, node.cores);
  allow("memory", std::min(limits_->memory_gib.max, std::numeric_limits<std::int64_t>::max() / gib) * gib,
        totals_.memory, node.memory);
  for (const auto& [type, count] : node.gpus) {
    if (const auto limit = limits_->gpus.find(type); limit != limits_->gpus.end()) {
      const auto used = totals_.gpus.find(type);
      allow(type, limit->second.max, used == totals_.gpus.end() ? 0 : used->second, count);
    }
  }
  return result;
}

std::vector<std::string> Headroom::limits_passed(std::size_t group) const {
  std::vector<std::string> passed;
  for (const auto& [resource, nodes] : allowances(group)) {
    if (nodes == 0) {
      passed.emplace_back(resource);
    }
  }
  return passed;
}

std::int64_t Headroom::room(std::size_t group) const {
  std::int64_t least = obstacle(group) ? 0 : std::min(in_group(group), in_cluster());
  for (const auto& [resource, nodes] : allowances(group)) {
    least = std::min(least, nodes);
  }
  return least;
}

std::optional<Step> Headroom::obstacle(std::size_t group) const {
  const SurveyedGroup& surveyed = survey_->groups[group];
  if (surveyed.paused) {
    return Step{"GroupPaused", "node group is paused"};
  }
  if (!surveyed.healthy) {
    return Step{"GroupUnhealthy", "not ready for scale-up"};
  }
  if (surveyed.backoff) {
    return Step{"GroupBackedOff", "in backoff after failed scale-up"};
  }
  if (in_group(group) == 0) {
    return Step{"MaxGroupSizeReached", "max node group size reached"};
  }
  if (!surveyed.node_template) {
    return Step{"NoNodeTemplate", "not ready for scale-up"};
  }
  if (const std::vector<std::string> passed = limits_passed(group); !passed.empty()) {
    return Step{std::string(resource_limit_reason),
                fmt::format("max cluster {} limit reached", fmt::join(passed, ", "))};
  }
  if (in_cluster() == 0) {
    return Step{std::string(cluster_full_reason), "max total nodes in cluster reached"};
  }
  return std::nullopt;
}

bool similar(const NodeTemplate& left, const NodeTemplate& right, const BalanceSettings& settings) {
  const Node& one = *left.node;
  const Node& other = *right.node;
  if (!settings.labels.empty()) {
    return std::ranges::all_of(settings.labels,
                               [&](const std::string& key) { return shares(*one.labels, *other.labels, key); });
  }
  return same_capacity(one.capacity, other.capacity, settings.memory_ratio) &&
         same_labels(*one.labels, *other.labels, settings.ignored_labels) &&
         within(fit::allocatable_of(one), fit::allocatable_of(other), settings.allocatable_ratio) &&
         within(free_on(left), free_on(right), settings.free_ratio);
}

}  // namespace bellows::nodes
