#include "actors/nodes/group_recorder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "api/text.hpp"

namespace bellows::nodes {
namespace {

std::optional<Step> why_it_cannot_grow(const NodeGroupState& group) {
  if (group.fault) {
    return Step{group.fault->reason, fmt::format("The group is left alone: {}.", group.fault->message)};
  }
  if (group.paused) {
    return Step{reason::GroupPaused, "The group or its cluster is paused."};
  }
  if (group.backoff) {
    return Step{reason::GroupBackedOff, "The group is backed off: " + group.backoff->cause.message};
  }
  if (!group.healthy) {
    return Step{reason::GroupUnhealthy, "Too many of the group's nodes are unready."};
  }
  if (group.target >= group.max && group.max > group.min) {
    return Step{reason::MaxGroupSizeReached, fmt::format("The group is at its maximum size of {}.", group.max)};
  }
  return std::nullopt;
}

}  // namespace

GroupRecorder::~GroupRecorder() {
  table_.change([](PublishedGroups& shown) { shown = {}; });
}

void GroupRecorder::observe(const ClusterState& cluster_state, std::shared_ptr<const CostReport> cost, bool owned) {
  const Now now = session_.context().clock().now();
  owned_ = owned;
  std::map<Subject, Group> gone = std::exchange(groups_, {});
  std::vector<GroupRow> rows;
  for (const NodeGroupState& group : cluster_state.groups) {
    const Subject subject = group.subject();
    if (!groups_.insert(gone.extract(subject)).inserted) {
      groups_[subject].api_version = group.record_api_version;
      session_.record_episodes({subject, group.record_api_version}, owned, {});
    }
    const std::optional<Step> hold = why_it_cannot_grow(group);
    const Step waiting{reason::WaitingForNodes, fmt::format("Waiting for {}.", counted(group.upcoming, "node"))};
    Group& known = groups_.at(subject);
    known.tracker.replicas_read(group.target, now.wall,
                                why_lowered(group.id, known.tracker.replicas().value_or(0) - group.target));
    known.tracker.track(EpisodeType::Hold, hold, group.target, now.wall);
    known.tracker.track(EpisodeType::Wait, group.upcoming > 0 ? std::optional(waiting) : std::nullopt, group.target,
                        now.wall);
    send(subject, known);
    rows.push_back({group.id, subject, group.min, group.max, group.target, group.counts.ready, group.upcoming, hold,
                    group.backoff ? std::optional(now.wall + (group.backoff->until - now.boot)) : std::nullopt});
    if (group.hourly_price && *group.hourly_price) {
      rows.back().hourly_price = **group.hourly_price;
    }
  }
  for (const NodeState& each : cluster_state.nodes) {
    if (each.group) {
      rows[*each.group].nodes.push_back(each.node);
    }
  }
  for (auto& [subject, group] : gone) {
    group.tracker.track(EpisodeType::Hold, std::nullopt, 0, now.wall);
    group.tracker.track(EpisodeType::Wait, std::nullopt, 0, now.wall);
    send(subject, group);
    session_.forget_episodes(subject);
  }
  std::erase_if(removing_, [&rows](const auto& each) {
    return each.second.empty() || std::ranges::count(rows, each.first, &GroupRow::id) == 0;
  });
  table_.change([&](PublishedGroups& shown) {
    shown.rows.swap(rows);
    shown.cost.swap(cost);
  });
}

void GroupRecorder::decided(const Decision& decision) {
  const auto found = groups_.find(decision.subject);
  if (found == groups_.end()) {
    return;
  }
  const ReasonRow* row = find_reason(ReasonSubject::Group, decision.reason);
  if (decision.applied && decision.desired != decision.current) {
    found->second.tracker.add(EpisodeType::Scale, decision);
  } else if (row != nullptr && row->role == ReasonRow::Role::Fails) {
    found->second.tracker.add(EpisodeType::Failure, decision);
  }
  send(found->first, found->second);
}

std::optional<Step> GroupRecorder::why_lowered(const std::string& group, std::int64_t by) {
  const auto found = removing_.find(group);
  if (by <= 0 || found == removing_.end() || found->second.empty()) {
    return std::nullopt;
  }
  std::vector<std::string>& names = found->second;
  const auto end = names.begin() + std::min(by, std::ssize(names));
  Step why{reason::ScaleDown, fmt::format("Removed {}.", fmt::join(names.begin(), end, ", "))};
  names.erase(names.begin(), end);
  return why;
}

void GroupRecorder::send(const Subject& subject, Group& group) {
  if (std::vector<Episode> changes = group.tracker.take_changes(); !changes.empty()) {
    session_.record_episodes({subject, group.api_version}, owned_, std::move(changes));
  }
}

}  // namespace bellows::nodes
