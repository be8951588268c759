#pragma once

#include <cstdint>
#include <random>

#include "api/time.hpp"

namespace bellows {

// The only source of chance. Each actor has its own, drawn from one seed, so that a test replays exactly.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  [[nodiscard]] std::uint64_t next() { return engine_(); }

  // From 0 to `count` - 1. `count` must be positive.
  [[nodiscard]] std::size_t below(std::size_t count) {
    return std::uniform_int_distribution<std::size_t>(0, count - 1)(engine_);
  }

  // Both ends included.
  [[nodiscard]] Duration between(Duration low, Duration high) {
    return Duration(std::uniform_int_distribution<Duration::rep>(low.count(), high.count())(engine_));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace bellows
