#pragma once

#include <algorithm>
#include <compare>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bellows {

// A small map from text, as labels and resource lists are: one sorted vector, so one allocation.
template <class Value>
class FlatMap {
 public:
  using Entry = std::pair<std::string, Value>;

  FlatMap() = default;
  FlatMap(std::initializer_list<Entry> entries) {
    for (const auto& [key, value] : entries) {
      (*this)[key] = value;
    }
  }

  // Null when the key is absent.
  [[nodiscard]] const Value* find(std::string_view key) const {
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    return found == entries_.end() ? nullptr : &found->second;
  }

  Value& operator[](std::string_view key) {
    auto at = std::ranges::lower_bound(entries_, key, {}, &Entry::first);
    if (at == entries_.end() || at->first != key) {
      at = entries_.emplace(at, key, Value{});
    }
    return at->second;
  }

  void reserve(std::size_t size) { entries_.reserve(size); }

  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  auto operator<=>(const FlatMap&) const = default;

 private:
  std::vector<Entry> entries_;
};

}  // namespace bellows
