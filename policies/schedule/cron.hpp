#pragma once

#include <bitset>
#include <chrono>
#include <optional>
#include <string_view>

#include "api/result.hpp"

namespace bellows::schedule {

// What a clock on the wall shows, in no particular time zone.
using LocalMinute = std::chrono::local_time<std::chrono::minutes>;

// Five fields: minute, hour, day of month, month, day of week. If both day fields are restricted, either may match.
class Cron {
 public:
  // Also refuses an expression that names no real date, so every Cron matches at least once in eight years.
  [[nodiscard]] static Result<Cron> parse(std::string_view text);

  [[nodiscard]] LocalMinute at_or_before(LocalMinute minute) const { return *search(minute, -1); }
  [[nodiscard]] LocalMinute after(LocalMinute minute) const { return *search(minute + std::chrono::minutes(1), 1); }

  bool operator==(const Cron&) const = default;

  struct Field {
    std::bitset<60> values;
    bool restricted = true;

    bool operator==(const Field&) const = default;
  };

 private:
  Cron() = default;

  [[nodiscard]] bool matches(std::chrono::local_days day) const;
  // The first match from `from` on, going forwards (1) or backwards (-1).
  [[nodiscard]] std::optional<LocalMinute> search(LocalMinute from, int direction) const;

  Field minutes_;
  Field hours_;
  Field days_;
  Field months_;
  Field weekdays_;
};

}  // namespace bellows::schedule
