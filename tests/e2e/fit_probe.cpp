// Reads one JSON list of Kubernetes objects a line. For each, prints the simulation's verdicts on its unbound pods, as
// {"namespace/pod": {"node": reason}}, with an empty reason where the pod fits. One that is no refusal begins with
// "unknown: ".
#include <algorithm>
#include <iostream>

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "api/decoding/decoder.hpp"
#include "policies/fit/cluster_snapshot.hpp"

namespace bellows::fit {
namespace {

Cluster cluster_of(Json objects) {
  Decoder decoder;
  Cluster cluster;
  for (const Kind kind : Cluster::kinds()) {
    Changes changes{.kind = kind, .state = CacheState::Live, .synced = true};
    for (const Json object : objects.items()) {
      if (resource_of(kind).kind == object["kind"].text()) {
        changes.items.push_back({nullptr, decoder.decode(kind, object)});
      }
    }
    cluster.apply(changes);
  }
  return cluster;
}

std::string verdicts(Json objects) {
  const Cluster cluster = cluster_of(objects);
  const ClusterSnapshot snapshot(cluster);
  boost::json::object pods;
  for (const PodPtr& pod : cluster.unbound()) {
    boost::json::object& nodes = pods[pod->key().text()].emplace_object();
    for (NodeId id = 0; id < snapshot.size(); ++id) {
      nodes[snapshot.node(id).name] =
          (snapshot.check(*pod, id).unknown() ? "unknown: " : "") + snapshot.explain(*pod, id);
    }
  }
  return boost::json::serialize(pods);
}

}  // namespace
}  // namespace bellows::fit

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    const bellows::Result<std::string> answer = bellows::decode_json(line, bellows::fit::verdicts);
    if (!answer) {
      std::cerr << answer.error() << '\n';
      return 2;
    }
    std::cout << *answer << '\n';
  }
}
