#include "policies/nodes/up/idle_accelerators.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "policies/nodes/accelerators.hpp"
#include "policies/nodes/dra_devices.hpp"
#include "policies/nodes/roles.hpp"

namespace bellows::nodes {
namespace {

// 0 if the text does not begin with one.
double leading_count(std::string_view text) {
  std::uint32_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count;
}

std::string_view label_of(const Node& node, const std::string& key) {
  const std::string* value = node.labels->find(key);
  return value == nullptr ? std::string_view{} : *value;
}

// The count that follows the word, as in "mig-3g.40gb". 0 if there is none.
double count_after(std::string_view word, std::string_view text) {
  const std::size_t at = text.find(word);
  return at == std::string_view::npos ? 0 : leading_count(text.substr(at + word.size()));
}

// How much of a device one unit of the resource is, by the labels of NVIDIA's GPU feature discovery.
double share_of_device(std::string_view resource, double offered, const Node& node) {
  constexpr std::string_view renamed = ".shared";
  const std::string name(resource.ends_with(renamed) ? resource.substr(0, resource.size() - renamed.size()) : resource);
  const double count = leading_count(label_of(node, name + ".count"));
  const double replicas = leading_count(label_of(node, name + ".replicas"));
  const double share = count > 0 ? std::min(count / offered, 1.0) : 1 / std::max(replicas, 1.0);
  const double slices = std::max(count_after("/mig-", name), count_after("-MIG-", label_of(node, name + ".product")));
  return slices > 0 ? share * std::min(slices / mig_slices_per_gpu, 1.0) : share;
}

double dra_accelerators(std::span<const ResourceSlicePtr> slices, const NodeGroup& group) {
  double offered = 0;
  for (const ResourceSlicePtr& slice : slices) {
    for (const Device& device : slice->devices) {
      offered += is_accelerator_driver(slice->driver, group.declared->dra_driver) ? offered_size_of(device) : 0;
    }
  }
  return offered;
}

// For a node that offers none as a resource or in a ResourceSlice.
double unoffered_devices(const Node& node, const NodeGroup& group) {
  double declared = 0;
  for (const auto& [name, amount] : group.declared->devices) {
    declared += is_accelerator(name) ? static_cast<double>(amount.saturated_value()) : 0;
  }
  return std::max({declared, static_cast<double>(group.declared->gpu_count),
                   leading_count(label_of(node, "nvidia.com/gpu.count")),
                   label_of(node, group.gpu_label).empty() ? 0.0 : 1.0});
}

double idle_devices(const Estimate& estimate, const Node& node, std::span<const ResourceSlicePtr> slices,
                    const NodeGroup& group) {
  double idle = 0;
  bool offers_any = false;
  for (const auto& [name, amount] : node.allocatable) {
    if (amount > Quantity() && (is_accelerator(name) || group.declared->devices.find(name) != nullptr)) {
      const auto offered = static_cast<double>(amount.saturated_value());
      const double* requested = estimate.others_requested.find(name);
      idle +=
          (offered * estimate.nodes - (requested == nullptr ? 0 : *requested)) * share_of_device(name, offered, node);
      offers_any = true;
    }
  }
  // A device plugin and a DRA driver on one node offer the same devices.
  if (!offers_any) {
    const double in_slices = dra_accelerators(slices, group);
    idle = (in_slices > 0 ? in_slices : unoffered_devices(node, group)) * estimate.nodes;
  }
  for (const auto& [driver, claimed] : estimate.devices_claimed) {
    if (is_accelerator_driver(driver, group.declared->dra_driver)) {
      // Sums of sevenths are not exact.
      idle = idle - claimed > 1e-6 ? idle - claimed : 0;
    }
  }
  return idle;
}

}  // namespace

double idle_accelerators(const Estimate& estimate, const Node& node, const NodeGroup& group) {
  return idle_devices(estimate, node, node.slices, group);
}

double accelerators_of(const Node& node, std::span<const ResourceSlicePtr> slices, const NodeGroup& group) {
  return idle_devices({.nodes = 1}, node, slices, group);
}

}  // namespace bellows::nodes
