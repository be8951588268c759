#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/config/yaml.hpp"

namespace bellows {

// The JSON of an unquoted scalar, unless it is a string. Infinity and NaN, which JSON lacks, stay strings.
[[nodiscard]] std::optional<std::string> typed_scalar(std::string_view text, YamlScalars scalars);

void append_json_string(std::string& json, std::string_view text);

}  // namespace bellows
