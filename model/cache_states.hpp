#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "model/changes.hpp"

namespace bellows {

// How far a view can trust the kinds that it is built from.
class CacheStates {
 public:
  explicit CacheStates(const std::vector<Kind>& kinds) {
    for (const Kind kind : kinds) {
      caches_[kind] = {};
    }
  }

  void apply(const Changes& changes) { caches_.at(changes.kind) = {changes.state, changes.synced}; }

  // Nothing is decided before every kind has been listed.
  [[nodiscard]] bool synced() const {
    return std::ranges::all_of(caches_, [](const auto& entry) { return entry.second.synced; });
  }

  // Nothing shrinks unless every kind is up to date.
  [[nodiscard]] bool live() const {
    return std::ranges::all_of(caches_, [](const auto& entry) { return up_to_date(entry.second.state); });
  }

 private:
  struct Cache {
    CacheState state = CacheState::Syncing;
    bool synced = false;
  };

  std::map<Kind, Cache> caches_;
};

}  // namespace bellows
