#pragma once

#include "api/time.hpp"

namespace bellows {

// The only source of time, so that tests can supply their own. Any thread may read it.
class Clock {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual Instant boot() const = 0;
  [[nodiscard]] virtual WallTime wall() const = 0;
  [[nodiscard]] Now now() const { return {boot(), wall()}; }
};

class SystemClock final : public Clock {
 public:
  [[nodiscard]] Instant boot() const override;
  [[nodiscard]] WallTime wall() const override;
};

}  // namespace bellows
