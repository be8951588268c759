#pragma once

#include <cstdint>
#include <string>

#include "cli/plan/plan.hpp"

namespace bellows::cli {

enum class PlanFormat : std::uint8_t { Table, Wide, Json };

// Wide is the table with every step. Whatever objects hold stays text.
[[nodiscard]] std::string report(const Plan& plan, PlanFormat format);

}  // namespace bellows::cli
