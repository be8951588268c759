#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "policies/replicas/shares.hpp"

namespace bellows::replicas {

// A schedulable pod, and where it runs.
struct Seat {
  Ordinal ordinal = 0;
  std::string node;
  std::string zone;

  bool operator==(const Seat&) const = default;
};

// A pool's pods and their loads, indexed so that finding room never means looking through full pods.
class Room {
 public:
  struct Slot {
    std::int64_t load = 0;
    bool open = false;
    std::size_t node = 0;  // Positions in nodes() and zones(). Only for an open pod.
    std::size_t zone = 0;
  };

  struct Zone {
    std::set<Ordinal> open;
    std::set<Ordinal> with_room;
  };

  // Opens these pods and closes all others. Loads stay.
  void arrange(std::int32_t capacity, const std::vector<Seat>& seats);
  // Changes one set's share of a pod, and the pod's load with it.
  void shift(Shares& shares, Ordinal ordinal, std::int64_t change);

  // For a pod that is open, or has ever had a load.
  [[nodiscard]] const Slot& slot(Ordinal ordinal) const { return slots_[static_cast<std::size_t>(ordinal)]; }
  // Negative when the pod holds too much. A closed pod can hold nothing.
  [[nodiscard]] std::int64_t free(Ordinal ordinal) const;

  [[nodiscard]] const std::set<Ordinal>& with_room() const { return with_room_; }
  [[nodiscard]] const std::set<Ordinal>& overfull() const { return overfull_; }
  [[nodiscard]] const std::vector<Zone>& zones() const { return zones_; }
  [[nodiscard]] const std::vector<std::vector<Ordinal>>& nodes() const { return nodes_; }

 private:
  Slot& reach(Ordinal ordinal);
  void file(Ordinal ordinal);

  std::int32_t capacity_ = 0;
  std::vector<Slot> slots_;
  std::set<Ordinal> with_room_;
  std::set<Ordinal> overfull_;
  std::vector<Zone> zones_;
  std::vector<std::vector<Ordinal>> nodes_;
};

}  // namespace bellows::replicas
