#include "actors/nodes/telemetry.hpp"

#include <numeric>

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "policies/nodes/accelerators.hpp"
#include "policies/nodes/planner.hpp"
#include "policies/nodes/roles.hpp"
#include "policies/nodes/totals.hpp"

namespace bellows::nodes {
namespace {

constexpr const char* prefix = "cluster_autoscaler_";

prometheus::Histogram::BucketBoundaries duration_buckets() {
  prometheus::Histogram::BucketBoundaries bounds{0.01};
  while (bounds.size() < 30) {
    bounds.push_back(1.5 * bounds.back());
  }
  return bounds;
}

// The labels by which cluster-autoscaler counts a node with GPUs. Nothing for a node without.
std::optional<Telemetry::Labels> gpu_labels(const Node& node, std::string_view gpu_label) {
  const std::string* type = node.labels->find(gpu_label);
  for (const auto& [resource, amount] : node.capacity) {
    if (is_accelerator(resource) && amount.saturated_value() > 0) {
      return Telemetry::Labels{{"gpu_resource_name", resource}, {"gpu_name", type != nullptr ? *type : "generic"}};
    }
  }
  return std::nullopt;
}

std::optional<Telemetry::Labels> gpu_labels(const NodeGroupState& group) {
  return group.node_template ? gpu_labels(*group.node_template->node, group.gpu_label) : std::nullopt;
}

}  // namespace

struct Telemetry::Series {
  using Gauges = std::map<prometheus::Gauge*, prometheus::Family<prometheus::Gauge>*>;

  prometheus::Registry& registry;
  Gauges lasting{};
  Gauges reported{};  // By the last iteration.

  void set_named(Gauges& kept, const std::string& name, const char* help, const Labels& labels, double value) {
    auto& family = prometheus::BuildGauge().Name(name).Help(help).Register(registry);
    prometheus::Gauge& gauge = family.Add(labels);
    gauge.Set(value);
    kept[&gauge] = &family;
  }

  void set(Gauges& kept, const char* name, const char* help, const Labels& labels, std::int64_t value) {
    set_named(kept, std::string(prefix) + name, help, labels, static_cast<double>(value));
  }

  void report(const char* name, const char* help, std::int64_t value, const Labels& labels = {}) {
    set(reported, name, help, labels, value);
  }

  void count(const char* name, const char* help, const Labels& labels = {}, std::int32_t times = 1) {
    prometheus::BuildCounter()
        .Name(std::string(prefix) + name)
        .Help(help)
        .Register(registry)
        .Add(labels)
        .Increment(times);
  }

  void count_errors(const char* type, std::int32_t times = 1) {
    count("errors_total", "Errors that stopped a scale-up or a removal", {{"type", type}}, times);
  }

  void count_failed_scale_ups(const std::string& reason, std::int32_t times) {
    count("failed_scale_ups_total", "Scale-ups that failed", {{"reason", reason}}, times);
  }

  static void remove(const Gauges& gauges, const Gauges& except = {}) {
    for (const auto& [gauge, family] : gauges) {
      if (!except.contains(gauge)) {
        family->Remove(gauge);
      }
    }
  }
};

Telemetry::Telemetry(prometheus::Registry& registry, const Options& options)
    : options_(options), series_(new Series{registry}) {
  series_->count("scaled_up_nodes_total", "Nodes added", {}, 0);
  series_->count_errors("cloudProviderError", 0);
  series_->count_errors("apiCallError", 0);
}

Telemetry::~Telemetry() {
  Series::remove(series_->lasting);
  Series::remove(series_->reported);
}

void Telemetry::iterated(const Iteration& iteration, std::size_t removals_under_way, Duration took, WallTime now) {
  const Series::Gauges before = std::exchange(series_->reported, {});
  const ClusterState& cluster_state = iteration.observed.cluster_state;
  const NodeCounts& counts = cluster_state.counts;
  const Limits& limits = options_.settings.limits;
  const ScaleDownPlan& down = iteration.scale_down;
  const Totals totals = cluster_totals(cluster_state);
  Series& out = *series_;

  out.report("cluster_safe_to_autoscale", "Whether few enough nodes are unready", cluster_state.healthy ? 1 : 0);
  for (const auto& [state, count] : {std::pair{"ready", counts.ready},
                                     {"unready", counts.unready},
                                     {"notStarted", counts.not_started},
                                     {"unregistered", counts.unregistered},
                                     {"longUnregistered", counts.long_unregistered}}) {
    out.report("nodes_count", "Nodes by state", count, {{"state", state}});
  }
  out.report("node_groups_count", "Node groups", std::ssize(cluster_state.groups), {{"node_group_type", "autoscaled"}});
  for (const auto& [type, count] : {std::pair{"unschedulable", iteration.pending.unschedulable},
                                    {"scheduler_unprocessed", iteration.pending.unprocessed}}) {
    out.report("unschedulable_pods_count", "Pending pods", count, {{"type", type}});
  }
  out.report("max_nodes_count", "--max-nodes-total", limits.max_nodes_total);
  out.report("cluster_cpu_current_cores", "Cores that count towards --cores-total", totals.cores);
  out.report("cluster_memory_current_bytes", "Memory that counts towards --memory-total", totals.memory);
  for (const auto& [direction, bound] : {std::pair{"minimum", &Range::min}, {"maximum", &Range::max}}) {
    out.report("cpu_limits_cores", "--cores-total", limits.cores.*bound, {{"direction", direction}});
    out.report("memory_limits_bytes", "--memory-total", limits.memory_gib.*bound << 30, {{"direction", direction}});
  }
  out.report("unneeded_nodes_count", "Nodes whose pods fit elsewhere",
             std::accumulate(down.unneeded.begin(), down.unneeded.end(), 0));
  for (const auto& [reason, count] : down.unremovable) {
    out.report("unremovable_nodes_count", "Nodes that stay, by reason code", count, {{"reason", reason}});
  }
  out.report("scale_down_in_cooldown", "Whether a cool-down holds scale-down", down.in_cool_down ? 1 : 0);
  out.report("pending_node_deletions", "Removals under way", static_cast<std::int64_t>(removals_under_way));
  if (options_.per_group_metrics) {
    report_groups(iteration);
  }
  report_replacements(iteration.replacement);
  Series::remove(before, out.reported);

  for (const auto& [reason, times] : iteration.observed.failed_scale_ups) {
    out.count_failed_scale_ups(reason, times);
  }
  for (const NodeGroupState& group : cluster_state.groups) {
    if (group.backoff && group.last_failure && group.last_failure->wall == now) {
      count_gpu_failure(group, group.backoff->cause.reason);
    }
  }
  for (const auto& [limit, reason] : {std::pair{"cpu", "CpuResourceLimit"}, {"memory", "MemoryResourceLimit"}}) {
    out.count("skipped_scale_events_count", "Scale-ups that a limit held back",
              {{"direction", "up"}, {"reason", reason}}, iteration.scale_up.limits_hit.contains(limit) ? 1 : 0);
  }
  active("main", now);
  active("autoscaling", now);
  prometheus::BuildHistogram()
      .Name(std::string(prefix) + "function_duration_seconds")
      .Help("Time taken to decide")
      .Register(out.registry)
      .Add({{"function", "main"}}, duration_buckets())
      .Observe(to_seconds(took));
}

void Telemetry::report_groups(const Iteration& iteration) {
  for (const NodeGroupState& group : iteration.observed.cluster_state.groups) {
    const Labels labels{{"node_group", group.id}};
    series_->report("node_group_min_count", "A group's minimum size", group.min, labels);
    series_->report("node_group_max_count", "A group's maximum size", group.max, labels);
    series_->report("node_group_target_count", "A group's target size", group.target, labels);
    series_->report("node_group_healthiness", "Whether a group is healthy", group.healthy ? 1 : 0, labels);
    series_->report("node_group_backoff_status", "Whether a group is backed off", group.backoff ? 1 : 0,
                    {{"node_group", group.id}, {"reason", group.backoff ? group.backoff->cause.reason : ""}});
  }
}

void Telemetry::report_replacements(const ReplacementPlan& plan) {
  const auto report = [this](const char* name, const char* help, double value, const Labels& labels = {}) {
    series_->set_named(series_->reported, name, help, labels, value);
  };
  report("bellows_node_replacements_under_way", "Replacements of nodes that have begun", plan.under_way);
  auto& ended = prometheus::BuildCounter()
                    .Name("bellows_node_replacements_total")
                    .Help("Replacements of nodes that have ended")
                    .Register(series_->registry);
  ended.Add({{"result", "completed"}}).Increment(plan.completed);
  ended.Add({{"result", "given_up"}}).Increment(plan.given_up);
  if (!plan.cost) {
    return;
  }
  const CostReport& cost = *plan.cost;
  report("bellows_nodes_hourly_cost", "What the nodes cost for an hour", cost.fleet.hourly);
  report("bellows_nodes_requests_hourly_price", "The part of that which pods request", cost.fleet.requested);
  report("bellows_nodes_hourly_saving", "What the replacements that nothing blocks would save", cost.saving);
  std::map<std::string, double> blocked;
  for (const CostReport::Kept& each : cost.blockers) {
    blocked[each.blocker.why.reason] += each.saving;
  }
  for (const auto& [reason, saving] : blocked) {
    report("bellows_nodes_blocked_hourly_saving", "What more could be saved, by the reason code that blocks it", saving,
           {{"reason", reason}});
  }
}

void Telemetry::scaled_up(const NodeGroupState& group, std::int32_t nodes, WallTime now) {
  series_->count("scaled_up_nodes_total", "Nodes added", {}, nodes);
  if (const std::optional<Labels> labels = gpu_labels(group)) {
    series_->count("scaled_up_gpu_nodes_total", "Nodes with GPUs added", *labels, nodes);
  }
  active("scaleUp", now);
}

void Telemetry::scale_up_refused(const NodeGroupState& group) {
  series_->count_failed_scale_ups("apiCallError", 1);
  series_->count_errors("cloudProviderError");
  count_gpu_failure(group, "apiCallError");
}

void Telemetry::count_gpu_failure(const NodeGroupState& group, const std::string& reason) {
  if (std::optional<Labels> labels = gpu_labels(group)) {
    labels->emplace("reason", reason);
    series_->count("failed_gpu_scale_ups_total", "Scale-ups of groups with GPUs that failed", *labels);
  }
}

void Telemetry::scaled_down(const Node& node, std::string_view gpu_label, std::string_view reason, WallTime now) {
  series_->count("scaled_down_nodes_total", "Nodes removed", {{"reason", std::string(reason)}});
  if (std::optional<Labels> labels = gpu_labels(node, gpu_label)) {
    labels->emplace("reason", reason);
    series_->count("scaled_down_gpu_nodes_total", "Nodes with GPUs removed", *labels);
  }
  active("scaleDown", now);
}

void Telemetry::removal_refused(bool by_provider) {
  series_->count_errors(by_provider ? "cloudProviderError" : "apiCallError");
}

void Telemetry::evicted(bool succeeded) {
  series_->count("evicted_pods_total", "Pods evicted, or given up on",
                 {{"eviction_result", succeeded ? "succeeded" : "failed"}});
}

void Telemetry::removed_unregistered() {
  series_->count("old_unregistered_nodes_removed_count", "Machines deleted because they never became nodes");
}

void Telemetry::active(const char* activity, WallTime now) {
  series_->set(series_->lasting, "last_activity", "When this last happened, in Unix seconds", {{"activity", activity}},
               now.time_since_epoch() / 1s);
}

}  // namespace bellows::nodes
