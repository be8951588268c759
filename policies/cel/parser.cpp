#include "policies/cel/parser.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <fmt/core.h>
#include <re2/re2.h>

#include "api/text.hpp"
#include "policies/cel/lexer.hpp"

namespace bellows::cel {
namespace {

using Type = Expression::Type;
using Operands = std::vector<Expression>;

// Together they bound the time that compiling takes.
constexpr std::int64_t max_pattern_memory = 64 << 10;
constexpr int max_pattern_instructions = 10'000;  // Over all the patterns of one expression.

void limit_nesting(std::size_t nesting) {
  if (nesting > max_nesting) {
    throw SyntaxError(fmt::format("it is nested more than {} deep", max_nesting));
  }
}

template <class... Each>
Operands operands_of(Each... each) {
  Operands operands;
  (operands.push_back(std::move(each)), ...);
  return operands;
}

Expression combine(Type type, Operands operands) {
  Expression combined{type, std::move(operands)};
  for (const Expression& operand : combined.operands) {
    combined.height = std::max(combined.height, operand.height + 1);
  }
  limit_nesting(combined.height);
  return combined;
}

Expression call(const std::string& name, Operands operands) {
  const Function* function = find_function(name, operands.size());
  if (function == nullptr) {
    const bool method = name.starts_with('.');
    throw SyntaxError(fmt::format("{}() with {} is not supported", printable(name.substr(method ? 1 : 0), 64),
                                  counted(std::ssize(operands) - (method ? 1 : 0), "argument")));
  }
  Expression expression = combine(Type::Call, std::move(operands));
  expression.function = function;
  return expression;
}

// By recursive descent, with one method for each level of precedence.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text), next_(take_token(rest_)) {}

  Expression whole() {
    Expression root = expression();
    if (next_.type != Token::Type::End) {
      unexpected();
    }
    return root;
  }

 private:
  Token take() { return std::exchange(next_, take_token(rest_)); }

  [[nodiscard]] bool at(std::string_view symbol) const {
    return next_.type == Token::Type::Symbol && next_.text == symbol;
  }

  bool accept(std::string_view symbol) {
    const bool found = at(symbol);
    if (found) {
      take();
    }
    return found;
  }

  [[noreturn]] void unexpected() const {
    throw SyntaxError(next_.type == Token::Type::End
                          ? "it ends too early"
                          : fmt::format("\"{}\" is not supported where it stands", printable(next_.text, 64)));
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) {
      unexpected();
    }
  }

  std::string name() {
    if (next_.type != Token::Type::Name) {
      unexpected();
    }
    return take().text;
  }

  Expression expression() {
    limit_nesting(++nesting_);
    Expression result = logical(Type::Or);
    if (accept("?")) {
      Expression then = logical(Type::Or);
      expect(":");
      result = combine(Type::Conditional, operands_of(std::move(result), std::move(then), expression()));
    }
    --nesting_;
    return result;
  }

  Expression logical(Type type) {
    Operands operands;
    do {
      operands.push_back(type == Type::Or ? logical(Type::And) : infix(0));
    } while (accept(type == Type::Or ? "||" : "&&"));
    return operands.size() == 1 ? std::move(operands.front()) : combine(type, std::move(operands));
  }

  Expression infix(std::size_t level) {
    static const std::array<std::vector<std::string_view>, 3> levels{
        {{"==", "!=", "<", "<=", ">", ">=", "in"}, {"+", "-"}, {"*", "/", "%"}}};
    const auto operand = [&] { return level + 1 < levels.size() ? infix(level + 1) : prefix(); };
    Expression left = operand();
    while (std::ranges::any_of(levels[level], [this](std::string_view symbol) { return at(symbol); })) {
      const std::string symbol = take().text;
      left = call(symbol, operands_of(std::move(left), operand()));
    }
    return left;
  }

  Expression prefix() {
    std::vector<std::string> symbols;
    while (at("!") || at("-")) {
      symbols.push_back(take().text);
    }
    Expression result = member();
    for (; !symbols.empty(); symbols.pop_back()) {
      result = call(symbols.back(), operands_of(std::move(result)));
    }
    return result;
  }

  Expression member() {
    Expression result = primary();
    while (at(".") || at("[")) {
      const bool indexed = take().text == "[";
      const Type type = accept("?") ? Type::OptionalSelect : Type::Select;
      Expression key = indexed ? expression() : Expression{.type = Type::String, .text = name()};
      if (indexed) {
        expect("]");
      }
      result = !indexed && type == Type::Select && accept("(")
                   ? method(std::move(result), key.text)
                   : combine(type, operands_of(std::move(result), std::move(key)));
    }
    return result;
  }

  // Reads up to the closing symbol, and that too.
  Operands listed(std::string_view closing, Operands operands = {}) {
    while (!accept(closing)) {
      operands.push_back(expression());
      if (!at(closing)) {
        expect(",");
      }
    }
    return operands;
  }

  Expression method(Expression receiver, const std::string& method_name) {
    constexpr auto macros = std::to_array<std::pair<std::string_view, Type>>(
        {{"all", Type::All}, {"exists", Type::Exists}, {"exists_one", Type::ExistsOne}});
    for (const auto& [macro, type] : macros) {
      if (macro == method_name) {
        std::string variable = name();
        return scoped(type, std::move(variable), std::move(receiver));
      }
    }
    Operands operands = listed(")", operands_of(std::move(receiver)));
    return method_name == "matches" ? matches(std::move(operands)) : call("." + method_name, std::move(operands));
  }

  // The end of a macro: a comma, the expression that may use the variable, and the closing parenthesis.
  Expression scoped(Type type, std::string variable, Expression source) {
    expect(",");
    variables_.push_back(std::move(variable));
    Expression body = expression();
    variables_.pop_back();
    expect(")");
    return combine(type, operands_of(std::move(source), std::move(body)));
  }

  Expression matches(Operands operands) {
    if (operands.size() != 2 || operands.back().type != Type::String) {
      throw SyntaxError("matches() is supported only with one pattern that is written out");
    }
    RE2::Options options(RE2::Quiet);
    options.set_max_mem(max_pattern_memory);
    auto pattern = std::make_shared<const RE2>(operands.back().text, options);
    if (!pattern->ok()) {
      throw SyntaxError(fmt::format("its pattern cannot be used: {}", printable(pattern->error(), 100)));
    }
    pattern_instructions_ += pattern->ProgramSize();
    if (pattern_instructions_ > max_pattern_instructions) {
      throw SyntaxError("its patterns are too large");
    }
    operands.pop_back();
    Expression result = combine(Type::Matches, std::move(operands));
    result.pattern = std::move(pattern);
    return result;
  }

  Expression primary() {
    if (accept("(")) {
      Expression inner = expression();
      expect(")");
      return inner;
    }
    if (accept("[")) {
      return combine(Type::List, listed("]"));
    }
    if (next_.type == Token::Type::Integer) {
      return {.type = Type::Integer, .number = take().number};
    }
    if (next_.type == Token::Type::String) {
      return {.type = Type::String, .text = take().text};
    }
    const std::string word = name();
    return accept("(") ? global_call(word) : named(word);
  }

  Expression global_call(const std::string& function) {
    Operands operands = listed(")");
    if (function != "has") {
      return call(function, std::move(operands));
    }
    if (operands.size() != 1 || operands.front().type != Type::Select) {
      throw SyntaxError("has() needs one field");
    }
    return combine(Type::Has, std::move(operands.front().operands));
  }

  Expression named(const std::string& word) {
    if (word == "true" || word == "false") {
      return {.type = Type::Bool, .number = word == "true" ? 1 : 0};
    }
    if (const auto found = std::find(variables_.rbegin(), variables_.rend(), word); found != variables_.rend()) {
      return {.type = Type::Variable, .number = variables_.rend() - found - 1};
    }
    if (word != "cel" || !accept(".") || name() != "bind") {
      throw SyntaxError(fmt::format("the name {} is not supported", printable(word, 64)));
    }
    expect("(");
    std::string variable = name();
    expect(",");
    return scoped(Type::Bind, std::move(variable), expression());
  }

  std::string_view rest_;
  Token next_;
  std::vector<std::string> variables_{"device"};
  std::size_t nesting_ = 0;
  int pattern_instructions_ = 0;
};

}  // namespace

Expression parse(std::string_view text) { return Parser(text).whole(); }

}  // namespace bellows::cel
