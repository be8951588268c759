#pragma once

#include <map>
#include <memory>
#include <tuple>

#include <prometheus/counter.h>
#include <prometheus/family.h>

#include "runtime/journal/decision_log.hpp"
#include "runtime/journal/event_sender.hpp"
#include "runtime/journal/journal.hpp"

namespace bellows {

class JournalActor final : public Journal {
 public:
  JournalActor(Context& context, const Address& self, ApiClient::Address client,
               std::shared_ptr<prometheus::Registry> registry);

  void on(Record record) override;
  void on(Recall recall) override;

 private:
  void count(const Decision& decision);
  void raise_events(Term term, Decision& decision);

  Context& context_;
  std::shared_ptr<prometheus::Registry> registry_;
  prometheus::Family<prometheus::Counter>& decisions_total_;
  // Asking the family each time would build and hash a map of labels for every decision.
  std::map<std::tuple<Controller, bool, std::string>, prometheus::Counter*, std::less<>> counters_;
  DecisionLog decisions_{{}};
  EventCorrelator correlator_;
  EventSender sender_;
};

}  // namespace bellows
