#pragma once

#include <map>
#include <string>

#include "api/object.hpp"

namespace bellows {

struct ConfigMap : Object {
  using Data = std::map<std::string, std::string>;

  std::string controller_uid;  // Empty if no owner is its controller.
  Data data;
};

using ConfigMapPtr = std::shared_ptr<const ConfigMap>;

// Fills in what ConfigMap adds to Object. Throws DecodeError.
void decode_config_map(Json json, ConfigMap& config_map);

}  // namespace bellows
