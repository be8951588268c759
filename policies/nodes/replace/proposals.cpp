#include "policies/nodes/replace/proposals.hpp"

#include <algorithm>
#include <cmath>

#include <boost/container_hash/hash.hpp>
#include <fmt/core.h>

#include "model/reason.hpp"
#include "policies/nodes/taints.hpp"

namespace bellows::nodes::replace {
namespace {

constexpr Duration longest_hold = 24h;

// The rest after an update, for each pod surveyed and each step of a search. They are set so that updates take about
// a twentieth of the loop's time if replacing is on, and a thousandth if they serve only the report.
struct Rest {
  Duration per_pod;
  Duration per_step;
};
constexpr Rest rest_when_on{50us, 100ns};
constexpr Rest rest_when_off{2ms, 5us};

Duration next_wait(Duration last, Duration first) {
  return std::min(std::max({4 * last, first, Duration{1s}}), longest_hold);
}

std::string memory_key(const Node& node) { return node.name + "/" + node.uid; }

std::size_t uid_hash(const Pod& pod) { return std::hash<std::string>()(pod.uid.empty() ? pod.name : pod.uid); }

// Changes with whatever could change the search's result, but for storage and devices. Those seldom change alone, and
// are checked again before a drain.
std::size_t digest_of(const SearchInputs& inputs, const fit::ClusterSnapshot& snapshot) {
  std::size_t digest = 0;
  const auto add = [&digest](const auto&... values) { (boost::hash_combine(digest, values), ...); };
  for (const SurveyedNode& each : inputs.nodes) {
    const Node& node = each.node();
    const fit::Resources& room = snapshot.allocatable(each.id);
    add(node.name, &*node.labels, node.cordoned, room.cpu, room.memory, each.cost.price, each.may_go, each.takes_pods,
        each.overdue, each.saving_held, each.blocker ? each.blocker->key() : Blocker{}.key());
    for (const Taint& taint : node.taints) {
      add(taint.effect == Taint::Effect::PreferNoSchedule ? 0 : std::hash<std::string>()(taint.key + taint.value));
    }
    for (const PodPtr& pod : snapshot.pods(each.id)) {
      add(&*pod->spec, &*pod->labels, pod->terminating);
    }
  }
  const ScaleUpLimits headroom(inputs.cluster_state, inputs.settings.limits);
  for (std::size_t at = 0; at < inputs.prices.size(); ++at) {
    const NodeGroupState& group = inputs.cluster_state.groups[at];
    add(group.id, group.min, headroom.room(at), inputs.prices[at].hourly.value_or(-1),
        inputs.prices[at].doubt.has_value(), inputs.priorities[at].value_or(0), inputs.avoided[at].has_value());
    if (group.node_template) {
      add(group.node_template->node.get(), group.node_template->overhead.size());
    }
  }
  return digest;
}

}  // namespace

void Proposals::update(std::vector<SurveyedNode> nodes, SearchInputs inputs, down::Eligibility& eligibility,
                       fit::ClusterSnapshot& snapshot, Now now) {
  note_prices(inputs);
  FleetCost fleet{.time = now.wall, .nodes = static_cast<std::int32_t>(nodes.size())};
  std::int64_t pods = 0;
  auto earlier = std::exchange(memory_, {});
  for (SurveyedNode& node : nodes) {
    fleet.estimated_nodes += node.cost.estimated ? 1 : 0;
    fleet.hourly += node.cost.price;
    fleet.requested += node.cost.requested;
    pods += std::ssize(snapshot.pods(node.id));
    if (auto known = earlier.extract(memory_key(node.node()))) {
      apply_memory(node, known.mapped(), inputs, snapshot, now);
      memory_.insert(std::move(known));
    }
  }
  fleet_ = fleet;

  const std::vector<std::optional<Step>> avoided = avoided_groups(inputs.cluster_state, now.boot);
  inputs.nodes = nodes;
  inputs.avoided = avoided;
  const Rest& rest = inputs.settings.replacement.enabled ? rest_when_on : rest_when_off;
  next_update_ = now.boot + pods * rest.per_pod;
  // The pods' real load changes all the time, and is in no digest.
  if (const std::size_t digest = digest_of(inputs, snapshot);
      std::exchange(searched_, digest) != digest || snapshot.extra_check() != nullptr) {
    SearchResult result = find_replacements(inputs, eligibility, snapshot);
    blocked_ = std::move(result.blocked);
    start_timers(std::move(result.replacements), now);
    next_update_ += result.steps * rest.per_step;
  }
}

std::vector<std::optional<Step>> Proposals::avoided_groups(const ClusterState& cluster_state, Instant now) {
  std::erase_if(failed_groups_, [now](const auto& each) { return now > each.second.hold.until + longest_hold; });
  std::vector<std::optional<Step>> avoided;
  for (const NodeGroupState& group : cluster_state.groups) {
    const auto found = failed_groups_.find(group.id);
    const bool held = found != failed_groups_.end() && now < found->second.hold.until;
    avoided.push_back(held ? std::optional(found->second.hold.why) : std::nullopt);
  }
  return avoided;
}

void Proposals::note_prices(const SearchInputs& inputs) {
  std::map<std::string, double> prices;
  for (std::size_t at = 0; at < inputs.prices.size(); ++at) {
    prices.emplace(inputs.cluster_state.groups[at].id, inputs.prices[at].hourly.value_or(0));
  }
  const auto alike = [](const auto& now, const auto& before) {
    return now.first == before.first && std::abs(now.second - before.second) <= 0.05 * before.second;
  };
  if (std::ranges::equal(prices, prices_, alike)) {
    return;
  }
  prices_ = std::move(prices);
  searched_.reset();
  for (auto& [key, memory] : memory_) {
    // What would be saved now has not held yet.
    memory.proposed_since.reset();
    if (!std::exchange(memory.held_pods, {}).empty()) {
      memory.hold.reset();
    }
  }
}

void Proposals::apply_memory(SurveyedNode& node, NodeMemory& memory, const SearchInputs& inputs,
                             const fit::ClusterSnapshot& snapshot, Now now) {
  const auto still_there = [&](const PodPtr& pod) {
    return std::ranges::binary_search(memory.held_pods, uid_hash(*pod));
  };
  if (memory.hold && (now.boot >= memory.hold->until ||
                      std::ranges::count_if(snapshot.pods(node.id), still_there) < std::ssize(memory.held_pods))) {
    memory.hold.reset();
    memory.held_pods.clear();
  }
  if (memory.hold && node.may_go && !node.blocker) {
    node.blocker = Blocker{memory.hold->why};
  }
  if (memory.proposed_since && node.observed->group && inputs.settings.replacement.enabled) {
    const Duration time = inputs.cluster_state.groups[*node.observed->group].options.unneeded_time;
    node.saving_held = now.boot - memory.proposed_since->boot > time;
    node.overdue = now.boot - memory.proposed_since->boot > 2 * time;
  }
}

void Proposals::start_timers(std::vector<Replacement> found, Now now) {
  std::unordered_map<std::string, Now> timers;
  for (auto& [key, memory] : memory_) {
    if (const std::optional<Now> since = std::exchange(memory.proposed_since, {})) {
      timers.emplace(key, *since);
    }
  }
  proposals_.clear();
  for (Replacement& replacement : found) {
    std::optional<Now> latest;
    for (const NodePtr& node : replacement.old_nodes) {
      const std::string key = memory_key(*node);
      const Now since = timers.try_emplace(key, now).first->second;
      memory_[key].proposed_since = since;
      latest = !latest || since.boot > latest->boot ? since : latest;
    }
    proposals_.push_back({std::move(replacement), latest.value_or(now)});
  }
}

void Proposals::forget() {
  start_timers({}, {});
  blocked_.clear();
  fleet_.reset();
  searched_.reset();
  next_update_ = {};
}

void Proposals::take(std::size_t position) {
  for (const NodePtr& node : proposals_[position].replacement.old_nodes) {
    memory_[memory_key(*node)].proposed_since.reset();
  }
  proposals_.erase(proposals_.begin() + static_cast<std::ptrdiff_t>(position));
  searched_.reset();
}

void Proposals::failed(const Node& node, Duration first_wait, Now now) {
  NodeMemory& memory = memory_[memory_key(node)];
  memory.last_wait = next_wait(memory.last_wait, first_wait);
  memory.held_pods.clear();
  memory.hold = {
      {reason::ReplacementFailed, fmt::format("a replacement of {} was given up, and the next is not before {}",
                                              node.name, format_time(now.wall + memory.last_wait))},
      now.boot + memory.last_wait};
}

void Proposals::failed(const std::string& group, Duration first_wait, Now now) {
  GroupMemory& memory = failed_groups_[group];
  memory.last_wait = next_wait(memory.last_wait, first_wait);
  memory.hold = {
      {reason::ReplacementFailed, fmt::format("{} gave a replacement no nodes, and is not asked again before {}", group,
                                              format_time(now.wall + memory.last_wait))},
      now.boot + memory.last_wait};
}

void Proposals::filled(const Node& node, const std::vector<PodPtr>& pods, Now now) {
  NodeMemory& memory = memory_[memory_key(node)];
  memory.held_pods.clear();
  for (const PodPtr& pod : pods) {
    memory.held_pods.push_back(uid_hash(*pod));
  }
  std::ranges::sort(memory.held_pods);
  memory.hold = {
      {reason::FilledByReplacement,
       fmt::format("a replacement has moved pods to {}, which stays until one of its pods ends, a price changes, or {}",
                   node.name, format_time(now.wall + longest_hold))},
      now.boot + longest_hold};
}

}  // namespace bellows::nodes::replace
