#include "policies/nodes/up/explain.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include <boost/unordered/unordered_flat_map.hpp>
#include <fmt/format.h>

#include "api/text.hpp"
#include "model/reason.hpp"
#include "policies/nodes/up/wording.hpp"

namespace bellows::nodes {
namespace {

constexpr std::size_t max_event_bytes = 1024;
constexpr std::size_t max_step_bytes = 4096;  // Of group names, over all the steps of a Decision.
constexpr std::size_t max_causes = 16;
constexpr std::size_t max_cause_bytes = 200;
constexpr std::size_t max_doubt_bytes = 500;  // It may quote a device selector.

// The groups that give one reason.
struct Cause {
  const Step* step;
  std::vector<std::string_view> groups;
};

// `steps` has an entry for each group, null for one that gives no reason. The rarest come first, as they tell most.
std::vector<Cause> causes_of(const std::vector<const Step*>& steps, const ClusterState& cluster_state) {
  std::vector<Cause> causes;
  boost::unordered_flat_map<std::pair<std::string_view, std::string_view>, std::size_t> positions;
  for (std::size_t group = 0; group < steps.size(); ++group) {
    if (steps[group] == nullptr) {
      continue;
    }
    const auto [found, added] = positions.try_emplace({steps[group]->reason, steps[group]->message}, causes.size());
    if (added) {
      causes.push_back({steps[group]});
    }
    causes[found->second].groups.push_back(cluster_state.groups[group].id);
  }
  std::ranges::stable_sort(causes, {}, [](const Cause& each) { return each.groups.size(); });
  return causes;
}

std::vector<Step> steps_of(const std::vector<Cause>& causes) {
  std::vector<Step> steps;
  const std::size_t shown = std::min(causes.size(), max_causes);
  std::size_t budget = max_step_bytes;
  for (const Cause& cause : std::span(causes).first(shown)) {
    const std::string names = listed(cause.groups, budget / (shown - steps.size()));
    budget -= std::min(budget, names.size());
    steps.push_back({cause.step->reason, fmt::format("{}: {}", names, cause.step->message)});
  }
  if (shown < causes.size()) {
    steps.push_back({reason::MoreReasons, fmt::format("other groups give {}",
                                                      counted(std::ssize(causes) - std::ssize(steps), "more reason"))});
  }
  return steps;
}

// Each item starts as cluster-autoscaler's does, with a count and a reason, because people search for that.
std::string summary_of(const std::vector<Cause>& causes) {
  if (causes.empty()) {
    return "there is no node group";
  }
  const auto full =
      std::ranges::find(causes, reason::MaxNodesTotalReached, [](const Cause& each) { return each.step->reason; });
  if (full != causes.end()) {
    return full->step->message;
  }
  constexpr std::size_t room = max_event_bytes - 64;
  std::string text;
  for (std::size_t at = 0; at < causes.size(); ++at) {
    const Cause& cause = causes[at];
    const std::string item = fmt::format("{} {} ({})", cause.groups.size(), cause.step->message,
                                         listed(cause.groups, room / (2 * causes.size())));
    if (at > 0 && text.size() + item.size() > room) {
      return fmt::format("{}, and {}", text, counted(static_cast<std::int64_t>(causes.size() - at), "more reason"));
    }
    text.append(at > 0 ? ", " : "").append(item);
  }
  return text;
}

PodGroupDecision refusal(const std::vector<const Step*>& steps, const ClusterState& cluster_state) {
  if (std::ranges::count(steps, nullptr) > 0) {
    return {reason::ScaleUpDeferred,
            "waits for the next decision, because this one has reached --max-nodes-per-scaleup"};
  }
  const std::vector<Cause> causes = causes_of(steps, cluster_state);
  const std::string message = printable("pod didn't trigger scale-up: " + summary_of(causes), max_event_bytes);
  return {reason::NotTriggerScaleUp,
          message,
          steps_of(causes),
          {{Event::Type::Normal, reason::NotTriggerScaleUp, message}}};
}

// Says why pod groups do not fit a new node. It keeps one Step for each wording, so that pod groups that are refused
// alike can be told by comparing pointers, and it asks the snapshot for each wording only once where it can.
class FitErrors {
 public:
  explicit FitErrors(const fit::ClusterSnapshot& snapshot) : snapshot_(snapshot) {}

  // The simulated node that the next questions are about.
  void set_node(fit::NodeId fresh) { node_ = {.id = fresh, .room = room_on(fresh, snapshot_)}; }

  // Null if the pod group fits. The Step lasts as long as this object.
  [[nodiscard]] const Step* of(const PodEquivalenceGroup& pod_group) {
    std::optional<const Step*> own;
    std::optional<const Step*>* shared = shared_answer(pod_group);
    std::optional<const Step*>& answer = shared != nullptr ? *shared : own;
    if (!answer) {
      answer = ask(*pod_group.pods.back());
    }
    return *answer;
  }

 private:
  struct AboutNode {
    fit::NodeId id = 0;
    BasicResources room;
    std::optional<const Step*> not_selected;
    std::map<const Taint*, std::optional<const Step*>> tainted;
    std::array<std::optional<const Step*>, 8> short_of;  // By a bit each for cpu, memory and a slot.
  };

  // Where the answer for the pod group is kept, if other pod groups will get the same one.
  std::optional<const Step*>* shared_answer(const PodEquivalenceGroup& pod_group) {
    if (!pod_group.judged_by_node) {
      return nullptr;
    }
    const fit::Rule rule = snapshot_.check_rules(pod_group.rules, node_.id);
    if (rule == fit::Rule::NodeAffinity) {
      return &node_.not_selected;
    }
    if (rule == fit::Rule::Taint) {
      return &node_.tainted[pod_group.pods.back()->spec->node_rules.barred_by(snapshot_.node(node_.id))];
    }
    const BasicResources& room = node_.room;
    if (rule != fit::Rule::None || !pod_group.judged_by_room || room.holds(pod_group.need)) {
      return nullptr;
    }
    return &node_.short_of[(pod_group.need.cpu > room.cpu ? 1U : 0U) | (pod_group.need.memory > room.memory ? 2U : 0U) |
                           (pod_group.need.pods > room.pods ? 4U : 0U)];
  }

  const Step* ask(const Pod& pod) {
    const fit::FitResult result = snapshot_.check(pod, node_.id);
    if (result.fits()) {
      return nullptr;
    }
    const auto [found, added] = steps_.try_emplace(snapshot_.explain(pod, node_.id));
    if (added) {
      const std::string cause = printable(found->first, result.unknown() ? max_doubt_bytes : max_cause_bytes);
      found->second = result.unknown() ? Step{reason::FitUnknown, "cannot tell whether the pod fits: " + cause}
                                       : Step{reason::DoesNotFit, cause};
    }
    return &found->second;
  }

  const fit::ClusterSnapshot& snapshot_;
  AboutNode node_;
  std::unordered_map<std::string, Step> steps_;
};

// The answers that the groups give, one after another, to each of many pod groups. Pod groups that have had the same
// answers so far share them.
class Answers {
 public:
  using Id = std::uint32_t;
  static constexpr Id none = 0;

  // The answers so far with one more, which may be null.
  [[nodiscard]] Id extend(Id earlier, const Step* step) {
    Id child = entries_[earlier].first_child;
    while (child != none && entries_[child].step != step) {
      child = entries_[child].next_sibling;
    }
    if (child == none) {
      child = static_cast<Id>(entries_.size());
      const Id sibling = std::exchange(entries_[earlier].first_child, child);
      entries_.push_back({.step = step, .parent = earlier, .next_sibling = sibling});
    }
    return child;
  }

  [[nodiscard]] std::vector<const Step*> list(Id id) const {
    std::vector<const Step*> steps;
    for (; id != none; id = entries_[id].parent) {
      steps.push_back(entries_[id].step);
    }
    std::ranges::reverse(steps);
    return steps;
  }

 private:
  struct Entry {
    const Step* step = nullptr;
    Id parent = none;
    Id first_child = none;
    Id next_sibling = none;
  };

  std::vector<Entry> entries_{1};
};

}  // namespace

std::size_t PodGroupDecision::fingerprint() const {
  std::string text = fmt::format("{}\n{}", reason, message);
  for (const Step& step : steps) {
    text.append("\n").append(step.message);
  }
  return std::hash<std::string>{}(text);
}

Decision PodGroupDecision::about(const Pod& pod, WallTime now) const {
  return {.time = now,
          .controller = Controller::Nodes,
          .subject = Subject::of(pod),
          .applied = applied,
          .reason = reason,
          .message = message,
          .steps = steps,
          .events = events};
}

std::vector<Step> describe(const Obstacles& obstacles, const ClusterState& cluster_state) {
  std::vector<const Step*> steps;
  for (const std::optional<Step>& obstacle : obstacles) {
    steps.push_back(obstacle ? &*obstacle : nullptr);
  }
  return steps_of(causes_of(steps, cluster_state));
}

Increase increase_of(const ClusterState& cluster_state, std::size_t group, std::int32_t from, std::int32_t to,
                     const Step& why, WallTime now) {
  const NodeGroupState& observed = cluster_state.groups[group];
  const std::string message = fmt::format("{} grows from {} to {} {}", observed.id, from, to, why.message);
  return {.group = group,
          .from = from,
          .to = to,
          .decision = decision_about(observed.subject(), from, to, {why.reason, message}, now),
          .announcement = {Event::Type::Normal, reason::ScaledUpGroup,
                           fmt::format("Scale-up: group {} size set to {} instead of {} (max: {})", observed.id, to,
                                       from, observed.max)}};
}

PodGroupDecision triggered_by(std::span<const Increase> increases, const ClusterState& cluster_state) {
  std::vector<std::string> items;
  for (const Increase& increase : increases) {
    const NodeGroupState& group = cluster_state.groups[increase.group];
    items.push_back(fmt::format("{{{} {}->{} (max: {})}}", group.id, increase.from, increase.to, group.max));
  }
  const std::string message =
      printable(fmt::format("pod triggered scale-up: [{}]", fmt::join(items, " ")), max_event_bytes);
  return {.reason = reason::TriggeredScaleUp,
          .message = message,
          .steps = increases.front().decision.steps,
          .events = {{Event::Type::Normal, reason::TriggeredScaleUp, message}},
          .applied = true};
}

std::vector<PodGroupDecision> refuse(std::span<const PodEquivalenceGroup> pod_groups, const Obstacles& obstacles,
                                     const Obstacles& shortfalls, const ClusterState& cluster_state,
                                     fit::ClusterSnapshot& snapshot) {
  std::vector<const PodEquivalenceGroup*> left;
  for (const PodEquivalenceGroup& pod_group : pod_groups) {
    if (!pod_group.pods.empty()) {
      left.push_back(&pod_group);
    }
  }
  FitErrors fit_errors(snapshot);
  Answers answers;
  std::vector<Answers::Id> answered(left.size(), Answers::none);
  for (std::size_t group = 0; group < cluster_state.groups.size() && !left.empty(); ++group) {
    const std::optional<TemplateNode>& node_template = cluster_state.groups[group].node_template;
    if (const std::optional<Step>& obstacle = obstacles[group]) {
      std::ranges::for_each(answered, [&](Answers::Id& each) { each = answers.extend(each, &*obstacle); });
    } else if (node_template) {
      const std::optional<Step>& shortfall = shortfalls[group];
      const fit::ClusterSnapshot::Mark mark = snapshot.mark();
      fit_errors.set_node(snapshot.add_node(node_template->node, node_template->overhead));
      for (std::size_t at = 0; at < left.size(); ++at) {
        const Step* fit_error = fit_errors.of(*left[at]);
        answered[at] = answers.extend(answered[at], fit_error == nullptr && shortfall ? &*shortfall : fit_error);
      }
      snapshot.rollback(mark);
    }
  }

  std::vector<PodGroupDecision> decisions;
  std::unordered_map<Answers::Id, std::size_t> positions;
  for (std::size_t at = 0; at < left.size(); ++at) {
    const auto [found, added] = positions.try_emplace(answered[at], decisions.size());
    if (added) {
      decisions.push_back(refusal(answers.list(answered[at]), cluster_state));
    }
    std::ranges::copy(left[at]->pods, std::back_inserter(decisions[found->second].pods));
  }
  return decisions;
}

}  // namespace bellows::nodes
