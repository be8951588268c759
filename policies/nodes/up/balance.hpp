#pragma once

#include "policies/nodes/settings.hpp"
#include "policies/nodes/survey.hpp"

namespace bellows::nodes {

// Whether nodes bought for one group may as well be the other's.
[[nodiscard]] bool similar(const NodeTemplate& left, const NodeTemplate& right, const BalanceSettings& settings);

}  // namespace bellows::nodes
