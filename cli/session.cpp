#include "cli/session.hpp"

#include <future>

namespace bellows::cli {

Result<Cluster> find_cluster(const ConfigRequest& request) {
  return load_cluster_config(request).and_then([](const ClusterConfig& config) {
    return Connector::make(config, {.user_agent = "bellows/" BELLOWS_VERSION})
        .map([&config](const Connector& connector) { return Cluster{config, connector}; });
  });
}

HttpResult fetch(Transport& transport, HttpRequest request) {
  const auto answer = std::make_shared<std::promise<HttpResult>>();
  std::future<HttpResult> awaited = answer->get_future();
  transport.send(std::move(request), [answer](HttpResult result) { answer->set_value(std::move(result)); });
  return awaited.get();
}

}  // namespace bellows::cli
