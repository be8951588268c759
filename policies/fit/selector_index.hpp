#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "api/labels.hpp"

namespace bellows::fit {

// The reverse of a LabelIndex: finds the items whose selector may match some labels. Each is filed under the values of
// one of its `in` requirements.
template <class Item>
class SelectorIndex {
 public:
  void add(const Selector& selector, Item item) {
    const Requirement* anchor = nullptr;
    for (const Requirement& each : selector.requirements()) {
      if (each.op == Requirement::Operator::In && (anchor == nullptr || crowd(each) < crowd(*anchor))) {
        anchor = &each;
      }
    }
    if (anchor == nullptr) {
      unanchored_.push_back(item);
      return;
    }
    for (const std::string& value : anchor->values) {
      std::vector<Item>& bucket = anchored_[anchor->key][value];
      if (bucket.empty() || bucket.back() != item) {
        bucket.push_back(item);
      }
    }
  }

  void remove(const Selector& selector, Item item) {
    std::erase(unanchored_, item);
    for (const Requirement& each : selector.requirements()) {
      Buckets& buckets = anchored_[each.key];
      for (const std::string& value : each.values) {
        std::erase(buckets[value], item);
        if (buckets[value].empty()) {
          buckets.erase(value);
        }
      }
      if (buckets.empty()) {
        anchored_.erase(each.key);
      }
    }
  }

  // Calls `visit(const std::vector<Item>&)` with lists of candidates, each oldest first. No item comes twice.
  template <class Visit>
  void candidates(const Labels& labels, const Visit& visit) const {
    visit(unanchored_);
    for (const auto& [key, value] : labels) {
      if (const std::vector<Item>* items = bucket(key, value)) {
        visit(*items);
      }
    }
  }

 private:
  using Buckets = std::unordered_map<std::string, std::vector<Item>>;

  [[nodiscard]] const std::vector<Item>* bucket(const std::string& key, const std::string& value) const {
    const auto buckets = anchored_.find(key);
    if (buckets == anchored_.end()) {
      return nullptr;
    }
    const auto found = buckets->second.find(value);
    return found == buckets->second.end() ? nullptr : &found->second;
  }

  [[nodiscard]] std::size_t crowd(const Requirement& requirement) const {
    const std::vector<Item>* items = bucket(requirement.key, requirement.values.front());
    return items == nullptr ? 0 : items->size();
  }

  std::unordered_map<std::string, Buckets> anchored_;
  std::vector<Item> unanchored_;
};

}  // namespace bellows::fit
