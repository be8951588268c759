#pragma once

#include <cstdint>

namespace bellows {

// How a computed status differs from the stored one, which decides how soon it is written. In order of urgency.
enum class StatusChange : std::uint8_t {
  None,
  Readings,  // Only figures that change all the time, or the wording of what still holds: it can wait.
  Material,
};

}  // namespace bellows
