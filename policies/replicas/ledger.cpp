#include "policies/replicas/ledger.hpp"

#include <algorithm>

#include "api/text.hpp"

namespace bellows::replicas {

Moves& Moves::operator+=(const Moves& other) {
  dropped += other.dropped;
  repaired += other.repaired;
  trimmed += other.trimmed;
  added += other.added;
  rebalanced += other.rebalanced;
  return *this;
}

void Ledger::arrange(std::int32_t capacity, const Strategy& strategy, const std::vector<Seat>& seats) {
  strategy_ = &strategy;
  room_.arrange(capacity, seats);
  changed_since_rebalance_ = true;
  all_uneven_ = true;
}

void Ledger::ask(const Seniority& set, std::int64_t replicas) {
  const auto [found, added] = entries_.try_emplace(set.uid);
  if (added) {
    found->second.seniority = set;
  }
  found->second.asked = replicas;
  file(found->second);
}

void Ledger::hold(const std::string& uid, const Shares& shares) {
  edit(entries_.at(uid), [this, &shares](Shares& held) { replace(held, shares); });
}

void Ledger::replace(Shares& held, const Shares& shares) {
  while (!held.empty()) {
    const auto [ordinal, share] = *held.begin();
    room_.shift(held, ordinal, -share);
  }
  for (const auto& [ordinal, share] : shares) {
    room_.shift(held, ordinal, share);
  }
}

void Ledger::erase(const std::string& uid) {
  if (const auto found = entries_.find(uid); found != entries_.end()) {
    hold(uid, {});
    short_.erase(&found->second);
    uneven_.erase(&found->second);
    entries_.erase(found);
  }
}

MovesBySet Ledger::place() {
  MovesBySet moves;
  // A closed pod is one that can hold nothing, so dropping is repairing. The newest set on a pod pays first.
  while (!room_.overfull().empty()) {
    const Ordinal ordinal = *room_.overfull().begin();
    Entry& newest = **by_pod_.at(ordinal).rbegin();
    Moves& own = moves[newest.seniority.uid];
    (room_.slot(ordinal).open ? own.repaired : own.dropped) += edit(newest, [this, ordinal](Shares& shares) {
      room_.shift(shares, ordinal, -std::min(shares.at(ordinal), -room_.free(ordinal)));
    });
  }
  while (!over_.empty()) {
    Entry& entry = **over_.begin();
    moves[entry.seniority.uid].trimmed += consult(entry, entry.asked, [this, &entry](Shares& shares) {
      strategy_->remove(room_, shares, entry.holds - entry.asked);
    });
  }
  while (!short_.empty() && !room_.with_room().empty()) {
    Entry& entry = **short_.begin();
    moves[entry.seniority.uid].added += consult(entry, entry.asked, [this, &entry](Shares& shares) {
      strategy_->add(room_, shares, entry.asked - entry.holds);
    });
  }
  return moves;
}

MovesBySet Ledger::rebalance() {
  if (std::exchange(all_uneven_, false)) {
    for (auto& [uid, entry] : entries_) {
      uneven_.insert(&entry);
    }
  }
  changed_since_rebalance_ = false;
  MovesBySet moves;
  for (Entry* entry : std::vector(uneven_.begin(), uneven_.end())) {
    Balance balance{};
    const std::int64_t changes =
        consult(*entry, entry->holds, [&](Shares& shares) { balance = strategy_->rebalance(room_, shares); });
    if (changes > 0) {
      moves[entry->seniority.uid].rebalanced = changes / 2;
    }
    if (balance == Balance::Even) {
      uneven_.erase(entry);
    }
  }
  return moves;
}

std::vector<std::string> Ledger::short_sets() const {
  std::vector<std::string> uids;
  uids.reserve(short_.size());
  for (const Entry* entry : short_) {
    uids.push_back(entry->seniority.uid);
  }
  return uids;
}

std::int64_t Ledger::edit(Entry& entry, const std::function<void(Shares&)>& change) {
  Shares before = entry.shares;
  change(entry.shares);
  std::int64_t changes = 0;
  for (const auto& [ordinal, share] : entry.shares) {
    const auto old = before.extract(ordinal);
    if (!old) {
      by_pod_[ordinal].insert(&entry);
    }
    changes += std::abs(share - (old ? old.mapped() : 0));
  }
  for (const auto& [ordinal, share] : before) {
    by_pod_.at(ordinal).erase(&entry);
    changes += share;
  }
  if (changes > 0) {
    entry.holds = total(entry.shares);
    file(entry);
    uneven_.insert(&entry);
    changed_since_rebalance_ = true;
  }
  return changes;
}

std::int64_t Ledger::consult(Entry& entry, std::int64_t wanted, const std::function<void(Shares&)>& step) {
  return edit(entry, [&](Shares& shares) {
    const Shares before = shares;
    if (std::optional<std::string> fault = attempt(shares, wanted, step)) {
      strategy_fault_ = std::move(fault);
      replace(shares, before);
      strategy_ = find_strategy(default_strategy);
      step(shares);
    }
  });
}

std::optional<std::string> Ledger::attempt(Shares& shares, std::int64_t wanted,
                                           const std::function<void(Shares&)>& step) {
  try {
    step(shares);
  } catch (const std::exception& error) {
    return "it threw: " + printable(error.what(), 200);
  }
  if (!room_.overfull().empty() || std::ranges::any_of(shares, [](const auto& share) { return share.second < 0; })) {
    return "it overfilled a pod, or left a negative share on one";
  }
  // Either would keep place() from ever finishing.
  if (const std::int64_t holds = total(shares); holds > wanted || (holds < wanted && !room_.with_room().empty())) {
    return "it left a set with too many or too few virtual replicas";
  }
  return std::nullopt;
}

void Ledger::file(Entry& entry) {
  over_.erase(&entry);
  short_.erase(&entry);
  if (entry.holds != entry.asked) {
    (entry.holds > entry.asked ? over_ : short_).insert(&entry);
  }
}

}  // namespace bellows::replicas
