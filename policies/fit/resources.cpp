#include "policies/fit/resources.hpp"

#include <algorithm>

namespace bellows::fit {
namespace {

constexpr std::int64_t most_requested = std::int64_t{1} << 50;

void add(ResourceList& sum, const ResourceList& list) {
  for (const auto& [name, amount] : list) {
    sum[name] += amount;
  }
}

Resources capped(const ResourceList& list, std::int64_t cap) {
  const auto bounded = [cap](std::int64_t amount) { return std::clamp<std::int64_t>(amount, 0, cap); };
  Resources resources;
  for (const auto& [name, amount] : list) {
    if (name == "cpu") {
      resources.cpu = bounded(amount.saturated_milli());
    } else if (name == "memory") {
      resources.memory = bounded(amount.saturated_value());
    } else if (name == "pods") {
      resources.pods = bounded(amount.saturated_value());
    } else if (amount > Quantity{}) {
      resources.others[name] = bounded(amount.saturated_value());
    }
  }
  return resources;
}

Resources& add(Resources& sum, const Resources& other, std::int64_t sign) {
  sum.cpu += sign * other.cpu;
  sum.memory += sign * other.memory;
  sum.pods += sign * other.pods;
  for (const auto& [name, amount] : other.others) {
    sum.others[name] += sign * amount;
  }
  return sum;
}

}  // namespace

std::int64_t Resources::of(std::string_view name) const {
  if (name == "cpu") {
    return cpu;
  }
  if (name == "memory") {
    return memory;
  }
  if (name == "pods") {
    return pods;
  }
  const std::int64_t* amount = others.find(name);
  return amount == nullptr ? 0 : *amount;
}

Resources& Resources::operator+=(const Resources& other) { return add(*this, other, 1); }

Resources& Resources::operator-=(const Resources& other) { return add(*this, other, -1); }

Resources effective_requests(const PodSpec& spec) {
  // Init containers come first, so at each of them `running` holds just the sidecars before it.
  ResourceList running;
  ResourceList peak;
  for (const Container& container : spec.containers) {
    if (container.role != Container::Role::Init) {
      add(running, container.resizing ? *container.resizing : container.requests);
      continue;
    }
    for (const auto& [name, amount] : container.requests) {
      Quantity step = running[name];
      step += amount;
      peak[name] = std::max(peak[name], step);
    }
  }
  for (const auto& [name, amount] : peak) {
    running[name] = std::max(running[name], amount);
  }
  for (const auto& [name, amount] : spec.pod_requests) {
    if (name == "cpu" || name == "memory" || name.starts_with("hugepages-")) {
      running[name] = amount;
    }
  }
  add(running, spec.overhead);
  Resources requests = capped(running, most_requested);
  requests.pods = 1;
  return requests;
}

// One less than the cap on requests, so that a request that was capped fits nowhere.
Resources allocatable_of(const Node& node) { return capped(node.allocatable, most_requested - 1); }

bool admits(const Pod& pod, const Node& node) {
  const NodeRules& rules = pod.spec->node_rules;
  return (pod.pinned_node->empty() || *pod.pinned_node == node.name) && rules.selects(node) &&
         rules.barred_by(node) == nullptr;
}

}  // namespace bellows::fit
