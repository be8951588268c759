#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "policies/cel/functions.hpp"

namespace re2 {
class RE2;
}

namespace bellows::cel {

struct Expression {
  enum class Type : std::uint8_t {
    Bool,      // `number`
    Integer,   // `number`
    String,    // `text`
    Variable,  // `number` counts from the outermost, which is `device`.
    List,
    Call,     // `function`
    Matches,  // `pattern`
    // The operands are a container and a key.
    Select,
    OptionalSelect,
    Has,
    // Any number of operands.
    And,
    Or,
    Conditional,
    // The second operand has one more variable, which stands for the first, or for each of its elements.
    Bind,
    All,
    Exists,
    ExistsOne,
  };

  Type type = Type::Bool;
  std::vector<Expression> operands;
  std::int64_t number = 0;
  std::string text;
  const Function* function = nullptr;
  std::shared_ptr<const re2::RE2> pattern;
  std::size_t height = 1;  // Of the tree below it.
};

// Throws SyntaxError.
[[nodiscard]] Expression parse(std::string_view text);

}  // namespace bellows::cel
