#include "policies/nodes/down/review.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include "api/core/replica_set.hpp"
#include "api/text.hpp"
#include "model/reason.hpp"
#include "policies/nodes/roles.hpp"

namespace bellows::nodes {
namespace {

constexpr std::string_view safe_to_evict = "cluster-autoscaler.kubernetes.io/safe-to-evict";
constexpr std::string_view safe_volumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";

bool annotated(const Pod& pod, std::string_view key, std::string_view value) {
  const std::string* found = pod.annotations->find(key);
  return found != nullptr && *found == value;
}

// Empty for a controller that is not known to replace an evicted pod. Other projects have kinds of the same names.
std::optional<Kind> controller_kind(const Pod& pod) {
  for (const Kind kind :
       {Kind::ReplicaSet, Kind::DaemonSet, Kind::StatefulSet, Kind::Job, Kind::ReplicationController}) {
    if (controlled_by(pod, kind)) {
      return kind;
    }
  }
  return std::nullopt;
}

// The Eviction API looks at no budget for a pod that has not started, or is being deleted already.
bool exempt_from_budgets(const Pod& pod) {
  // A pod from a manifest has no status, and is not known to be pending.
  return pod.terminating || (pod.phase == PodPhase::Pending && pod.scheduled);
}

bool disrupts(const Pod& pod, const DisruptionBudget& budget) {
  const bool unready = pod.ready && pod.ready->status != ConditionStatus::True;
  return !exempt_from_budgets(pod) && !(unready && budget.lets_unready_pods_go());
}

bool listed(std::string_view list, std::string_view name) {
  return std::ranges::any_of(std::views::split(list, ','), [&](const auto& item) {
    return trimmed(std::string_view(item.begin(), item.end())) == name;
  });
}

Step blocks(std::string reason, const Pod& pod, std::string_view why) {
  return {std::move(reason), fmt::format("pod {} {}", pod.key().text(), why)};
}

// The rules that a pod must pass, in groups that are tried in the order in which they are written.
struct Rules {
  const ObjectStore& objects;
  const Budgets& budgets;
  const ScaleDownSettings& settings;
  WallTime now;

  [[nodiscard]] std::optional<Step> blocker(const Pod& pod) const {
    if (std::optional<Step> found = controller_gone(pod); found || belongs_to_daemon_set(pod)) {
      return found;
    }
    const std::vector<const DisruptionBudget*> covering = budgets.covering(pod);
    if (std::optional<Step> found = exempt_from_budgets(pod) ? std::nullopt : never_evictable(pod, covering);
        found || annotated(pod, safe_to_evict, "true")) {
      return found;
    }
    if (annotated(pod, safe_to_evict, "on-completion")) {
      return blocks(reason::NotSafeToEvictAnnotation, pod,
                    fmt::format("is annotated {}=on-completion, and has not completed", safe_to_evict));
    }
    if (std::optional<Step> found = not_replaced(pod)) {
      return found;
    }
    if (std::optional<Step> found = protected_pod(pod, !covering.empty())) {
      return found;
    }
    return covering.empty() ? std::nullopt : budget_spent(pod, *covering.front());
  }

  [[nodiscard]] std::optional<Step> controller_gone(const Pod& pod) const {
    const std::optional<Kind> kind = controller_kind(pod);
    if (!kind || !settings.skip_custom_controller_pods) {
      return std::nullopt;
    }
    const PodController& wanted = *pod.controller;
    const ObjectPtr owner = objects.find(*kind, {pod.ns, wanted.name});
    if (!owner || owner->uid != wanted.uid) {
      return blocks(reason::ControllerNotFound, pod,
                    fmt::format("belongs to {} {}, which does not exist", wanted.kind, wanted.name));
    }
    if (*kind != Kind::ReplicaSet && *kind != Kind::ReplicationController) {
      return std::nullopt;
    }
    const std::int32_t replicas = as<ReplicaSet>(owner)->replicas;
    if (replicas >= settings.min_replica_count) {
      return std::nullopt;
    }
    return blocks(reason::MinReplicasReached, pod,
                  fmt::format("belongs to {} {}, whose replica count of {} is below --min-replica-count={}",
                              wanted.kind, wanted.name, replicas, settings.min_replica_count));
  }

  // No annotation overrides these, since no wait would make the eviction safe or possible.
  [[nodiscard]] static std::optional<Step> never_evictable(const Pod& pod,
                                                           const std::vector<const DisruptionBudget*>& covering) {
    for (const DisruptionBudget* budget : covering) {
      if (!budget->usable()) {
        return blocks(reason::UnreadablePdb, pod,
                      fmt::format("may be covered by PodDisruptionBudget {}, which cannot be read: {}",
                                  budget->key().text(), *budget->defect));
      }
    }
    if (covering.size() < 2) {
      return std::nullopt;
    }
    return blocks(reason::MultiplePdbs, pod,
                  fmt::format("is covered by the PodDisruptionBudgets {} and {}, and Kubernetes evicts no pod that "
                              "has more than one",
                              covering[0]->name, covering[1]->name));
  }

  [[nodiscard]] std::optional<Step> not_replaced(const Pod& pod) const {
    if (pod.controller->kind.empty()) {
      return blocks(reason::NotReplicated, pod, "has no controller to replace it");
    }
    if (settings.skip_custom_controller_pods && !controller_kind(pod)) {
      return blocks(reason::NotReplicated, pod,
                    fmt::format("belongs to {} {} of {}, which is not known to replace it", pod.controller->kind,
                                pod.controller->name, pod.controller->api_version));
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Step> protected_pod(const Pod& pod, bool has_budget) const {
    const WallTime movable = pod.created + settings.system_pod_timeout;
    if (settings.skip_system_pods && pod.ns == "kube-system" && !has_budget && now <= movable) {
      return blocks(reason::UnmovableKubeSystemPod, pod,
                    fmt::format("is a system pod with no PodDisruptionBudget, and may not be moved until {}",
                                format_time(movable)));
    }
    if (annotated(pod, safe_to_evict, "false")) {
      return blocks(reason::NotSafeToEvictAnnotation, pod, fmt::format("is annotated {}=false", safe_to_evict));
    }
    if (!settings.skip_local_storage) {
      return std::nullopt;
    }
    const std::string* safe = pod.annotations->find(safe_volumes);
    for (const std::string& volume : pod.spec->local_volumes) {
      if (safe == nullptr || !listed(*safe, volume)) {
        return blocks(reason::LocalStorageRequested, pod,
                      fmt::format("would lose the data in its local volume {}", volume));
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Step> budget_spent(const Pod& pod, const DisruptionBudget& budget) const {
    if (!disrupts(pod, budget) || budgets.left(budget) > 0) {
      return std::nullopt;
    }
    std::string_view why = "allows no disruption";
    if (budget.lagging()) {
      why = "has changed since its status was written";
    } else if (budget.disruptions_allowed > 0) {
      why = "is used up by the removal of other nodes";
    }
    return blocks(reason::NotEnoughPdb, pod,
                  fmt::format("is covered by PodDisruptionBudget {}, which {}", budget.key().text(), why));
  }
};

// A claim keeps its devices until the last of its pods has gone. So the successor of the first cannot start before
// then, and their budget has to let them all go at once.
std::optional<Step> shared_claim_exceeds_budget(const std::vector<PodPtr>& moving, const Budgets& budgets) {
  std::map<std::pair<const DisruptionBudget*, std::string_view>, std::int32_t> sharing;
  for (const PodPtr& pod : moving) {
    for (const PodResourceClaim& entry : pod->spec->resource_claims) {
      for (const DisruptionBudget* budget : budgets.covering(*pod)) {
        if (!entry.claim.empty() && disrupts(*pod, *budget) &&
            ++sharing[{budget, entry.claim}] > budgets.left(*budget)) {
          return blocks(reason::NotEnoughPdb, *pod,
                        fmt::format("shares ResourceClaim {} with other pods, and PodDisruptionBudget {} does not let "
                                    "them go together",
                                    entry.claim, budget->key().text()));
        }
      }
    }
  }
  return std::nullopt;
}

bool ignored(const Pod& pod, WallTime now) { return is_mirror_pod(pod) || long_terminating(pod, now); }

}  // namespace

Budgets::Budgets(const ObjectStore& objects) {
  for (const auto& budget : objects.all<DisruptionBudget>(Kind::PodDisruptionBudget)) {
    if (!budget->usable() || budget->selector) {
      by_namespace_[budget->ns].add(budget->usable() ? *budget->selector : Selector(), budget.get());
    }
  }
}

std::vector<const DisruptionBudget*> Budgets::covering(const Pod& pod) const {
  std::vector<const DisruptionBudget*> found;
  if (const auto index = by_namespace_.find(pod.ns); index != by_namespace_.end()) {
    index->second.candidates(*pod.labels, [&](const std::vector<const DisruptionBudget*>& candidates) {
      std::ranges::copy_if(candidates, std::back_inserter(found), [&](const DisruptionBudget* budget) {
        return !budget->usable() || budget->selector->matches(*pod.labels);
      });
    });
  }
  return found;
}

std::int32_t Budgets::left(const DisruptionBudget& budget) const {
  const auto taken = taken_.find(&budget);
  const std::int32_t allowed = budget.lagging() ? 0 : std::max(budget.disruptions_allowed, 0);
  return allowed - (taken == taken_.end() ? 0 : taken->second);
}

bool Budgets::take(const std::vector<PodPtr>& pods) {
  bool enough = true;
  for (const PodPtr& pod : pods) {
    for (const DisruptionBudget* budget : covering(*pod)) {
      if (disrupts(*pod, *budget)) {
        enough = enough && left(*budget) > 0;
        ++taken_[budget];
      }
    }
  }
  return enough;
}

void Budgets::take_drain(const std::vector<PodPtr>& pods_on_node, WallTime now) {
  // A budget's status already counts the pods that have been evicted.
  std::vector<PodPtr> to_evict;
  std::ranges::copy_if(pods_on_node, std::back_inserter(to_evict),
                       [now](const PodPtr& pod) { return !pod->terminating && needs_new_place(*pod, now); });
  take(to_evict);
}

bool long_terminating(const Pod& pod, WallTime now) {
  // In whole seconds, since a grace period may be too long for a Duration.
  return pod.deleted &&
         std::chrono::ceil<std::chrono::seconds>(now - *pod.deleted) - 30s > pod.spec->termination_grace.value_or(30s);
}

bool needs_new_place(const Pod& pod, WallTime now) { return !ignored(pod, now) && !belongs_to_daemon_set(pod); }

DrainReview review_pods(const std::vector<PodPtr>& pods_on_node, const ObjectStore& objects, const Budgets& budgets,
                        const ScaleDownSettings& settings, WallTime now) {
  const Rules rules{objects, budgets, settings, now};
  DrainReview review;
  for (const PodPtr& pod : pods_on_node) {
    if (!pod->usable()) {
      return {.blocker = blocks(reason::UnreadablePod, *pod, fmt::format("cannot be read: {}", *pod->defect))};
    }
    if (ignored(*pod, now)) {
      continue;
    }
    if (std::optional<Step> blocker = rules.blocker(*pod)) {
      return {.blocker = std::move(blocker)};
    }
    (belongs_to_daemon_set(*pod) ? review.daemon_set_pods : review.moving).push_back(pod);
  }
  if (std::optional<Step> blocker = shared_claim_exceeds_budget(review.moving, budgets)) {
    return {.blocker = std::move(blocker)};
  }
  return review;
}

}  // namespace bellows::nodes
