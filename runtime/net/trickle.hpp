#pragma once

#include <string_view>

namespace bellows {

// Whether one read of a watch shows that it can be left alone for a moment: it gave few events, and none in part.
[[nodiscard]] inline bool is_trickle(std::string_view bytes) {
  return bytes.size() < (std::size_t{32} << 10) && bytes.ends_with('\n');
}

}  // namespace bellows
