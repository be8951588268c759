#include "policies/nodes/load_check.hpp"

#include <fmt/core.h>

namespace bellows::nodes {

LoadCheck::LoadCheck(const load::View& view, const fit::Simulation& simulation, WallTime now)
    : view_(view),
      now_(now),
      // Reports are staggered, so when their source dies some expire while others still have a little time left.
      outage_(!view.any_fresh(now + view.args().expiration / 2)) {
  targets_.reserve(simulation.size());
  for (fit::NodeId id = 0; id < simulation.size(); ++id) {
    const Node& node = simulation.node(id);
    const load::NodeLoad& known = view.load(view.find(node.name));
    const bool arriving = known.report == load::NodeLoad::Report::Empty && now < node.created + first_report_time;
    targets_.push_back({.load = &known, .real = &node, .arriving = arriving});
  }
}

void LoadCheck::push_node(const NodePtr& like) {
  const auto [found, added] = templates_.try_emplace(like);
  if (added) {
    found->second = view_.idle(like);
  }
  targets_.push_back({.load = &found->second});
}

load::Incoming LoadCheck::as_moved(const Pod& pod) const {
  load::Incoming incoming = view_.incoming(pod);
  // A template's DaemonSet pods are those of a real node, but they do not move.
  if (!incoming.daemon) {
    incoming.estimate.raise_to(view_.measured(pod));
  }
  return incoming;
}

load::Load LoadCheck::charge(const Pod& pod, fit::NodeId id) const {
  const Node* node = targets_[id].real;
  return node != nullptr && node->name == pod.node_name ? load::no_load : as_moved(pod).load();
}

LoadCheck::Sort LoadCheck::sort_of(const Pod& pod) {
  // The scheduler knows only the estimate, so a node that is bought for more than that would stay empty.
  const load::Incoming incoming = scaling_down_ ? as_moved(pod) : view_.incoming(pod);
  const auto [found, added] = sorts_.try_emplace({scaling_down_, incoming.prod(), incoming.daemon, incoming.estimate},
                                                 static_cast<Sort>(questions_.size()));
  if (added) {
    questions_.push_back({incoming, scaling_down_});
  }
  return found->second;
}

std::string_view LoadCheck::refusal(Sort sort, fit::NodeId id) const {
  const auto& [pod, moving] = questions_[sort];
  const Target& target = targets_[id];
  const load::Judge& judge = view_.judge();
  if (load::Judge::exempt(pod, *target.load)) {
    return {};
  }
  if (moving && !judge.fresh(*target.load, now_)) {
    return "node(s) had no fresh report of their load";
  }
  // Without a report, a node's load is the estimates of its pods.
  if (moving || target.real == nullptr) {
    return judge.check_thresholds(pod, *target.load, target.added).reason;
  }
  const load::Verdict verdict = judge.filter(pod, *target.load, target.added, now_);
  if (!verdict.admitted() && target.arriving) {
    return judge.check_thresholds(pod, *target.load, target.added).reason;
  }
  // A pod that only an outage keeps off a node is counted as fitting there, so that no node is bought for it.
  return outage_ && !judge.fresh(*target.load, now_) ? std::string_view{} : verdict.reason;
}

std::optional<Step> LoadCheck::caveat(Sort sort, fit::NodeId id) const {
  const Target& target = targets_[id];
  if (target.real == nullptr ||
      view_.judge().filter(questions_[sort].pod, *target.load, target.added, now_).admitted()) {
    return std::nullopt;
  }
  if (target.arriving) {
    return Step{"WaitingForLoadMetrics",
                fmt::format("fits {}, which is new and has not reported its load yet", target.real->name)};
  }
  return Step{
      "LoadMetricsUnavailable",
      "no node has reported its load lately, so the metrics are taken to be down, and a new node would not help"};
}

}  // namespace bellows::nodes
