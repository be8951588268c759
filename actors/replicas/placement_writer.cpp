#include "actors/replicas/placement_writer.hpp"

#include <algorithm>

#include <boost/json/value.hpp>

#include "policies/replicas/status.hpp"
#include "runtime/kube/decode_answer.hpp"

namespace bellows::replicas {
namespace {

// Few, so that what is decided for the rest can still change before it is written.
constexpr std::size_t max_in_flight = 16;

std::map<std::string, std::int64_t> by_pod(const std::vector<Placement>& placements) {
  std::map<std::string, std::int64_t> counts;
  for (const auto& [pod_name, vreplicas] : placements) {
    counts[pod_name] += std::max(vreplicas, 0);
  }
  return counts;
}

}  // namespace

PlacementWriter::PlacementWriter(LeaderSession& session, Decoder& decoder, const PoolPlanner& planner, Hooks hooks)
    : session_(session), decoder_(decoder), planner_(planner), hooks_(std::move(hooks)) {}

bool PlacementWriter::watched(const SetPtr& set) {
  const auto [found, added] = members_.try_emplace(set->uid, Member{Latest(set)});
  Member& member = found->second;
  const SetPtr before = member.set.get();
  member.set.watched(set);
  if (!added && member.set->resource_version == before->resource_version) {
    return false;
  }
  const std::vector<Placement>& stored = member.set->status.placements;
  const bool ours = member.attempt && member.attempt->status.placements == stored;
  if (member.attempt && !member.attempt->in_flight) {
    conclude(member, ours);
  }
  member.unwritten = true;
  refresh(member);
  return added || (!ours && stored != before->status.placements);
}

void PlacementWriter::erase(const std::string& uid) {
  if (const auto found = members_.find(uid); found != members_.end()) {
    count(found->second, {}, 0);
    if (found->second.queued) {
      queue_.remove(uid);
    }
    members_.erase(found);
  }
}

void PlacementWriter::touch(const std::string& uid, const Moves& moves) {
  Member& member = members_.at(uid);
  member.moves += moves;
  member.unwritten = true;
  refresh(member);
}

void PlacementWriter::write(std::int32_t pod_capacity) {
  for (auto next = queue_.begin(); next != queue_.end() && in_flight_ < max_in_flight;) {
    Member& member = members_.at(*next);
    member.queued = !try_write(member, pod_capacity);
    next = member.queued ? std::next(next) : queue_.erase(next);
  }
}

bool PlacementWriter::try_write(Member& member, std::int32_t pod_capacity) {
  // Only its landing or its refusal can end the doubt about a write, so that same write goes again first.
  if (member.attempt) {
    send(member);
    return true;
  }
  const WallTime now = session_.context().clock().wall();
  SetStatus status = planner_.status_of(*member.set, now);
  if (status != member.set->status && session_.dry_run()) {
    Decision decision = set_decision(*member.set, status, member.moves, now);
    decision.steps.push_back(dry_run_step());
    session_.record(std::move(decision));
  }
  if (status == member.set->status || session_.dry_run()) {
    member.unwritten = false;
    member.moves = {};
    return true;
  }
  for (const auto& [pod, share] : by_pod(status.placements)) {
    const std::int64_t more = share - (member.counted.contains(pod) ? member.counted.at(pod) : 0);
    if (more > 0 && (worst_.contains(pod) ? worst_.at(pod) : 0) + more > pod_capacity) {
      return false;
    }
  }
  member.unwritten = false;
  member.attempt = {member.set.get(), std::move(status), std::exchange(member.moves, {})};
  send(member);
  return true;
}

void PlacementWriter::send(Member& member) {
  member.attempt->in_flight = true;
  ++in_flight_;
  refresh(member);
  session_.write(lifetime_, Write::status(*member.attempt->base, member.attempt->status.encode()),
                 [this, uid = member.set->uid](const WriteResult& result) { answered(uid, result); });
}

void PlacementWriter::answered(const std::string& uid, const WriteResult& result) {
  --in_flight_;
  hooks_.wake();
  const auto found = members_.find(uid);
  if (found == members_.end() || !found->second.attempt) {
    return;
  }
  Member& member = found->second;
  member.attempt->in_flight = false;
  const Result<SetPtr, ApiError> stored =
      decode_answer<VirtualReplicaSet>(decoder_, Kind::VirtualReplicaSet, result.answer);
  if (stored) {
    member.set.wrote(member.attempt->base->resource_version, *stored);
    member.backoff.reset();
    member.was_refused = false;
    conclude(member, true);
  } else {
    // An answer that cannot be decoded leaves the stored version as unknown as one that was lost.
    refused(member, result.applied() ? WriteOutcome::Unknown : result.outcome, stored.error());
  }
  refresh(member);
}

void PlacementWriter::refused(Member& member, WriteOutcome outcome, const ApiError& error) {
  Attempt& attempt = *member.attempt;
  attempt.in_doubt = attempt.in_doubt || outcome == WriteOutcome::Unknown;
  member.unwritten = true;
  member.was_refused = true;
  if (error.next_version_follows()) {
    member.outdated_version = attempt.base->resource_version;
  } else {
    member.retry = session_.context().after(member.backoff.next(), [this, &member] {
      refresh(member);
      hooks_.wake();
    });
  }
  if (outcome != WriteOutcome::Conflict) {
    session_.record_failed_status(Controller::Replicas, *member.set, member.placed, error);
  }
  const bool moved_on = member.set->resource_version != attempt.base->resource_version;
  if (!attempt.in_doubt || moved_on) {
    conclude(member, attempt.in_doubt && member.set->status == attempt.status);
  }
}

void PlacementWriter::conclude(Member& member, bool applied) {
  const Attempt attempt = *std::exchange(member.attempt, {});
  if (!applied) {
    member.moves += attempt.moves;
    return;
  }
  Decision decision = set_decision(*attempt.base, attempt.status, attempt.moves, session_.context().clock().wall());
  decision.applied = attempt.status.placements != attempt.base->status.placements;
  session_.record(std::move(decision));
  hooks_.stored(attempt.moves);
}

// Call after any change to the member.
void PlacementWriter::refresh(Member& member) {
  ByPod bound = by_pod(member.set->status.placements);
  if (member.attempt) {
    for (const auto& [pod, share] : by_pod(member.attempt->status.placements)) {
      bound[pod] = std::max(bound[pod], share);
    }
  }
  // An outsider must not be able to freeze a pool with a status that cannot be cleared.
  if (const PoolPtr& pool = planner_.pool_state()->pool; member.was_refused && pool && !pool->allows(member.set->ns)) {
    count(member, {}, 0);
  } else {
    count(member, std::move(bound), total(member.set->status.placements));
  }

  const bool waiting = (member.attempt && member.attempt->in_flight) || member.retry.pending() ||
                       member.set->resource_version == member.outdated_version;
  if (member.unwritten && !waiting && !member.queued) {
    member.queued = true;
    queue_.push_back(member.set->uid);
  }
}

void PlacementWriter::count(Member& member, ByPod bound, std::int64_t placed) {
  for (const auto& [pod, share] : bound) {
    worst_[pod] += share;
  }
  for (const auto& [pod, share] : std::exchange(member.counted, std::move(bound))) {
    worst_[pod] -= share;
    if (worst_[pod] == 0) {
      worst_.erase(pod);
    }
  }
  placed_ += placed - std::exchange(member.placed, placed);
}

std::vector<std::string> PlacementWriter::abandon_unwritten() {
  std::vector<std::string> uids;
  for (auto& [uid, member] : members_) {
    if (member.unwritten) {
      member.moves = {};
      uids.push_back(uid);
    }
  }
  return uids;
}

std::vector<SetPtr> PlacementWriter::sets() const {
  std::vector<SetPtr> all;
  all.reserve(members_.size());
  for (const auto& [uid, member] : members_) {
    all.push_back(member.set.get());
  }
  return all;
}

const std::vector<Placement>& PlacementWriter::committed(const std::string& uid) const {
  const Member& member = members_.at(uid);
  const bool may_land = member.attempt && member.attempt->base->resource_version == member.set->resource_version;
  return may_land ? member.attempt->status.placements : member.set->status.placements;
}

bool PlacementWriter::occupies(std::string_view stateful_set, Ordinal from) const {
  return std::ranges::any_of(worst_, [stateful_set, from](const auto& entry) {
    const std::optional<PodName> pod = PodName::parse(entry.first);
    return pod && pod->stateful_set == stateful_set && pod->ordinal >= from;
  });
}

}  // namespace bellows::replicas
