#pragma once

#include <list>
#include <optional>

#include "actors/nodes/autoscaling_context.hpp"
#include "policies/nodes/down/removal.hpp"

namespace bellows::nodes {

// Evicts the pods of one node, band by band, and waits until they have gone. It never deletes a pod: the Eviction API
// is what keeps disruption budgets.
class Evictions {
 public:
  // With `by_rank`, a band's pods are evicted in the order of their EvictionRank, without waiting for any to end.
  Evictions(AutoscalingContext& shared, const Lifetime& owner, std::string node, const std::vector<PodPtr>& pods,
            bool by_rank);
  Evictions(const Evictions&) = delete;
  Evictions& operator=(const Evictions&) = delete;

  // True once all have gone. The error says which pod would not.
  [[nodiscard]] Result<bool> advance();

 private:
  struct EvictedPod {
    PodPtr pod;
    EvictionRank rank;
    Instant next_try{};
    bool asking = false;
    bool seen = false;                 // In the cache, which can be behind the list that named the pod.
    std::optional<Instant> gone_by{};  // Set once its eviction has been accepted.
    std::string refusal{};
  };

  [[nodiscard]] bool has_gone(EvictedPod& eviction) const;
  void ask(EvictedPod& eviction);
  [[nodiscard]] Result<bool> give_up(const EvictedPod& eviction, const std::string& why);

  AutoscalingContext& shared_;
  std::string node_;
  Lifetime lifetime_;
  std::list<EvictedPod> evicted_pods_;  // Lowest band first, and then highest rank.
  Instant progress_at_;
};

}  // namespace bellows::nodes
