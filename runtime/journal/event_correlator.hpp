#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/decision.hpp"
#include "model/write.hpp"
#include "runtime/journal/lru.hpp"
#include "runtime/token_bucket.hpp"

namespace bellows {

// A core/v1 Event object, as it should now stand on the server.
struct EventRecord {
  std::string name;
  Controller controller{};
  Subject subject;
  Event event;
  std::int32_t count = 1;
  WallTime first{};
  WallTime last{};

  [[nodiscard]] Write create() const;
  // For an object that an earlier record of the same name has created.
  [[nodiscard]] Write patch() const;
};

// Keeps a busy object from flooding the cluster with Events: repeats are counted on one Event, many messages for one
// reason are combined, and each object has a rate limit.
class EventCorrelator {
 public:
  // Empty when the rate limit holds the Event back. It is counted all the same.
  [[nodiscard]] std::optional<EventRecord> correlate(Controller controller, const Subject& subject, Event event,
                                                     Now now);

 private:
  // A hash stands for each key and message, whose texts would take several times the memory.
  using Digest = std::size_t;

  struct Similar {
    std::vector<Digest> messages;
    Instant last_seen{};
  };

  struct Series {
    std::uint64_t id = 0;  // Ends the Event's name.
    WallTime first{};
    std::int32_t count = 0;
  };

  static constexpr std::size_t keys_remembered = 4096;

  [[nodiscard]] bool combines(Digest reason, Digest message, Instant now);

  Lru<Digest, Similar> similar_{keys_remembered};
  Lru<Digest, Series> series_{keys_remembered};
  Lru<Digest, TokenBucket> limits_{keys_remembered};
  std::uint64_t last_id_ = 0;
};

}  // namespace bellows
