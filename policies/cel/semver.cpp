#include "policies/cel/semver.hpp"

#include <algorithm>
#include <tuple>

#include "api/text.hpp"

namespace bellows::cel {
namespace {

bool is_numeric(std::string_view text) { return text.find_first_not_of("0123456789") == std::string_view::npos; }

bool has_leading_zero(std::string_view text) { return text.size() > 1 && text.front() == '0' && is_numeric(text); }

// Removes the text up to the next dot, and the dot.
std::string_view take_identifier(std::string_view& text) {
  const std::string_view identifier = text.substr(0, text.find('.'));
  text.remove_prefix(std::min(identifier.size() + 1, text.size()));
  return identifier;
}

template <class Allowed>
bool are_identifiers(std::string_view text, const Allowed& allowed) {
  constexpr std::string_view characters = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-.";
  if (text.empty() || text.ends_with('.') || text.find_first_not_of(characters) != std::string_view::npos) {
    return false;
  }
  while (!text.empty()) {
    if (const std::string_view identifier = take_identifier(text); identifier.empty() || !allowed(identifier)) {
      return false;
    }
  }
  return true;
}

// Numbers come before words, and the shorter number is the smaller.
auto rank_of(std::string_view identifier) {
  const bool numeric = is_numeric(identifier);
  return std::tuple(!numeric, numeric ? identifier.size() : 0, identifier);
}

}  // namespace

std::optional<Semver> Semver::parse(std::string_view text) {
  Semver version;
  if (const std::size_t plus = text.find('+'); plus != std::string_view::npos) {
    if (!are_identifiers(text.substr(plus + 1), [](std::string_view /*any*/) { return true; })) {
      return std::nullopt;
    }
    text = text.substr(0, plus);
  }
  if (const std::size_t hyphen = text.find('-'); hyphen != std::string_view::npos) {
    version.prerelease = text.substr(hyphen + 1);
    if (!are_identifiers(version.prerelease, [](std::string_view each) { return !has_leading_zero(each); })) {
      return std::nullopt;
    }
    text = text.substr(0, hyphen);
  }
  if (std::ranges::count(text, '.') != 2) {
    return std::nullopt;
  }
  for (std::int64_t& number : version.numbers) {
    const std::string_view digits = take_identifier(text);
    const std::optional<std::int64_t> parsed = parse_number<std::int64_t>(digits);
    if (!parsed || has_leading_zero(digits)) {
      return std::nullopt;
    }
    number = *parsed;
  }
  return version;
}

std::strong_ordering Semver::operator<=>(const Semver& other) const {
  std::strong_ordering order =
      std::pair(numbers, prerelease.empty()) <=> std::pair(other.numbers, other.prerelease.empty());
  std::string_view left = prerelease;
  std::string_view right = other.prerelease;
  while (std::is_eq(order) && !left.empty() && !right.empty()) {
    order = rank_of(take_identifier(left)) <=> rank_of(take_identifier(right));
  }
  return std::is_eq(order) ? left.size() <=> right.size() : order;
}

}  // namespace bellows::cel
