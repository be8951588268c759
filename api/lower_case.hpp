#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace bellows {

[[nodiscard]] inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char each) { return std::tolower(each); });
  return lower;
}

}  // namespace bellows
