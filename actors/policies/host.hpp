#pragma once

#include <vector>

#include "actors/policies/desk.hpp"
#include "actors/policies/environment.hpp"
#include "runtime/actor/supervisor.hpp"

namespace bellows {

// Runs each registered policy as the actor "policy/<name>", on a thread of its own.
[[nodiscard]] PolicyDesks spawn_policies(Supervisor& supervisor, const Clock& clock,
                                         const PolicyEnvironment& environment);

// A policy that throws over one query is replaced inside its actor, which the supervisor does not see.
[[nodiscard]] std::vector<ActorReport> with_policy_restarts(std::vector<ActorReport> reports, const PolicyDesks& desks);

}  // namespace bellows
