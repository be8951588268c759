#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/result.hpp"
#include "runtime/config/cluster_config.hpp"

namespace bellows {

[[nodiscard]] bool is_ip_address(const std::string& host);
// "localhost", or an address of the loopback interface. No name is resolved.
[[nodiscard]] bool is_loopback(const std::string& host);

// A URL may hold a password, so no error quotes it.
[[nodiscard]] Result<ServerUrl> parse_server_url(std::string_view text, std::string_view default_scheme);
[[nodiscard]] Result<Proxy> parse_proxy_url(std::string_view text);

[[nodiscard]] std::string format_server_url(const ServerUrl& url);

// The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY, or their lower-case twins, choose for the server.
[[nodiscard]] Result<std::optional<Proxy>> proxy_from_environment(const ServerUrl& server,
                                                                  const Environment& environment);

}  // namespace bellows
