#pragma once

#include <functional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "model/changes.hpp"

namespace bellows {

// Orders objects by the namespace and name that they already hold, so that no container needs a copy of those.
struct ByKey {
  bool operator()(const ObjectPtr& left, const ObjectPtr& right) const {
    return std::tie(left->ns, left->name) < std::tie(right->ns, right->name);
  }
};

// The cached objects of one kind. Every change to them, from a watch or from a list, reaches one observer in order.
class Store {
 public:
  using Objects = std::set<ObjectPtr, ByKey>;
  // `before` and `after` share a key, but not always a UID.
  using Observer = std::function<void(const Change&)>;

  explicit Store(Observer observer) : observer_(std::move(observer)) {}

  void put(const ObjectPtr& object);
  void remove(const ObjectPtr& object);
  // Makes `listed` the whole content of the namespace, or of the store if `ns` is empty.
  void replace(const std::string& ns, std::vector<ObjectPtr> listed);

  // The cached object if it is this very version, so that a list in progress holds no second copy of it.
  [[nodiscard]] ObjectPtr deduplicate(ObjectPtr object) const;

  [[nodiscard]] const Objects& objects() const { return objects_; }
  [[nodiscard]] std::size_t unusable() const { return unusable_; }

 private:
  void record(const Change& change);

  Observer observer_;
  Objects objects_;
  std::size_t unusable_ = 0;
};

}  // namespace bellows
