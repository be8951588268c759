#pragma once

#include <string>

#include "api/json.hpp"

namespace bellows::cli {

// One document, laid out as kubectl does but with the keys in their own order, and ending in a newline.
[[nodiscard]] std::string write_yaml(Json document);
[[nodiscard]] std::string write_json(Json document);

}  // namespace bellows::cli
