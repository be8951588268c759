#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/condition.hpp"
#include "api/core/resource_list.hpp"
#include "api/object.hpp"

namespace bellows {

inline constexpr std::string_view hostname_label = "kubernetes.io/hostname";

struct Taint {
  enum class Effect : std::uint8_t { NoSchedule, PreferNoSchedule, NoExecute };

  std::string key;
  std::string value;
  Effect effect = Effect::NoSchedule;
  std::optional<WallTime> added;

  // Whether the scheduler must obey it. PreferNoSchedule is only a preference.
  [[nodiscard]] bool bars() const { return effect != Effect::PreferNoSchedule; }
  auto operator<=>(const Taint&) const = default;
};

// An effect that we do not know is taken to bar pods.
[[nodiscard]] Taint::Effect parse_taint_effect(std::string_view text);
[[nodiscard]] std::string_view to_string(Taint::Effect effect);
// The JSON text of spec.taints. A merge patch replaces the whole list, so send the node's resourceVersion with it.
[[nodiscard]] std::string encode(const std::vector<Taint>& taints);

struct NodeCondition {
  ConditionStatus status = ConditionStatus::Unknown;
  WallTime since{};
};

struct ResourceSlice;
using ResourceSlicePtr = std::shared_ptr<const ResourceSlice>;

struct Node : Object {
  Labels annotations;  // Only those that Bellows reads.
  std::string provider_id;
  bool cordoned = false;
  std::vector<Taint> taints;
  ResourceList capacity;
  ResourceList allocatable;
  std::optional<NodeCondition> ready;
  std::optional<NodeCondition> disk_pressure;
  std::optional<NodeCondition> network_unavailable;
  // The devices that a node made from a template or a description will have. A real node's are objects of their own.
  std::vector<ResourceSlicePtr> slices;
};

using NodePtr = std::shared_ptr<const Node>;

void decode_node(Json json, Node& node);

}  // namespace bellows
