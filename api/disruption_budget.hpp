#pragma once

#include <cstdint>
#include <optional>

#include "api/object.hpp"

namespace bellows {

struct DisruptionBudget : Object {
  std::optional<Selector> selector;  // Without one it covers no pod; an empty one covers the whole namespace.
  std::int32_t disruptions_allowed = 0;
  std::int64_t observed_generation = 0;

  // The Eviction API refuses everything until the status has caught up with the spec.
  [[nodiscard]] bool lagging() const { return observed_generation < generation; }
};

// Fills in what DisruptionBudget adds to Object. Throws DecodeError.
void decode_disruption_budget(Json json, DisruptionBudget& budget);

}  // namespace bellows
