#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/result.hpp"

namespace bellows {

// Cuts a watch's bytes, which arrive split anywhere, into its events: one a line.
class WatchFramer {
 public:
  static constexpr std::size_t max_event_bytes = std::size_t{16} << 20;
  // Buffers that an event has stretched beyond this are given back after it.
  static constexpr std::size_t ordinary_bytes = std::size_t{256} << 10;

  void append(std::string_view bytes) { buffer_.append(bytes); }
  // The next whole line that is not blank, valid until the next call. Empty if more bytes are needed. Fails as
  // soon as a line is over the limit, whole or not.
  [[nodiscard]] Result<std::optional<std::string_view>> next();

  // Whether an event has begun and not ended, once next() has come back empty.
  [[nodiscard]] bool inside_event() const { return !buffer_.empty(); }

 private:
  void discard_consumed();

  std::string buffer_;
  std::size_t consumed_ = 0;
  std::size_t searched_ = 0;  // No line ends between `consumed_` and here.
};

}  // namespace bellows
