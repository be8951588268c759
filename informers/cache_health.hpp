#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "model/changes.hpp"
#include "runtime/kube/api_error.hpp"

namespace bellows {

enum class ReadVerb : std::uint8_t { List, Watch };

// Whether a 403 is logged, as an error or as a warning. `plan` reports all forbidden kinds in one message of its own.
enum class Refusals : std::uint8_t { Logged, Warned, LeftToCaller };

// How far the cache of one namespace can be trusted, and why. It logs each change of cause, and no retry.
class CacheHealth {
 public:
  CacheHealth(const Resource& resource, const std::string& ns, Refusals refusals);

  void heard(Instant now) { last_contact_ = now; }
  void listed();
  void live(Instant now);
  void absent(std::string why = "its CustomResourceDefinition is not installed, or is not served");
  // `since` is the time from which changes may have been missed.
  void failed(ReadVerb verb, const ApiError& error, Instant since);

  [[nodiscard]] CacheState state() const { return state_; }
  // A first list counts once its watch has opened or failed, so no first decision meets a cache about to go live.
  [[nodiscard]] bool synced() const { return synced_; }
  // Whether changes may have been missed since subscribers were given a complete set.
  [[nodiscard]] bool behind() const {
    return synced_ && (state_ == CacheState::Stale || state_ == CacheState::Forbidden);
  }
  // When the last long gap ended.
  [[nodiscard]] Instant watched_since() const { return watched_since_; }
  [[nodiscard]] std::optional<Instant> last_contact() const { return last_contact_; }
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  using Cause = std::pair<ReadVerb, ApiError::Kind>;

  std::string subject_;
  Refusals refusals_;
  CacheState state_ = CacheState::Syncing;
  bool listed_ = false;
  bool synced_ = false;
  std::optional<Instant> last_contact_;
  std::optional<Instant> gap_began_;
  Instant watched_since_{};
  std::string problem_;
  std::optional<Cause> logged_;
};

}  // namespace bellows
