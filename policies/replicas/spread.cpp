#include <algorithm>
#include <optional>
#include <unordered_map>

#include "policies/replicas/strategy.hpp"

namespace bellows::replicas {
namespace {

// How crowded a pod is with one set's virtual replicas: those in its zone, on its node, and on itself.
struct Key {
  std::int64_t in_zone;
  std::int64_t on_node;
  std::int64_t on_pod;
  Ordinal ordinal;

  auto operator<=>(const Key&) const = default;
};

enum class Among : std::uint8_t { PodsWithRoom, OpenPods };

// One set, counted by zone and by node as it changes.
class Tally {
 public:
  Tally(Room& room, Shares& shares) : room_(room), shares_(shares), by_zone_(room.zones().size()) {
    for (const auto& [ordinal, share] : shares) {
      count(ordinal, share);
    }
  }

  void shift(Ordinal ordinal, std::int64_t change) {
    room_.shift(shares_, ordinal, change);
    count(ordinal, change);
  }

  [[nodiscard]] std::vector<Key> sources() const {
    std::vector<Key> keys;
    keys.reserve(shares_.size());
    for (const auto& [ordinal, share] : shares_) {
      const Room::Slot& slot = room_.slot(ordinal);
      keys.push_back({by_zone_[slot.zone], by_node_.at(slot.node), share, ordinal});
    }
    return keys;
  }

  // Within a zone, pods on nodes that the set does not use differ only in ordinal, so the lowest stands for them all.
  // That keeps the cost to the size of the set, whatever the size of the pool.
  [[nodiscard]] std::vector<Key> targets(Among among) const {
    std::vector<Key> keys;
    for (std::size_t zone = 0; zone < by_zone_.size(); ++zone) {
      const Room::Zone& pods = room_.zones()[zone];
      for (const Ordinal ordinal : among == Among::OpenPods ? pods.open : pods.with_room) {
        if (!by_node_.contains(room_.slot(ordinal).node)) {
          keys.push_back({by_zone_[zone], 0, 0, ordinal});
          break;
        }
      }
    }
    for (const auto& [node, on_node] : by_node_) {
      for (const Ordinal ordinal : room_.nodes()[node]) {
        if (among == Among::OpenPods || room_.free(ordinal) > 0) {
          const auto share = shares_.find(ordinal);
          keys.push_back(
              {by_zone_[room_.slot(ordinal).zone], on_node, share == shares_.end() ? 0 : share->second, ordinal});
        }
      }
    }
    return keys;
  }

  // The first move that spreads the set better, from the most crowded pod down and to the least crowded up.
  [[nodiscard]] std::optional<std::pair<Ordinal, Ordinal>> improving_move(Among among) const {
    std::vector<Key> from = sources();
    std::vector<Key> to = targets(among);
    std::ranges::sort(from, std::greater());
    std::ranges::sort(to);
    for (const Key& source : from) {
      for (const Key& target : to) {
        if (improves(source, target)) {
          return std::pair(source.ordinal, target.ordinal);
        }
      }
    }
    return std::nullopt;
  }

 private:
  void count(Ordinal ordinal, std::int64_t change) {
    const Room::Slot& slot = room_.slot(ordinal);
    by_zone_[slot.zone] += change;
    by_node_[slot.node] += change;
    if (by_node_[slot.node] == 0) {
      by_node_.erase(slot.node);
    }
  }

  // Whether the move lowers the sums of squared counts by zone, node and pod, compared in that order.
  [[nodiscard]] bool improves(const Key& source, const Key& target) const {
    const Room::Slot& from = room_.slot(source.ordinal);
    const Room::Slot& to = room_.slot(target.ordinal);
    const auto gain = [](bool same, std::int64_t left, std::int64_t joined) { return same ? 0 : left - joined - 1; };
    return std::tuple(gain(from.zone == to.zone, source.in_zone, target.in_zone),
                      gain(from.node == to.node, source.on_node, target.on_node),
                      gain(source.ordinal == target.ordinal, source.on_pod, target.on_pod)) > std::tuple(0, 0, 0);
  }

  Room& room_;
  Shares& shares_;
  std::vector<std::int64_t> by_zone_;
  std::unordered_map<std::size_t, std::int64_t> by_node_;
};

// Balances a set over zones, then nodes, then pods, so that losing any one costs it the least.
class Spread final : public Strategy {
 public:
  void add(Room& room, Shares& shares, std::int64_t count) const override {
    for (Tally tally(room, shares); count > 0 && !room.with_room().empty(); --count) {
      tally.shift(std::ranges::min(tally.targets(Among::PodsWithRoom)).ordinal, 1);
    }
  }

  void remove(Room& room, Shares& shares, std::int64_t count) const override {
    for (Tally tally(room, shares); count > 0; --count) {
      tally.shift(std::ranges::max(tally.sources()).ordinal, -1);
    }
  }

  Balance rebalance(Room& room, Shares& shares) const override {
    Tally tally(room, shares);
    while (const auto move = tally.improving_move(Among::PodsWithRoom)) {
      tally.shift(move->first, -1);
      tally.shift(move->second, 1);
    }
    return tally.improving_move(Among::OpenPods) ? Balance::Cramped : Balance::Even;
  }
};

const Registration<Spread> registration{"Spread", "Balances each set over zones, nodes and pods"};

}  // namespace
}  // namespace bellows::replicas
