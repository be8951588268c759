#include "cli/plan/node_forecast.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include <fmt/core.h>

#include "actors/nodes/expander_call.hpp"
#include "cli/plan/common.hpp"
#include "model/reason.hpp"
#include "policies/nodes/planner.hpp"
#include "runtime/random.hpp"

namespace bellows::cli {
namespace {

// Each takes an iteration of its own.
constexpr int max_request_turns = 20;

bool held_by_timer(const Decision& decision) {
  return decision.reason == reason::NotUnneededLongEnough || decision.reason == reason::NotUnreadyLongEnough ||
         decision.reason == reason::CoolDown || decision.reason == reason::SavingNotHeldLongEnough;
}

// A dry run ends no removal, so it sees only the first batch go.
Step after_node_timer(const Decision& later) {
  if (later.reason != reason::ParallelismLimitReached) {
    return after_timer(later);
  }
  return {reason::AfterTimer,
          "After the wait, if nothing changes, it goes in a later batch, if minimum sizes allow: " + later.message};
}

// Drives the planner as the node loop does in a dry run, on a view that does not change and a virtual clock.
struct SnapshotLoop {
  // The seed is fixed, so that a plan is repeatable.
  SnapshotLoop(const nodes::View& view, const nodes::Options& options, Now now)
      : planner(options.settings, options.ns, now),
        inputs{.view = view,
               .scale_up_for_requests = false,
               .now = now,
               .random = [random = Random(0)](std::size_t count) mutable { return random.below(count); },
               .has_expander_server = options.expander != nullptr,
               .dry_run = true},
        expander(options.expander) {}

  // One iteration, with the gRPC expander's answers.
  nodes::Iteration decide() {
    nodes::Iteration iteration = planner.iterate(inputs);
    while (iteration.expander_query) {
      planner.expander_answered(
          nodes::best_options_answer(fetch(*expander, nodes::best_options_request(*iteration.expander_query))));
      nodes::Iteration earlier = std::exchange(iteration, planner.iterate(inputs));
      // These are made only when they are news.
      iteration.observed.decisions = std::move(earlier.observed.decisions);
      std::vector<Decision>& about_nodes = iteration.scale_down.decisions;
      std::ranges::move(earlier.scale_down.decisions, std::inserter(about_nodes, about_nodes.begin()));
    }
    return iteration;
  }

  nodes::IterationReport iterate() {
    last = decide();
    return planner.dry_run(last, Instant::max());
  }

  nodes::Planner planner;
  nodes::IterationInputs inputs;
  std::shared_ptr<Transport> expander;
  nodes::Iteration last;
};

// Keeps the latest Decision about each node in `by_node`, and returns the others.
std::vector<Decision> take_nodes(nodes::IterationReport& report, std::map<std::string, Decision>& by_node) {
  std::vector<Decision> others;
  for (std::vector<Decision>* decisions : {&report.changes, &report.standing}) {
    for (Decision& decision : *decisions) {
      if (decision.subject.kind == Kind::Node) {
        const std::string name = decision.subject.name;
        by_node.insert_or_assign(name, std::move(decision));
      } else {
        others.push_back(std::move(decision));
      }
    }
  }
  return others;
}

// `aged` is a loop that has not iterated yet. It tells what follows for the pods that are too young.
void add_pods(Plan& plan, const std::vector<nodes::PodGroupDecision>& decisions, SnapshotLoop aged) {
  const WallTime now = aged.inputs.now.wall;
  const auto too_young = [](const nodes::PodGroupDecision& each) {
    return each.reason == reason::NewPodDelay || each.reason == reason::NewGpuPod;
  };
  std::unordered_map<const Pod*, Step> once_old_enough;
  if (std::ranges::any_of(decisions, too_young)) {
    aged.inputs.heed_pod_age = false;
    for (const nodes::PodGroupDecision& later : aged.iterate().pods) {
      for (const PodPtr& pod : later.pods) {
        once_old_enough.emplace(pod.get(), after_timer(later.about(*pod, now)));
      }
    }
  }
  for (const nodes::PodGroupDecision& each : decisions) {
    for (const PodPtr& pod : each.pods) {
      Decision& decision = add_decision(plan, each.about(*pod, now));
      if (too_young(each)) {
        decision.steps.push_back(once_old_enough.at(pod.get()));
      }
    }
  }
}

// Iterates a new loop until it has answered every ProvisioningRequest.
void add_requests(Plan& plan, SnapshotLoop loop) {
  loop.inputs.scale_up_for_pods = false;
  loop.inputs.scale_up_for_requests = true;
  for (int count = 0; count < max_request_turns; ++count) {
    // The rest is the same in every iteration, and is in the plan already.
    nodes::Iteration turn = loop.decide();
    if (turn.request_answers.empty()) {
      return;
    }
    if (count == 0) {
      plan.unknowns.emplace_back(
          "ProvisioningRequests take turns with pending pods and with each other. "
          "Here each is answered as if it came first.");
    }
    const nodes::Iteration answers{.scale_up = std::move(turn.scale_up),
                                   .request_answers = std::move(turn.request_answers),
                                   .priority_decisions = std::move(turn.priority_decisions)};
    for (Decision& decision : loop.planner.dry_run(answers, Instant::max()).standing) {
      add_decision(plan, std::move(decision));
    }
  }
  plan.unknowns.push_back(fmt::format("ProvisioningRequests past the first {} turns are left out.", max_request_turns));
}

Duration longest_timer(const nodes::ScaleDownSettings& down, const nodes::ClusterState& cluster_state) {
  Duration longest = std::max({down.delay_after_add, down.delay_after_delete, down.delay_after_failure});
  for (const nodes::NodeGroupState& group : cluster_state.groups) {
    longest = std::max({longest, group.options.unneeded_time, group.options.unready_time});
  }
  // An annotation can ask for longer than a clock can count.
  return std::min<Duration>(longest, std::chrono::years{100});
}

// Goes on from the loop's first iteration, which said `latest` of the nodes, until their timers have run out.
void add_nodes(Plan& plan, SnapshotLoop& loop, const nodes::Iteration& first, std::map<std::string, Decision> latest,
               const nodes::ScaleDownSettings& settings) {
  const nodes::ClusterState& cluster_state = first.observed.cluster_state;
  for (const nodes::Expansion& expansion : first.scale_up.expansions) {
    for (const nodes::Increase& increase : expansion.increases) {
      loop.planner.scale_down().scaled_up(cluster_state.groups[increase.group].id, loop.inputs.now);
    }
  }
  loop.inputs.scale_up_for_pods = false;
  const auto iterate = [&loop, &latest] {
    nodes::IterationReport report = loop.iterate();
    take_nodes(report, latest);
  };
  // An iteration that scales up says nothing of the nodes that it would have removed. The next one does.
  if (latest.size() < cluster_state.nodes.size()) {
    iterate();
  }
  std::map<std::string, Decision> present = latest;
  // A group's own cool-down ends before its nodes' timers start, which makes two waits. The wall clock stands still,
  // or every report of load would expire.
  const auto waiting = [](const auto& entry) { return held_by_timer(entry.second); };
  for (int wait = 0; wait < 2 && std::ranges::any_of(latest, waiting); ++wait) {
    loop.inputs.now.boot += longest_timer(settings, cluster_state) + 1s;
    iterate();
  }
  if (std::ranges::any_of(present, waiting)) {
    plan.unknowns.push_back(
        fmt::format("How long a node has been unneeded is not known, so its timer starts now. "
                    "Nor is the last scale-up: after one, no node is removed for {}.",
                    format_duration(settings.delay_after_add)));
  }
  for (auto& [name, decision] : present) {
    if (held_by_timer(decision)) {
      decision.steps.push_back(after_node_timer(latest.at(name)));
    }
    add_decision(plan, std::move(decision));
  }
}

}  // namespace

nodes::ClusterState forecast_nodes(Plan& plan, const nodes::View& view, const nodes::Options& options, Now now) {
  SnapshotLoop loop(view, options, now);
  loop.inputs.judge_every_node = true;
  nodes::IterationReport report = loop.iterate();
  nodes::Iteration first = std::move(loop.last);
  if (first.replacement.cost && first.replacement.cost->fleet.nodes > 0) {
    plan.cost = first.replacement.cost;
  }
  std::map<std::string, Decision> by_node;
  for (Decision& decision : take_nodes(report, by_node)) {
    add_decision(plan, std::move(decision));
  }
  add_pods(plan, report.pods, {view, options, now});
  if (!view.requests().empty()) {
    add_requests(plan, {view, options, now});
  }
  add_nodes(plan, loop, first, std::move(by_node), options.settings.scale_down);
  return std::move(first.observed.cluster_state);
}

}  // namespace bellows::cli
