#pragma once

#include <vector>

#include "cli/why/decision_history.hpp"
#include "cli/why/object_query.hpp"
#include "runtime/net/transport.hpp"

namespace bellows::cli::why {

// Asks an admin endpoint for the object's own history, then for those of whatever scales it. None if it knows nothing.
// A standby is an error, which names the holder.
[[nodiscard]] Result<std::vector<DecisionHistory>> inquire(Transport& admin, const ObjectQuery& question);

// Asks it for the report on the nodes' cost, as text or as JSON.
[[nodiscard]] Result<std::string> inquire_cost(Transport& admin, bool json);

}  // namespace bellows::cli::why
