#include "policies/nodes/up/pending_pods.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include "model/reason.hpp"
#include "policies/fit/extra_check.hpp"
#include "policies/nodes/accelerators.hpp"
#include "policies/nodes/roles.hpp"
#include "policies/nodes/up/estimate.hpp"

namespace bellows::nodes {
namespace {

// Time for the rest of a job's GPU pods to arrive: their nodes are too dear to choose for the first pod alone.
constexpr Duration gpu_hold = 30s;
// The scheduler fills new nodes in an order of its own, so while they come, pods lose their simulated places and find
// others. Such a pod gets no further node until the scheduler is done, or no node has come for a while, or it has
// waited long. Otherwise it would often get one that it then has no use for.
constexpr Duration arrival_pause = 15s;
constexpr Duration longest_wait_for_scheduler = 1min;
// A longer delay could overflow a time.
constexpr Duration longest_delay = std::chrono::years{100};

bool unschedulable(const Pod& pod) {
  return pod.scheduled && pod.scheduled->status == ConditionStatus::False &&
         pod.scheduled->reason == PodScheduling::Reason::Unschedulable;
}

bool untried(const Pod& pod) {
  return !pod.scheduled ||
         (pod.scheduled->status == ConditionStatus::False && pod.scheduled->reason == PodScheduling::Reason::None);
}

bool comes_back_elsewhere(const Pod& pod) {
  const std::string* source = pod.annotations->find("kubernetes.io/config.source");
  return !pod.terminating && !is_node_overhead(pod) && (source == nullptr || *source == "api");
}

Duration delay_of(const Pod& pod, const ScaleUpSettings& settings) {
  const std::string* text = pod.annotations->find("cluster-autoscaler.kubernetes.io/pod-scale-up-delay");
  const Duration asked = text == nullptr ? 0s : parse_duration(*text).value_or(0s);
  return std::min(std::max(asked, settings.new_pod_delay), longest_delay);
}

bool requests_gpu(const Pod& pod, const fit::ClusterSnapshot& snapshot) {
  const fit::Resources& requests = snapshot.requests(pod);
  return std::ranges::any_of(gpu_resources, [&](std::string_view name) { return requests.of(name) > 0; }) ||
         std::ranges::any_of(snapshot.device_classes(pod), has_accelerator_word);
}

struct Waiting {
  PodPtr pod;  // Null once it is placed.
  std::int32_t priority = 0;
  std::size_t turn = 0;  // Its position among the earlier placements, or past them all.
  std::optional<fit::NodeId> earlier;
  fit::ClassId pod_group = 0;
  std::pair<std::int64_t, std::int64_t> size;
};

class PendingPodFilter {
 public:
  PendingPodFilter(fit::ClusterSnapshot& snapshot, const ClusterState& cluster_state, const Settings& settings,
                   WallTime now)
      : snapshot_(snapshot),
        cluster_state_(cluster_state),
        settings_(settings),
        now_(now),
        names_(cluster_state, snapshot) {}

  void add_pending(const PodPtr& pod) {
    ++(unschedulable(*pod) ? result_.unschedulable : result_.unprocessed);
    if (pod->spec->priority < settings_.expendable_priority_cutoff) {
      pass_over(
          pod, reason::Expendable,
          fmt::format("its priority is below {}, the cutoff for a scale-up", settings_.expendable_priority_cutoff));
    } else if (const std::optional<fit::NodeId> nominated = snapshot_.id_of(*pod->nominated_node);
               nominated && !snapshot_.removed(*nominated)) {
      snapshot_.place(pod, *nominated);
      pass_over(pod, reason::Nominated, fmt::format("waits for pods to be preempted on {}", *pod->nominated_node));
    } else {
      waiting_.push_back({pod});
    }
  }

  void add_drained(const PodPtr& pod) {
    if (comes_back_elsewhere(*pod)) {
      waiting_.push_back({pod});
    }
  }

  PendingPods finish(std::span<const Placement> earlier) && {
    sort_waiting(earlier);
    for (auto band = waiting_.begin(); band != waiting_.end();) {
      const auto end = std::ranges::find_if(band, waiting_.end(),
                                            [&](const Waiting& each) { return each.priority != band->priority; });
      place({band, end});
      band = end;
    }
    // A pod may have been waiting for one of lower priority.
    if (!waiting_.empty() && waiting_.front().priority != waiting_.back().priority) {
      place(waiting_);
    }
    for (const Waiting& each : waiting_) {
      if (each.pod && (each.turn == earlier.size() || !waits_for_scheduler(each.pod, earlier[each.turn]))) {
        classify_unplaced(each.pod);
      }
    }
    hold_gpu_pods();
    return std::move(result_);
  }

 private:
  void pass_over(const PodPtr& pod, std::string_view reason, const std::string& message) {
    const auto [found, added] = positions_.try_emplace(message, result_.not_needing_nodes.size());
    if (added) {
      result_.not_needing_nodes.push_back({std::string(reason), message});
    }
    result_.not_needing_nodes[found->second].pods.push_back(pod);
  }

  void hold(const PodPtr& pod, WallTime until, std::string_view reason, const std::string& message) {
    result_.next_eligible = std::min(result_.next_eligible.value_or(until), until);
    pass_over(pod, reason, message);
  }

  // Within a priority the largest go first, as they did when their nodes were estimated.
  void sort_waiting(std::span<const Placement> earlier) {
    std::unordered_map<std::string_view, std::size_t> turns;
    for (std::size_t turn = 0; turn < earlier.size(); ++turn) {
      turns[earlier[turn].pod->uid] = turn;
    }
    for (Waiting& each : waiting_) {
      const fit::Resources& requests = snapshot_.requests(*each.pod);
      each.size = {-requests.cpu, -requests.memory};
      each.priority = each.pod->spec->priority;
      each.pod_group = snapshot_.class_of(*each.pod);
      each.turn = earlier.size();
      if (const auto found = turns.find(each.pod->uid); found != turns.end()) {
        each.turn = found->second;
        each.earlier = names_.find(earlier[each.turn].node);
      }
    }
    std::ranges::stable_sort(waiting_, [](const Waiting& left, const Waiting& right) {
      return std::tie(right.priority, left.turn, left.size, left.pod_group) <
             std::tie(left.priority, right.turn, right.size, right.pod_group);
    });
  }

  void place(std::span<Waiting> pods) {
    place_by(pods, [this](const Waiting& each) {
      return each.earlier && snapshot_.check(*each.pod, *each.earlier).fits() ? each.earlier : std::nullopt;
    });
    // For each class that found no node, how many pods had been placed by then.
    std::unordered_map<fit::ClassId, std::size_t> refused;
    place_by(pods, [&](const Waiting& each) -> std::optional<fit::NodeId> {
      const auto found = refused.find(each.pod_group);
      if (found != refused.end() && (found->second == result_.placements.size() || !follows_others(*each.pod))) {
        return std::nullopt;
      }
      const std::optional<fit::NodeId> node = snapshot_.find(*each.pod);
      if (!node) {
        refused[each.pod_group] = result_.placements.size();
      }
      return node;
    });
  }

  // Goes over the pods for as long as placing some may have let others in.
  template <class Choose>
  void place_by(std::span<Waiting> pods, const Choose& choose_node) {
    for (bool again = true; again;) {
      again = false;
      bool follower_left = false;
      for (Waiting& each : pods) {
        if (!each.pod) {
          continue;
        }
        if (const std::optional<fit::NodeId> node = choose_node(each)) {
          put(std::exchange(each.pod, nullptr), *node);
          again = follower_left;
        } else {
          follower_left = follower_left || follows_others(*each.pod);
        }
      }
    }
  }

  void put(const PodPtr& pod, fit::NodeId node) {
    fit::ExtraCheck* extra = snapshot_.extra_check();
    const std::optional<Step> caveat = extra == nullptr ? std::nullopt : extra->caveat(extra->sort_of(*pod), node);
    snapshot_.place(pod, node);
    result_.placements.push_back({pod, names_.of(node)});
    const std::string& name = result_.placements.back().node;
    if (!pod->node_name.empty()) {
      return;
    }
    awaiting_pods_.insert(node);
    if (caveat) {
      pass_over(pod, caveat->reason, caveat->message);
    } else if (snapshot_.imagined(node)) {
      pass_over(pod, reason::WaitingForNode,
                fmt::format("fits a node of {} that has been asked for", name.substr(0, name.rfind('#'))));
    } else {
      pass_over(pod, reason::FitsExistingNode, fmt::format("fits {}, so it is left to the scheduler", name));
    }
  }

  // When the last of the new nodes that these rules admit became ready, if other pods are still to be put on such
  // nodes.
  std::optional<WallTime> last_arrival(fit::RulesId rules) {
    const auto [found, added] = last_arrivals_.try_emplace(rules);
    const auto admits = [&](fit::NodeId id) { return snapshot_.check_rules(rules, id) == fit::Rule::None; };
    if (!added || std::ranges::none_of(awaiting_pods_, admits)) {
      return found->second;
    }
    for (const NodeState& each : cluster_state_.nodes) {
      const WallTime ready =
          each.node->ready ? std::max(each.node->created, each.node->ready->since) : each.node->created;
      if (each.state == Readiness::Ready && ready + arrival_pause > now_ && ready > found->second &&
          admits(snapshot_.id_of(each.node->name).value())) {
        found->second = ready;
      }
    }
    return found->second;
  }

  bool waits_for_scheduler(const PodPtr& pod, const Placement& earlier) {
    const WallTime lost_at = earlier.lost_at.value_or(now_);
    const std::optional<WallTime> arrival =
        pod->node_name.empty() ? last_arrival(snapshot_.rules_of(*pod)) : std::nullopt;
    if (!arrival || now_ >= lost_at + longest_wait_for_scheduler) {
      return false;
    }
    result_.placements.push_back({pod, {}, lost_at});
    // Pods being bound start no iteration.
    hold(pod, now_ + 1s, reason::WaitingForScheduler,
         "has lost its place to pods that the scheduler put on new nodes, and waits until it has placed the others");
    return true;
  }

  void classify_unplaced(const PodPtr& pod) {
    const Duration delay = delay_of(*pod, settings_.scale_up);
    if (belongs_to_daemon_set(*pod)) {
      pass_over(pod, reason::DaemonSetPod, "a new node is no help to a DaemonSet's pod");
    } else if (settings_.requests.enabled && consumed_request(*pod) != nullptr) {
      pass_over(pod, reason::ConsumesProvisioningRequest, "its ProvisioningRequest asks for its nodes");
    } else if (now_ <= pod->created + delay) {
      hold(pod, pod->created + delay + 1ns, reason::NewPodDelay,
           fmt::format("waits until it is more than {} old", format_duration(delay)));
    } else if (settings_.scale_up.bypassed_schedulers.empty() && requests_gpu(*pod, snapshot_)) {
      gpu_pods_.push_back(pod);
    } else {
      result_.needing_nodes.push_back(pod);
    }
  }

  void hold_gpu_pods() {
    WallTime until = WallTime::max();
    for (const PodPtr& pod : gpu_pods_) {
      until = std::min(until, pod->created + gpu_hold);
    }
    for (const PodPtr& pod : gpu_pods_) {
      if (now_ < until) {
        hold(pod, until, reason::NewGpuPod,
             fmt::format("waits until the oldest pending GPU pod is {} old", format_duration(gpu_hold)));
      } else {
        result_.needing_nodes.push_back(pod);
      }
    }
  }

  fit::ClusterSnapshot& snapshot_;
  const ClusterState& cluster_state_;
  const Settings& settings_;
  WallTime now_;
  NodeNames names_;
  std::vector<Waiting> waiting_;
  std::vector<PodPtr> gpu_pods_;
  std::unordered_map<std::string, std::size_t> positions_;  // Positions in not_needing_nodes, by message.
  std::set<fit::NodeId> awaiting_pods_;                     // The nodes on which pending pods have been placed.
  std::unordered_map<fit::RulesId, std::optional<WallTime>> last_arrivals_;
  PendingPods result_;
};

}  // namespace

bool is_pending(const Pod& pod, const Settings& settings) {
  if (!pod.node_name.empty() || pod.terminating || pod.finished() || pod.spec->gated) {
    return false;
  }
  return unschedulable(pod) ||
         (untried(pod) && std::ranges::count(settings.scale_up.bypassed_schedulers, pod.spec->scheduler_name) > 0);
}

PendingPods filter_pending_pods(const fit::Cluster& cluster, fit::ClusterSnapshot& snapshot,
                                const ClusterState& cluster_state, const std::vector<PodPtr>& being_drained,
                                const Settings& settings, WallTime now, std::span<const Placement> earlier) {
  PendingPodFilter filter(snapshot, cluster_state, settings, now);
  for (const PodPtr& pod : cluster.unbound()) {
    if (is_pending(*pod, settings)) {
      filter.add_pending(pod);
    }
  }
  for (const PodPtr& pod : being_drained) {
    filter.add_drained(pod);
  }
  return std::move(filter).finish(earlier);
}

}  // namespace bellows::nodes
