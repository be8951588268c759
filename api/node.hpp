#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/object.hpp"

namespace bellows {

struct Taint {
  enum class Effect : std::uint8_t { NoSchedule, PreferNoSchedule, NoExecute };

  std::string key;
  std::string value;
  Effect effect = Effect::NoSchedule;

  // Whether it keeps pods off, as opposed to merely putting them off.
  [[nodiscard]] bool bars() const { return effect != Effect::PreferNoSchedule; }
  auto operator<=>(const Taint&) const = default;
};

struct Node : Object {
  bool cordoned = false;
  std::vector<Taint> taints;
};

using NodePtr = std::shared_ptr<const Node>;

// Fills in what Node adds to Object. Throws DecodeError.
void decode_node(Json json, Node& node);

}  // namespace bellows
