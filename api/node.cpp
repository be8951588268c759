#include "api/node.hpp"

namespace bellows {
namespace {

// An effect that we do not know is taken to bar pods.
Taint::Effect decode_effect(std::string_view text) {
  if (text == "PreferNoSchedule") {
    return Taint::Effect::PreferNoSchedule;
  }
  return text == "NoExecute" ? Taint::Effect::NoExecute : Taint::Effect::NoSchedule;
}

}  // namespace

void decode_node(Json json, Node& node) {
  const Json spec = json["spec"];
  node.cordoned = spec["unschedulable"].boolean().value_or(false);
  for (const Json taint : spec["taints"].items()) {
    node.taints.push_back({taint["key"].string(), taint["value"].string(), decode_effect(taint["effect"].text())});
  }
}

}  // namespace bellows
