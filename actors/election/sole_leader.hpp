#pragma once

#include "actors/election/tenure.hpp"

namespace bellows {

// The elector of a process that takes no Lease: it has one term, which never ends.
class SoleLeader final : public Elector {
 public:
  SoleLeader(Context& /*context*/, const Address& /*self*/, std::shared_ptr<LeaseGate> gate)
      : tenure_(std::move(gate)) {
    tenure_.begin(Instant::max());
  }

  void on(Follow follow) override { tenure_.add(std::move(follow)); }

  void on(Resign resign) override {
    tenure_.end();
    resign.reply({});
  }

 private:
  Tenure tenure_;
};

}  // namespace bellows
