#include <gmock/gmock.h>

#include "policies/cluster_api/description.hpp"
#include "policies/nodes/cost/prices.hpp"
#include "policies/nodes/requests.hpp"
#include "policies/nodes/up/balance.hpp"
#include "policies/nodes/up/idle_accelerators.hpp"
#include "policies/nodes/view.hpp"
#include "tests/policies/fit/device_builders.hpp"
#include "tests/policies/nodes/down/world.hpp"
#include "tests/policies/nodes/one_group.hpp"
#include "tests/policies/nodes/up/scale_up_fixture.hpp"

namespace bellows::nodes::test::dra {
namespace {

using namespace fit::test;
using fit::Rule;
using testing::HasSubstr;

// An empty MachineDeployment that declares NVIDIA's driver.
Result<NodeGroup, Step> declaring(const std::string& gpu_count) {
  const std::string prefix = "capacity.cluster-autoscaler.kubernetes.io/";
  const auto object = decoded<MachineGroup>(
      Kind::MachineDeployment,
      fmt::format("{{'apiVersion':'cluster.x-k8s.io/v1beta2','metadata':{{'name':'gpu','annotations':{{"
                  "'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size':'0',"
                  "'cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size':'9','{0}cpu':'4','{0}memory':'16Gi',"
                  "'{0}dra-driver':'{1}','{0}gpu-count':'{2}'}}}},'spec':{{'replicas':0}}}}",
                  prefix, gpu_driver, gpu_count));
  return describe_group(object, nullptr, {}, {}, "amd64").value();
}

struct DraGroup : OneGroup {
  explicit DraGroup(const std::vector<ObjectPtr>& objects = {}) { add_with_dra(cluster, objects); }

  void declare() {
    const NodeGroup made = declaring("2").value();
    group.declared = made.declared;
    group.described = made.described;
  }

  // For a pod with a claim of its own.
  Rule verdict(const std::string& requests) {
    add(claim_template(requests, "asked"));
    return on_new_node({.spec = from_template("asked")});
  }
};

const std::string large_gpu =
    gpus(1, selecting("device.capacity['gpu.nvidia.com'].memory.isGreaterThan(quantity('40Gi'))"));

TEST(DraTemplates, FromAnnotationsHaveThatManyGpusOfWhichOnlyTheTypeIsKnown) {
  DraGroup fixture;
  fixture.declare();
  EXPECT_EQ(fixture.verdict(gpus(2)), Rule::None);
  EXPECT_EQ(fixture.verdict(gpus(3)), Rule::Devices);
  EXPECT_EQ(fixture.verdict(large_gpu), Rule::Unknown);
  EXPECT_EQ(idle_accelerators({.nodes = 1}, *fixture.cluster_state().node_template.value().node, fixture.group), 2);
  EXPECT_THAT(declaring("2000000000").error().message, HasSubstr("at most 1024"));
}

TEST(DraTemplates, HaveAllTheDevicesOfARealNodeFreeEvenWhenItHasGone) {
  const ObjectPtr published = slice({.devices = 4});
  DraGroup fixture({published, resource_claim({.status = allocated("a", {0, 1, 2, 3}, {"somebody"})})});
  fixture.declare();
  fixture.add_node("a", 1h);
  EXPECT_EQ(fixture.verdict(gpus(4)), Rule::None);
  EXPECT_EQ(fixture.verdict(gpus(1, selecting("device.attributes['gpu.nvidia.com'].uuid == 'GPU-a-0'"))),
            Rule::Devices);
  change(fixture.cluster, published, nullptr);
  EXPECT_EQ(fixture.verdict(gpus(4)), Rule::None) << "its driver is restarting";
  fixture.remove_nodes();
  EXPECT_EQ(fixture.verdict(gpus(4)), Rule::None);
  EXPECT_EQ(fixture.verdict(large_gpu), Rule::None);
}

TEST(DraTemplates, AreCopiedFromANodeWhoseDriverWorks) {
  DraGroup fixture({slice({.node = "old"})});
  fixture.add_node("old", 24h);
  fixture.add_node("broken", 1h);
  EXPECT_EQ(fixture.verdict(gpus(2)), Rule::None);
}

TEST(DraTemplates, LoseTheDevicesThatADaemonSetClaimsUnlessItIsForAdminAccess) {
  for (const bool admin : {false, true}) {
    DraGroup fixture(pod_with_own_claim({.name = "agent", .node = "a", .owner = "DaemonSet"}));
    fixture.add(slice({}));
    fixture.add(claim_template(gpus(1, admin ? "'adminAccess':true" : "")));
    fixture.add_node("a", 1h);
    EXPECT_EQ(fixture.verdict(gpus(1)), Rule::None);
    EXPECT_EQ(fixture.verdict(gpus(2)), admin ? Rule::None : Rule::Devices);
  }
}

TEST(DraNodes, AreStartingUntilEverySliceHasCome) {
  for (const bool declared : {true, false}) {
    DraGroup fixture;
    if (declared) {
      fixture.declare();
    } else {
      fixture.add(slice({.node = "old"}));
      fixture.add_node("old", 24h);
    }
    fixture.add_node("new", 0s, {with_label("cluster-api/accelerator", "a100")});
    fixture.add_node("never", 0s);
    EXPECT_EQ(fixture.state_of("new"), Readiness::NotStarted);
    fixture.add(slice({.node = "new", .devices = 1, .slices = 2}));
    EXPECT_EQ(fixture.state_of("new"), Readiness::NotStarted);
    fixture.add(slice({.node = "new", .devices = 1, .first = 1, .slices = 2}));
    EXPECT_EQ(fixture.state_of("new"), Readiness::Ready);
    EXPECT_EQ(fixture.state_of("never", 10min - 1s), Readiness::NotStarted);
    EXPECT_EQ(fixture.state_of("never", 1s), declared ? Readiness::NotStarted : Readiness::Ready);
    EXPECT_EQ(fixture.state_of("never", 5min), declared ? Readiness::Unready : Readiness::Ready);
  }
}

TEST(DraNodes, WithTheAcceleratorLabelAndWithoutTheSlicesOfTheOthersAreUnready) {
  DraGroup fixture({slice({.node = "old"})});
  fixture.add_node("old", 24h);
  fixture.add_node("broken", 1h, {with_label("cluster-api/accelerator", "a100")});
  EXPECT_EQ(fixture.state_of("broken"), Readiness::Unready);
}

TEST(DraTemplates, LackOtherDevicesThatOnlyAnOlderNodeHas) {
  DraGroup fixture({slice({.node = "old", .driver = "dra.net"})});
  fixture.add_node("old", 24h);
  fixture.add_node("new", 1h);
  EXPECT_TRUE(fixture.cluster_state().node_template.value().node->slices.empty());
}

TEST(DraNodes, WaitForNoSliceThatBellowsCannotRead) {
  DraGroup fixture;
  fixture.cluster.apply({Kind::ResourceSlice, CacheState::Forbidden});
  fixture.declare();
  fixture.add_node("new", 0s);
  EXPECT_EQ(fixture.state_of("new"), Readiness::Ready);
}

TEST(DraKinds, KeepNoViewFromBeingLiveWhenTheyAreRefusedAndAreNotWatchedWhenTurnedOff) {
  View view({});
  for (const Kind kind : View::kinds({}, {})) {
    view.apply({kind, is_dra(kind) ? CacheState::Forbidden : CacheState::Live, !is_dra(kind)}, {});
  }
  EXPECT_TRUE(view.synced() && view.caches_live());
  view.apply({Kind::ResourceClaim, CacheState::Stale, true}, {});
  EXPECT_FALSE(view.caches_live());
  EXPECT_EQ(std::ranges::count_if(View::kinds({}, {}), is_dra), 4);
  EXPECT_EQ(std::ranges::count_if(View::kinds({.dynamic_resource_allocation = false}, {}), is_dra), 0);
}

// Groups whose nodes differ only in their number of GPUs.
struct DraScaleUp : ScaleUpFixture {
  explicit DraScaleUp(const std::vector<int>& gpu_counts, const std::string& requests = gpus()) {
    add_with_dra(cluster, {claim_template(requests)});
    for (const int count : gpu_counts) {
      NodePtr& made = add_group(fmt::format("x{}", count)).node_template.value().node;
      made = edited(made, [count](Node& copy) { copy.slices = {slice({.devices = count})}; });
    }
  }
};

TEST(DraScaleUps, BuyAsManyNodesAsTheDevicesNeedAndOnlyOnce) {
  DraScaleUp scene({0, 2});
  scene.add_pods(5, {.name = "train", .spec = from_template()});
  scene.decide();
  EXPECT_EQ(scene.bought(), "x2 0->3 (5 pods)");
  scene.carry_out();
  scene.decide();
  EXPECT_EQ(scene.bought(), "");
}

TEST(DraScaleUps, BuyOneNodeForASharedClaimHoweverManyPodsItHas) {
  DraScaleUp scene({2});
  scene.add(resource_claim({}));
  scene.add_pods(6, {.name = "train", .cpu = "1", .spec = claiming()});
  scene.decide();
  EXPECT_EQ(scene.bought(), "x2 0->1 (4 pods)");
  EXPECT_THAT(scene.planned.refusals.at(0).message, HasSubstr("resourceclaim not available on the node"));
}

TEST(DraScaleUps, LeaveTheFewestGpusIdle) {
  for (const auto& [pods, bought] : {std::pair(3, "x3 0->1 (3 pods)"), std::pair(4, "x2 0->2 (4 pods)")}) {
    DraScaleUp scene({8, 3, 2});
    scene.add_pods(pods, {.name = "train", .cpu = "1", .spec = from_template()});
    scene.decide();
    EXPECT_EQ(scene.bought(), bought);
  }
  DraScaleUp scene({1, 0});
  scene.add_pods(1, {.name = "web", .cpu = "1"});
  scene.decide();
  EXPECT_EQ(scene.bought(), "x0 0->1 (1 pods)");
  const auto& groups = scene.cluster_state.groups;
  EXPECT_FALSE(similar(groups[0].node_template.value(), groups[1].node_template.value(), {}));
}

TEST(DraScaleUps, WaitForTheRestOfAJobsGpuPods) {
  DraScaleUp scene({2});
  scene.add_pods(1, {.name = "train", .spec = from_template()}, 29s);
  scene.decide();
  EXPECT_EQ(scene.triaged.not_needing_nodes.at(0).reason, "NewGpuPod");
}

TEST(DraScaleUps, NameTheSelectorThatCannotBeJudged) {
  DraScaleUp scene({2}, gpus(1, selecting("device.driver.reverse() == device.driver")));
  scene.add_pods(1, {.name = "train", .spec = from_template()});
  scene.decide();
  const Step& step = scene.planned.refusals.at(0).steps.at(0);
  EXPECT_EQ(step.reason, "FitUnknown");
  EXPECT_THAT(step.message, HasSubstr("`device.driver.reverse() == device.driver`"));
}

TEST(DraScaleUps, GiveEachPodOfAProvisioningRequestItsOwnClaim) {
  DraScaleUp scene({2});
  ObjectStore objects;
  const ObjectPtr source =
      decoded(Kind::PodTemplate,
              "{'metadata':{'name':'job','namespace':'default'},'template':{'spec':{" + from_template() + "}}}");
  objects.apply({.kind = Kind::PodTemplate, .items = {{nullptr, source}}});
  const auto request = decoded<ProvisioningRequest>(
      Kind::ProvisioningRequest,
      "{'metadata':{'name':'job','namespace':'default'},'spec':{'provisioningClassName':"
      "'best-effort-atomic-scale-up.autoscaling.x-k8s.io','podSets':[{'count':5,'podTemplateRef':{'name':'job'}}]}}");
  scene.start();
  RequestAnswer answer =
      ProvisioningRequestProcessor({.enabled = true})
          .answer(
              request, objects,
              {scene.cluster_state, {}, scene.settings, scene.priorities, scene.now, [](std::size_t) { return 0U; }},
              scene.snapshot.value());
  scene.planned = std::move(answer.scale_up);
  EXPECT_EQ(answer.update.decision.reason, "CapacityIsProvisioned");
  EXPECT_EQ(scene.bought(), "x2 0->3 (0 pods)");
}

TEST(DraScaleDowns, GoByTheShareOfGpusAllocatedAndNeedFreeOnesElsewhere) {
  struct Case {
    int devices_of_a;
    int devices_of_b;
    std::string reason;
  };
  for (const Case& row : {Case{1, 2, "NotUnderutilized"}, Case{2, 1, "NoPlaceToMovePods"}, Case{2, 2, "Unneeded"}}) {
    down::test::World world;
    add_with_dra(world.cluster, {slice({.devices = row.devices_of_a}),
                                 slice({.node = "b", .devices = row.devices_of_b}), claim_template()});
    world.add_node({.name = "a"});
    world.add_node({.name = "b"}, std::nullopt);
    add_with_dra(world.cluster, pod_with_own_claim({.name = "on-a", .node = "a", .cpu = "3", .owner = "ReplicaSet"}));
    add_with_dra(world.cluster, pod_with_own_claim({.name = "on-b", .node = "b", .owner = "ReplicaSet"}));
    const ScaleDownPlan plan = world.ripe_plan();
    EXPECT_EQ(plan.removals.empty() ? world.last_decision.at("a").reason : plan.removals[0].decision.reason,
              row.reason);
  }
}

// The managed node a and the unmanaged b have four GPUs each.
struct GpuNodes : down::test::World {
  explicit GpuNodes(const std::vector<ObjectPtr>& more) {
    add_with_dra(cluster, {slice({.devices = 4}), slice({.node = "b", .devices = 4})});
    add_with_dra(cluster, more);
    add_node({.name = "a"});
    add_node({.name = "b"}, std::nullopt);
  }
};

TEST(DraScaleDowns, NeedABudgetThatLetsThePodsOfOneClaimGoTogether) {
  for (const auto& [allowed, removed] : {std::pair{"1", 0}, {"2", 1}}) {
    GpuNodes world({resource_claim({.status = allocated("a", {0}, {"one", "two"})})});
    world.add(down::test::budget({.allowed = allowed}));
    for (const char* name : {"one", "two"}) {
      world.add_pod({.name = name, .node = "a", .spec = claiming()});
    }
    EXPECT_EQ(world.ripe_plan().removals.size(), removed) << allowed;
  }
}

TEST(DraScaleDowns, AreNotHeldByTheClaimOfAnExpendablePod) {
  GpuNodes world({resource_claim({.status = allocated("a", {0, 1, 2, 3}, {"filler"})})});
  world.add_pod({.name = "filler", .node = "a", .spec = "'priority':-11," + claiming()});
  EXPECT_EQ(world.ripe_plan().removals.size(), 1);
}

TEST(DraScaleDowns, NameTheSelectorThatCannotBeJudged) {
  GpuNodes world(pod_with_own_claim({.node = "a", .owner = "ReplicaSet"}));
  add_with_dra(world.cluster, {claim_template(gpus(1, selecting("device.driver.reverse() == device.driver")))});
  world.plan();
  EXPECT_THAT(world.last_decision.at("a").message, HasSubstr("`device.driver.reverse() == device.driver`"));
}

TEST(DraPrices, CountTheGpusInANodesSlicesAndThoseThatItsPodsHave) {
  GpuNodes world(pod_with_own_claim({.node = "a", .owner = "ReplicaSet"}));
  add_with_dra(world.cluster, {edited(slice({.first = 4}), [](ResourceSlice& passthrough) {
                 for (Device& device : passthrough.devices) {
                   device.attributes["type"] = std::string("vfio");
                 }
               })});
  world.settings.rates = {.core = 0, .gib = 0, .gpu = 1};
  const NodeCost cost = cost_of(world.cluster_state.nodes[0], 0, fit::ClusterSnapshot(world.cluster), world.inputs,
                                prices_of(world.cluster_state, world.settings.rates), world.settings);
  EXPECT_EQ(std::pair(cost.price, cost.requested), std::pair(4.0, 1.0));
}

TEST(DraScaleDowns, GoByCpuAndMemoryOnANodeWhoseDevicesAreNoAccelerators) {
  down::test::World world;
  add_with_dra(world.cluster, {slice({.driver = "dra.net"}), slice({.driver = "compute-domain.nvidia.com"})});
  world.add_node({.name = "a"});
  world.add_pod({.node = "a", .cpu = "3"});
  world.plan();
  EXPECT_THAT(world.last_decision.at("a").message, HasSubstr("75% of its cpu"));
}

}  // namespace
}  // namespace bellows::nodes::test::dra
