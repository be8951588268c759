#pragma once

#include <optional>
#include <string>

#include "runtime/actor/actor.hpp"
#include "runtime/kube/lease_gate.hpp"

namespace bellows {

// A term has begun, or there is none. It can arrive late: only the LeaseGate knows whether a term still lasts.
struct Leadership {
  std::optional<Term> term;
};

// Asks for the present Leadership and for every change. It replaces an earlier follower of the same name.
struct Follow {
  std::string follower;
  Recipient<Leadership> to;
};

struct Resigned {};

// Stop leading for good, and hand the Lease over if that is safe.
struct Resign {
  Reply<Resigned> reply;
};

using Elector = Actor<Follow, Resign>;

}  // namespace bellows
