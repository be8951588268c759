#pragma once

#include <string>
#include <utility>

#include <tl/expected.hpp>

namespace bellows {

// A value, or why there is none. The default error is one sentence for a person to read.
template <class T, class Error = std::string>
using Result = tl::expected<T, Error>;

template <class Error>
[[nodiscard]] tl::unexpected<Error> failure(Error error) {
  return tl::unexpected<Error>(std::move(error));
}

[[nodiscard]] inline tl::unexpected<std::string> failure(const char* message) { return failure(std::string(message)); }

}  // namespace bellows
