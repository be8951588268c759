#include "policies/fit/device_pools.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "policies/fit/slices.hpp"

namespace bellows::fit {
namespace {

// Empty if there is none.
std::string_view repeated_device(std::span<const ResourceSlicePtr> pool) {
  std::vector<std::string_view> names;
  for (const ResourceSlicePtr& slice : pool) {
    for (const Device& device : slice->devices) {
      names.emplace_back(device.name);
    }
  }
  std::ranges::sort(names);
  const auto found = std::ranges::adjacent_find(names);
  return found == names.end() ? std::string_view() : *found;
}

}  // namespace

std::int32_t* DevicePools::claims_on(const std::string& driver, const std::string& pool, const std::string& device) {
  const auto [entry, added] = counters_.try_emplace({driver, pool, device});
  if (added) {
    const auto found = cluster_.allocated_devices.find({driver, pool, device});
    entry->second = found == cluster_.allocated_devices.end() ? 0 : found->second;
  }
  return &entry->second;
}

const std::vector<DevicePools::Offer>& DevicePools::offers_of(const ResourceSlice& slice) {
  const auto [entry, added] = real_offers_.try_emplace(&slice);
  if (added) {
    for (const Device& device : slice.devices) {
      entry->second.push_back(
          {&slice, &device, claims_on(slice.driver, slice.pool, device.name), !slice.node_name.empty()});
    }
  }
  return entry->second;
}

void DevicePools::add_pools(const std::vector<ResourceSlicePtr>& slices, bool imagined, Reachable& reachable) {
  if (const auto bad = std::ranges::find(slices, false, &ResourceSlice::usable); bad != slices.end()) {
    reachable.unreadable = fmt::format("ResourceSlice {} cannot be read: {}", (*bad)->name, *(*bad)->defect);
  }
  const std::vector<ResourceSlicePtr> current = current_slices(slices);
  for (const std::span<const ResourceSlicePtr> pool : pools_of(current)) {
    const ResourceSlice& first = *pool.front();
    if (const std::string_view name = repeated_device(pool); !name.empty()) {
      reachable.invalid = fmt::format("the pool {} of {} lists the device {} twice", first.pool, first.driver, name);
    }
    if (!is_complete(pool)) {
      reachable.incomplete = fmt::format("a request is for all devices, and the pool {} of {} has {} of its {} slices",
                                         first.pool, first.driver, pool.size(), first.pool_slices);
    }
  }
  for (const ResourceSlicePtr& slice : current) {
    if (!imagined) {
      std::ranges::copy(offers_of(*slice), std::back_inserter(reachable.offers));
      continue;
    }
    for (const Device& device : slice->devices) {
      reachable.offers.push_back({slice.get(), &device, &reachable.own_counters.emplace_front(0), true});
    }
  }
}

const DevicePools::Reachable& DevicePools::from(NodeId id) {
  const auto [entry, added] = nodes_.try_emplace(id);
  Reachable& reachable = entry->second;
  if (!added || !cluster_.knows_devices()) {
    return reachable;
  }
  const Node& node = *node_infos_[id].node;
  add_pools(node.slices, true, reachable);
  std::vector<ResourceSlicePtr> real = cluster_.slices_naming(node.name);
  for (const ResourceSlicePtr& slice : cluster_.slices_naming("")) {
    if (!slice->node_selector || slice->node_selector->matches(node)) {
      real.push_back(slice);
    }
  }
  add_pools(real, false, reachable);
  return reachable;
}

}  // namespace bellows::fit
