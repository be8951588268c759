#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "policies/cel/value.hpp"

namespace bellows::cel {

using Arguments = std::span<const Value>;

// A function, a method or an operator that needs the values of all its arguments. None of them is a Failure.
struct Function {
  static constexpr std::size_t max_arguments = 2;

  std::string_view name;  // A method's begins with a dot.
  std::size_t arguments;  // A method's receiver is its first.
  Value (*call)(Evaluation& evaluation, Arguments arguments);
};

// Null if there is none.
[[nodiscard]] const Function* find_function(std::string_view name, std::size_t arguments);

}  // namespace bellows::cel
