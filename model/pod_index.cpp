#include "model/pod_index.hpp"

namespace bellows {

void PodIndex::apply(const Change& change) {
  const std::string& ns = (change.after ? change.after : change.before)->ns;
  Namespace& space = namespaces_[ns];
  // Adding first keeps the group, and its postings, of a pod whose labels have not changed.
  if (change.after != change.before) {
    if (change.after) {
      space.pods.add(change.after->labels, as<Pod>(change.after));
      ++space.count;
    }
    if (change.before && space.pods.remove(change.before->labels, as<Pod>(change.before))) {
      --space.count;
    }
  }
  if (space.count == 0) {
    namespaces_.erase(ns);
  }
}

std::vector<const Pod*> PodIndex::select(const std::string& ns, const Selector& selector) const {
  std::vector<const Pod*> selected;
  if (const auto space = namespaces_.find(ns); space != namespaces_.end()) {
    space->second.pods.select(selector, [&selected](const std::vector<PodPtr>& group) {
      for (const PodPtr& pod : group) {
        selected.push_back(pod.get());
      }
    });
  }
  return selected;
}

std::size_t PodIndex::count(const std::string& ns) const {
  const auto space = namespaces_.find(ns);
  return space == namespaces_.end() ? 0 : space->second.count;
}

}  // namespace bellows
