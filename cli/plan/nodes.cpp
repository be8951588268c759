#include "cli/plan/nodes.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "actors/providers/cloud_provider.hpp"
#include "api/core/lease.hpp"
#include "cli/plan/common.hpp"
#include "cli/plan/node_forecast.hpp"
#include "model/reason.hpp"

namespace bellows::cli {
namespace {

bool by_priority(const nodes::Settings& settings) {
  return std::ranges::count(settings.scale_up.expanders, "priority") > 0;
}

void note_cluster_autoscaler(Plan& plan, Source& source, const RunOptions& options) {
  const ObjectKey key{options.lease_ns(), std::string(nodes::cluster_autoscaler_lease)};
  for (const Change& change : source.objects(Kind::Lease).items) {
    const LeaseRecord& record = as<WatchedLease>(change.after)->record;
    if (change.after->key() == key && !record.holder.empty()) {
      plan.unknowns.push_back(
          fmt::format("{} holds the Lease {}, last renewed at {}. While cluster-autoscaler renews it, "
                      "Bellows changes no node. This plan is what it would do after that.",
                      record.holder, key.text(), format_time(record.renewed)));
    }
  }
}

// A dump that leaves a kind out looks exactly like a cluster that has none.
void note_missing(Plan& plan, Source& source, const nodes::ClusterState& cluster_state,
                  const nodes::Settings& settings) {
  const auto note = [&](bool matters, Kind kind, std::string_view consequence) {
    if (matters && source.objects(kind).items.empty() && up_to_date(source.objects(kind).state)) {
      plan.unknowns.push_back(fmt::format("There are no {}, so {}.", resource_of(kind).qualified_name(), consequence));
    }
  };
  note(true, Kind::Pod, "every node looks empty");
  note(true, Kind::Node, "every machine looks as if it were still starting");
  note(!cluster_state.nodes.empty() && cluster_state.groups.front().record, Kind::Machine,
       "no node is known to be in a group");
  note(true, Kind::DaemonSet, "a node made from a group's description is taken to run none");
  note(settings.scale_down.enabled, Kind::PodDisruptionBudget, "no budget keeps a node");
  const auto claims_devices = [](const Change& each) { return !as<Pod>(each.after)->spec->resource_claims.empty(); };
  if (settings.dynamic_resource_allocation && std::ranges::any_of(source.objects(Kind::Pod).items, claims_devices)) {
    note(true, Kind::DeviceClass, "no ResourceClaim can be allocated");
    note(!cluster_state.nodes.empty(), Kind::ResourceSlice, "no node that exists has a device to claim");
  }
  note(by_priority(settings), Kind::ConfigMap, "no group has a priority");
  if (settings.requests.enabled) {
    note(!source.objects(Kind::ProvisioningRequest).items.empty(), Kind::PodTemplate,
         "no ProvisioningRequest is answered");
  }
  if (std::ranges::count(plan.decisions, reason::ControllerNotFound, &Decision::reason) > 0) {
    plan.unknowns.emplace_back(
        "A pod whose controller is missing keeps its node. "
        "A dump needs the ReplicaSets, StatefulSets, DaemonSets and Jobs.");
  }
}

void note_history(Plan& plan, const nodes::ClusterState& cluster_state) {
  if (std::ranges::any_of(plan.decisions,
                          [](const Decision& decision) { return decision.desired > decision.current; })) {
    plan.unknowns.emplace_back(
        "Failed scale-ups are not known, so no group is backed off. "
        "Where the expanders leave a choice, `run` makes it at random, and may grow another group.");
  }
  if (std::ranges::any_of(cluster_state.groups,
                          [](const nodes::NodeGroupState& group) { return group.upcoming > 0; })) {
    plan.unknowns.emplace_back(
        "When the nodes that are still to come were asked for is not known, so none counts as overdue.");
  }
}

}  // namespace

Plan plan_nodes(Source& source, const RunOptions& options, Now now) {
  const nodes::Options autoscaler = options.node_autoscaler();
  const nodes::Settings& settings = autoscaler.settings;
  const nodes::CloudProvider& provider = nodes::CloudProvider::chosen(options.nodes);
  Plan plan;
  nodes::View view(settings, autoscaler.load_aware);
  std::vector<Kind> kinds = nodes::View::kinds(settings, autoscaler.load_aware);
  for (const Kind kind : kinds) {
    // A user who may not read these two must still get a plan.
    if (kind == Kind::Lease || (kind == Kind::ConfigMap && !by_priority(settings))) {
      view.apply({.kind = kind, .state = CacheState::Live, .synced = true}, now);
    } else {
      view.apply(source.objects(kind), now);
    }
  }
  if (!by_priority(settings)) {
    std::erase(kinds, Kind::ConfigMap);
  }
  std::ranges::copy(provider.kinds(), std::back_inserter(kinds));
  note_unlisted(plan, source, Controller::Nodes, kinds);
  note_cluster_autoscaler(plan, source, options);
  if (view.loads()) {
    if (const load::Poll poll = read_load(plan, source, *view.loads()); poll.nodes) {
      view.apply_samples(*poll.nodes, poll.pods, now.wall);
    }
  }
  const nodes::SnapshotReader reader{std::bind_front(&Source::objects, &source),
                                     std::bind_front(&Source::object, &source)};
  auto [groups, unread, unreachable] = provider.snapshot(reader, options.nodes, options.group_defaults());
  if (unreachable) {
    plan.unknowns.push_back(fmt::format("What nodes would do: the provider could not be asked. {}.", *unreachable));
    plan.complete = !options.nodes.external_grpc.transport;
    return plan;
  }
  view.set_node_groups(std::make_shared<const nodes::NodeGroups>(std::move(groups)));

  const nodes::ClusterState cluster_state = forecast_nodes(plan, view, autoscaler, now);

  const bool undescribed = std::ranges::count(plan.decisions, reason::NodeGroupSkipped, &Decision::reason) > 0 ||
                           std::ranges::any_of(cluster_state.groups,
                                               [](const nodes::NodeGroupState& group) { return !group.node_template; });
  if (unread && undescribed) {
    plan.unknowns.push_back(fmt::format(
        "A group with no node may need its infrastructure template, and one could not be read: {}.", *unread));
  }
  if (cluster_state.groups.empty()) {
    plan.unknowns.emplace_back(
        provider.kinds().empty()
            ? "The provider lists no node group that can be scaled, so no node is added or removed."
            : "There is no MachineDeployment, MachineSet or MachinePool that is autoscaled, so no node is added or "
              "removed.");
  } else {
    note_missing(plan, source, cluster_state, settings);
    note_history(plan, cluster_state);
  }
  return plan;
}

}  // namespace bellows::cli
