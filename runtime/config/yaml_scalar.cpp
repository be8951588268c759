#include "runtime/config/yaml_scalar.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <initializer_list>

#include <fmt/core.h>

namespace bellows {
namespace {

bool among(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

template <class Number, class... Base>
std::optional<Number> parse_all(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<std::uint64_t> parse_magnitude(std::string_view text) {
  if (text.size() < 2 || text.front() != '0') {
    return parse_all<std::uint64_t>(text);
  }
  for (const auto& [letter, base] : {std::pair{'x', 16}, {'o', 8}, {'b', 2}}) {
    if (std::tolower(static_cast<unsigned char>(text[1])) == letter) {
      return parse_all<std::uint64_t>(text.substr(2), base);
    }
  }
  return parse_all<std::uint64_t>(text, 8);
}

std::optional<std::string> kubectl_number(std::string_view text) {
  if (std::string_view("+-.0123456789").find(text.front()) == std::string_view::npos) {
    return std::nullopt;
  }
  const bool negative = text.front() == '-';
  std::string digits(text.substr(negative || text.front() == '+' ? 1 : 0));
  std::erase(digits, '_');
  if (const auto whole = parse_magnitude(digits); whole && (!negative || *whole <= std::uint64_t{1} << 63)) {
    return fmt::format("{}{}", negative && *whole != 0 ? "-" : "", *whole);
  }
  // from_chars would also take "inf" and a second sign.
  if (digits.find_first_of(".0123456789") != 0) {
    return std::nullopt;
  }
  const std::optional<double> real = parse_all<double>(digits);
  return real ? std::optional(fmt::format("{}", negative ? -*real : *real)) : std::nullopt;
}

}  // namespace

std::optional<std::string> typed_scalar(std::string_view text, YamlScalars scalars) {
  if (among(text, {"", "~", "null", "Null", "NULL"})) {
    return "null";
  }
  if (scalars == YamlScalars::AsWritten) {
    const bool typed =
        among(text, {"true", "false"}) || std::to_string(parse_all<std::int64_t>(text).value_or(0)) == text;
    return typed ? std::optional(std::string(text)) : std::nullopt;
  }
  if (among(text, {"true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON"})) {
    return "true";
  }
  if (among(text, {"false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF"})) {
    return "false";
  }
  return kubectl_number(text);
}

void append_json_string(std::string& json, std::string_view text) {
  const auto needs_escape = [](unsigned char each) { return each < ' ' || each == '"' || each == '\\'; };
  json += '"';
  while (true) {
    const auto* special = std::ranges::find_if(text, needs_escape);
    json.append(text.begin(), special);
    if (special == text.end()) {
      break;
    }
    json += *special < ' ' ? fmt::format("\\u{:04x}", static_cast<int>(*special)) : std::string{'\\', *special};
    text = {special + 1, text.end()};
  }
  json += '"';
}

}  // namespace bellows
