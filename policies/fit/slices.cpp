#include "policies/fit/slices.hpp"

#include <algorithm>
#include <tuple>

namespace bellows::fit {
namespace {

bool in_one_pool(const ResourceSlice& left, const ResourceSlice& right) {
  return left.driver == right.driver && left.pool == right.pool;
}

}  // namespace

std::vector<ResourceSlicePtr> current_slices(std::vector<ResourceSlicePtr> slices) {
  std::erase_if(slices, [](const ResourceSlicePtr& each) { return !each->usable(); });
  std::ranges::sort(slices, [](const ResourceSlicePtr& left, const ResourceSlicePtr& right) {
    return std::tie(left->driver, left->pool, right->pool_generation, left->name) <
           std::tie(right->driver, right->pool, left->pool_generation, right->name);
  });
  std::vector<ResourceSlicePtr> current;
  for (ResourceSlicePtr& each : slices) {
    if (current.empty() || !in_one_pool(*current.back(), *each) ||
        current.back()->pool_generation == each->pool_generation) {
      current.push_back(std::move(each));
    }
  }
  return current;
}

std::vector<std::span<const ResourceSlicePtr>> pools_of(std::span<const ResourceSlicePtr> current) {
  std::vector<std::span<const ResourceSlicePtr>> pools;
  for (auto begin = current.begin(); begin != current.end();) {
    const auto end = std::find_if_not(begin, current.end(),
                                      [&begin](const ResourceSlicePtr& each) { return in_one_pool(*each, **begin); });
    pools.emplace_back(begin, end);
    begin = end;
  }
  return pools;
}

}  // namespace bellows::fit
