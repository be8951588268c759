#include "informers/cache_health.hpp"

#include "runtime/log.hpp"

namespace bellows {

CacheHealth::CacheHealth(const Resource& resource, const std::string& ns, Refusals refusals)
    : subject_(resource.qualified_name() + (ns.empty() ? "" : " in namespace " + ns)), refusals_(refusals) {}

void CacheHealth::listed() {
  listed_ = true;
  if (state_ == CacheState::Absent) {
    state_ = CacheState::Syncing;
    problem_.clear();
  }
}

void CacheHealth::live(Instant now) {
  if (const std::optional<Instant> began = std::exchange(gap_began_, std::nullopt); began && now - *began > long_gap) {
    watched_since_ = now;
  }
  if (std::exchange(logged_, std::nullopt)) {
    log::info("the cache of {} is live", subject_);
  }
  state_ = CacheState::Live;
  synced_ = true;
  problem_.clear();
}

void CacheHealth::absent(std::string why) {
  logged_.reset();
  gap_began_ = Instant{};  // Objects may have existed all along, in a version that was not served.
  state_ = CacheState::Absent;
  synced_ = true;
  problem_ = std::move(why);
}

void CacheHealth::failed(ReadVerb verb, const ApiError& error, Instant since) {
  using enum ApiError::Kind;
  synced_ = synced_ || listed_;
  if (synced_) {
    gap_began_ = std::min(gap_began_.value_or(since), since);
  }
  const std::string_view verb_name = verb == ReadVerb::List ? "list" : "watch";
  if (error.kind == Forbidden) {
    state_ = CacheState::Forbidden;
    problem_ = fmt::format("Bellows is not allowed to {} {}: {}", verb_name, subject_, error.message);
  } else {
    // A kind that Bellows does without must not be awaited again just because the server has been away.
    const CacheState unsynced = state_ == CacheState::Forbidden ? state_ : CacheState::Syncing;
    state_ = synced_ ? CacheState::Stale : unsynced;
    problem_ = fmt::format("the {} of {} failed: {}", verb_name, subject_, error.message);
  }

  // The API client reports these two once for all its callers.
  if (error.kind == Unreachable || error.kind == Unauthorized || logged_ == Cause(verb, error.kind)) {
    return;
  }
  logged_ = Cause(verb, error.kind);
  if (error.kind == Forbidden) {
    if (refusals_ == Refusals::Logged) {
      log::error("{}", problem_);
    } else if (refusals_ == Refusals::Warned) {
      log::warn("Bellows does without {} until it may read them: {}", subject_, error.message);
    }
  } else if (error.kind == Expired) {
    log::info("{}", problem_);
  } else {
    log::warn("{}", problem_);
  }
}

}  // namespace bellows
