#include "policies/nodes/view.hpp"

#include <algorithm>

#include "api/core/lease.hpp"

namespace bellows::nodes {
namespace {

// The kinds that are only ever looked up by name, or gone through whole.
constexpr std::array stored_kinds{Kind::ReplicaSet,  Kind::ReplicationController, Kind::Job,
                                  Kind::StatefulSet, Kind::PodDisruptionBudget,   Kind::ConfigMap};

}  // namespace

View::View(const Settings& settings, const std::optional<load::Args>& load_aware)
    : caches_(kinds(settings, load_aware)), cluster_(settings.expendable_priority_cutoff), loads_(load_aware) {}

std::vector<Kind> View::kinds(const Settings& settings, const std::optional<load::Args>& load_aware) {
  std::vector<Kind> all = fit::Cluster::kinds();
  if (!settings.dynamic_resource_allocation) {
    std::erase_if(all, is_dra);
  }
  std::ranges::copy(stored_kinds, std::back_inserter(all));
  all.insert(all.end(), {Kind::DaemonSet, Kind::LimitRange, Kind::Lease});
  if (settings.requests.enabled) {
    all.insert(all.end(), {Kind::PodTemplate, Kind::ProvisioningRequest});
  }
  if (load_aware) {
    all.push_back(Kind::NodeMetric);
  }
  return all;
}

void View::apply(const Changes& changes, Now now) {
  caches_.apply(changes);
  cluster_.apply(changes);
  if (loads_) {
    loads_->apply(changes, now.wall);
  }
  if (std::ranges::find(stored_kinds, changes.kind) != stored_kinds.end()) {
    objects_.apply(changes);
  }
  limit_ranges_.apply(changes, objects_);
  if (changes.kind == Kind::Lease) {
    lease_watch_lost_ = !up_to_date(changes.state) && cluster_autoscaler_running(now.boot);
  }
  for (const Change& change : changes.items) {
    if (changes.kind == Kind::ProvisioningRequest) {
      apply_request(change);
    } else if (changes.kind == Kind::Lease && change.after) {
      // As in our own election, a holder is alive until its record has stood unchanged for the record's duration.
      const LeaseRecord& record = as<WatchedLease>(change.after)->record;
      lease_held_until_ = record.holder.empty() ? now.boot : now.boot + record.duration;
    }
  }
}

void View::apply_samples(const std::vector<NodeSample>& nodes, const std::optional<std::vector<PodUsage>>& pods,
                         WallTime now) {
  if (loads_) {
    loads_->apply_samples(nodes, pods, now);
  }
}

Freshness View::freshness() const {
  Freshness all = caches_.freshness();
  const Freshness& provider = published_->freshness;
  all.stale += (all.live() || provider.live() ? "" : ", ") + provider.stale;
  all.watched_since = std::max(all.watched_since, provider.watched_since);
  return all;
}

NodeGroups View::node_groups() const {
  NodeGroups known{.groups = published_->groups, .skipped = published_->skipped, .gpu_label = published_->gpu_label};
  for (NodeGroup& group : known.groups) {
    for (Instance& instance : group.instances) {
      if (!cluster_.node(instance.node)) {
        instance.node.clear();
      }
    }
  }
  return known;
}

void View::apply_request(const Change& change) {
  if (const RequestPtr request = as<ProvisioningRequest>(change.after)) {
    requests_.try_emplace(request->uid, request).first->second.watched(request);
  } else {
    requests_.erase(change.before->uid);
  }
}

void View::wrote(const ProvisioningRequest& base, RequestPtr answer) {
  if (const auto found = requests_.find(base.uid); found != requests_.end()) {
    found->second.wrote(base.resource_version, std::move(answer));
  }
}

std::vector<RequestPtr> View::requests() const {
  std::vector<RequestPtr> all;
  all.reserve(requests_.size());
  for (const auto& [uid, request] : requests_) {
    all.push_back(request.get());
  }
  std::ranges::sort(all, {}, [](const RequestPtr& each) { return std::tie(each->created, each->ns, each->name); });
  return all;
}

}  // namespace bellows::nodes
