#include "policies/nodes/down/removal_simulator.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "model/reason.hpp"
#include "policies/nodes/down/review.hpp"

namespace bellows::nodes::down {
namespace {

struct Move {
  PodPtr pod;
  std::pair<std::int64_t, std::int64_t> size;  // Cpu, then memory.
  fit::NodeId to = 0;
};

}  // namespace

RemovalSimulator::RemovalSimulator(fit::ClusterSnapshot& snapshot, std::vector<DestinationKind> destination_kind,
                                   const Destinations& earlier, WallTime now)
    : snapshot_(snapshot), destination_kind_(std::move(destination_kind)), earlier_(earlier), now_(now) {
  destinations_.reserve(earlier.size());
  for (fit::NodeId id = 0; id < snapshot_.size(); ++id) {
    if (destination_kind_[id] == DestinationKind::Never) {
      snapshot_.close(id);
    }
  }
}

std::optional<Step> RemovalSimulator::vacate(const std::vector<fit::NodeId>& nodes) {
  const fit::ClusterSnapshot::Mark before = snapshot_.mark();
  std::vector<Move> moves;
  for (const fit::NodeId id : nodes) {
    for (const PodPtr& pod : snapshot_.pods(id)) {
      if (needs_new_place(*pod, now_)) {
        const fit::Resources& requests = snapshot_.requests(*pod);
        moves.push_back({pod, {requests.cpu, requests.memory}});
      }
    }
    snapshot_.remove_node(id);
  }
  // Large pods first, or small ones would break up the gaps that those need.
  std::ranges::stable_sort(moves, std::greater{}, &Move::size);
  for (Move& move : moves) {
    const std::optional<fit::NodeId> place = room_for(move.pod);
    if (!place) {
      Step why = no_place_for(*move.pod);
      snapshot_.rollback(before);
      return why;
    }
    snapshot_.place(move.pod, *place);
    move.to = *place;
  }
  for (Move& move : moves) {
    destinations_.insert_or_assign(std::move(move.pod), Destination{snapshot_.node(move.to).name, move.to});
  }
  return std::nullopt;
}

Step RemovalSimulator::no_place_for(const Pod& pod) const {
  Step why{reason::NoPlaceToMovePods, fmt::format("pod {} fits on no node that would remain", pod.key().text())};
  // By its requests the pod may seem to fit, so say what else is in the way.
  const bool may_seem_to_fit = snapshot_.extra_check() != nullptr || !pod.spec->resource_claims.empty();
  for (fit::NodeId id = 0; may_seem_to_fit && id < destination_kind_.size(); ++id) {
    const fit::Rule rule =
        destination_kind_[id] == DestinationKind::Never ? fit::Rule::None : snapshot_.check(pod, id).rule;
    if (rule == fit::Rule::Extra) {
      why.message += fmt::format(" ({} has room, but: {})", snapshot_.node(id).name, snapshot_.explain(pod, id));
      break;
    }
    if (rule == fit::Rule::Unknown || rule == fit::Rule::ClaimUnusable) {
      why.message += fmt::format(" ({})", snapshot_.explain(pod, id));
      break;
    }
  }
  return why;
}

std::optional<fit::NodeId> RemovalSimulator::room_for(const PodPtr& pod) {
  if (const auto earlier = earlier_.find(pod); earlier != earlier_.end()) {
    const auto& [name, old_id] = earlier->second;
    const bool same_id = old_id < snapshot_.size() && snapshot_.node(old_id).name == name;
    const std::optional<fit::NodeId> id = same_id ? old_id : snapshot_.id_of(name);
    if (id && destination_kind_[*id] != DestinationKind::Never && snapshot_.check(*pod, *id).fits()) {
      return id;
    }
  }
  const fit::ClassId kind = snapshot_.class_of(*pod);
  if (!last_resort_only_.contains(kind)) {
    if (const auto id = snapshot_.find_if(
            *pod, [&](fit::NodeId each) { return destination_kind_[each] == DestinationKind::Preferred; })) {
      return id;
    }
    last_resort_only_.insert(kind);
  }
  return snapshot_.find(*pod);
}

}  // namespace bellows::nodes::down
