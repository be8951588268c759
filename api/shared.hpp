#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

namespace bellows {

// An immutable value that many objects hold at once, as the pods of one ReplicaSet do their labels. Never null.
template <class T>
class Shared {
 public:
  Shared() = default;
  Shared(T value) : value_(std::make_shared<const T>(std::move(value))) {}

  const T& operator*() const {
    static const T empty{};
    return value_ ? *value_ : empty;
  }
  const T* operator->() const { return &**this; }

  friend bool operator==(const Shared& left, const Shared& right) {
    return left.value_ == right.value_ || *left == *right;
  }

 private:
  template <class>
  friend class Interner;

  std::shared_ptr<const T> value_;
};

// Hands out one Shared for equal values. For one thread; what it hands out may go anywhere.
template <class T>
class Interner {
 public:
  [[nodiscard]] Shared<T> share(T value) {
    if (values_.size() >= sweep_at_) {
      std::erase_if(values_, [](const Shared<T>& each) { return each.value_.use_count() == 1; });
      sweep_at_ = std::max(first_sweep, 2 * values_.size());
    }
    const auto place = values_.lower_bound(value);
    return place != values_.end() && **place == value ? *place : *values_.emplace_hint(place, std::move(value));
  }

  [[nodiscard]] std::size_t size() const { return values_.size(); }

 private:
  struct ByValue {
    using is_transparent = void;
    bool operator()(const Shared<T>& left, const Shared<T>& right) const { return *left < *right; }
    bool operator()(const Shared<T>& left, const T& right) const { return *left < right; }
    bool operator()(const T& left, const Shared<T>& right) const { return left < *right; }
  };

  static constexpr std::size_t first_sweep = 64;

  std::set<Shared<T>, ByValue> values_;
  std::size_t sweep_at_ = first_sweep;
};

}  // namespace bellows
