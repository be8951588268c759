#pragma once

#include "cli/command_line.hpp"

namespace bellows::cli {

// `bellows run`. It ends the process itself on SIGTERM or SIGINT, and returns only if it cannot start.
[[nodiscard]] Command run_command();

}  // namespace bellows::cli
