#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policies/load/view.hpp"

namespace bellows::load {

// The pods that the filter has admitted, and that the watch has not yet shown bound. The scheduler does not say where
// each went, so until then it may be on any node that it was admitted to.
class InFlight {
 public:
  explicit InFlight(Duration timeout) : timeout_(timeout) {}

  // Replaces any earlier record of the pod. Call forget() before filtering it again, or it stands in its own way.
  void admit(const std::string& uid, const Incoming& pod, std::vector<NodeId> nodes, Instant now);
  // Notes the node that scored best for the pod, if it is in flight.
  void prefer(std::string_view uid, NodeId node);

  // Each of these three says whether it dropped a record, and so may have made room.
  bool forget(std::string_view uid);
  // Forgets the pods that are bound or deleted. Give the View the same batch.
  bool apply(const Changes& changes);
  bool expire(Instant now);

  [[nodiscard]] std::optional<Instant> next_expiry() const;
  [[nodiscard]] std::size_t size() const { return pods_.size(); }

  // For the filter: all that might land on the node.
  [[nodiscard]] const Load& possible(NodeId node) const { return node < possible_.size() ? possible_[node] : no_load; }
  // For the score: the pods that it scored best for, or that were admitted to it alone.
  [[nodiscard]] const Load& likely(NodeId node) const { return node < likely_.size() ? likely_[node] : no_load; }

 private:
  struct Record {
    Load load;
    std::vector<NodeId> nodes;
    NodeId preferred = unknown_node;
    Instant expires{};
  };

  void release(const Record& record);

  Duration timeout_;
  std::map<std::string, Record, std::less<>> pods_;  // By UID.
  std::vector<Load> possible_;                       // By NodeId, as is the next.
  std::vector<Load> likely_;
};

}  // namespace bellows::load
