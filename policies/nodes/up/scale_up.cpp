#include "policies/nodes/up/scale_up.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <ranges>
#include <unordered_map>

#include "api/text.hpp"
#include "model/reason.hpp"
#include "policies/nodes/up/balance.hpp"
#include "policies/nodes/up/expansion_simulator.hpp"
#include "policies/nodes/up/explain.hpp"
#include "policies/nodes/up/idle_accelerators.hpp"
#include "policies/nodes/up/price_expander.hpp"
#include "policies/nodes/up/wording.hpp"

namespace bellows::nodes {
namespace {

// Otherwise groups that keep failing would take turns, each out of its back-off by the time the next has timed out, and
// a group that works would never be tried.
std::optional<Step> prefer_untried(std::vector<ExpansionOption>& candidates, const ClusterState& cluster_state) {
  const auto failed_at = [&](const ExpansionOption& candidate) {
    const std::optional<Now>& failure = cluster_state.groups[candidate.groups.front()].last_failure;
    return failure && failure->wall >= candidate.estimate->oldest ? failure->boot : Instant::min();
  };
  const Instant earliest = std::ranges::min(candidates | std::views::transform(failed_at));
  std::vector<std::string_view> dropped;
  for (const ExpansionOption& candidate : candidates) {
    if (failed_at(candidate) > earliest) {
      dropped.emplace_back(cluster_state.groups[candidate.groups.front()].id);
    }
  }
  if (std::erase_if(candidates, [&](const ExpansionOption& candidate) { return failed_at(candidate) > earliest; }) ==
      0) {
    return std::nullopt;
  }
  return Step{reason::FailedBefore,
              fmt::format("{}: failed while these pods waited, so others go first", listed(dropped))};
}

Option option_of(const ExpansionOption& candidate, const NodeGroupState& group) {
  const auto total = [&](std::string_view resource, auto amount) {
    const Quantity* each = group.node_template ? group.node_template->node->capacity.find(resource) : nullptr;
    return each == nullptr ? 0 : static_cast<double>((each->*amount)()) * candidate.estimate->nodes;
  };
  return {.group = group.id,
          .nodes = candidate.estimate->nodes,
          .pods = candidate.estimate->slots.size(),
          .capacity = {total("cpu", &Quantity::saturated_milli), total("memory", &Quantity::saturated_value)},
          .requested = candidate.estimate->requested,
          .idle_accelerators =
              group.node_template ? idle_accelerators(*candidate.estimate, *group.node_template->node, group) : 0};
}

class ScaleUpPlanner {
 public:
  ScaleUpPlanner(const ScaleUpInputs& inputs, fit::ClusterSnapshot& snapshot)
      : inputs_(inputs),
        cluster_state_(inputs.cluster_state),
        settings_(inputs.settings.scale_up),
        snapshot_(snapshot),
        pod_groups_(pod_groups_of(inputs.pods, cluster_state_, snapshot)),
        waiting_(inputs.pods.size()),
        headroom_(cluster_state_, inputs.settings.limits),
        estimators_(cluster_state_.groups.size()),
        obstacles_(cluster_state_.groups.size()),
        shortfalls_(cluster_state_.groups.size()),
        names_(cluster_state_, snapshot) {
    for (std::size_t group = 0; group < cluster_state_.groups.size(); ++group) {
      const std::optional<TemplateNode>& node_template = cluster_state_.groups[group].node_template;
      if (node_template && !headroom_.obstacle(group)) {
        estimators_[group] = shared(std::make_shared<Estimator>(*node_template, pod_groups_, snapshot));
      }
    }
  }

  ScaleUp plan() && {
    while (waiting_ > 0 && !awaits_expander_) {
      find_obstacles();
      std::vector<ExpansionOption> candidates =
          nodes_added_ < max_nodes() ? collect_candidates() : std::vector<ExpansionOption>{};
      if (candidates.empty()) {
        break;
      }
      decide(candidates);
    }
    result_.refusals = refuse(pod_groups_, obstacles_, shortfalls_, cluster_state_, snapshot_);
    if (waiting_ > 0 && headroom_.in_cluster() == 0) {
      result_.status_events.push_back(
          {Event::Type::Warning, std::string(reason::MaxNodesTotalReached),
           fmt::format("Max total nodes in cluster reached: {}", inputs_.settings.limits.max_nodes_total)});
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::int64_t max_nodes() const {
    return settings_.max_nodes_per_scale_up > 0 ? settings_.max_nodes_per_scale_up
                                                : std::numeric_limits<std::int32_t>::max();
  }

  // Groups that differ only in what no pending pod cares about are estimated once.
  std::shared_ptr<Estimator> shared(std::shared_ptr<Estimator> made) {
    const auto known = std::ranges::find_if(distinct_, [&made](const auto& each) { return each->equivalent(*made); });
    return known != distinct_.end() ? *known : distinct_.emplace_back(std::move(made));
  }

  void find_obstacles() {
    for (std::size_t group = 0; group < obstacles_.size(); ++group) {
      const std::optional<Step>& obstacle = obstacles_[group] = headroom_.obstacle(group);
      if (obstacle) {
        estimators_[group].reset();
      }
      if (obstacle && obstacle->reason == reason::ResourceLimitReached) {
        std::ranges::move(headroom_.limits_passed(group), std::inserter(result_.limits_hit, result_.limits_hit.end()));
      }
    }
    std::erase_if(distinct_, [](const std::shared_ptr<Estimator>& each) { return each.use_count() == 1; });
    if (nodes_added_ > 0) {
      std::ranges::for_each(distinct_, &Estimator::refresh);
    }
  }

  const std::vector<std::size_t>& similar_to(std::size_t group) {
    const auto [entry, added] = similar_.try_emplace(group);
    const std::optional<TemplateNode>& one = cluster_state_.groups[group].node_template;
    for (std::size_t other = 0; added && settings_.balance.enabled && other < cluster_state_.groups.size(); ++other) {
      const std::optional<TemplateNode>& another = cluster_state_.groups[other].node_template;
      if (other != group && one && another && similar(*one, *another, settings_.balance)) {
        entry->second.push_back(other);
      }
    }
    return entry->second;
  }

  [[nodiscard]] bool joins(std::size_t other, std::size_t group) const {
    return estimators_[other] == estimators_[group] ||
           (estimators_[other] && std::ranges::all_of(estimators_[group]->fitting(), [&](std::uint32_t pod_group) {
              return estimators_[other]->fits(pod_group);
            }));
  }

  [[nodiscard]] ExpansionOption candidate_of(std::size_t group) {
    ExpansionOption candidate{{group}};
    std::int64_t room = headroom_.in_group(group);
    for (const std::size_t other : similar_to(group)) {
      if (joins(other, group)) {
        candidate.groups.push_back(other);
        room += headroom_.in_group(other);
      }
    }
    candidate.estimate =
        estimators_[group]->estimate(static_cast<std::int32_t>(std::min({room, headroom_.in_cluster(), max_nodes()})));
    return candidate;
  }

  std::vector<ExpansionOption> collect_candidates() {
    std::vector<ExpansionOption> candidates;
    for (std::size_t group = 0; group < estimators_.size(); ++group) {
      if (!estimators_[group] || shortfalls_[group] || estimators_[group]->fitting().empty()) {
        continue;
      }
      ExpansionOption candidate = candidate_of(group);
      if (enough(candidate.estimate->slots.size())) {
        candidates.push_back(std::move(candidate));
      } else {
        fall_short(group, candidate.estimate->slots.size());
      }
    }
    return candidates;
  }

  [[nodiscard]] bool enough(std::size_t pods) const { return inputs_.atomic ? pods == waiting_ : pods > 0; }

  void fall_short(std::size_t group, std::size_t pods) {
    shortfalls_[group] = {reason::CannotHoldAll,
                          fmt::format("can take only {} of the {} pods within the limits", pods, waiting_)};
  }

  [[nodiscard]] ExpanderQuery query_about(const std::vector<const ExpansionOption*>& candidates) const {
    ExpanderQuery query;
    for (const ExpansionOption* candidate : candidates) {
      const NodeGroupState& group = cluster_state_.groups[candidate->groups.front()];
      std::vector<PodPtr> pods;
      std::unordered_map<std::uint32_t, std::size_t> taken;
      for (const Slot& slot : candidate->estimate->slots) {
        const std::vector<PodPtr>& waiting = pod_groups_[slot.pod_group].pods;
        pods.push_back(waiting[waiting.size() - ++taken[slot.pod_group]]);
      }
      query.candidates.push_back(
          {group.id, candidate->estimate->nodes, group.node_template.value().node, std::move(pods)});
    }
    return query;
  }

  void decide(std::vector<ExpansionOption>& candidates) {
    std::vector<Step> steps = describe(obstacles_, cluster_state_);
    if (std::optional<Step> step = prefer_untried(candidates, cluster_state_)) {
      steps.push_back(std::move(*step));
    }
    std::vector<Option> options;
    options.reserve(candidates.size());
    for (const ExpansionOption& candidate : candidates) {
      options.push_back(option_of(candidate, cluster_state_.groups[candidate.groups.front()]));
    }
    const auto candidates_of = [&](std::span<const Option* const> offered) {
      std::vector<const ExpansionOption*> found;
      for (const Option* option : offered) {
        found.push_back(&candidates[static_cast<std::size_t>(option - options.data())]);
      }
      return found;
    };
    bool refused = false;
    std::optional<PriceChoice> cheapest;
    ExpanderInputs expander_inputs{inputs_.priorities, inputs_.random};
    expander_inputs.find_cheapest = [&](std::span<const Option* const> offered) {
      cheapest = choose_by_price(candidates_of(offered));
      Narrowing narrowing{.step = cheapest->step()};
      for (const std::size_t at : cheapest->kept()) {
        narrowing.kept.push_back(offered[at]);
      }
      return narrowing;
    };
    if (inputs_.expander != nullptr) {
      expander_inputs.ask_server = [&](std::span<const Option* const> offered) {
        const std::vector<const ExpansionOption*> chosen = candidates_of(offered);
        auto [verdict, narrowing] = inputs_.expander->narrow(offered, [&] { return query_about(chosen); });
        awaits_expander_ = verdict == ExpanderAnswers::Verdict::Unanswered;
        refused = verdict == ExpanderAnswers::Verdict::Refused;
        for (const ExpansionOption* each : refused ? chosen : std::vector<const ExpansionOption*>{}) {
          shortfalls_[each->groups.front()] = {reason::GrpcExpander, "the gRPC expander's server kept no option"};
        }
        return std::move(narrowing);
      };
    }
    Choice choice = choose(options, settings_.expanders, expander_inputs);
    if (refused || awaits_expander_) {
      return;
    }
    std::ranges::move(choice.steps, std::back_inserter(steps));
    for (Event& event : choice.events) {
      if (std::ranges::count(result_.priority_events, event) == 0) {
        result_.priority_events.push_back(std::move(event));
      }
    }
    const ExpansionOption& candidate = candidates[choice.option];
    expand(cheapest ? cheapest->expansion(candidate) : candidate, std::move(steps));
  }

  [[nodiscard]] PriceChoice choose_by_price(const std::vector<const ExpansionOption*>& candidates) {
    if (prices_.empty()) {
      prices_ = prices_of(cluster_state_, inputs_.settings.rates);
    }
    std::vector<PricedOption> options;
    options.reserve(candidates.size());
    for (const ExpansionOption* candidate : candidates) {
      options.push_back({candidate, estimators_[candidate->groups.front()].get()});
    }
    return {
        std::move(options), {cluster_state_, prices_, pod_groups_, headroom_, max_nodes(), inputs_.atomic}, snapshot_};
  }

  void expand(const ExpansionOption& candidate, std::vector<Step> steps) {
    const fit::ClusterSnapshot::Mark mark = snapshot_.mark();
    const auto fits_option = [&](std::uint32_t pod_group) {
      return std::ranges::any_of(candidate.groups,
                                 [&](std::size_t group) { return estimators_[group]->fits(pod_group); });
    };
    const ExpansionSimulator expansion_simulator(cluster_state_, candidate, pod_groups_, fits_option, headroom_,
                                                 snapshot_);
    if (expansion_simulator.nodes().empty() || !enough(expansion_simulator.placed().size())) {
      snapshot_.rollback(mark);
      std::ranges::move(expansion_simulator.headroom().limits_passed(candidate.groups.front()),
                        std::inserter(result_.limits_hit, result_.limits_hit.end()));
      fall_short(candidate.groups.front(), expansion_simulator.placed().size());
      return;
    }
    std::ranges::move(outcome_of(candidate, expansion_simulator), std::back_inserter(steps));
    record(candidate, expansion_simulator, steps);
  }

  [[nodiscard]] std::vector<Step> outcome_of(const ExpansionOption& candidate,
                                             const ExpansionSimulator& expansion_simulator) const {
    const Estimate& estimate = *candidate.estimate;
    std::vector<std::string_view> ids;
    ids.reserve(candidate.groups.size());
    for (const std::size_t group : candidate.groups) {
      ids.emplace_back(cluster_state_.groups[group].id);
    }
    std::vector<Step> steps{
        {reason::Estimated, fmt::format("{} of {} would take {} of the {} waiting", counted(estimate.nodes, "node"),
                                        candidate.mix.empty() ? std::string(ids.front()) : listed(ids),
                                        counted(std::ssize(estimate.slots), "pod"), waiting_)}};
    if (ids.size() > 1 && candidate.mix.empty()) {
      steps.push_back({reason::Balanced, "each node goes to the smallest of the similar groups " + listed(ids)});
    }
    const std::optional<Step> obstacle = expansion_simulator.headroom().obstacle(candidate.groups.front());
    if (obstacle && expansion_simulator.placed().size() < waiting_) {
      steps.push_back(
          {obstacle->reason, fmt::format("stopped at {}: {}", counted(std::ssize(expansion_simulator.nodes()), "node"),
                                         obstacle->message)});
    }
    return steps;
  }

  void record(const ExpansionOption& candidate, const ExpansionSimulator& expansion_simulator,
              const std::vector<Step>& steps) {
    const Step why{reason::ScaleUp, "for " + counted(std::ssize(expansion_simulator.placed()), "pending pod")};
    Expansion& expansion = result_.expansions.emplace_back();
    for (const std::size_t group : candidate.groups) {
      if (const std::int32_t to = expansion_simulator.headroom().target(group); to > headroom_.target(group)) {
        expansion.increases.push_back(
            increase_of(cluster_state_, group, headroom_.target(group), to, why, inputs_.now.wall));
        expansion.increases.back().decision.steps = steps;
      }
    }
    expansion.triggered = triggered_by(expansion.increases, cluster_state_);

    headroom_ = expansion_simulator.headroom();
    nodes_added_ += std::ssize(expansion_simulator.nodes());
    for (const NewNode& node : expansion_simulator.nodes()) {
      names_.add(node.id, cluster_state_.groups[node.group], node.ordinal);
    }
    for (const auto& [pod, node] : expansion_simulator.placed()) {
      expansion.triggered.pods.push_back(pod);
      result_.placements.push_back({pod, names_.of(node)});
    }
    for (std::size_t pod_group = 0; pod_group < pod_groups_.size(); ++pod_group) {
      if (const std::size_t taken = expansion_simulator.taken(pod_group); taken > 0) {
        pod_groups_[pod_group].pods.resize(pod_groups_[pod_group].pods.size() - taken);
      }
    }
    waiting_ -= expansion_simulator.placed().size();
  }

  const ScaleUpInputs& inputs_;
  const ClusterState& cluster_state_;
  const ScaleUpSettings& settings_;
  fit::ClusterSnapshot& snapshot_;
  std::vector<PodEquivalenceGroup> pod_groups_;
  std::size_t waiting_;
  ScaleUpLimits headroom_;
  std::vector<std::shared_ptr<Estimator>> estimators_;  // Null for a group that has an obstacle.
  std::vector<std::shared_ptr<Estimator>> distinct_;    // Each of those once.
  // By group, for those that have been asked about.
  std::unordered_map<std::size_t, std::vector<std::size_t>> similar_;
  Obstacles obstacles_;
  Obstacles shortfalls_;
  NodeNames names_;
  Prices prices_;  // Empty until the expander `price` needs them.
  std::int64_t nodes_added_ = 0;
  bool awaits_expander_ = false;
  ScaleUp result_;
};

}  // namespace

ScaleUp plan_scale_up(const ScaleUpInputs& inputs, fit::ClusterSnapshot& snapshot) {
  return inputs.pods.empty() ? ScaleUp{} : ScaleUpPlanner(inputs, snapshot).plan();
}

std::vector<Increase> raise_to_minimums(const ClusterState& cluster_state, const Settings& settings, WallTime now) {
  if (!settings.scale_up.enforce_min_size) {
    return {};
  }
  ScaleUpLimits headroom(cluster_state, settings.limits);
  std::vector<Increase> increases;
  for (std::size_t group = 0; group < cluster_state.groups.size(); ++group) {
    const std::int32_t min = cluster_state.groups[group].min;
    const std::int32_t from = headroom.target(group);
    if (from >= min) {
      continue;
    }
    headroom.grow(group, static_cast<std::int32_t>(std::min<std::int64_t>(min - from, headroom.room(group))));
    if (const std::int32_t to = headroom.target(group); to > from) {
      increases.push_back(increase_of(cluster_state, group, from, to,
                                      {reason::BelowMinSize, fmt::format("because its min size is {}", min)}, now));
      if (const std::optional<Step> obstacle = headroom.obstacle(group); obstacle && to < min) {
        increases.back().decision.steps.push_back(*obstacle);
      }
    }
  }
  return increases;
}

}  // namespace bellows::nodes
