#include "policies/load/in_flight.hpp"

#include <algorithm>

namespace bellows::load {

void InFlight::admit(const std::string& uid, const Incoming& pod, std::vector<NodeId> nodes, Instant now) {
  forget(uid);
  // The scheduler does not ask for scores when it has no choice.
  const NodeId only = nodes.size() == 1 ? nodes.front() : unknown_node;
  std::erase(nodes, unknown_node);
  if (nodes.empty()) {
    return;
  }
  const std::size_t size = std::max(possible_.size(), std::size_t{std::ranges::max(nodes)} + 1);
  possible_.resize(size);
  likely_.resize(size);
  const Load load = pod.load();
  for (const NodeId node : nodes) {
    possible_[node] += load;
  }
  pods_.emplace(uid, Record{.load = load, .nodes = std::move(nodes), .expires = now + timeout_});
  prefer(uid, only);
}

void InFlight::prefer(std::string_view uid, NodeId node) {
  const auto found = pods_.find(uid);
  if (found == pods_.end() || node == unknown_node || node >= likely_.size()) {
    return;
  }
  Record& record = found->second;
  if (record.preferred != unknown_node) {
    likely_[record.preferred] -= record.load;
  }
  record.preferred = node;
  likely_[node] += record.load;
}

void InFlight::release(const Record& record) {
  for (const NodeId node : record.nodes) {
    possible_[node] -= record.load;
  }
  if (record.preferred != unknown_node) {
    likely_[record.preferred] -= record.load;
  }
}

bool InFlight::forget(std::string_view uid) {
  const auto found = pods_.find(uid);
  if (found == pods_.end()) {
    return false;
  }
  release(found->second);
  pods_.erase(found);
  return true;
}

bool InFlight::apply(const Changes& changes) {
  if (changes.kind != Kind::Pod) {
    return false;
  }
  const std::size_t before = size();
  for (const Change& change : changes.items) {
    if (!change.after || !as<Pod>(change.after)->node_name.empty()) {
      forget(change.object().uid);
    }
  }
  return size() < before;
}

bool InFlight::expire(Instant now) {
  const std::size_t before = size();
  for (auto at = pods_.begin(); at != pods_.end();) {
    if (at->second.expires > now) {
      ++at;
      continue;
    }
    release(at->second);
    at = pods_.erase(at);
  }
  return size() < before;
}

std::optional<Instant> InFlight::next_expiry() const {
  std::optional<Instant> next;
  for (const auto& [uid, record] : pods_) {
    next = std::min(next.value_or(record.expires), record.expires);
  }
  return next;
}

}  // namespace bellows::load
