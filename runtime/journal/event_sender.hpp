#pragma once

#include <list>

#include <prometheus/counter.h>

#include "runtime/journal/event_correlator.hpp"
#include "runtime/kube/api.hpp"

namespace prometheus {
class Registry;
}

namespace bellows {

// Writes Events from a bounded queue, one at a time, so that they keep their order and leave the rate limit to others.
class EventSender {
 public:
  EventSender(Context& context, ApiClient::Address client, prometheus::Registry& registry);

  // Never waits: a full queue drops the Event.
  void send(Term term, EventRecord record);

 private:
  struct Pending {
    Term term;
    EventRecord record;
    bool exists;  // As far as is known.
    int failures = 0;
  };

  void write_first();
  void answered(const ApiResult& result);
  void finish_first();
  void drop(const EventRecord& record, std::string_view cause);

  Context& context_;
  Api api_;
  prometheus::Counter& dropped_;
  std::list<Pending> queue_;  // The first is in flight, or waits for its next try.
  Timer retry_;
  Instant quiet_until_{};
};

}  // namespace bellows
