#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

namespace bellows::cel {

// A version as semver.org 2.0.0 defines it. It points into the text that it was read from.
struct Semver {
  std::array<std::int64_t, 3> numbers{};
  std::string_view prerelease;

  [[nodiscard]] static std::optional<Semver> parse(std::string_view text);

  // By precedence, in which build metadata plays no part.
  [[nodiscard]] std::strong_ordering operator<=>(const Semver& other) const;
  bool operator==(const Semver&) const = default;
};

}  // namespace bellows::cel
