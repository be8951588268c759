#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "api/result.hpp"
#include "policies/nodes/settings.hpp"

namespace bellows::nodes {

// "10%", "3", or "0;start=0 8 * * 1-5;end=0 18 * * 1-5;timeZone=Europe/Berlin".
[[nodiscard]] Result<ReplacementBudget> parse_replacement_budget(std::string_view text);

// What the budgets allow at one moment.
struct Allowance {
  std::int32_t replacements = 0;
  std::string budget;             // The text of the one that allows the fewest.
  std::optional<WallTime> until;  // When a window next opens or closes.
};

// The default budget applies while no other does. `nodes` are those in autoscaled groups.
[[nodiscard]] Allowance allowance_of(std::span<const ReplacementBudget> budgets, std::int64_t nodes, WallTime now);

}  // namespace bellows::nodes
