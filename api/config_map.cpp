#include "api/config_map.hpp"

namespace bellows {

void decode_config_map(Json json, ConfigMap& config_map) {
  for (const Json owner : json["metadata"]["ownerReferences"].items()) {
    if (owner["controller"].boolean().value_or(false)) {
      config_map.controller_uid = owner["uid"].text();
    }
  }
  for (const auto& [key, value] : json["data"].fields()) {
    config_map.data.emplace(key, value.text());
  }
}

}  // namespace bellows
