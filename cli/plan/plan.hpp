#pragma once

#include <string>
#include <vector>

#include "model/decision.hpp"

namespace bellows::cli {

// What the controllers would do now.
struct Plan {
  std::vector<Decision> decisions;
  // Sentences on what could not be known, and bears on more than one decision.
  std::vector<std::string> unknowns;
  bool complete = true;  // Everything that it needs could be listed.
};

// The reason codes of the steps that only a plan has.
inline constexpr const char* not_known_step = "NotKnown";
inline constexpr const char* after_timer_step = "AfterTimer";

}  // namespace bellows::cli
