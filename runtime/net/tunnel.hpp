#pragma once

#include "runtime/config/cluster_config.hpp"
#include "runtime/net/connection.hpp"

namespace bellows {

// Turns a connection to a proxy into one to `server`, by HTTP CONNECT or SOCKS5. Failures throw std::runtime_error.
Task open_tunnel(Connection& connection, const Proxy& proxy, const NetAddress& server);

}  // namespace bellows
