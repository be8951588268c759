#include "policies/schedule/cron.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <span>
#include <vector>

#include <fmt/core.h>

#include "api/text.hpp"

namespace bellows::schedule {
namespace {

constexpr std::size_t max_length = 512;
constexpr int minutes_a_day = 24 * 60;
// From one 29 February to the next, across a year such as 2100.
constexpr int longest_gap_in_days = 8 * 366;

constexpr std::array<std::string_view, 12> month_names{"jan", "feb", "mar", "apr", "may", "jun",
                                                       "jul", "aug", "sep", "oct", "nov", "dec"};
constexpr std::array<std::string_view, 7> weekday_names{"sun", "mon", "tue", "wed", "thu", "fri", "sat"};

struct Grammar {
  std::string_view title;
  unsigned min;
  unsigned max;
  std::span<const std::string_view> names{};  // From `min` on.
  bool sunday_is_also_7 = false;
};

constexpr std::array<Grammar, 5> grammars{{{"minute", 0, 59},
                                           {"hour", 0, 23},
                                           {"day of month", 1, 31},
                                           {"month", 1, 12, month_names},
                                           {"day of week", 0, 6, weekday_names, true}}};

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(std::min(end + 1, text.size()))) {
    end = text.find_first_of(separators);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

Result<unsigned> parse_number(std::string_view text, unsigned min, unsigned max) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < min || number > max) {
    return failure(fmt::format("\"{}\" is not from {} to {}", printable(text, 40), min, max));
  }
  return number;
}

Result<unsigned> parse_value(std::string_view text, const Grammar& grammar) {
  const auto named = std::ranges::find_if(grammar.names, [text](std::string_view name) {
    return std::ranges::equal(text, name, {}, [](unsigned char each) { return std::tolower(each); });
  });
  if (named != grammar.names.end()) {
    return grammar.min + static_cast<unsigned>(named - grammar.names.begin());
  }
  return parse_number(text, grammar.min, grammar.sunday_is_also_7 ? 7 : grammar.max);
}

struct Range {
  unsigned first;
  unsigned last;
};

// "*", "3" or "3-5". Before a step, "3" reaches to the field's end.
Result<Range> parse_range(std::string_view text, bool stepped, const Grammar& grammar) {
  if (text == "*" || text == "?") {
    return Range{grammar.min, grammar.max};
  }
  const std::size_t dash = text.find('-');
  const Result<unsigned> first = parse_value(text.substr(0, dash), grammar);
  if (!first) {
    return failure(first.error());
  }
  if (dash == std::string_view::npos) {
    return Range{*first, stepped ? std::max(*first, grammar.max) : *first};
  }
  return parse_value(text.substr(dash + 1), grammar).and_then([&](unsigned last) -> Result<Range> {
    if (grammar.sunday_is_also_7 && last == 0 && *first > 0) {
      return Range{*first, 7};
    }
    if (last < *first) {
      return failure(fmt::format("the range {} runs backwards", text));
    }
    return Range{*first, last};
  });
}

Result<Cron::Field> parse_field(std::string_view text, const Grammar& grammar) {
  Cron::Field field;
  for (const std::string_view item : split(text, ",")) {
    const std::size_t slash = item.find('/');
    const bool stepped = slash != std::string_view::npos;
    const Result<unsigned> step = stepped ? parse_number(item.substr(slash + 1), 1, grammar.max + 1) : 1U;
    if (!step) {
      return failure("the step " + step.error());
    }
    const Result<Range> range = parse_range(item.substr(0, slash), stepped, grammar);
    if (!range) {
      return failure(range.error());
    }
    for (unsigned value = range->first; value <= range->last; value += *step) {
      field.values.set(grammar.sunday_is_also_7 ? value % 7 : value);
    }
    if (*step == 1 && (item.starts_with('*') || item.starts_with('?'))) {
      field.restricted = false;
    }
  }
  return field;
}

}  // namespace

Result<Cron> Cron::parse(std::string_view text) {
  if (text.size() > max_length) {
    return failure(fmt::format("a cron expression may have at most {} characters", max_length));
  }
  std::vector<std::string_view> words = split(text, " \t\r\n");
  std::erase(words, "");
  if (words.size() != grammars.size()) {
    return failure(
        fmt::format("expected 5 fields (minute, hour, day of month, month, day of week), found {}", words.size()));
  }
  Cron cron;
  const std::array fields{&cron.minutes_, &cron.hours_, &cron.days_, &cron.months_, &cron.weekdays_};
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const Result<Field> field = parse_field(words[index], grammars[index]);
    if (!field) {
      return failure(fmt::format("{}: {}", grammars[index].title, field.error()));
    }
    *fields[index] = *field;
  }
  if (!cron.search(LocalMinute(), 1)) {
    return failure("it never fires: none of its months has such a day");
  }
  return cron;
}

bool Cron::matches(std::chrono::local_days day) const {
  const std::chrono::year_month_day date(day);
  const bool by_date = days_.values[static_cast<unsigned>(date.day())];
  const bool by_weekday = weekdays_.values[std::chrono::weekday(day).c_encoding()];
  return months_.values[static_cast<unsigned>(date.month())] &&
         (days_.restricted && weekdays_.restricted ? by_date || by_weekday : by_date && by_weekday);
}

std::optional<LocalMinute> Cron::search(LocalMinute from, int direction) const {
  auto day = std::chrono::floor<std::chrono::days>(from);
  auto minute = static_cast<int>((from - day).count());
  for (int tried = 0; tried <= longest_gap_in_days; ++tried) {
    for (const bool due = matches(day); due && minute >= 0 && minute < minutes_a_day; minute += direction) {
      if (hours_.values[minute / 60] && minutes_.values[minute % 60]) {
        return day + std::chrono::minutes(minute);
      }
    }
    day += std::chrono::days(direction);
    minute = direction > 0 ? 0 : minutes_a_day - 1;
  }
  return std::nullopt;
}

}  // namespace bellows::schedule
