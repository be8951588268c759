// Keeps `spare` replicas above what the metrics ask for, so that a burst finds pods already running.

#include <algorithm>

#include <fmt/core.h>

#include "model/policy.hpp"

namespace {

class Headroom final : public bellows::ReplicaPolicy {
 public:
  void advise(const bellows::ReplicaQuery& query, bellows::PolicyReply reply) override {
    query.params.only({"spare"});
    const int spare = *query.params.required("spare").integer({.min = 0, .max = 1000});
    const int needed = std::min(query.recommended.value_or(0), query.max_replicas - spare);
    reply.at_least(needed + spare, "Headroom", fmt::format("keeping {} spare", spare));
  }
};

const bellows::Registration<Headroom> registration{"headroom", "Keeps spare replicas above the recommendation"};

}  // namespace
