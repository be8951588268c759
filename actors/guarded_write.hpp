#pragma once

#include <functional>
#include <vector>

#include "informers/informer_subscriptions.hpp"
#include "runtime/kube/api.hpp"

namespace bellows {

enum class WriteOutcome : std::uint8_t {
  Applied,
  Conflict,  // The object has changed or gone since it was read. Decide again.
  Refused,   // Nothing was changed.
  Unknown,   // The answer was lost. The write may have been applied, or may yet be.
};

struct WriteResult {
  WriteOutcome outcome;
  ApiResult answer;  // What the server stores if the write was applied, and else the error.

  [[nodiscard]] bool applied() const { return outcome == WriteOutcome::Applied; }
};

using WriteHandler = std::function<void(const WriteResult&)>;
// Whether the object, as it is read back from the write's path, shows that the write was applied.
using AppliedCheck = std::function<bool(Json stored)>;

[[nodiscard]] AppliedCheck has_replicas(std::int32_t replicas);

// Sends the write if the term still lasts. With a check, a write whose answer is lost is read back, and its outcome is
// Unknown only if the check fails. It is never sent again.
void guarded_write(const Api& api, Term term, Write write, WriteHandler handler, AppliedCheck check = {});

// Waits until the cache is certain to show a write with an Unknown outcome, if that was ever applied. A watch may be
// broken, silent or late, so the kinds are listed afresh once the write can no longer be under way.
class UnknownWrite {
 public:
  UnknownWrite(Context& context, InformerSubscriptions& subscriptions, std::vector<Kind> kinds);

  // It becomes true with a batch of changes.
  [[nodiscard]] bool resolved() const { return !timeout_.pending() && subscriptions_.caught_up(); }

 private:
  InformerSubscriptions& subscriptions_;
  Timer timeout_;
};

}  // namespace bellows
