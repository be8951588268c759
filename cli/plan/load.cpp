#include "cli/plan/load.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "cli/plan/drafting.hpp"
#include "policies/fit/simulation.hpp"
#include "policies/load/explain.hpp"

namespace bellows::cli {
namespace {

std::vector<PodPtr> awaiting_a_node(Source& source, const load::Args& args) {
  std::vector<PodPtr> pods;
  for (const Change& change : source.objects(Kind::Pod).items) {
    const PodPtr pod = as<Pod>(change.after);
    if (pod->usable() && pod->node_name.empty() && !pod->terminating && !pod->finished() && !pod->spec->gated &&
        calls_extender(args, *pod)) {
      pods.push_back(pod);
    }
  }
  std::ranges::sort(pods, {}, [](const PodPtr& pod) { return std::tie(pod->ns, pod->name); });
  return pods;
}

// The scheduler offers the extender only the nodes that pass its own filters.
Decision judge_pod(const load::View& view, const fit::Simulation& simulation, const Pod& pod, WallTime now) {
  const load::Incoming incoming = view.incoming(pod);
  std::vector<std::string_view> reasons;
  std::vector<load::NodeId> refused;
  for (fit::NodeId id = 0; id < simulation.size(); ++id) {
    if (!simulation.check(pod, id).refused()) {
      const load::NodeId node = view.find(simulation.node(id).name);
      if (!reasons.emplace_back(view.filter(incoming, node, load::no_load, now).reason).empty()) {
        refused.push_back(node);
      }
    }
  }
  const load::Refusals refusals = load::count_refusals(reasons);
  Step why{"NoNodeOffered", "No node passes the scheduler's own filters, so load has no say."};
  if (!reasons.empty()) {
    why = refused.size() == reasons.size() ? load::refused_for_load(refusals)
                                           : load::admitted_for_load(reasons.size(), refusals);
  }
  return pod_decision(view, load::InFlight(0s), pod, refused, why, now);
}

void judge_pods(Plan& plan, Source& source, const load::View& view, const std::vector<PodPtr>& pods, WallTime now) {
  // To the scheduler no pod is expendable.
  fit::Cluster cluster(std::numeric_limits<std::int32_t>::min());
  for (const Kind kind : fit::Cluster::kinds()) {
    cluster.apply(source.objects(kind));
  }
  const fit::Simulation simulation(cluster);
  // Thousands may be pending, and most are like another.
  std::map<std::tuple<fit::ClassId, bool, bool, load::Amounts>, Decision> judged;
  for (const PodPtr& pod : pods) {
    const load::Incoming incoming = view.incoming(*pod);
    const auto [found, added] =
        judged.try_emplace({simulation.class_of(*pod), incoming.prod(), incoming.daemon, incoming.estimate});
    if (added) {
      found->second = judge_pod(view, simulation, *pod, now);
    }
    add_decision(plan, found->second).subject = Subject::of(*pod);
  }
}

}  // namespace

Plan plan_load(Source& source, const RunOptions& options, Now now) {
  Plan plan;
  load::View view(options.load.args);
  std::vector<Kind> kinds = load::View::kinds();
  for (const Kind kind : kinds) {
    view.apply(source.objects(kind), now.wall);
  }
  if (const load::Poll poll = read_load(plan, source, view); poll.nodes) {
    view.apply_samples(*poll.nodes, poll.pods, now.wall);
  }

  for (load::NodeId node = 0; node < view.size(); ++node) {
    if (view.node(node)) {
      add_decision(plan, node_decision(view, node, now.wall));
    }
  }
  for (const load::BrokenAnnotation& broken : view.take_broken_annotations()) {
    add_decision(plan, annotation_decision(broken, now.wall));
  }
  std::ranges::stable_sort(plan.decisions, {}, &Decision::subject);
  if (plan.decisions.empty()) {
    plan.unknowns.emplace_back("There are no Nodes whose load could be judged.");
  }

  const std::vector<PodPtr> pods = awaiting_a_node(source, view.args());
  if (!pods.empty()) {
    kinds = fit::Cluster::kinds();
    kinds.push_back(Kind::NodeMetric);
    judge_pods(plan, source, view, pods, now.wall);
  }
  if (pods.size() > 1) {
    plan.unknowns.emplace_back(
        "Where the scheduler will put each pending pod is not known, "
        "so each is judged without the load of the others.");
  }
  note_unlisted(plan, source, Controller::LoadAware, kinds);
  return plan;
}

}  // namespace bellows::cli
