#include "policies/nodes/replace/cost_report.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "api/text.hpp"
#include "policies/nodes/cost/prices.hpp"

namespace bellows::nodes {
namespace {

// Without the digits that only rounding has put there.
double rounded_price(double amount) { return std::round(amount * 1e6) / 1e6; }

std::string summary_of(const CostReport& report, double blocked) {
  const FleetCost& fleet = report.fleet;
  std::string text =
      fmt::format("{} cost{} {} an hour, and the pods' requests are worth {}", counted(fleet.nodes, "node"),
                  fleet.nodes == 1 ? "s" : "", format_price(fleet.hourly), format_price(fleet.requested));
  text += fleet.hourly > 0 ? fmt::format(" ({:.0f}%).", 100 * fleet.requested / fleet.hourly) : ".";
  if (fleet.estimated_nodes > 0) {
    text += fmt::format(" The price of {} is estimated, from --price-per-core, --price-per-gib and --price-per-gpu.",
                        fleet.estimated_nodes == fleet.nodes ? "each" : counted(fleet.estimated_nodes, "node"));
  }
  text += report.replacement_count > 0
              ? fmt::format(" {} would save {} an hour.", counted(report.replacement_count, "replacement"),
                            format_price(report.saving))
              : " No replacement that would save enough can be made.";
  return blocked > 0 ? fmt::format("{} A saving of {} an hour is blocked.", text, format_price(blocked)) : text;
}

boost::json::value encode_saving(const CostReport::Saving& saving) {
  const Replacement& replacement = saving.replacement;
  boost::json::array old_nodes;
  for (const NodePtr& node : replacement.old_nodes) {
    old_nodes.emplace_back(printable(node->name));
  }
  boost::json::array new_nodes;
  for (const NewNodes& each : replacement.new_nodes) {
    new_nodes.push_back({{"nodeGroup", printable(each.group)}, {"count", each.count}});
  }
  return {{"nodes", std::move(old_nodes)},
          {"newNodes", std::move(new_nodes)},
          {"hourlyPrice", rounded_price(replacement.old_price)},
          {"hourlySaving", rounded_price(replacement.saving())},
          {"evictions", replacement.evictions},
          {"reason", saving.state.reason},
          {"message", printable(saving.state.message)}};
}

boost::json::value encode_kept(const CostReport::Kept& kept) {
  const Blocker& blocker = kept.blocker;
  const std::string message =
      fmt::format("{} keeps {} an hour on {}{}: {}", blocker.object.empty() ? "this" : blocker.object,
                  format_price(kept.saving), counted(kept.nodes, "node"),
                  kept.nodes > 1 && blocker.object.empty() ? ", for example" : "", blocker.why.message);
  return {{"object", printable(blocker.object)},
          {"nodes", kept.nodes},
          {"hourlySaving", rounded_price(kept.saving)},
          {"reason", blocker.why.reason},
          {"message", printable(message)}};
}

}  // namespace

void CostReport::add(const Replacement& replacement, const Step& state) {
  saving += replacement.saving();
  ++replacement_count;
  const auto after = std::ranges::upper_bound(replacements, replacement.saving(), std::greater{},
                                              [](const Saving& each) { return each.replacement.saving(); });
  if (after - replacements.begin() < static_cast<std::ptrdiff_t>(max_listed)) {
    replacements.insert(after, {replacement, state});
    replacements.resize(std::min(replacements.size(), max_listed));
  }
}

void CostReport::add_blocked(std::span<const BlockedReplacement> blocked) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> positions;
  for (const auto& [replacement, blocker] : blocked) {
    const auto [found, added] = positions.try_emplace(blocker.key(), blockers.size());
    Kept& kept = added ? blockers.emplace_back(Kept{blocker}) : blockers[found->second];
    kept.nodes += static_cast<std::int32_t>(replacement.old_nodes.size());
    kept.saving += replacement.saving();
  }
  std::ranges::stable_sort(blockers, std::greater{}, &Kept::saving);
}

boost::json::value CostReport::encode() const {
  boost::json::array savings;
  std::ranges::transform(replacements, std::back_inserter(savings), encode_saving);
  boost::json::array kept;
  double blocked = 0;
  for (const Kept& each : blockers) {
    blocked += each.saving;
    if (kept.size() < max_listed) {
      kept.push_back(encode_kept(each));
    }
  }
  boost::json::array warnings;
  for (const Step& each : price_warnings) {
    warnings.push_back({{"reason", each.reason}, {"message", printable(each.message)}});
  }
  return {{"time", format_time(fleet.time)},
          {"nodes", fleet.nodes},
          {"estimatedNodes", fleet.estimated_nodes},
          {"hourlyCost", rounded_price(fleet.hourly)},
          {"requestsHourlyPrice", rounded_price(fleet.requested)},
          {"hourlySaving", rounded_price(saving)},
          {"blockedHourlySaving", rounded_price(blocked)},
          {"message", summary_of(*this, blocked)},
          {"replacements", std::move(savings)},
          {"blockers", std::move(kept)},
          {"priceWarnings", std::move(warnings)}};
}

std::string cost_report_text(Json report) {
  std::string text = printable(report["message"].text()) + "\n";
  for (const auto& [key, title] : {std::pair{"replacements", "What would save most"},
                                   {"blockers", "What blocks the rest"},
                                   {"priceWarnings", "Prices that no replacement rests on"}}) {
    text += report[key].items().empty() ? "" : fmt::format("{}:\n", title);
    for (const Json each : report[key].items()) {
      text += fmt::format("- {}: {}\n", printable(each["reason"].text()), printable(each["message"].text()));
    }
  }
  return text;
}

}  // namespace bellows::nodes
