#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/virtual_replica_set.hpp"

namespace bellows::replicas {

using Ordinal = std::int32_t;

// One set's virtual replicas on each pod that has any.
using Shares = std::map<Ordinal, std::int64_t>;

struct PodName {
  std::string_view stateful_set;
  Ordinal ordinal;

  // Empty unless a StatefulSet could have given a pod this name, and a pool could use the pod.
  [[nodiscard]] static std::optional<PodName> parse(std::string_view name);
  [[nodiscard]] std::string text() const;
};

[[nodiscard]] std::int64_t total(const Shares& shares);

// Merges repeated names, and leaves out counts below 1 and names that are not the StatefulSet's.
[[nodiscard]] Shares to_shares(const std::vector<Placement>& placements, std::string_view stateful_set);
[[nodiscard]] std::vector<Placement> to_placements(const Shares& shares, std::string_view stateful_set);

}  // namespace bellows::replicas
