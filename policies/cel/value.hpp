#pragma once

#include <cstdint>
#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "policies/cel/program.hpp"
#include "policies/cel/semver.hpp"

namespace bellows::cel {

struct Value;

// An error is a value, because `false && x` is false even if x is an error.
struct Failure {
  std::string_view cause;
  bool undescribed = false;
};

struct List {
  const std::vector<Value>* items = nullptr;
};

struct Optional {
  const Value* value = nullptr;  // Null if it has none.
};

// The variable `device`.
struct DeviceObject {};

// device.attributes or device.capacity, which map domains to maps of names. With a domain, it is one of those.
struct DeviceMap {
  bool of_capacity = false;
  std::optional<std::string_view> domain;
};

// It owns nothing: what it points to belongs to the program, the device or the Evaluation.
struct Value : std::variant<bool, std::int64_t, std::string_view, Quantity, Semver, List, Optional, DeviceObject,
                            DeviceMap, Failure> {
  using variant::variant;

  // Null if it holds another type.
  template <class T>
  [[nodiscard]] const T* get() const {
    return std::get_if<T>(static_cast<const variant*>(this));
  }
};

// One run of a program on one device: what it has cost, and the values that it has made.
class Evaluation {
 public:
  Evaluation(const ResourceSlice& slice, const Device& device) : slice_(slice), device_(device) {}

  void charge(std::size_t cost) { cost_ += static_cast<std::int64_t>(cost); }
  void charge_for(std::string_view text) { charge(text.size() / 16); }
  // Strings and versions take time in proportion to their length.
  void charge_for_reading(const Value& value);
  [[nodiscard]] std::int64_t cost() const { return cost_; }
  [[nodiscard]] bool exhausted() const { return cost_ > max_cost; }

  [[nodiscard]] std::string_view keep(std::string text) { return texts_.emplace_front(std::move(text)); }
  [[nodiscard]] List keep(std::vector<Value> items) { return {&lists_.emplace_front(std::move(items))}; }

  // The field or entry of that name, or else the list's item. A missing one is an Optional without a value.
  [[nodiscard]] Value find(const Value& container, const Value& key);
  // A list's items or a map's keys, as a List.
  [[nodiscard]] Value elements(const Value& container);

 private:
  [[nodiscard]] Value entry(const DeviceMap& map, std::string_view name);
  [[nodiscard]] Value keys(const DeviceMap& map);

  const ResourceSlice& slice_;
  const Device& device_;
  std::int64_t cost_ = 0;
  std::forward_list<std::string> texts_;
  std::forward_list<std::vector<Value>> lists_;
};

inline constexpr Failure wrong_types{"an operation is not supported for the types of its values"};

}  // namespace bellows::cel
