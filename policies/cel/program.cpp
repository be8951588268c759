#include "policies/cel/program.hpp"

#include <array>

#include <boost/container/small_vector.hpp>
#include <fmt/core.h>
#include <re2/re2.h>

#include "api/text.hpp"
#include "policies/cel/lexer.hpp"
#include "policies/cel/parser.hpp"

namespace bellows::cel {
namespace {

// The value of `&&` or `||`, or of all() or exists(). The deciding value wins over an error, wherever each stands.
class Junction {
 public:
  explicit Junction(bool deciding) : deciding_(deciding), value_(!deciding) {}

  // Returns whether that has decided it.
  bool add(const Value& operand) {
    const bool* flag = operand.get<bool>();
    const Failure* earlier = value_.get<Failure>();
    if (flag != nullptr && *flag == deciding_) {
      value_ = deciding_;
      return true;
    }
    if (flag == nullptr && (earlier == nullptr || earlier->undescribed)) {
      value_ = operand.get<Failure>() != nullptr ? operand : Value(wrong_types);
    }
    return false;
  }

  [[nodiscard]] const Value& value() const { return value_; }

 private:
  bool deciding_;
  Value value_;
};

class Interpreter {
 public:
  explicit Interpreter(Evaluation& evaluation) : evaluation_(evaluation) {}

  Value evaluate(const Expression& expression) {
    using enum Expression::Type;
    evaluation_.charge(1);
    if (evaluation_.exhausted()) {
      return Failure{};
    }
    switch (expression.type) {
      case Bool:
        return expression.number != 0;
      case Integer:
        return expression.number;
      case String:
        return std::string_view(expression.text);
      case Variable:
        return variables_[static_cast<std::size_t>(expression.number)];
      case List:
        return list(expression);
      case Call:
        return invoke(expression);
      case Matches:
        return search(expression);
      case Select:
      case OptionalSelect:
      case Has:
        return select(expression);
      case And:
      case Or:
        return junction(expression);
      case Conditional:
        return conditional(expression);
      case Bind:
        return with(evaluate(expression.operands[0]), expression.operands[1]);
      case All:
      case Exists:
      case ExistsOne:
        return quantify(expression);
    }
    return wrong_types;
  }

 private:
  static Value failure_in(const Value& value) { return value.get<Failure>() != nullptr ? value : Value(wrong_types); }

  Value with(const Value& variable, const Expression& body) {
    variables_.push_back(variable);
    const Value result = evaluate(body);
    variables_.pop_back();
    return result;
  }

  Value list(const Expression& expression) {
    std::vector<Value> items;
    for (const Expression& operand : expression.operands) {
      if (items.emplace_back(evaluate(operand)).get<Failure>() != nullptr) {
        return items.back();
      }
    }
    return evaluation_.keep(std::move(items));
  }

  Value invoke(const Expression& expression) {
    std::array<Value, Function::max_arguments> arguments;
    std::size_t count = 0;
    for (const Expression& operand : expression.operands) {
      const Value& argument = arguments[count++] = evaluate(operand);
      if (argument.get<Failure>() != nullptr) {
        return argument;
      }
      evaluation_.charge_for_reading(argument);
    }
    return expression.function->call(evaluation_, {arguments.data(), count});
  }

  Value search(const Expression& expression) {
    const Value subject = evaluate(expression.operands[0]);
    const auto* text = subject.get<std::string_view>();
    if (text == nullptr) {
      return failure_in(subject);
    }
    evaluation_.charge((text->size() + 1) * static_cast<std::size_t>(expression.pattern->ProgramSize()) / 64);
    return !evaluation_.exhausted() && RE2::PartialMatch({text->data(), text->size()}, *expression.pattern);
  }

  // Once a selection is optional, so are those that follow it.
  Value select(const Expression& expression) {
    const Value container = evaluate(expression.operands[0]);
    const Value key = evaluate(expression.operands[1]);
    if (container.get<Failure>() != nullptr || key.get<Failure>() != nullptr) {
      return container.get<Failure>() != nullptr ? container : key;
    }
    Value found = Optional{};
    const auto* chained = container.get<Optional>();
    if (chained == nullptr || chained->value != nullptr) {
      found = evaluation_.find(chained != nullptr ? *chained->value : container, key);
    }
    if (found.get<Failure>() != nullptr) {
      return found;
    }
    const bool missing = found.get<Optional>() != nullptr;
    if (expression.type == Expression::Type::Has) {
      return !missing;
    }
    if (chained != nullptr || expression.type == Expression::Type::OptionalSelect) {
      return missing ? Optional{} : Optional{evaluation_.keep(std::vector<Value>{found}).items->data()};
    }
    if (const auto* name = key.get<std::string_view>(); missing && name != nullptr) {
      return Failure{evaluation_.keep(fmt::format("no such key: {}", printable(*name, 64)))};
    }
    return missing ? Value(Failure{"an index is out of range"}) : found;
  }

  Value junction(const Expression& expression) {
    Junction result(expression.type == Expression::Type::Or);
    for (const Expression& operand : expression.operands) {
      if (result.add(evaluate(operand)) || evaluation_.exhausted()) {
        break;
      }
    }
    return result.value();
  }

  Value conditional(const Expression& expression) {
    const Value condition = evaluate(expression.operands[0]);
    const bool* holds = condition.get<bool>();
    return holds != nullptr ? evaluate(expression.operands[*holds ? 1 : 2]) : failure_in(condition);
  }

  Value quantify(const Expression& expression) {
    const Value elements = evaluation_.elements(evaluate(expression.operands[0]));
    const auto* range = elements.get<cel::List>();
    if (range == nullptr) {
      return elements;
    }
    const bool counts = expression.type == Expression::Type::ExistsOne;
    Junction result(expression.type == Expression::Type::Exists);
    std::size_t holding = 0;
    for (const Value& element : *range->items) {
      const Value outcome = with(element, expression.operands[1]);
      if (counts && outcome.get<bool>() == nullptr) {
        return failure_in(outcome);
      }
      if (counts) {
        holding += *outcome.get<bool>() ? 1 : 0;
      } else if (result.add(outcome) || evaluation_.exhausted()) {
        break;
      }
    }
    return counts ? Value(holding == 1) : result.value();
  }

  Evaluation& evaluation_;
  boost::container::small_vector<Value, 4> variables_{Value(DeviceObject{})};
};

}  // namespace

Result<Program> Program::compile(std::string_view text) {
  if (text.size() > max_expression_bytes) {
    return failure(fmt::format("it is longer than {} bytes", max_expression_bytes));
  }
  try {
    return Program(std::make_shared<const Expression>(parse(text)));
  } catch (const SyntaxError& error) {
    return failure(error.what());
  }
}

Result<bool, EvaluationError> Program::matches(const ResourceSlice& slice, const Device& device,
                                               std::int64_t& work) const {
  Evaluation evaluation(slice, device);
  const Value result = Interpreter(evaluation).evaluate(*root_);
  work += evaluation.cost();
  if (evaluation.exhausted()) {
    return failure(EvaluationError{fmt::format("it costs more than the limit of {} operations", max_cost)});
  }
  if (const auto* failed = result.get<Failure>()) {
    return failure(EvaluationError{std::string(failed->cause), failed->undescribed});
  }
  if (const bool* flag = result.get<bool>()) {
    return *flag;
  }
  return failure(EvaluationError{"its value is neither true nor false"});
}

}  // namespace bellows::cel
