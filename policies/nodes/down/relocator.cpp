#include "policies/nodes/down/relocator.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "policies/nodes/down/review.hpp"

namespace bellows::nodes::down {

Relocator::Relocator(fit::Simulation& simulation, std::vector<Welcome> welcome, const Destinations& earlier,
                     WallTime now)
    : simulation_(simulation), welcome_(std::move(welcome)), earlier_(earlier), now_(now) {
  for (fit::NodeId id = 0; id < simulation_.size(); ++id) {
    if (welcome_[id] == Welcome::Never) {
      simulation_.close(id);
    }
  }
}

std::optional<Step> Relocator::vacate(const std::vector<fit::NodeId>& nodes) {
  const fit::Simulation::Mark before = simulation_.mark();
  std::vector<PodPtr> pods;
  for (const fit::NodeId id : nodes) {
    std::ranges::copy_if(simulation_.pods(id), std::back_inserter(pods),
                         [&](const PodPtr& pod) { return needs_new_place(*pod, now_); });
    simulation_.remove_node(id);
  }
  // Large pods first, or small ones would break up the gaps that those need.
  std::ranges::stable_sort(pods, std::greater{}, [&](const PodPtr& pod) {
    const fit::Resources& requests = simulation_.requests(*pod);
    return std::pair(requests.cpu, requests.memory);
  });
  std::vector<fit::NodeId> places;
  for (const PodPtr& pod : pods) {
    const std::optional<fit::NodeId> place = room_for(pod);
    if (!place) {
      simulation_.rollback(before);
      return Step{"NoPlaceToMovePods", fmt::format("pod {} fits on no node that would remain", pod->key().text())};
    }
    simulation_.place(pod, *place);
    places.push_back(*place);
  }
  for (std::size_t at = 0; at < pods.size(); ++at) {
    destinations_.insert_or_assign(pods[at], simulation_.node(places[at]).name);
  }
  return std::nullopt;
}

std::optional<fit::NodeId> Relocator::room_for(const PodPtr& pod) {
  if (const auto earlier = earlier_.find(pod); earlier != earlier_.end()) {
    const std::optional<fit::NodeId> id = simulation_.id_of(earlier->second);
    if (id && welcome_[*id] != Welcome::Never && simulation_.check(*pod, *id).fits()) {
      return id;
    }
  }
  const fit::ClassId kind = simulation_.class_of(*pod);
  if (!last_resort_only_.contains(kind)) {
    if (const auto id =
            simulation_.find_if(*pod, [&](fit::NodeId each) { return welcome_[each] == Welcome::Gladly; })) {
      return id;
    }
    last_resort_only_.insert(kind);
  }
  return simulation_.find(*pod);
}

}  // namespace bellows::nodes::down
