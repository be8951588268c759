#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bellows::cel {

// The text is not CEL, or is CEL that is not supported.
class SyntaxError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

struct Token {
  enum class Type : std::uint8_t { End, Name, Symbol, Integer, String };

  Type type = Type::End;
  std::string text;  // For a string, its value.
  std::int64_t number = 0;
};

// Removes the next token from the text. Throws SyntaxError.
[[nodiscard]] Token take_token(std::string_view& text);

}  // namespace bellows::cel
