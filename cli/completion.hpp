#pragma once

#include <vector>

#include "cli/command_line.hpp"

namespace bellows::cli {

// `bellows completion SHELL`. It reads `commands` when it runs, so it may be added to them, and they must outlive it.
[[nodiscard]] Command completion_command(const std::vector<Command>& commands);

}  // namespace bellows::cli
