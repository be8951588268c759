#pragma once

#include <string>

#include "model/changes.hpp"
#include "runtime/actor/actor.hpp"

namespace bellows {

// Starts the subscriber from nothing: its first batch adds every cached object. It replaces an earlier subscription
// of the same name.
struct Subscribe {
  std::string subscriber;
  Recipient<Changes> to;
};

// The subscriber has applied its last batch. Until then it is sent no other, and changes coalesce by key.
struct Acknowledge {
  std::string subscriber;
};

// For a subscriber that must see everything written before now, which a watch that lags cannot promise. The informer
// lists afresh, and puts the ticket in the batch that follows.
struct Relist {
  std::string subscriber;
  std::uint64_t ticket;
};

// The one cache of one kind.
using Informer = Actor<Subscribe, Acknowledge, Relist>;

}  // namespace bellows
