#pragma once

#include <cstdint>

#include "api/replica_pool.hpp"
#include "policies/replicas/room.hpp"

namespace bellows::replicas {

enum class Balance : std::uint8_t {
  Even,
  Cramped,  // It could be more even if some full pod had room.
};

// Which pods one set grows on and shrinks from. All of the set's shares are on open pods.
class Strategy {
 public:
  virtual ~Strategy() = default;

  // As many of `count` as there is room for.
  virtual void add(Room& room, Shares& shares, std::int64_t count) const = 0;
  virtual void remove(Room& room, Shares& shares, std::int64_t count) const = 0;
  // Moves virtual replicas for as long as that spreads the set better.
  [[nodiscard]] virtual Balance rebalance(Room& room, Shares& shares) const = 0;
};

[[nodiscard]] const Strategy& pack();
[[nodiscard]] const Strategy& spread();

[[nodiscard]] inline const Strategy& strategy_for(PlacementStrategy name) {
  return name == PlacementStrategy::Pack ? pack() : spread();
}

}  // namespace bellows::replicas
