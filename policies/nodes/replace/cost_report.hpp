#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "api/json.hpp"
#include "policies/nodes/replace/replacement.hpp"

namespace bellows::nodes {

struct FleetCost {
  WallTime time;
  std::int32_t nodes = 0;
  std::int32_t estimated_nodes = 0;  // Those whose price comes from the PriceRates.
  double hourly = 0;
  double requested = 0;  // The price of the pods' requests.
};

// What the nodes cost, what could be saved, and what stands in the way. `plan`, `why`, the page and the metrics all
// show this one report.
struct CostReport {
  static constexpr std::size_t max_listed = 20;

  struct Saving {
    Replacement replacement;
    Step state;  // What it waits for.
  };

  struct Kept {
    Blocker blocker;
    std::int32_t nodes = 0;
    double saving = 0;
  };

  FleetCost fleet;
  double saving = 0;  // Of all replacements, listed or not.
  std::int32_t replacement_count = 0;
  std::vector<Saving> replacements;  // The `max_listed` that save most, in that order.
  std::vector<Kept> blockers;        // What keeps most comes first.
  std::vector<Step> price_warnings;

  // Counts the replacement, and lists it if it is among those that save most.
  void add(const Replacement& replacement, const Step& state);
  // Counts these under their blockers.
  void add_blocked(std::span<const BlockedReplacement> blocked);

  // The public JSON form. Each part has its sentence.
  [[nodiscard]] boost::json::value encode() const;
};

// That JSON as lines for a terminal.
[[nodiscard]] std::string cost_report_text(Json report);

}  // namespace bellows::nodes
