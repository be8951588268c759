#pragma once

#include "cli/command_line.hpp"
#include "cli/run_options.hpp"

namespace bellows::cli {

// Runs the controllers until SIGTERM or SIGINT, then ends the process. It returns only if it cannot start.
[[nodiscard]] Exit run(RunOptions options);

}  // namespace bellows::cli
