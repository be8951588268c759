#pragma once

#include "cli/command_line.hpp"

namespace bellows::cli {

// `bellows plan`.
[[nodiscard]] Command plan_command();

}  // namespace bellows::cli
