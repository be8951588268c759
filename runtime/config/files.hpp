#pragma once

#include <cstddef>
#include <string>

#include "api/result.hpp"

namespace bellows {

constexpr std::size_t max_config_file_mebibytes = 4;

// A kubeconfig, token or certificate file, without its byte order mark. The error names the path and the cause.
[[nodiscard]] Result<std::string> read_config_file(const std::string& path);

}  // namespace bellows
