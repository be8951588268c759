#include "policies/nodes/replace/budget.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>

#include <fmt/core.h>

#include "api/text.hpp"
#include "policies/schedule/window.hpp"

namespace bellows::nodes {
namespace {

using WindowFields = std::map<std::string_view, std::string_view>;

Result<WindowFields> window_fields(std::string_view text) {
  WindowFields fields;
  for (const auto part : std::views::split(text, ';')) {
    const std::string_view field = trimmed(std::string_view(part.begin(), part.end()));
    const std::size_t equals = field.find('=');
    const std::string_view name = trimmed(field.substr(0, equals));
    if (field.empty()) {
      continue;
    }
    if (equals == std::string_view::npos || (name != "start" && name != "end" && name != "timeZone")) {
      return failure(fmt::format("\"{}\" is not start=CRON, end=CRON or timeZone=NAME", printable(field, 100)));
    }
    if (!fields.emplace(name, trimmed(field.substr(equals + 1))).second) {
      return failure(fmt::format("{} is given twice", name));
    }
  }
  return fields;
}

Result<std::shared_ptr<const schedule::Window>> window_of(WindowFields fields) {
  if (fields.empty()) {
    return nullptr;
  }
  if (!fields.contains("start") || !fields.contains("end")) {
    return failure("a window needs both start and end");
  }
  const Result<schedule::Cron> start = schedule::Cron::parse(fields["start"]);
  const Result<schedule::Cron> end = schedule::Cron::parse(fields["end"]);
  const Result<cctz::time_zone> zone =
      schedule::find_time_zone(fields.contains("timeZone") ? std::string(fields["timeZone"]) : "UTC");
  if (!start || !end) {
    return failure(start ? "end: " + end.error() : "start: " + start.error());
  }
  if (*start == *end) {
    return failure("start and end are the same, so the window would never close");
  }
  if (!zone) {
    return failure("timeZone: " + zone.error());
  }
  return std::make_shared<const schedule::Window>(schedule::Window{*start, *end, *zone});
}

}  // namespace

Result<ReplacementBudget> parse_replacement_budget(std::string_view text) {
  const std::size_t end = std::min(text.find(';'), text.size());
  const std::string_view amount = trimmed(text.substr(0, end));
  const bool percent = amount.ends_with('%');
  const std::optional<std::int32_t> number =
      parse_number<std::int32_t>(amount.substr(0, amount.size() - (percent ? 1 : 0)));
  if (!number || *number < 0 || (percent && *number > 100)) {
    return failure(
        fmt::format("\"{}\" is not a number of nodes such as 3, or a share from 0% to 100%", printable(amount, 100)));
  }
  return window_fields(text.substr(end)).and_then(window_of).map([&](std::shared_ptr<const schedule::Window> window) {
    return ReplacementBudget{printable(trimmed(text), 200), *number, percent, std::move(window)};
  });
}

Allowance allowance_of(std::span<const ReplacementBudget> budgets, std::int64_t nodes, WallTime now) {
  Allowance allowance{.replacements = std::numeric_limits<std::int32_t>::max()};
  const auto apply = [&](const ReplacementBudget& budget) {
    const auto allowed = static_cast<std::int32_t>(budget.percent ? (budget.amount * nodes + 99) / 100 : budget.amount);
    if (allowed <= allowance.replacements) {
      allowance.replacements = allowed;
      allowance.budget = budget.text;
    }
  };
  bool any_applies = false;
  for (const ReplacementBudget& budget : budgets) {
    const schedule::Window::State state = budget.window ? budget.window->at(now) : schedule::Window::State{true};
    if (budget.window) {
      allowance.until = std::min(allowance.until.value_or(state.until), state.until);
    }
    if (state.open) {
      apply(budget);
      any_applies = true;
    }
  }
  if (!any_applies) {
    apply(ReplacementBudget{});
  }
  return allowance;
}

}  // namespace bellows::nodes
