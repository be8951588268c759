#include "policies/cel/functions.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include <fmt/core.h>

#include "api/text.hpp"

namespace bellows::cel {
namespace {

using Int = std::int64_t;
using Text = std::string_view;

template <class T, class Action>
Value unary(Arguments arguments, const Action& action) {
  const T* only = arguments[0].get<T>();
  return only != nullptr ? Value(action(*only)) : Value(wrong_types);
}

template <class T, class Action>
Value binary(Arguments arguments, const Action& action) {
  const T* left = arguments[0].get<T>();
  const T* right = arguments[1].get<T>();
  return left != nullptr && right != nullptr ? Value(action(*left, *right)) : Value(wrong_types);
}

// Empty unless both values have the same one of these types.
template <class T, class... Others>
std::optional<std::strong_ordering> order_as(const Value& left, const Value& right) {
  if (left.get<T>() != nullptr && right.get<T>() != nullptr) {
    return *left.get<T>() <=> *right.get<T>();
  }
  if constexpr (sizeof...(Others) > 0) {
    return order_as<Others...>(left, right);
  } else {
    return std::nullopt;
  }
}

// Values of different basic types are unequal. What Kubernetes makes of a quantity or a version beside another type
// depends on the operator and on which comes first, so that is left unanswered.
Value equal(const Value& left, const Value& right) {
  if (const auto order = order_as<bool, Int, Text, Quantity, Semver>(left, right)) {
    return std::is_eq(*order);
  }
  const auto basic = [](const Value& each) {
    return each.get<bool>() != nullptr || each.get<Int>() != nullptr || each.get<Text>() != nullptr;
  };
  return basic(left) && basic(right) ? Value(false) : Value(wrong_types);
}

Value negated(const Value& value) { return value.get<bool>() != nullptr ? Value(!*value.get<bool>()) : value; }

template <class Holds, class... Types>
Value compare(Evaluation& /*evaluation*/, Arguments arguments) {
  const std::optional<std::strong_ordering> order = order_as<Types...>(arguments[0], arguments[1]);
  return order ? Value(Holds()(std::is_lt(*order) ? -1 : static_cast<int>(std::is_gt(*order)), 0)) : Value(wrong_types);
}

// Makes compare() return -1, 0 or 1, for compareTo().
struct Sign {
  Int operator()(int sign, int /*zero*/) const { return sign; }
};

Value is_in(Evaluation& evaluation, Arguments arguments) {
  if (const auto* map = arguments[1].get<DeviceMap>(); map != nullptr && map->domain) {
    const Value entry = evaluation.find(arguments[1], arguments[0]);
    return entry.get<Failure>() != nullptr ? entry : Value(entry.get<Optional>() == nullptr);
  }
  const Value elements = evaluation.elements(arguments[1]);
  if (elements.get<List>() == nullptr) {
    return elements;
  }
  for (const Value& item : *elements.get<List>()->items) {
    evaluation.charge(1);
    evaluation.charge_for_reading(arguments[0]);
    if (const Value same = equal(arguments[0], item); same.get<bool>() == nullptr || *same.get<bool>()) {
      return same;
    }
  }
  return false;
}

template <class Operation>
Value calculate(Evaluation& /*evaluation*/, Arguments arguments) {
  return binary<Int>(arguments, [](Int left, Int right) -> Value {
    constexpr bool divides = std::is_same_v<Operation, std::divides<>> || std::is_same_v<Operation, std::modulus<>>;
    if (divides && (right == 0 || (left == INT64_MIN && right == -1))) {
      return Failure{right == 0 ? "division by zero" : "integer overflow"};
    }
    const __int128_t exact = Operation()(__int128_t{left}, __int128_t{right});
    return exact < INT64_MIN || exact > INT64_MAX ? Value(Failure{"integer overflow"}) : Value(static_cast<Int>(exact));
  });
}

Value add(Evaluation& evaluation, Arguments arguments) {
  if (arguments[0].get<Text>() == nullptr) {
    return calculate<std::plus<>>(evaluation, arguments);
  }
  return binary<Text>(arguments,
                      [&](Text left, Text right) { return evaluation.keep(std::string(left).append(right)); });
}

Value minus(Evaluation& evaluation, Arguments arguments) {
  return calculate<std::minus<>>(evaluation, std::array{Value(Int{0}), arguments[0]});
}

Value size(Evaluation& evaluation, Arguments arguments) {
  if (const Text* text = arguments[0].get<Text>()) {
    // Code points: every byte of UTF-8 but those that continue one.
    return Int{std::ranges::count_if(*text, [](char each) { return (each & 0xC0) != 0x80; })};
  }
  const Value elements = evaluation.elements(arguments[0]);
  return elements.get<List>() != nullptr ? Value(Int{std::ssize(*elements.get<List>()->items)}) : elements;
}

Value contains(Evaluation& evaluation, Arguments arguments) {
  return binary<Text>(arguments, [&](Text text, Text part) {
    evaluation.charge((text.size() / 16) * (part.size() / 16));
    return !evaluation.exhausted() && text.find(part) != Text::npos;
  });
}

template <char From, char To>
Value change_case(Evaluation& evaluation, Arguments arguments) {
  return unary<Text>(arguments, [&](Text text) {
    std::string changed(text);
    for (char& each : changed) {
      each = each >= From && each < From + 26 ? static_cast<char>(each - From + To) : each;
    }
    return evaluation.keep(std::move(changed));
  });
}

// The argument as read by `parse`, which returns an optional or a Result.
template <class Parse>
Value parsed(Evaluation& evaluation, Arguments arguments, Text what, const Parse& parse) {
  return unary<Text>(arguments, [&](Text text) -> Value {
    if (const auto value = parse(text)) {
      return *value;
    }
    return Failure{evaluation.keep(fmt::format("\"{}\" is not {}", printable(text, 64), what))};
  });
}

Value to_int(Evaluation& evaluation, Arguments arguments) {
  return arguments[0].get<Int>() != nullptr
             ? arguments[0]
             : parsed(evaluation, arguments, "an integer", [](Text text) { return parse_number<Int>(text); });
}

Value to_text(Evaluation& evaluation, Arguments arguments) {
  if (const bool* flag = arguments[0].get<bool>()) {
    return Text(*flag ? "true" : "false");
  }
  return arguments[0].get<Text>() != nullptr
             ? arguments[0]
             : unary<Int>(arguments, [&](Int number) { return evaluation.keep(std::to_string(number)); });
}

template <std::size_t Position>
Value version_number(Evaluation& /*evaluation*/, Arguments arguments) {
  return unary<Semver>(arguments, [](const Semver& version) { return version.numbers[Position]; });
}

Value or_value(Evaluation& /*evaluation*/, Arguments arguments) {
  return unary<Optional>(arguments, [&](Optional each) { return each.value != nullptr ? *each.value : arguments[1]; });
}

Value held_value(Evaluation& /*evaluation*/, Arguments arguments) {
  return unary<Optional>(arguments, [](Optional each) {
    return each.value != nullptr ? *each.value : Value(Failure{"an optional has no value"});
  });
}

constexpr auto functions = std::to_array<Function>({
    {"==", 2, [](Evaluation&, Arguments arguments) { return equal(arguments[0], arguments[1]); }},
    {"!=", 2, [](Evaluation&, Arguments arguments) { return negated(equal(arguments[0], arguments[1])); }},
    {"<", 2, compare<std::less<>, Int, Text>},
    {"<=", 2, compare<std::less_equal<>, Int, Text>},
    {">", 2, compare<std::greater<>, Int, Text>},
    {">=", 2, compare<std::greater_equal<>, Int, Text>},
    {"in", 2, is_in},
    {"!", 1, [](Evaluation&, Arguments arguments) { return unary<bool>(arguments, std::logical_not<>()); }},
    {"-", 1, minus},
    {"+", 2, add},
    {"-", 2, calculate<std::minus<>>},
    {"*", 2, calculate<std::multiplies<>>},
    {"/", 2, calculate<std::divides<>>},
    {"%", 2, calculate<std::modulus<>>},
    {"size", 1, size},
    {".size", 1, size},
    {"int", 1, to_int},
    {"string", 1, to_text},
    {".contains", 2, contains},
    {".startsWith", 2,
     [](Evaluation&, Arguments arguments) {
       return binary<Text>(arguments, [](Text text, Text part) { return text.starts_with(part); });
     }},
    {".endsWith", 2,
     [](Evaluation&, Arguments arguments) {
       return binary<Text>(arguments, [](Text text, Text part) { return text.ends_with(part); });
     }},
    {".lowerAscii", 1, change_case<'A', 'a'>},
    {".upperAscii", 1, change_case<'a', 'A'>},
    {"quantity", 1,
     [](Evaluation& evaluation, Arguments arguments) {
       return parsed(evaluation, arguments, "a quantity", Quantity::parse);
     }},
    {"semver", 1,
     [](Evaluation& evaluation, Arguments arguments) {
       return parsed(evaluation, arguments, "a version", Semver::parse);
     }},
    {".compareTo", 2, compare<Sign, Quantity, Semver>},
    {".isGreaterThan", 2, compare<std::greater<>, Quantity, Semver>},
    {".isLessThan", 2, compare<std::less<>, Quantity, Semver>},
    {".major", 1, version_number<0>},
    {".minor", 1, version_number<1>},
    {".patch", 1, version_number<2>},
    {".hasValue", 1,
     [](Evaluation&, Arguments arguments) {
       return unary<Optional>(arguments, [](Optional each) { return each.value != nullptr; });
     }},
    {".value", 1, held_value},
    {".orValue", 2, or_value},
});

}  // namespace

const Function* find_function(std::string_view name, std::size_t arguments) {
  const auto* found = std::ranges::find_if(
      functions, [&](const Function& each) { return each.name == name && each.arguments == arguments; });
  return found == functions.end() ? nullptr : found;
}

}  // namespace bellows::cel
