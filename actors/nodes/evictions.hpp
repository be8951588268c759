#pragma once

#include <list>
#include <memory>
#include <optional>

#include "actors/nodes/workshop.hpp"

namespace bellows::nodes {

// Evicts the pods of one node, band by band, and waits until they have gone. It never deletes a pod: the Eviction API
// is what keeps disruption budgets.
class Evictions {
 public:
  Evictions(Workshop& workshop, std::string node, const std::vector<PodPtr>& pods);

  // True once all have gone. The error says which pod would not.
  [[nodiscard]] Result<bool> advance();

 private:
  struct Leaver {
    PodPtr pod;
    Instant next_try{};
    bool asking = false;
    bool seen = false;                 // In the cache, which can be behind the list that named the pod.
    std::optional<Instant> gone_by{};  // Set once its eviction has been accepted.
    std::string refusal{};
  };

  [[nodiscard]] bool has_gone(Leaver& leaver) const;
  void ask(Leaver& leaver);
  [[nodiscard]] Result<bool> give_up(const Leaver& leaver, const std::string& why);
  void tell(const Pod& pod, const Event& event);

  Workshop& workshop_;
  std::string node_;
  std::shared_ptr<void> alive_ = std::make_shared<int>();
  std::list<Leaver> leavers_;  // Lowest band first.
  Instant progress_at_;
};

}  // namespace bellows::nodes
