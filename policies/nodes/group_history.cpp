#include "policies/nodes/group_history.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace bellows::nodes {
namespace {

// More than a cluster can have, so that a mistyped target cannot fill the memory with imagined nodes.
constexpr std::int32_t max_upcoming = 10'000;

std::int32_t arrived(const SurveyedGroup& group) { return group.counts.ready + group.counts.unready; }

// As many as can go, each of which costs the group one of its target, and only once.
std::vector<Instance> removable(const NodeGroup& group, const std::vector<const Instance*>& candidates) {
  std::vector<Instance> instances;
  for (const Instance* instance : candidates) {
    const bool paid_for = instance->marked_at_target > group.target;
    if (instance->deletable && !paid_for && std::ssize(instances) < group.target - group.min) {
      instances.push_back(*instance);
    }
  }
  return instances;
}

}  // namespace

bool too_many_unready(std::int64_t unready, std::int64_t of, const HealthSettings& settings) {
  return unready > settings.ok_unready_count &&
         100 * static_cast<double>(unready) > settings.max_unready_percentage * static_cast<double>(of);
}

GroupHistory::Findings GroupHistory::update(SurveyedGroup& group, const std::vector<const Instance*>& staying,
                                            bool cluster_healthy, Now now) {
  const Casualties casualties = find_casualties(group, staying, now.boot);
  group.counts.long_unregistered = static_cast<std::int32_t>(casualties.overdue.size());
  group.counts.unregistered = static_cast<std::int32_t>(unregistered_since_.size() - casualties.overdue.size());
  // Whether or not they can be deleted, casualties must not keep pods waiting.
  group.upcoming = std::clamp(group.target - arrived(group) - casualties.count(), 0, max_upcoming);

  std::optional<Failure> failure = follow_scale_up(group, casualties, now.boot);
  if (failure) {
    failed(failure->cause, now);
  }
  group.scaling_up = scale_up_.has_value();
  group.healthy = healthy(group, casualties);
  group.backoff = backoff_ && now.boot < backoff_->until ? backoff_ : std::nullopt;
  group.last_failure = last_failure_;
  return {std::move(failure), repair(group, casualties, cluster_healthy), deadlines(group)};
}

void GroupHistory::scaled_up(std::int32_t count, Instant now) {
  scale_up_ = {(scale_up_ ? scale_up_->asked : 0) + count, now};
  if (known_target_) {
    *known_target_ += count;
  }
}

void GroupHistory::failed(Step cause, Now now) {
  Duration length = settings_.initial_backoff;
  if (backoff_ && last_failure_ && now.boot - last_failure_->boot <= settings_.backoff_reset) {
    const Duration before = backoff_->until - last_failure_->boot;
    length = now.boot < backoff_->until ? before : std::min(2 * before, settings_.max_backoff);
  }
  backoff_ = {now.boot + length, std::move(cause)};
  last_failure_ = now;
}

GroupHistory::Casualties GroupHistory::find_casualties(const NodeGroup& group,
                                                       const std::vector<const Instance*>& staying, Instant now) {
  Casualties casualties;
  const std::map<std::string, Instant> unregistered_before = std::exchange(unregistered_since_, {});
  const std::set<std::string> failed_before = std::exchange(failed_, {});
  for (const Instance* instance : staying) {
    if (!instance->node.empty() || instance->state == Instance::State::Deleting) {
      continue;
    }
    if (instance->creation_error) {
      failed_.insert(instance->id);
      casualties.failed.push_back(instance);
      if (!failed_before.contains(instance->id)) {
        casualties.newly_failed.push_back(instance);
      }
      continue;
    }
    const auto before = unregistered_before.find(instance->id);
    const Instant since = before == unregistered_before.end() ? now : before->second;
    if (unregistered_since_.emplace(instance->id, since).second && now - since > group.options.provision_time) {
      casualties.overdue.push_back(instance);
    }
  }

  const auto instances = static_cast<std::int32_t>(staying.size());
  if (instances >= group.target) {
    shortfall_.reset();
  } else if (!shortfall_ || shortfall_->target != group.target || shortfall_->instances != instances) {
    shortfall_ = {group.target, instances, now};
  } else if (now - shortfall_->since > group.options.provision_time) {
    casualties.never_created = group.target - instances;
  }
  return casualties;
}

std::optional<GroupHistory::Failure> GroupHistory::follow_scale_up(const SurveyedGroup& group,
                                                                   const Casualties& casualties, Instant now) {
  // Somebody else has raised the target, or an earlier leader had.
  if (const std::int64_t raise = group.target - known_target_.value_or(arrived(group)); raise > 0) {
    scale_up_ = {(scale_up_ && known_target_ ? scale_up_->asked : 0) + raise, now};
  }
  known_target_ = group.target;
  if (!scale_up_ || arrived(group) >= group.target) {
    scale_up_.reset();
    return std::nullopt;
  }

  std::optional<Failure> failure;
  if (!casualties.newly_failed.empty()) {
    const Step& error = *casualties.newly_failed.front()->creation_error;
    failure = {"ScaleUpFailed",
               {error.reason, fmt::format("{} of the new machines of {} could not be created: {}",
                                          casualties.newly_failed.size(), group.id, error.message)}};
    scale_up_->asked -= std::ssize(casualties.newly_failed);
  } else if (now - scale_up_->last_raised > group.options.provision_time) {
    failure = {
        "ScaleUpTimedOut",
        {"timeout", fmt::format("{} of the nodes asked of {} did not come within {}", group.target - arrived(group),
                                group.id, format_duration(group.options.provision_time))}};
    scale_up_->asked = 0;
  }
  if (scale_up_->asked <= 0 || group.upcoming == 0) {
    scale_up_.reset();
  }
  return failure;
}

bool GroupHistory::healthy(const SurveyedGroup& group, const Casualties& casualties) const {
  const NodeCounts& counts = group.counts;
  const std::int64_t missing = group.target - counts.long_unregistered - std::ssize(casualties.failed) -
                               (scale_up_ ? scale_up_->asked : 0) - counts.ready;
  if (counts.registered() + counts.unregistered + counts.long_unregistered == 0) {
    return missing <= 0;
  }
  return !too_many_unready(missing, arrived(group) + counts.not_started, settings_);
}

std::optional<Repair> GroupHistory::repair(const NodeGroup& group, const Casualties& casualties, bool cluster_healthy) {
  if (group.paused || group.rolling_out) {
    return std::nullopt;
  }
  // This comes first: while machines are missing, a lower target would cancel one of those, so none can be deleted.
  if (const std::int32_t to = std::max(group.min, group.target - casualties.never_created);
      cluster_healthy && to < group.target) {
    return Repair{.action = Repair::LowerTarget{to},
                  .cause = {"StuckTarget", fmt::format("{} has had {} machines of the {} asked for, for more than {}",
                                                       group.id, group.target - casualties.never_created, group.target,
                                                       format_duration(group.options.provision_time))}};
  }
  if (std::vector<Instance> overdue = removable(group, casualties.overdue); !overdue.empty()) {
    Step cause{"DeleteUnregistered",
               fmt::format("{} of the machines of {} had no node for more than {}", overdue.size(), group.id,
                           format_duration(group.options.provision_time))};
    return Repair{.action = Repair::DeleteInstances{std::move(overdue)}, .cause = std::move(cause)};
  }
  if (!cluster_healthy) {
    return std::nullopt;
  }
  if (std::vector<Instance> broken = removable(group, casualties.failed); !broken.empty()) {
    Step cause{"DeleteFailed", fmt::format("{} of the machines of {} could not be created: {}", broken.size(), group.id,
                                           broken.front().creation_error->message)};
    return Repair{.action = Repair::DeleteInstances{std::move(broken)}, .cause = std::move(cause)};
  }
  return std::nullopt;
}

std::vector<Instant> GroupHistory::deadlines(const NodeGroup& group) const {
  const Duration patience = group.options.provision_time;
  std::vector<Instant> moments;
  moments.reserve(unregistered_since_.size());
  for (const auto& [id, since] : unregistered_since_) {
    moments.push_back(since + patience);
  }
  if (scale_up_) {
    moments.push_back(scale_up_->last_raised + patience);
  }
  if (shortfall_) {
    moments.push_back(shortfall_->since + patience);
  }
  if (backoff_) {
    moments.push_back(backoff_->until);
  }
  return moments;
}

}  // namespace bellows::nodes
