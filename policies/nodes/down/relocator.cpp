#include "policies/nodes/down/relocator.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "policies/nodes/down/review.hpp"

namespace bellows::nodes::down {
namespace {

struct Move {
  PodPtr pod;
  std::pair<std::int64_t, std::int64_t> size;  // Cpu, then memory.
  fit::NodeId to = 0;
};

}  // namespace

Relocator::Relocator(fit::Simulation& simulation, std::vector<Welcome> welcome, const Destinations& earlier,
                     WallTime now)
    : simulation_(simulation), welcome_(std::move(welcome)), earlier_(earlier), now_(now) {
  destinations_.reserve(earlier.size());
  for (fit::NodeId id = 0; id < simulation_.size(); ++id) {
    if (welcome_[id] == Welcome::Never) {
      simulation_.close(id);
    }
  }
}

std::optional<Step> Relocator::vacate(const std::vector<fit::NodeId>& nodes) {
  const fit::Simulation::Mark before = simulation_.mark();
  std::vector<Move> moves;
  for (const fit::NodeId id : nodes) {
    for (const PodPtr& pod : simulation_.pods(id)) {
      if (needs_new_place(*pod, now_)) {
        const fit::Resources& requests = simulation_.requests(*pod);
        moves.push_back({pod, {requests.cpu, requests.memory}});
      }
    }
    simulation_.remove_node(id);
  }
  // Large pods first, or small ones would break up the gaps that those need.
  std::ranges::stable_sort(moves, std::greater{}, &Move::size);
  for (Move& move : moves) {
    const std::optional<fit::NodeId> place = room_for(move.pod);
    if (!place) {
      Step why = no_place_for(*move.pod);
      simulation_.rollback(before);
      return why;
    }
    simulation_.place(move.pod, *place);
    move.to = *place;
  }
  for (Move& move : moves) {
    destinations_.insert_or_assign(std::move(move.pod), Destination{simulation_.node(move.to).name, move.to});
  }
  return std::nullopt;
}

Step Relocator::no_place_for(const Pod& pod) const {
  Step why{"NoPlaceToMovePods", fmt::format("pod {} fits on no node that would remain", pod.key().text())};
  // By its requests the pod may seem to fit, so say what else is in the way.
  for (fit::NodeId id = 0; simulation_.extra_check() != nullptr && id < welcome_.size(); ++id) {
    if (welcome_[id] != Welcome::Never && simulation_.check(pod, id).rule == fit::Rule::Extra) {
      why.message += fmt::format(" ({} has room, but: {})", simulation_.node(id).name, simulation_.explain(pod, id));
      break;
    }
  }
  return why;
}

std::optional<fit::NodeId> Relocator::room_for(const PodPtr& pod) {
  if (const auto earlier = earlier_.find(pod); earlier != earlier_.end()) {
    const auto& [name, old_id] = earlier->second;
    const bool same_id = old_id < simulation_.size() && simulation_.node(old_id).name == name;
    const std::optional<fit::NodeId> id = same_id ? old_id : simulation_.id_of(name);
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
