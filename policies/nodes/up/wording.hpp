#pragma once

#include <span>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace bellows::nodes {

// "a, b and 7 more": the first name, and as many others as fit in `max_bytes`.
[[nodiscard]] inline std::string listed(std::span<const std::string_view> names, std::size_t max_bytes = 512) {
  std::string text;
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (at > 0 && text.size() + names[at].size() > max_bytes) {
      return fmt::format("{} and {} more", text, names.size() - at);
    }
    text.append(at > 0 ? ", " : "").append(names[at]);
  }
  return text;
}

}  // namespace bellows::nodes
