#include "informers/subscription.hpp"

namespace bellows {

Subscription::Subscription(Recipient<Changes> to, const Store& store) : to_(std::move(to)) {
  for (const ObjectPtr& object : store.objects()) {
    note({nullptr, object});
  }
}

void Subscription::note(const Change& change) {
  const auto entry = backlog_.try_emplace(change.before ? change.before : change.after, change).first;
  entry->second.after = change.after;
  if (!entry->second.before && !entry->second.after) {
    backlog_.erase(entry);
  }
}

void Subscription::flush(Kind kind, CacheState state, bool synced) {
  const std::pair standing(state, synced);
  if (unacknowledged_ || (backlog_.empty() && !relisted_ && told_ == standing)) {
    return;
  }
  unacknowledged_ = true;
  told_ = standing;
  to_.send({.kind = kind,
            .state = state,
            .synced = synced,
            .items = take_backlog(),
            .relisted = std::exchange(relisted_, {})});
}

std::vector<Change> Subscription::take_backlog() {
  std::vector<Change> items;
  items.reserve(backlog_.size());
  for (auto& [key, change] : backlog_) {
    if (change.before && change.after && change.before->uid != change.after->uid) {
      items.push_back({std::exchange(change.before, nullptr), nullptr});
    }
    items.push_back(std::move(change));
  }
  backlog_.clear();
  return items;
}

}  // namespace bellows
