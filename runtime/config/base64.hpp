#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bellows {

[[nodiscard]] std::string encode_base64(std::string_view bytes);
// Line breaks are skipped.
[[nodiscard]] std::optional<std::string> decode_base64(std::string_view text);

}  // namespace bellows
