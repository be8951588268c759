#pragma once

#include "runtime/net/http_server.hpp"

namespace bellows {

// The page for people: one document that holds its own style and script, and reads the JSON routes beside it.
[[nodiscard]] ServerResponse admin_page();

}  // namespace bellows
