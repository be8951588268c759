#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bellows::fuzz {

// Each takes any bytes at all, and throws if a property of its parser does not hold for them.
void quantity(const std::string& input);
void time(const std::string& input);
void selector(const std::string& input);
void cron(const std::string& input);
void watch(const std::string& input);
void decoders(const std::string& input);
void extender(const std::string& input);
void manifests(const std::string& input);
void csv(const std::string& input);
void device_selector(const std::string& input);

struct Target {
  std::string_view name;  // Also that of its folder under inputs/.
  void (*check)(const std::string& input);
};

inline constexpr std::array<Target, 10> targets{{{"quantity", quantity},
                                                 {"time", time},
                                                 {"selector", selector},
                                                 {"cron", cron},
                                                 {"watch", watch},
                                                 {"decoders", decoders},
                                                 {"extender", extender},
                                                 {"manifests", manifests},
                                                 {"csv", csv},
                                                 {"cel", device_selector}}};

inline void require(bool holds, const char* property) {
  if (!holds) {
    throw std::logic_error(std::string("it is not true that ") + property);
  }
}

// For a target's own choices, which must be the same when an input is replayed.
[[nodiscard]] inline std::minstd_rand random_for(std::string_view input) {
  return std::minstd_rand(std::hash<std::string_view>()(input));
}

}  // namespace bellows::fuzz
