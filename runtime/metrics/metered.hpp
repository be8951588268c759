#pragma once

#include <memory>
#include <string>

#include "runtime/net/transport.hpp"

namespace prometheus {
class Registry;
}

namespace bellows {

// The same transport, with its requests counted in rest_client_requests_total.
[[nodiscard]] std::shared_ptr<Transport> metered(std::shared_ptr<Transport> transport, std::string host,
                                                 const std::shared_ptr<prometheus::Registry>& registry);

}  // namespace bellows
