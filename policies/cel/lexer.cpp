#include "policies/cel/lexer.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "api/text.hpp"

namespace bellows::cel {
namespace {

bool is_digit(char each) { return each >= '0' && each <= '9'; }

bool is_word_character(char each) {
  return is_digit(each) || each == '_' || (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z');
}

std::string_view take_bytes(std::string_view& text, std::size_t length) {
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(taken.size());
  return taken;
}

void skip_space_and_comments(std::string_view& text) {
  take_bytes(text, text.find_first_not_of(" \t\r\n\f"));
  while (text.starts_with("//")) {
    take_bytes(text, text.find('\n'));
    take_bytes(text, text.find_first_not_of(" \t\r\n\f"));
  }
}

char take_escape(std::string_view& text) {
  constexpr std::string_view written = "\\'\"`?abfnrtv";
  constexpr std::string_view meant = "\\'\"`?\a\b\f\n\r\t\v";
  const std::string_view escape = take_bytes(text, 2);
  const std::size_t position = escape.size() == 2 ? written.find(escape[1]) : std::string_view::npos;
  if (position == std::string_view::npos) {
    throw SyntaxError(fmt::format("the escape {} is not supported", printable(escape)));
  }
  return meant[position];
}

Token take_string(std::string_view& text, bool raw) {
  const std::string_view quote = take_bytes(text, text.starts_with("'''") || text.starts_with(R"(""")") ? 3 : 1);
  Token token{Token::Type::String};
  while (!text.starts_with(quote)) {
    if (text.empty() || (quote.size() == 1 && text.front() == '\n')) {
      throw SyntaxError("a string does not end");
    }
    if (text.front() == '\r') {
      throw SyntaxError("a carriage return in a string is not supported");
    }
    token.text += !raw && text.front() == '\\' ? take_escape(text) : take_bytes(text, 1).front();
  }
  take_bytes(text, quote.size());
  return token;
}

Token integer_token(std::string_view word, std::string_view rest) {
  const std::optional<std::int64_t> number =
      word.starts_with("0x") ? parse_number<std::int64_t>(word.substr(2), 16) : parse_number<std::int64_t>(word);
  if (!number || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]))) {
    throw SyntaxError("a number that is not a 64-bit signed integer is not supported");
  }
  return {Token::Type::Integer, std::string(word), *number};
}

}  // namespace

Token take_token(std::string_view& text) {
  const auto at_quote = [&text] { return text.starts_with('\'') || text.starts_with('"'); };
  skip_space_and_comments(text);
  if (text.empty()) {
    return {};
  }
  if (at_quote()) {
    return take_string(text, false);
  }
  const auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_word_character) - text.begin());
  if (const std::string_view word = take_bytes(text, length); !word.empty()) {
    if ((word == "r" || word == "R") && at_quote()) {
      return take_string(text, true);
    }
    if (is_digit(word.front())) {
      return integer_token(word, text);
    }
    return {word == "in" ? Token::Type::Symbol : Token::Type::Name, std::string(word)};
  }
  constexpr auto pairs = std::to_array<std::string_view>({"&&", "||", "==", "!=", "<=", ">="});
  return {Token::Type::Symbol, std::string(take_bytes(text, std::ranges::count(pairs, text.substr(0, 2)) > 0 ? 2 : 1))};
}

}  // namespace bellows::cel
