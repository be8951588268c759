#include <algorithm>

#include "policies/replicas/strategy.hpp"

namespace bellows::replicas {
namespace {

// Fills the pods that a set already uses, then the lowest ordinals, so that the highest can be removed.
class Pack final : public Strategy {
 public:
  void add(Room& room, Shares& shares, std::int64_t count) const override {
    const auto fill = [&](Ordinal ordinal) {
      const std::int64_t taken = std::min(count, room.free(ordinal));
      room.shift(shares, ordinal, taken);
      count -= taken;
    };
    for (const auto& [ordinal, share] : shares) {
      fill(ordinal);
    }
    while (count > 0 && !room.with_room().empty()) {
      fill(*room.with_room().begin());
    }
  }

  void remove(Room& room, Shares& shares, std::int64_t count) const override {
    while (count > 0) {
      const auto [ordinal, share] = *shares.rbegin();
      const std::int64_t taken = std::min(count, share);
      room.shift(shares, ordinal, -taken);
      count -= taken;
    }
  }

  // A hole in a lower pod is no reason to restart a consumer.
  Balance rebalance(Room& /*room*/, Shares& /*shares*/) const override { return Balance::Even; }
  [[nodiscard]] bool rebalances() const override { return false; }
};

const Registration<Pack> registration{"Pack", "Fills the lowest ordinals first"};

}  // namespace
}  // namespace bellows::replicas
