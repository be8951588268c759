#pragma once

#include <string>
#include <vector>

#include "api/result.hpp"

namespace bellows {

// Each document of a YAML or JSON text that is not empty, as JSON, with aliases and `<<` resolved. Unquoted `true`,
// `false` and whole numbers keep their type; every other scalar is a string. Too deep or too large a document is
// refused before it is built.
[[nodiscard]] Result<std::vector<std::string>> yaml_to_json(const std::string& text);

}  // namespace bellows
