#include "actors/nodes/evictions.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "model/reason.hpp"
#include "policies/nodes/down/removal.hpp"

namespace bellows::nodes {
namespace {

constexpr Duration eviction_retry_interval = 10s;
constexpr Duration grace_margin = 30s;

}  // namespace

Evictions::Evictions(AutoscalingContext& shared, const Lifetime& owner, std::string node,
                     const std::vector<PodPtr>& pods, bool by_rank)
    : shared_(shared), node_(std::move(node)), lifetime_(owner.child()), progress_at_(shared.session.now()) {
  for (const PodPtr& pod : pods) {
    evicted_pods_.push_back({pod, by_rank ? eviction_rank(*pod, fit::effective_requests(*pod->spec)) : EvictionRank{}});
  }
  evicted_pods_.sort([](const EvictedPod& left, const EvictedPod& right) { return left.rank > right.rank; });
  const DrainSettings& settings = shared.options.settings.drain;
  evicted_pods_.sort([&settings](const EvictedPod& left, const EvictedPod& right) {
    return band_of(*left.pod, settings).priority < band_of(*right.pod, settings).priority;
  });
}

Result<bool> Evictions::advance() {
  const DrainSettings& settings = shared_.options.settings.drain;
  const Instant now = shared_.session.now();
  // A budget may only be waiting for the pod before, so the time allowed counts from the last progress.
  if (evicted_pods_.remove_if([this](EvictedPod& eviction) { return !eviction.asking && has_gone(eviction); }) > 0) {
    progress_at_ = now;
  }
  const bool some_leaving =
      std::ranges::any_of(evicted_pods_, [](const EvictedPod& each) { return each.gone_by.has_value(); });
  // Pods of a lower rank wait for a later call, so that the pods that take their places reach the scheduler in order.
  std::optional<EvictionRank> asking;
  for (EvictedPod& eviction : evicted_pods_) {
    if (band_of(*eviction.pod, settings).priority != band_of(*evicted_pods_.front().pod, settings).priority) {
      break;
    }
    if (eviction.gone_by && now >= *eviction.gone_by) {
      return give_up(eviction, "was evicted, and has outlasted its grace period");
    }
    if (eviction.gone_by || now < eviction.next_try || asking > eviction.rank) {
      continue;
    }
    asking = eviction.rank;
    if (eviction.asking) {
      continue;
    }
    if (!eviction.refusal.empty() && !some_leaving && now >= progress_at_ + settings.max_eviction_time) {
      return give_up(eviction, "cannot be evicted: " + eviction.refusal);
    }
    ask(eviction);
  }
  return evicted_pods_.empty();
}

bool Evictions::has_gone(EvictedPod& eviction) const {
  const std::vector<PodPtr>& present = shared_.view.cluster().pods_on(node_);
  const bool there =
      std::ranges::any_of(present, [&eviction](const PodPtr& pod) { return pod->uid == eviction.pod->uid; });
  eviction.seen = eviction.seen || there;
  return !there && (eviction.seen || eviction.gone_by);
}

void Evictions::ask(EvictedPod& eviction) {
  const DrainSettings& settings = shared_.options.settings.drain;
  eviction.asking = true;
  shared_.session.api().owned_by(lifetime_).write(
      shared_.session.term(), evict(*eviction.pod, settings), [this, &eviction, &settings](const ApiResult& answer) {
        const Instant now = shared_.session.now();
        eviction.asking = false;
        // A conflict may mean that another pod has the name, or just that the budget was being updated. The cache
        // tells.
        if (!answer && answer.error().kind != ApiError::Kind::NotFound) {
          eviction.refusal = answer.error().message;
          eviction.next_try = now + eviction_retry_interval;
          return;
        }
        progress_at_ = now;
        eviction.gone_by = now + band_of(*eviction.pod, settings).max_grace + grace_margin;
        if (answer) {
          shared_.telemetry.evicted(true);
          shared_.recorder.record_removal(*eviction.pod,
                                          {Event::Type::Normal, reason::ScaleDown,
                                           fmt::format("Evicted, because node {} is being removed.", node_)},
                                          0);
        }
      });
}

Result<bool> Evictions::give_up(const EvictedPod& eviction, const std::string& why) {
  const std::string message = fmt::format("pod {} {}", eviction.pod->key().text(), why);
  shared_.telemetry.evicted(false);
  shared_.recorder.record_removal(
      *eviction.pod, {Event::Type::Warning, reason::ScaleDownFailed, fmt::format("Node {} stays: {}", node_, message)},
      1);
  return failure(message);
}

}  // namespace bellows::nodes
