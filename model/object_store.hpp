#pragma once

#include <map>
#include <memory>
#include <vector>

#include "model/changes.hpp"

namespace bellows {

// Objects by kind, namespace and name, for kinds that need no index of their own. `T` is the kind's decoded type.
class ObjectStore {
 public:
  void apply(const Changes& changes) {
    Objects& objects = by_kind_[changes.kind];
    for (const Change& change : changes.items) {
      if (change.after) {
        objects.insert_or_assign(change.after->key(), change.after);
      } else {
        objects.erase(change.before->key());
      }
    }
  }

  // Null when there is none.
  template <class T = Object>
  [[nodiscard]] std::shared_ptr<const T> find(Kind kind, const ObjectKey& key) const {
    const Objects& objects = of(kind);
    const auto found = objects.find(key);
    return found == objects.end() ? nullptr : as<T>(found->second);
  }

  // By namespace and name.
  template <class T = Object>
  [[nodiscard]] std::vector<std::shared_ptr<const T>> all(Kind kind) const {
    std::vector<std::shared_ptr<const T>> found;
    for (const auto& [key, object] : of(kind)) {
      found.push_back(as<T>(object));
    }
    return found;
  }

 private:
  using Objects = std::map<ObjectKey, ObjectPtr>;

  [[nodiscard]] const Objects& of(Kind kind) const {
    static const Objects none;
    const auto found = by_kind_.find(kind);
    return found == by_kind_.end() ? none : found->second;
  }

  std::map<Kind, Objects> by_kind_;
};

}  // namespace bellows
