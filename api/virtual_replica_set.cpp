#include "api/virtual_replica_set.hpp"

#include <algorithm>

#include <boost/json/value.hpp>

namespace bellows {
namespace {

SetStatus decode_status(Json json) {
  SetStatus status{.observed_generation = json["observedGeneration"].int64().value_or(0),
                   .replicas = json["replicas"].int64().value_or(0),
                   .pending = json["pending"].int64().value_or(0),
                   .selector = json["selector"].string(),
                   .conditions = Conditions::decode(json["conditions"])};
  for (const Json entry : json["placements"].items()) {
    status.placements.push_back({entry["podName"].string(), entry["vreplicas"].int32().value_or(0)});
  }
  return status;
}

}  // namespace

std::int64_t total(const std::vector<Placement>& placements) {
  std::int64_t sum = 0;
  for (const Placement& placement : placements) {
    sum += std::max(placement.vreplicas, 0);
  }
  return sum;
}

boost::json::value SetStatus::encode() const {
  boost::json::array entries;
  for (const auto& [pod_name, vreplicas] : placements) {
    entries.push_back({{"podName", pod_name}, {"vreplicas", vreplicas}});
  }
  return {{"observedGeneration", observed_generation},
          {"replicas", replicas},
          {"pending", pending},
          {"selector", selector},
          {"placements", entries.empty() ? boost::json::value() : boost::json::value(std::move(entries))},
          {"conditions", conditions.encode()}};
}

std::int64_t VirtualReplicaSet::asked() const {
  if (terminating) {
    return 0;
  }
  return usable() ? replicas : std::min<std::int64_t>(total(status.placements), max_set_replicas);
}

void decode_virtual_replica_set(Json json, VirtualReplicaSet& set) {
  const Json spec = json.required("spec");
  const std::string_view pool_namespace = spec["poolNamespace"].text();
  set.pool = {std::string(pool_namespace.empty() ? set.ns : pool_namespace), spec.required("pool").string()};
  set.status = decode_status(json["status"]);
  set.replicas = spec["replicas"].int32_in(0, max_set_replicas).value_or(1);
}

}  // namespace bellows
