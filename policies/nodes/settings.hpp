#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/time.hpp"

namespace bellows::schedule {
struct Window;
}

// cluster-autoscaler's flags, with its defaults, and Bellows' own. cli/node_flags.cpp gives each its name.
namespace bellows::nodes {

struct Range {
  std::int64_t min = 0;
  std::int64_t max = 0;  // 0 for no limit.
};

struct Limits {
  std::int32_t max_nodes_total = 0;  // 0 for no limit.
  Range cores{0, 320'000};
  Range memory_gib{0, 6'400'000};
  std::map<std::string, Range> gpus;  // By the value of the GPU label.
};

// What a group's annotations or its provider can override.
struct GroupOptions {
  double utilization_threshold = 0.5;
  double gpu_utilization_threshold = 0.5;
  Duration unneeded_time = 10min;
  Duration unready_time = 20min;
  Duration max_node_provision_time = 15min;
  std::optional<bool> ignore_daemon_sets_utilization;  // In the place of that of ScaleDownSettings.
};

struct TemplateSettings {
  std::vector<std::string> startup_taints;
  std::vector<std::string> status_taints;
  bool force_daemon_sets = false;
  std::vector<std::string> startup_taint_prefixes;
};

struct HealthSettings {
  double max_unready_percentage = 45;
  std::int32_t ok_unready_count = 3;
  Duration node_startup_time = 15min;
  Duration initial_backoff = 5min;
  Duration max_backoff = 30min;
  Duration backoff_reset = 3h;
};

struct BalanceSettings {
  bool enabled = false;
  std::vector<std::string> ignored_labels;
  std::vector<std::string> labels;  // If any, they alone decide which groups are similar.
  double memory_ratio = 0.015;
  double allocatable_ratio = 0.05;
  double free_ratio = 0.05;
};

struct ScaleUpSettings {
  std::vector<std::string> expanders{"least-waste"};
  BalanceSettings balance;
  std::int32_t max_nodes_per_scale_up = 1000;
  Duration new_pod_delay = 0s;
  bool from_zero = true;
  bool enforce_min_size = false;
  std::vector<std::string> bypassed_schedulers;
};

struct RequestSettings {
  bool enabled = false;
  Duration initial_backoff = 1min;
  Duration max_backoff = 10min;
  bool batch_checks = false;
  std::int32_t max_batch_size = 10;
  std::string processor_instance;
};

struct ScaleDownSettings {
  bool enabled = true;
  bool unready_enabled = true;
  Duration delay_after_add = 10min;
  Duration delay_after_delete = 0s;
  Duration delay_after_failure = 3min;
  bool delays_per_group = false;
  Duration recheck_timeout = 5min;
  bool ignore_daemon_sets_utilization = false;
  bool ignore_mirror_pods_utilization = false;
  bool skip_system_pods = true;
  bool skip_local_storage = true;
  bool skip_custom_controller_pods = true;
  Duration system_pod_timeout = 1h;
  std::int32_t min_replica_count = 0;
  std::int32_t max_parallelism = 10;
  std::int32_t max_drain_parallelism = 1;
  std::int32_t max_soft_taints = 10;
  Duration candidate_ttl = 0s;
};

struct DrainSettings {
  Duration delay_after_taint = 5s;
  bool cordon = true;
  std::int32_t max_grace_seconds = 600;
  std::map<std::int32_t, std::int32_t> grace_by_priority;  // In seconds. If given, it replaces the one above.
  Duration max_eviction_time = 2min;
  bool evict_daemon_sets_from_empty = false;
  bool evict_daemon_sets_from_occupied = true;
  Duration deletion_delay_timeout = 2min;
};

// The highest price that an annotation, a provider or a flag may give.
inline constexpr double max_price = 1e12;

// What an hour costs in a group that has no price of its own. The defaults are near the large clouds' lists in dollars.
struct PriceRates {
  double core = 0.032;
  double gib = 0.0043;
  double gpu = 0.7;
};

// How many replacements may be under way at once.
struct ReplacementBudget {
  std::string text = "10%";  // As it was given.
  std::int32_t amount = 10;
  bool percent = true;                             // Of the nodes in autoscaled groups, rounded up.
  std::shared_ptr<const schedule::Window> window;  // Null if it always applies.
};

struct ReplacementSettings {
  bool enabled = false;
  double min_saving = 0.15;
  std::vector<ReplacementBudget> budgets;
};

struct Settings {
  Duration scan_interval = 10s;
  bool frequent_loops = true;
  std::int32_t expendable_priority_cutoff = -10;
  bool dynamic_resource_allocation = true;
  Limits limits;
  GroupOptions group_defaults;
  TemplateSettings templates;
  HealthSettings health;
  ScaleUpSettings scale_up;
  RequestSettings requests;
  ScaleDownSettings scale_down;
  DrainSettings drain;
  PriceRates rates;
  ReplacementSettings replacement;
};

}  // namespace bellows::nodes
