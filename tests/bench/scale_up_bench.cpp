// One scale-up decision, from the start of the simulation to the last purchase. At scale 1 there are 5,000 pending pods
// of 500 shapes, 50 groups, 1,000 nodes and 30,000 running pods. Scale 5 has five times the nodes and pods.
#include <array>
#include <cstdint>

#include <benchmark/benchmark.h>

#include "policies/nodes/cost/prices.hpp"
#include "tests/policies/nodes/up/scale_up_fixture.hpp"

namespace bellows::nodes::test {
namespace {

constexpr int groups = 50;
constexpr int shapes = 500;
constexpr int pods_per_node = 30;

enum class Rules : std::uint8_t { Plain, AntiAffinity, HostnameSpread, ZoneSpread };

std::string spec_of(Rules rules, const std::string& app) {
  switch (rules) {
    case Rules::Plain:
      break;
    case Rules::AntiAffinity:
      return affinity("podAntiAffinity", app, hostname_label);
    case Rules::HostnameSpread:
      return spread(app, hostname_label, 1);
    case Rules::ZoneSpread:
      return spread(app, zone_label, 1);
  }
  return "";
}

// Every pod fits every group, so that none can be ruled out early, and no running node has room for any.
void fill(ScaleUpFixture& scene, Rules rules, int scale, int room_per_group) {
  scene.settings.scale_up.max_nodes_per_scale_up *= scale;
  const int nodes_per_group = 20 * scale;
  const PodPtr daemon = fit::test::pod({.name = "agent", .cpu = "100m", .memory = "128Mi", .owner = "DaemonSet"});
  for (int group = 0; group < groups; ++group) {
    const int cores = 8 + (2 * (group % 13));
    NodeText node{.cpu = std::to_string(cores),
                  .memory = fmt::format("{}Gi", cores * (2 + (group % 5))),
                  .labels = in_zone(std::to_string(group % 3))};
    NodeGroupState& observed = scene.add_group(fmt::format("MachineDeployment/default/workers-{:02}", group), node,
                                               nodes_per_group + (room_per_group * scale), nodes_per_group);
    observed.node_template.value().overhead = {daemon};
    for (int at = 0; at < nodes_per_group; ++at) {
      node.name = fmt::format("node-{:02}-{:03}", group, at);
      scene.add_node(node, group);
      for (int slot = 0; slot < pods_per_node; ++slot) {
        const std::string app = fmt::format("running-{}-{}", group, slot);
        scene.add_pods(1,
                       {.name = app,
                        .node = node.name,
                        .cpu = fmt::format("{}m", cores * 1000 / pods_per_node),
                        .memory = "256Mi",
                        .owner = "ReplicaSet",
                        .spec = spec_of(rules, app)},
                       1h, [&](Pod& pod) { pod.uid = pod.name = app + node.name; });
      }
    }
  }
  for (int shape = 0; shape < shapes; ++shape) {
    const std::string app = fmt::format("pending-{}", shape);
    scene.add_pods(10 * scale, {.name = app,
                                .cpu = fmt::format("{}m", 100 + (shape * 37 % 1900)),
                                .memory = fmt::format("{}Mi", 128 + (shape * 101 % 4000)),
                                .owner = "ReplicaSet",
                                .spec = spec_of(rules, app)});
  }
}

// `room` is how many more nodes each group may have at scale 1. With little, it takes many purchases.
void decide(benchmark::State& state, Rules rules, const std::string& expander = "least-waste") {
  ScaleUpFixture scene;
  scene.settings.scale_up.expanders = {expander};
  fill(scene, rules, static_cast<int>(state.range(0)), static_cast<int>(state.range(1)));
  for ([[maybe_unused]] const auto iteration : state) {
    scene.decide();
  }
  if (!scene.planned.refusals.empty()) {
    state.SkipWithError(scene.planned.refusals.front().message.c_str());
  }
  state.counters["pods"] = static_cast<double>(scene.planned.placements.size());
  state.counters["nodes"] = static_cast<double>(scene.snapshot.value().size() - scene.cluster_state.nodes.size());
  const Prices prices = prices_of(scene.cluster_state, scene.settings.rates);
  for (const Expansion& expansion : scene.planned.expansions) {
    for (const Increase& increase : expansion.increases) {
      state.counters["price"].value += (increase.to - increase.from) * prices[increase.group].hourly.value();
    }
  }
  state.counters["expansions"] = static_cast<double>(scene.planned.expansions.size());
}

// Every pod is refused by every group, and has to be told why.
void refuse_all(benchmark::State& state) {
  ScaleUpFixture scene;
  fill(scene, Rules::Plain, static_cast<int>(state.range(0)), 1000);
  for (NodeGroupState& group : scene.cluster_state.groups) {
    NodePtr& node = group.node_template.value().node;
    node = edited(node, [](Node& copy) { copy.taints.push_back({"dedicated", copy.name}); });
  }
  for ([[maybe_unused]] const auto iteration : state) {
    scene.decide();
  }
  state.counters["pods"] = static_cast<double>(scene.planned.refusals.at(0).pods.size());
}

void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"scale", "room"})->ArgsProduct({{1, 5}, {1000, 30}})->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(decide, plain, Rules::Plain)->Apply(sizes);
BENCHMARK_CAPTURE(decide, anti_affinity, Rules::AntiAffinity)->Apply(sizes);
BENCHMARK_CAPTURE(decide, hostname_spread, Rules::HostnameSpread)->Apply(sizes);
BENCHMARK_CAPTURE(decide, zone_spread, Rules::ZoneSpread)->Apply(sizes);
BENCHMARK_CAPTURE(decide, plain_by_price, Rules::Plain, "price")->Apply(sizes);
BENCHMARK_CAPTURE(decide, anti_affinity_by_price, Rules::AntiAffinity, "price")->Apply(sizes);
BENCHMARK_CAPTURE(decide, zone_spread_by_price, Rules::ZoneSpread, "price")->Apply(sizes);
BENCHMARK(refuse_all)->ArgName("scale")->Arg(1)->Arg(5)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace bellows::nodes::test
