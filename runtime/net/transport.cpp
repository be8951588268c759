#include "runtime/net/transport.hpp"

#include <algorithm>

#include "api/resource.hpp"

namespace bellows {

std::string HttpRequest::target_now() const {
  if (!server_deadline) {
    return target;
  }
  const auto left = std::chrono::floor<std::chrono::milliseconds>(server_deadline->at - server_deadline->clock->boot());
  // The server takes 0 for its default of a minute.
  return with_query(target, {{"timeout", format_duration(std::max(left, 1ms))}});
}

}  // namespace bellows
