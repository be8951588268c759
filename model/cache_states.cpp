#include "model/cache_states.hpp"

#include <algorithm>
#include <array>

namespace bellows {
namespace {

// Two custom resources that are always installed together.
struct Dependency {
  Kind of;
  Kind on;
};

constexpr std::array dependencies{Dependency{Kind::ReplicaPool, Kind::VirtualReplicaSet},
                                  Dependency{Kind::MachineDeployment, Kind::MachineSet},
                                  Dependency{Kind::MachineDeployment, Kind::Machine},
                                  Dependency{Kind::MachineSet, Kind::MachineDeployment},
                                  Dependency{Kind::MachineSet, Kind::Machine},
                                  Dependency{Kind::MachinePool, Kind::Machine}};

}  // namespace

CacheStates::CacheStates(const std::vector<Kind>& kinds) {
  for (const Kind kind : kinds) {
    caches_[kind] = {};
  }
}

void CacheStates::apply(const Changes& changes) {
  const bool done_without = is_optional(changes.kind) && changes.state == CacheState::Forbidden;
  caches_.at(changes.kind) =
      done_without ? Cache{CacheState::Absent, true} : Cache{changes.state, changes.synced, changes.watched_since};
}

bool CacheStates::synced() const {
  return std::ranges::all_of(caches_, [](const auto& entry) { return entry.second.synced; });
}

// A process that starts while a kind is not served has never seen its objects. It can still tell that there may be
// some, because the kind that they belong to is served.
bool CacheStates::known(Kind kind) const {
  const CacheState state = caches_.at(kind).state;
  if (state != CacheState::Absent) {
    return up_to_date(state);
  }
  return std::ranges::none_of(dependencies, [&](const Dependency& each) {
    const auto dependent = caches_.find(each.of);
    return each.on == kind && dependent != caches_.end() && dependent->second.state != CacheState::Absent;
  });
}

bool CacheStates::live() const {
  return std::ranges::all_of(caches_, [this](const auto& entry) { return known(entry.first); });
}

Freshness CacheStates::freshness(std::optional<Kind> unused) const {
  Freshness result;
  for (const auto& [kind, cache] : caches_) {
    if (kind == unused) {
      continue;
    }
    result.watched_since = std::max(result.watched_since, cache.watched_since);
    if (!known(kind)) {
      result.stale += (result.live() ? "" : ", ") + resource_of(kind).qualified_name();
    }
  }
  return result;
}

}  // namespace bellows
