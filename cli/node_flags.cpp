#include "cli/node_flags.hpp"

#include <limits>

#include <fmt/format.h>

#include "actors/providers/cloud_provider.hpp"
#include "policies/nodes/replace/budget.hpp"
#include "policies/nodes/up/expanders.hpp"

namespace bellows::cli {
namespace {

using namespace nodes;

constexpr std::int32_t most = std::numeric_limits<std::int32_t>::max();

// Whole numbers between colons, as in "0:320000".
Result<std::pair<std::int32_t, std::int32_t>> pair_of(std::string_view text, std::int32_t least_first) {
  std::pair<std::int32_t, std::int32_t> pair;
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos || !integer(pair.first, least_first, most).set(text.substr(0, colon)) ||
      !integer(pair.second, 0, most).set(text.substr(colon + 1))) {
    return failure(fmt::format("\"{}\" is not two whole numbers with a colon between them", text));
  }
  return pair;
}

Result<Range> range_of(std::string_view text) {
  return pair_of(text, 0).and_then([text](const auto& pair) -> Result<Range> {
    if (pair.second != 0 && pair.second < pair.first) {
      return failure(fmt::format("in \"{}\" the maximum is below the minimum", text));
    }
    return Range{pair.first, pair.second};
  });
}

FlagValue range(Range& setting) {
  return parsed_flag(setting, "MIN:MAX", fmt::format("{}:{}", setting.min, setting.max), range_of);
}

FlagValue gpu_ranges(std::map<std::string, Range>& setting) {
  return {"TYPE:MIN:MAX", "", [&setting](std::string_view text) {
            const std::string type(text.substr(0, text.find(':')));
            return range_of(text.substr(std::min(type.size() + 1, text.size()))).map([&](Range value) {
              setting[type] = value;
            });
          }};
}

FlagValue grace_bands(std::map<std::int32_t, std::int32_t>& setting) {
  return {"PRIORITY:SECONDS,...", "", [&setting](std::string_view text) -> Result<void> {
            setting.clear();
            for (const std::string_view band : split_list(text)) {
              const auto pair = pair_of(band, std::numeric_limits<std::int32_t>::min());
              if (!pair || !setting.insert(*pair).second) {
                return failure(pair ? fmt::format("priority {} is given twice", pair->first) : pair.error());
              }
            }
            return {};
          }};
}

FlagValue expander_chain(std::vector<std::string>& setting) {
  return {"NAME,...", fmt::format("{}", fmt::join(setting, ",")), [&setting](std::string_view text) {
            const std::vector<std::string_view> names = split_list(text);
            setting.assign(names.begin(), names.end());
            return check_expanders(setting);
          }};
}

FlagValue provider_name(std::string& setting) {
  const Registry<CloudProvider>& providers = Registry<CloudProvider>::global();
  return {providers.names(), "", [&setting, &providers](std::string_view name) -> Result<void> {
            if (providers.find(name) == nullptr) {
              return failure(fmt::format("Bellows has only {}, not \"{}\"", providers.names(), name));
            }
            setting = name;
            return providers.check();
          }};
}

FlagValue discovery_filters(std::vector<DiscoveryFilter>& setting) {
  return {"clusterapi:KEY=VALUE,...", "", [&setting](std::string_view text) {
            return DiscoveryFilter::parse(text).map(
                [&setting](DiscoveryFilter filter) { setting.push_back(std::move(filter)); });
          }};
}

// Each use of the flag adds to the list.
FlagValue texts(std::vector<std::string>& setting, std::string type) {
  return {std::move(type), "", [&setting](std::string_view text) {
            std::ranges::transform(split_list(text), std::back_inserter(setting),
                                   [](std::string_view item) { return std::string(item); });
            return Result<void>();
          }};
}

FlagValue any_text(std::string& setting) {
  return parsed_flag(setting, "TEXT", setting, [](std::string_view text) { return Result<std::string_view>(text); });
}

FlagGroup group_flags(NodeOptions& options) {
  Settings& all = options.settings;
  return {
      "Node groups",
      {{"--cloud-provider", provider_name(options.cloud_provider), "Where nodes come from"},
       {"--cloud-config", text(options.cloud_config, "FILE"),
        "The management cluster's kubeconfig (default the workload cluster's); for externalgrpc, its YAML file"},
       {"--clusterapi-cloud-config-authoritative", boolean(options.cloud_config_authoritative),
        "Without --cloud-config, take the management cluster from the pod's service account"},
       {"--node-group-auto-discovery", discovery_filters(options.cluster_api.discovery),
        "Which groups to manage; may be repeated (default those of the cluster that the Nodes are in)"},
       {"--scan-interval", duration(all.scan_interval, 10ms), "The rest between iterations when nothing happens"},
       {"--frequent-loops-enabled", boolean(all.frequent_loops),
        "Let events and productive iterations cut that rest short"},
       {"--expendable-pods-priority-cutoff", integer(all.expendable_priority_cutoff, -most, most),
        "Pods of lower priority neither add nor keep a node"},
       {"--max-nodes-total", integer(all.limits.max_nodes_total, 0, most),
        "The most nodes in the cluster, or 0 for no limit"},
       {"--cores-total", range(all.limits.cores), "The bounds on the cluster's cores"},
       {"--memory-total", range(all.limits.memory_gib), "The bounds on the cluster's memory, in GiB"},
       {"--gpu-total", gpu_ranges(all.limits.gpus), "The bounds on one type of GPU; may be repeated"},
       {"--startup-taint,--ignore-taint", texts(all.templates.startup_taints, "KEY"),
        "A taint that a node has until it is ready; may be repeated"},
       {"--startup-taint-prefix", texts(all.templates.startup_taint_prefixes, "PREFIX"),
        "The same for every taint whose key begins so; may be repeated"},
       {"--status-taint", texts(all.templates.status_taints, "KEY"),
        "A taint that a new node will not have; may be repeated"},
       {"--force-ds", boolean(all.templates.force_daemon_sets),
        "Count every DaemonSet that ought to run on a new node"},
       {"--max-node-provision-time", duration(all.group_defaults.max_node_provision_time, 1s),
        "How long a node may take to register"},
       {"--max-node-startup-time", duration(all.health.node_startup_time, 0s),
        "How long a node may then take to become ready"},
       {"--max-total-unready-percentage", number(all.health.max_unready_percentage, 0, 100),
        "The share of unready nodes at which scaling stops"},
       {"--ok-total-unready-count", integer(all.health.ok_unready_count, 0, most),
        "Unready nodes that are tolerated whatever their share"},
       {"--initial-node-group-backoff-duration", duration(all.health.initial_backoff, 0s),
        "How long a group rests after a failed scale-up"},
       {"--max-node-group-backoff-duration", duration(all.health.max_backoff, 0s), "The most to which that doubles"},
       {"--node-group-backoff-reset-timeout", duration(all.health.backoff_reset, 0s),
        "How long after a failure that is forgotten"},
       {"--write-status-configmap", boolean(options.write_status), "Keep the status ConfigMap"},
       {"--status-config-map-name", object_name(options.status_name), "Its name"},
       {"--record-duplicated-events", boolean(options.record_duplicate_events),
        "Do not hold repeated Events to one in 5 minutes"},
       {"--emit-per-nodegroup-metrics", boolean(options.per_group_metrics), "Report each group's size and health"}}};
}

FlagGroup scale_up_flags(NodeOptions& options) {
  Settings& all = options.settings;
  ScaleUpSettings& up = all.scale_up;
  RequestSettings& requests = all.requests;
  return {
      "Adding nodes",
      {{"--expander", expander_chain(up.expanders),
        "How to choose among groups: " + Registry<Expander>::global().names()},
       {"--grpc-expander-url", text(options.expander_address, "HOST:PORT"), "The server of the grpc expander"},
       {"--grpc-expander-cert", text(options.expander_authority, "FILE"), "The authority that signed its certificate"},
       {"--max-nodes-per-scaleup", integer(up.max_nodes_per_scale_up, 0, most), "The most nodes in one scale-up"},
       {"--new-pod-scale-up-delay", duration(up.new_pod_delay, 0s), "How old a pod must be to trigger a scale-up"},
       {"--scale-up-from-zero", boolean(up.from_zero), "Also scale a cluster that has no ready node"},
       {"--enforce-node-group-min-size", boolean(up.enforce_min_size), "Raise a group that is below its minimum"},
       {"--bypassed-scheduler-names", texts(up.bypassed_schedulers, "NAME,..."),
        "Schedulers whose pods count as unschedulable before they are tried"},
       {"--balance-similar-node-groups", boolean(up.balance.enabled), "Share a scale-up among similar groups"},
       {"--balancing-ignore-label", texts(up.balance.ignored_labels, "KEY"),
        "A label in which similar groups may differ; may be repeated"},
       {"--balancing-label", texts(up.balance.labels, "KEY"),
        "Judge similarity by these labels alone; may be repeated"},
       {"--memory-difference-ratio", number(up.balance.memory_ratio, 0, 1),
        "How far similar groups' memory may differ"},
       {"--max-allocatable-difference-ratio", number(up.balance.allocatable_ratio, 0, 1),
        "How far their allocatable may differ"},
       {"--max-free-difference-ratio", number(up.balance.free_ratio, 0, 1), "How far their free room may differ"},
       {"--enable-dynamic-resource-allocation", boolean(all.dynamic_resource_allocation),
        "Simulate ResourceClaims, where resource.k8s.io/v1 can be read"},
       {"--enable-provisioning-requests", boolean(requests.enabled), "Answer ProvisioningRequests"},
       {"--provisioning-request-initial-backoff-time", duration(requests.initial_backoff, 1s),
        "The wait before a refused request is tried again"},
       {"--provisioning-request-max-backoff-time", duration(requests.max_backoff, 1s),
        "The most to which that doubles"},
       {"--check-capacity-batch-processing", boolean(requests.batch_checks),
        "Answer several check-capacity requests in one turn"},
       {"--check-capacity-provisioning-request-max-batch-size", integer(requests.max_batch_size, 1, most), "How many"},
       {"--check-capacity-processor-instance", any_text(requests.processor_instance),
        "Answer only the check-capacity requests that name this instance"}}};
}

FlagGroup scale_down_flags(Settings& all) {
  GroupOptions& group = all.group_defaults;
  ScaleDownSettings& down = all.scale_down;
  DrainSettings& drain = all.drain;
  return {
      "Removing nodes",
      {{"--scale-down-enabled", boolean(down.enabled), "Remove unneeded nodes"},
       {"--scale-down-utilization-threshold", number(group.utilization_threshold, 0, 1e6),
        "A node whose requests are above this share stays"},
       {"--scale-down-gpu-utilization-threshold", number(group.gpu_utilization_threshold, 0, 1e6),
        "The same for a GPU node's GPUs"},
       {"--scale-down-unneeded-time", duration(group.unneeded_time, 0s), "How long a node must be unneeded"},
       {"--scale-down-unready-time", duration(group.unready_time, 0s), "The same for an unready node"},
       {"--scale-down-unready-enabled", boolean(down.unready_enabled), "Remove unready nodes too"},
       {"--scale-down-delay-after-add", duration(down.delay_after_add, 0s), "The cool-down after a scale-up"},
       {"--scale-down-delay-after-delete", duration(down.delay_after_delete, 0s), "The cool-down after a removal"},
       {"--scale-down-delay-after-failure", duration(down.delay_after_failure, 0s),
        "The cool-down after a failed removal"},
       {"--scale-down-delay-type-local", boolean(down.delays_per_group),
        "Hold only the group concerned during a cool-down"},
       {"--unremovable-node-recheck-timeout", duration(down.recheck_timeout, 0s),
        "How long a node that must stay is left alone"},
       {"--ignore-daemonsets-utilization", boolean(down.ignore_daemon_sets_utilization),
        "Leave DaemonSet pods out of utilisation"},
       {"--ignore-mirror-pods-utilization", boolean(down.ignore_mirror_pods_utilization),
        "Leave mirror pods out of utilisation"},
       {"--skip-nodes-with-system-pods", boolean(down.skip_system_pods),
        "Keep nodes with kube-system pods that have no budget"},
       {"--blocking-system-pod-distruption-timeout", duration(down.system_pod_timeout, 0s),
        "The age at which such a pod may move after all"},
       {"--skip-nodes-with-local-storage", boolean(down.skip_local_storage),
        "Keep nodes with pods that use local storage"},
       {"--skip-nodes-with-custom-controller-pods", boolean(down.skip_custom_controller_pods),
        "Keep nodes with pods of unknown controllers"},
       {"--min-replica-count", integer(down.min_replica_count, 0, most),
        "Pods of a ReplicaSet with fewer replicas keep their node"},
       {"--max-scale-down-parallelism", integer(down.max_parallelism, 1, 100'000),
        "The most nodes being removed at once"},
       {"--max-drain-parallelism", integer(down.max_drain_parallelism, 1, 100'000),
        "The most of those that need a drain"},
       {"--max-bulk-soft-taint-count", integer(down.max_soft_taints, 0, most),
        "The most soft taints changed in an iteration, or 0 for none"},
       {"--node-deletion-candidate-ttl", duration(down.candidate_ttl, 0s),
        "A new leader takes timers from soft taints up to this old"},
       {"--node-delete-delay-after-taint", duration(drain.delay_after_taint, 0s),
        "The wait between tainting a node and looking at it again"},
       {"--cordon-node-before-terminating", boolean(drain.cordon), "Cordon a node as well as tainting it"},
       {"--max-graceful-termination-sec", integer(drain.max_grace_seconds, 0, most),
        "The longest grace period that an evicted pod gets"},
       {"--drain-priority-config", grace_bands(drain.grace_by_priority),
        "Evict by priority, lowest first, with these grace periods instead"},
       {"--max-pod-eviction-time", duration(drain.max_eviction_time, 0s), "How long a drain may go without progress"},
       {"--daemonset-eviction-for-empty-nodes", boolean(drain.evict_daemon_sets_from_empty),
        "Evict DaemonSet pods from an empty node"},
       {"--daemonset-eviction-for-occupied-nodes", boolean(drain.evict_daemon_sets_from_occupied),
        "Evict them from a drained node"},
       {"--node-deletion-delay-timeout", duration(drain.deletion_delay_timeout, 0s),
        "How long a delay-deletion annotation is obeyed"}}};
}

FlagGroup cost_flags(Settings& all) {
  const auto add_budget = [&budgets = all.replacement.budgets](std::string_view text) {
    return parse_replacement_budget(text).map(
        [&budgets](ReplacementBudget budget) { budgets.push_back(std::move(budget)); });
  };
  return {"Prices and replacing nodes",
          {{"--price-per-core", number(all.rates.core, 0, nodes::max_price),
            "An hour's price of a core, in a group that has no price"},
           {"--price-per-gib", number(all.rates.gib, 0, nodes::max_price), "The same for a GiB of memory"},
           {"--price-per-gpu", number(all.rates.gpu, 0, nodes::max_price), "The same for a GPU or a like device"},
           {"--replace-nodes", boolean(all.replacement.enabled), "Replace nodes with cheaper ones, or with none"},
           {"--replace-min-saving", number(all.replacement.min_saving, 0, 1),
            "The share of the old nodes' price that a replacement must save"},
           {"--replace-budget",
            {"BUDGET", "", add_budget},
            "How many replacements may be under way, as 3, 10% or 0;start=CRON;end=CRON;timeZone=NAME; may be repeated "
            "(default 10%)"}}};
}

FlagGroup harmless_flags(std::vector<std::string>& warnings) {
  FlagGroup group{"Accepted with a warning, and without effect", {}};
  const auto add = [&](std::initializer_list<const char*> names, const char* why, const char* type = "VALUE") {
    for (const char* name : names) {
      group.flags.push_back(ignored(name, type, why, warnings));
    }
  };
  add({"--v,-v", "--vmodule", "--stderrthreshold", "--logging-format"}, "use --log-level and --log-format");
  add({"--logtostderr", "--alsologtostderr"}, "the log always goes to standard error", "");
  add({"--scale-down-non-empty-candidates-count", "--scale-down-candidates-pool-ratio",
       "--scale-down-candidates-pool-min-count"},
      "every node is considered");
  add({"--max-nodegroup-binpacking-duration", "--max-binpacking-time", "--scale-down-simulation-timeout",
       "--check-capacity-provisioning-request-batch-timebox"},
      "a simulation is bounded by counts, not by time");
  add({"--max-inactivity", "--max-failing-time"}, "/healthz reports an actor that is stuck");
  add({"--node-info-cache-expire-time"}, "a template is dropped when its group changes");
  add({"--kube-api-content-type"}, "Bellows speaks JSON");
  add({"--node-deletion-batcher-interval"}, "each node is removed by itself");
  add({"--parallel-scale-up"}, "groups are raised one after another, without waiting for their machines", "");
  add({"--estimator"}, "pods are always packed onto nodes, as binpacking does");
  add({"--max-bulk-soft-taint-time"}, "soft taints are bounded by --max-bulk-soft-taint-count alone");
  add({"--profiling"}, "the admin route /actors shows where time goes", "");
  add({"--feature-gates"}, "Bellows has no feature gates");
  return group;
}

}  // namespace

std::vector<FlagGroup> node_flags(NodeOptions& options, std::vector<std::string>& warnings) {
  std::vector<FlagGroup> groups{group_flags(options), scale_up_flags(options), scale_down_flags(options.settings),
                                cost_flags(options.settings)};
  for (FlagGroup& group : groups) {
    for (Flag& flag : group.flags) {
      flag.value.set = [&options, name = flag.names.substr(0, flag.names.find(',')),
                        set = std::move(flag.value.set)](std::string_view value) {
        options.given.insert(name);
        return set(value);
      };
    }
  }
  groups.push_back(harmless_flags(warnings));
  return groups;
}

}  // namespace bellows::cli
