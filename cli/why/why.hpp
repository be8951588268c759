#pragma once

#include "cli/command_line.hpp"

namespace bellows::cli {

// `bellows why KIND/NAME`: the running controller's recent Decisions about one object.
[[nodiscard]] Command why_command();

}  // namespace bellows::cli
