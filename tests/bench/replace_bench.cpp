#include <random>

#include <benchmark/benchmark.h>

#include "policies/nodes/replace/replacer.hpp"
#include "tests/policies/nodes/down/world.hpp"

namespace bellows::nodes::down::test {
namespace {

constexpr int pods_per_node = 30;

// One group for 20 nodes, of 8 to 64 cores with 2 to 8 GiB each, in three zones. Any pod may run on any of them. A
// node's pods request `least_share` to 95% of its cpu, and perhaps as much of its memory. Each application has ten pods
// and a budget; one in ten keeps its pods on different nodes, and one in 300 allows no disruption.
void populate(World& world, int nodes, double least_share, bool memory_too) {
  std::mt19937 random(1);
  const auto between = [&random](double low, double high) {
    return low + (high - low) * static_cast<double>(random() % 1000) / 1000;
  };
  const int groups = nodes / 20;
  world.cluster_state.groups.clear();
  for (int index = 0; index < groups; ++index) {
    const int cores = 8 << (index % 4);
    const int gib = cores * (2 << (index / 4 % 3));
    world.add_group(fmt::format("group-{:03}", index));
    NodeGroupState& group = world.cluster_state.groups.back();
    group.max = 1000;
    group.hourly_price = (0.032 * cores + 0.0043 * gib) * between(0.95, 1.05);
    fit::test::NodeText text{.name = group.id,
                             .cpu = std::to_string(cores),
                             .memory = fmt::format("{}Gi", gib),
                             .labels = fmt::format("'topology.kubernetes.io/zone':'{}'", index % 3)};
    group.node_template = TemplateNode{fit::test::node(text)};
    for (int node = 0; node < 20; ++node) {
      text.name = fmt::format("{}-{:02}", group.id, node);
      world.add_node(text, index);
    }
    // Each half of the group shares its applications.
    for (int half = 0; half < 2; ++half) {
      const double mean = cores * 1000 * between(least_share, 0.95) / pods_per_node;
      for (int slot = 0; slot < pods_per_node; ++slot) {
        const int app = (2 * index + half) * pods_per_node + slot;
        const std::string labels = fmt::format("'app':'{}'", app);
        const auto millicores = static_cast<int>(mean * (0.5 + static_cast<double>(slot) / pods_per_node));
        world.add(budget({.name = fmt::format("app-{}", app),
                          .selector = "{'matchLabels':{" + labels + "}}",
                          .allowed = app % 300 == 0 ? "0" : "1"}));
        const PodPtr first = fit::test::pod(
            {.cpu = fmt::format("{}m", millicores),
             .memory = fmt::format("{}Mi", static_cast<int>(millicores * (memory_too ? gib / static_cast<double>(cores)
                                                                                     : between(1, 2)))),
             .owner = "ReplicaSet",
             .labels = labels,
             .spec = app % 10 > 0 ? ""
                                  : "'affinity':{'podAntiAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':"
                                    "[{'topologyKey':'kubernetes.io/hostname','labelSelector':{'matchLabels':{" +
                                        labels + "}}}]}}"});
        for (int node = 10 * half; node < 10 * half + 10; ++node) {
          world.add(edited(first, [&](Pod& pod) {
            pod.uid = pod.name = fmt::format("app-{}-{}", app, node);
            pod.phase = PodPhase::Running;
            pod.node_name = fmt::format("{}-{:02}", group.id, node);
          }));
        }
      }
    }
  }
}

// A new leader's survey and search, from which the report on cost and the replacements both come.
void replacement_pass(benchmark::State& state, double least_share, bool memory_too = false, bool near_limit = false) {
  World world;
  world.settings.limits = {.max_nodes_total = near_limit ? static_cast<std::int32_t>(state.range(0) * 102 / 100) : 0,
                           .cores = {}};
  world.settings.replacement.enabled = true;
  populate(world, static_cast<int>(state.range(0)), least_share, memory_too);
  ReplacementPlan plan;
  for ([[maybe_unused]] const auto iteration : state) {
    fit::ClusterSnapshot snapshot(world.cluster);
    ScaleDownInputs inputs = world.inputs;
    plan = Replacer(world.settings).plan({inputs, world.planner(), Priorities()}, snapshot);
  }
  state.counters["cost"] = plan.cost->fleet.hourly;
  state.counters["requested"] = plan.cost->fleet.requested;
  state.counters["saving"] = plan.cost->saving;
  state.counters["replacements"] = plan.cost->replacement_count;
  state.counters["blockers"] = static_cast<double>(plan.cost->blockers.size());
}

BENCHMARK_CAPTURE(replacement_pass, wasteful, 0.2)->Arg(1000)->Arg(10000)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(replacement_pass, cpu_full, 0.8)->Arg(1000)->Arg(10000)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(replacement_pass, full, 0.9, true)->Arg(1000)->Arg(10000)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(replacement_pass, near_node_limit, 0.8, false, true)
    ->Arg(1000)
    ->Arg(10000)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace bellows::nodes::down::test
