// Keeps `spare` replicas above what the metrics ask for, so that a burst finds pods already running.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "model/policy.hpp"

namespace {

class Headroom final : public bellows::ReplicaPolicy {
 public:
  void advise(const bellows::ReplicaQuery& query, bellows::PolicyReply reply) override {
    query.params.only({"spare"});
    const int spare = *query.params.required("spare").integer({.min = 0, .max = 1000});
    int needed = std::min(query.recommended.value_or(0), query.max_replicas - spare);

    // New pods count as busy until they have samples. Adding spares for those would never end. And a floor acts at
    // once, so one that followed every wobble would start and stop a pod each time.
    std::erase_if(settling_, [&query](const auto& entry) { return entry.second.until <= query.now; });
    if (const auto found = settling_.find(query.uid); found != settling_.end() && needed <= query.current) {
      needed = found->second.needed;
    } else if (needed + spare > query.current) {
      settling_[query.uid] = {needed, query.now + std::chrono::minutes(2)};
    }
    reply.at_least(needed + spare, "Headroom", fmt::format("keeping {} spare", spare));
  }

 private:
  struct Raise {
    int needed = 0;
    bellows::WallTime until;
  };
  std::map<std::string, Raise> settling_;  // By the autoscaler's UID.
};

const bellows::Registration<Headroom> registration{"headroom", "Keeps spare replicas above the recommendation"};

}  // namespace
