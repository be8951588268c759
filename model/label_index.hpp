#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "api/labels.hpp"
#include "api/shared.hpp"

namespace bellows {

// The key under which one label is indexed.
[[nodiscard]] inline std::string label_term(std::string_view key, std::string_view value) {
  return std::string(key).append("=").append(value);
}

// Finds items by selector without looking at unrelated ones. Items with equal labels form one group, which is indexed
// and matched once. Only a selector with no `=` or `in` requirement has to try every group.
template <class Item>
class LabelIndex {
 public:
  LabelIndex() = default;
  // The postings point into the groups: a move keeps them valid, and a copy would not.
  LabelIndex(LabelIndex&&) noexcept = default;
  LabelIndex& operator=(LabelIndex&&) noexcept = default;

  void add(const Shared<Labels>& labels, Item item) {
    const auto [group, added] = groups_.try_emplace(labels);
    group->second.push_back(std::move(item));
    if (added) {
      for (const auto& [key, value] : *labels) {
        postings_[label_term(key, value)].push_back(&*group);
      }
    }
  }

  // Returns whether the item was there.
  bool remove(const Shared<Labels>& labels, const Item& item) {
    const auto group = groups_.find(labels);
    if (group == groups_.end() || std::erase(group->second, item) == 0) {
      return false;
    }
    if (group->second.empty()) {
      for (const auto& [key, value] : *labels) {
        const auto posting = postings_.find(label_term(key, value));
        std::erase(posting->second, &*group);
        if (posting->second.empty()) {
          postings_.erase(posting);
        }
      }
      groups_.erase(group);
    }
    return true;
  }

  [[nodiscard]] bool empty() const { return groups_.empty(); }

  // Calls `visit(const std::vector<Item>&)` once for each group that matches.
  template <class Visit>
  void select(const Selector& selector, const Visit& visit) const {
    const auto offer = [&](const Group& group) {
      if (selector.matches(*group.first)) {
        visit(group.second);
      }
    };
    const std::optional<std::vector<const Posting*>> candidates = narrowest(selector);
    if (!candidates) {
      std::ranges::for_each(groups_, offer);
      return;
    }
    for (const Posting* posting : *candidates) {
      for (const Group* group : *posting) {
        offer(*group);
      }
    }
  }

 private:
  struct ByValue {
    bool operator()(const Shared<Labels>& left, const Shared<Labels>& right) const {
      return &*left != &*right && *left < *right;
    }
  };
  using Groups = std::map<Shared<Labels>, std::vector<Item>, ByValue>;
  using Group = typename Groups::value_type;
  using Posting = std::vector<const Group*>;

  // The postings of the requirement that the fewest groups meet.
  [[nodiscard]] std::optional<std::vector<const Posting*>> narrowest(const Selector& selector) const {
    std::optional<std::vector<const Posting*>> best;
    std::size_t best_size = 0;
    for (const Requirement& requirement : selector.requirements()) {
      if (requirement.op != Requirement::Operator::In) {
        continue;
      }
      std::vector<const Posting*> postings;
      std::size_t size = 0;
      for (const std::string& value : requirement.values) {
        const auto found = postings_.find(label_term(requirement.key, value));
        // Values are sorted, so one that is repeated follows itself.
        if (found != postings_.end() && (postings.empty() || postings.back() != &found->second)) {
          postings.push_back(&found->second);
          size += found->second.size();
        }
      }
      if (!best || size < best_size) {
        best = std::move(postings);
        best_size = size;
      }
    }
    return best;
  }

  Groups groups_;
  std::unordered_map<std::string, Posting> postings_;
};

}  // namespace bellows
