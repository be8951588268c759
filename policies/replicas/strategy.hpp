#pragma once

#include <cstdint>
#include <string_view>

#include "model/registry.hpp"
#include "policies/replicas/room.hpp"

namespace bellows::replicas {

enum class Balance : std::uint8_t {
  Even,
  Cramped,  // It could be more even if some full pod had room.
};

// Which pods one set grows on and shrinks from. All of the set's shares are on open pods. Change them only through
// Room::shift(), and overfill no pod. A Registration makes a strategy known to a pool's spec.strategy.
class Strategy {
 public:
  virtual ~Strategy() = default;

  // As many of `count` as there is room for.
  virtual void add(Room& room, Shares& shares, std::int64_t count) const = 0;
  virtual void remove(Room& room, Shares& shares, std::int64_t count) const = 0;
  // Moves virtual replicas for as long as that spreads the set better.
  [[nodiscard]] virtual Balance rebalance(Room& room, Shares& shares) const = 0;
  // Saying no saves the calls of a rebalance() that never moves anything.
  [[nodiscard]] virtual bool rebalances() const { return true; }

  using Extension = Strategy;
  static constexpr std::string_view noun = "placement strategy";
  using Factory = const Strategy& (*)();

  template <class T>
  [[nodiscard]] static Factory factory() {
    return shared_instance<Strategy, T>;
  }
};

// Null if there is none of that name.
[[nodiscard]] inline const Strategy* find_strategy(std::string_view name) {
  const auto* entry = Registry<Strategy>::global().find(name);
  return entry == nullptr ? nullptr : &entry->make();
}

}  // namespace bellows::replicas
