#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "api/result.hpp"
#include "runtime/config/yaml.hpp"

namespace bellows::cli {

// Opens each file that the paths stand for. The error names the file, and the line of a TextError that `use` throws.
[[nodiscard]] Result<void> for_each_input(const std::vector<std::string>& paths, std::uint64_t max_mebibytes,
                                          const std::function<void(const std::string& name, const ReadBytes&)>& use);

}  // namespace bellows::cli
