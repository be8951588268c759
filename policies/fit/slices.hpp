#pragma once

#include <span>
#include <vector>

#include "api/core/devices.hpp"

namespace bellows::fit {

// The readable slices that are of their pool's newest generation, by driver, pool and name.
[[nodiscard]] std::vector<ResourceSlicePtr> current_slices(std::vector<ResourceSlicePtr> slices);

// Splits what current_slices() has returned by pool.
[[nodiscard]] std::vector<std::span<const ResourceSlicePtr>> pools_of(std::span<const ResourceSlicePtr> current);

// Whether the driver has published as many slices as it says that the pool has.
[[nodiscard]] inline bool is_complete(std::span<const ResourceSlicePtr> pool) {
  return std::ssize(pool) == pool.front()->pool_slices;
}

}  // namespace bellows::fit
