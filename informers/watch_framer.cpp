#include "informers/watch_framer.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "api/text.hpp"

namespace bellows {

Result<std::optional<std::string_view>> WatchFramer::next() {
  while (true) {
    const std::size_t end = std::min(buffer_.find('\n', searched_), buffer_.size());
    if (end - consumed_ > max_event_bytes) {
      return failure(fmt::format("an event is larger than the limit of {} MiB", max_event_bytes >> 20));
    }
    if (end == buffer_.size()) {
      discard_consumed();
      return std::nullopt;
    }
    const std::string_view line = trimmed(std::string_view(buffer_).substr(consumed_, end - consumed_));
    consumed_ = searched_ = end + 1;
    if (!line.empty()) {
      return line;
    }
  }
}

void WatchFramer::discard_consumed() {
  buffer_.erase(0, consumed_);
  if (consumed_ > 0 && buffer_.capacity() > ordinary_bytes) {
    buffer_.shrink_to_fit();
  }
  consumed_ = 0;
  searched_ = buffer_.size();
}

}  // namespace bellows
