#include "policies/nodes/up/scale_up.hpp"

#include <map>
#include <random>

#include <gmock/gmock.h>

#include "policies/nodes/totals.hpp"
#include "policies/nodes/up/balance.hpp"
#include "policies/nodes/up/scale_up_limits.hpp"
#include "tests/policies/nodes/up/scale_up_fixture.hpp"

namespace bellows::nodes::test {
namespace {

using testing::Contains;
using testing::Field;
using testing::HasSubstr;
using Reasons = std::map<std::string, std::string>;

const NodeText gpu_node{.resources = "'nvidia.com/gpu':'2'", .labels = "'cluster-api/accelerator':'t4'"};
const std::string one_gpu = "'overhead':{'nvidia.com/gpu':'1'}";
const std::string host_port =
    "'initContainers':[{'name':'proxy','restartPolicy':'Always','ports':[{'hostPort':5555}]}]";

// By pod name. A pod that needs a node has "needing_nodes".
Reasons triage_of(ScaleUpFixture& scene) {
  scene.decide();
  Reasons reasons;
  for (const PodGroupDecision& verdict : scene.triaged.not_needing_nodes) {
    for (const PodPtr& pod : verdict.pods) {
      reasons[pod->name] += verdict.about(*pod, scene.now.wall).reason;
    }
  }
  for (const PodPtr& pod : scene.triaged.needing_nodes) {
    reasons[pod->name] += "needing_nodes";
  }
  return reasons;
}

void prioritise(ScaleUpFixture& scene, const std::string& text) {
  auto config_map = std::make_shared<ConfigMap>();
  config_map->data["priorities"] = text;
  scene.priorities.update(config_map);
  scene.settings.scale_up.expanders = {"priority"};
}

TEST(PendingPods, SaysWhyAPendingPodNeedsNoNode) {
  ScaleUpFixture scene;
  scene.settings.requests.enabled = true;
  scene.settings.scale_up.bypassed_schedulers = {"batch"};
  scene.add_node({.name = "real", .cpu = "1"});
  scene.add_group("coming", {.cpu = "2"}, 5, 1).upcoming = 1;
  const auto untried = [](Pod& pod) { pod.scheduled.reset(); };
  scene.add_pods(1, {.name = "expendable", .cpu = "9", .spec = "'priority':-11"});
  scene.add_pods(1, {.name = "at-cutoff", .cpu = "9", .spec = "'priority':-10"});
  scene.add_pods(1, {.name = "urgent", .cpu = "1500m", .spec = "'priority':5"});
  scene.add_pods(1, {.name = "outranked", .cpu = "2"});
  scene.add_pods(1, {.name = "small", .cpu = "600m"});
  scene.add_pods(1, {.name = "nominated", .cpu = "100m", .status = "'nominatedNodeName':'real'"});
  scene.add_pods(1, {.name = "nominated-to-none", .cpu = "9", .status = "'nominatedNodeName':'gone'"});
  scene.add_pods(1, {.name = "daemon", .cpu = "9", .owner = "DaemonSet"});
  scene.add_pods(
      1, {.name = "consumer", .cpu = "9", .annotations = "'autoscaling.x-k8s.io/consume-provisioning-request':'job'"});
  scene.add_pods(1, {.name = "bypassed", .cpu = "9", .spec = "'schedulerName':'batch'"}, 1min, untried);
  scene.add_pods(1, {.name = "untried", .cpu = "9"}, 1min, untried);
  scene.add_pods(1, {.name = "terminating", .cpu = "9"}, 1min, [](Pod& pod) { pod.terminating = true; });
  EXPECT_EQ(triage_of(scene), (Reasons{{"expendable", "Expendable"},
                                       {"at-cutoff", "needing_nodes"},
                                       {"urgent", "WaitingForNode"},
                                       {"outranked", "needing_nodes"},
                                       {"small", "FitsExistingNode"},
                                       {"nominated", "Nominated"},
                                       {"nominated-to-none", "needing_nodes"},
                                       {"daemon", "DaemonSetPod"},
                                       {"consumer", "ConsumesProvisioningRequest"},
                                       {"bypassed", "needing_nodes"}}));
  EXPECT_EQ(scene.triaged.unschedulable, 9);
  EXPECT_EQ(scene.triaged.unprocessed, 1);
  EXPECT_EQ(scene.snapshot.value().requested(0).cpu, 700);
  scene.settings.requests.enabled = false;
  EXPECT_EQ(triage_of(scene)["consumer"], "needing_nodes");
}

TEST(PendingPods, AgeMustPassTheDelayWhichAnAnnotationCanOnlyLengthen) {
  ScaleUpFixture scene;
  scene.settings.scale_up.new_pod_delay = 30s;
  const auto delayed = [](const std::string& name) {
    return PodText{.name = name, .annotations = "'cluster-autoscaler.kubernetes.io/pod-scale-up-delay':'" + name + "'"};
  };
  scene.add_pods(1, {.name = "exactly"}, 30s);
  scene.add_pods(1, {.name = "older"}, 31s);
  scene.add_pods(1, delayed("1m"), 31s);
  scene.add_pods(1, delayed("5s"), 20s);
  scene.add_pods(1, delayed("soon"), 31s);
  scene.add_pods(1, delayed("2562047h"), 31s);
  const std::string held = "NewPodDelay";
  EXPECT_EQ(triage_of(scene), (Reasons{{"exactly", held},
                                       {"older", "needing_nodes"},
                                       {"1m", held},
                                       {"5s", held},
                                       {"soon", "needing_nodes"},
                                       {"2562047h", held}}));
  EXPECT_EQ(scene.triaged.next_eligible, scene.now.wall + 1ns);
}

TEST(PendingPods, AYoungGpuPodHoldsBackOnlyGpuPodsAndSaysWhenThatEnds) {
  ScaleUpFixture scene;
  scene.add_pods(1, {.name = "web"}, 1s);
  scene.add_pods(1, {.name = "first", .spec = one_gpu}, 10s);
  scene.add_pods(1, {.name = "second", .spec = one_gpu}, 1s);
  EXPECT_EQ(triage_of(scene), (Reasons{{"web", "needing_nodes"}, {"first", "NewGpuPod"}, {"second", "NewGpuPod"}}));
  scene.now.wall += 20s;
  EXPECT_EQ(scene.triaged.next_eligible, scene.now.wall);
  EXPECT_EQ(triage_of(scene),
            (Reasons{{"web", "needing_nodes"}, {"first", "needing_nodes"}, {"second", "needing_nodes"}}));
  EXPECT_EQ(scene.triaged.next_eligible, std::nullopt);
}

TEST(PendingPods, OneThatLosesItsPlaceWaitsOnlyWhileTheSchedulerFillsNewNodes) {
  struct Case {
    std::string_view name;
    std::string reason;
    Duration node_age = 14s;
    std::optional<Duration> lost_for = 59s;  // Empty if it never had a place.
    bool other_pod_waits = true;
  };
  const std::vector<Case> cases{
      {"a node has just come", "WaitingForScheduler"},
      {"no node has come for a while", "needing_nodes", 15s},
      {"it has waited long", "needing_nodes", 14s, 60s},
      {"it never had a place", "needing_nodes", 14s, std::nullopt},
      {"the scheduler has placed all others", "needing_nodes", 14s, 59s, false},
  };
  for (const Case& row : cases) {
    SCOPED_TRACE(row.name);
    ScaleUpFixture scene;
    const NodePtr node =
        edited(fit::test::node({.name = "new"}), [&](Node& each) { each.created = scene.now.wall - row.node_age; });
    scene.cluster_state.nodes.push_back({node, Readiness::Ready});
    scene.add(node);
    scene.add_pods(1, {.name = "bound", .node = "new", .cpu = "2"});
    scene.add_pods(row.other_pod_waits ? 1 : 0, {.name = "small", .cpu = "1"});
    scene.add_pods(1, {.name = "large", .cpu = "3"});
    if (row.lost_for) {
      const PodPtr large = edited(fit::test::pod({}), [](Pod& pod) { pod.uid = "large"; });
      scene.placements = {{large, {}, scene.now.wall - *row.lost_for}};
    }
    EXPECT_EQ(triage_of(scene).at("large"), row.reason);
  }
}

TEST(PendingPods, ADrainedPodNeedsRoomOnAnotherNode) {
  ScaleUpFixture scene;
  scene.add_node({.name = "going"});
  scene.add_pods(1, {.name = "web", .node = "going", .cpu = "1"});
  scene.add_pods(1, {.name = "daemon", .node = "going", .owner = "DaemonSet"});
  scene.add_pods(1, {.name = "mirror", .node = "going", .annotations = "'kubernetes.io/config.mirror':'x'"});
  scene.being_drained = scene.cluster.pods_on("going");
  EXPECT_EQ(triage_of(scene), (Reasons{{"web", "needing_nodes"}}));
  scene.add_node({.name = "staying"});
  EXPECT_EQ(triage_of(scene), Reasons{});
  EXPECT_EQ(scene.snapshot.value().requested(1).cpu, 1000);
}

TEST(ScaleUp, PacksTheLargestPodsFirstOnAsFewNodesAsItCan) {
  struct Case {
    std::string_view name;
    std::vector<std::pair<int, PodText>> pods;
    std::string_view bought;
    std::int32_t max = 100;
    std::string overhead;
  };
  const auto tiny = [](const std::string& spec) { return PodText{.cpu = "20m", .spec = spec}; };
  const std::vector<Case> cases{
      {"by cpu", {{10, {.cpu = "1400m"}}}, "g 0->5 (10 pods)"},
      {"by memory", {{7, {.memory = "6Gi"}}}, "g 0->4 (7 pods)"},
      {"by pod count", {{21, {.cpu = "10m"}}}, "g 0->3 (21 pods)"},
      {"by an extended resource", {{5, {.spec = one_gpu}}}, "g 0->3 (5 pods)"},
      {"by host port", {{8, tiny(host_port)}}, "g 0->8 (8 pods)"},
      {"small beside large", {{6, {.name = "s", .cpu = "1"}}, {6, {.cpu = "3"}}}, "g 0->6 (12 pods)"},
      {"large first under a cap", {{10, {.name = "s", .cpu = "200m"}}, {10, {.cpu = "2"}}}, "g 0->5 (10 pods)", 5},
      {"gaps filled after the cap", {{5, {.name = "s", .cpu = "500m"}}, {5, {.cpu = "3"}}}, "g 0->2 (6 pods)", 2},
      {"overhead", {{12, {.cpu = "1"}}}, "g 0->4 (12 pods)", 100, "100m"},
      {"too large beside the overhead", {{2, {.cpu = "4"}}}, "", 100, "100m"},
      {"anti-affinity", {{5, tiny(affinity("podAntiAffinity", "pod", hostname_label))}}, "g 0->5 (5 pods)"},
      {"another's anti-affinity",
       {{1, {.name = "s", .cpu = "1"}}, {1, tiny(affinity("podAntiAffinity", "s", hostname_label))}},
       "g 0->2 (2 pods)"},
      {"affinity to a pending pod",
       {{1, {.name = "s", .cpu = "1"}}, {2, tiny(affinity("podAffinity", "s", hostname_label))}},
       "g 0->1 (3 pods)"},
      {"hostname spread", {{8, {.cpu = "200m", .spec = spread("pod", hostname_label, 2)}}}, "g 0->4 (8 pods)"},
      {"zone spread", {{8, {.cpu = "200m", .spec = spread("pod", zone_label, 2)}}}, "g 0->1 (2 pods)"},
      {"an existing node that takes pods is not bought",
       {{12, tiny(spread("pod", hostname_label, 1, 3))}},
       "g 0->2 (12 pods)"},
  };
  for (const Case& row : cases) {
    SCOPED_TRACE(row.name);
    ScaleUpFixture scene;
    scene.add_node({.name = "old", .cpu = "100m", .memory = "0", .pods = "10", .labels = in_zone("old")});
    NodeGroupState& group =
        scene.add_group("g", {.pods = "10", .resources = gpu_node.resources, .labels = in_zone("new")}, row.max);
    if (!row.overhead.empty()) {
      group.node_template.value().overhead = {fit::test::pod({.cpu = row.overhead})};
    }
    for (const auto& [count, text] : row.pods) {
      scene.add_pods(count, text);
    }
    scene.start();
    scene.plan(scene.cluster.unbound());
    EXPECT_EQ(scene.bought(), row.bought);
  }
}

TEST(ScaleUp, StopsAtEachLimitAndSaysWhich) {
  struct Case {
    Limits limits;
    std::string_view bought;
    std::string refusal;
    std::set<std::string> hit;
  };
  // Before it there are 3 nodes, 10 cores, 48 GiB and 4 GPUs.
  const std::vector<Case> cases{
      {{}, "g 2->6 (4 pods)", "1 max node group size reached (g)"},
      {{.max_nodes_total = 5}, "g 2->4 (2 pods)", "scale-up: max total nodes in cluster reached"},
      {{.max_nodes_total = 3}, "", "scale-up: max total nodes in cluster reached"},
      {{.cores = {0, 21}}, "g 2->4 (2 pods)", "max cluster cpu limit reached", {"cpu"}},
      {{.cores = {0, 22}}, "g 2->5 (3 pods)", "max cluster cpu limit reached", {"cpu"}},
      {{.cores = {0, 1}, .memory_gib = {0, 63}}, "", "max cluster cpu, memory limit reached", {"cpu", "memory"}},
      {{.gpus = {{"t4", {0, 7}}, {"a100", {0, 1}}}}, "g 2->3 (1 pods)", "max cluster t4 limit reached", {"t4"}},
  };
  for (const Case& row : cases) {
    SCOPED_TRACE(row.refusal);
    ScaleUpFixture scene;
    scene.settings.limits = row.limits;
    scene.add_node({.name = "unmanaged", .cpu = "1500m"});
    scene.add_group("g", gpu_node, 6, 2).upcoming = 2;
    scene.add_pods(9, {.cpu = "3"});
    scene.decide();
    EXPECT_EQ(scene.bought(), row.bought);
    ASSERT_EQ(scene.planned.refusals.size(), 1);
    EXPECT_THAT(scene.planned.refusals[0].events.at(0).message, HasSubstr(row.refusal));
    EXPECT_EQ(scene.planned.limits_hit, row.hit);
    EXPECT_EQ(scene.planned.status_events.size(), row.limits.max_nodes_total > 0 ? 1 : 0);
  }
}

TEST(ScaleUp, TotalsLeaveOutVirtualAndUnreadyNodesOfNoGroup) {
  ScaleUpFixture scene;
  scene.add_group("g", gpu_node, 9, 3);
  scene.add_node({.name = "member"}, 0);
  scene.add_node({.name = "unmanaged", .cpu = "1100m", .memory = "1Gi"});
  scene.add_node({.name = "virtual", .labels = "'type':'virtual-kubelet'"});
  scene.add_node({.name = "unready"});
  scene.cluster_state.nodes.back().state = Readiness::Unready;
  EXPECT_EQ(cluster_totals(scene.cluster_state), (Totals{14, 49LL << 30, {{"t4", 6}}}));
}

TEST(ScaleUp, TellsAPodWhatEachGroupHadAgainstIt) {
  ScaleUpFixture scene;
  scene.add_group("paused").paused = true;
  scene.add_group("sick").healthy = false;
  scene.add_group("failed").backoff.emplace();
  scene.add_group("full", {}, 2, 2);
  scene.add_group("shapeless").node_template.reset();
  scene.add_group("small", {.cpu = "1"});
  scene.add_group("big", {.cpu = "8"});
  scene.add_pods(3, {.name = "devices", .cpu = "2", .spec = "'resourceClaims':[{'name':'gpu'}]"});
  scene.decide();
  ASSERT_EQ(scene.planned.refusals.size(), 1);
  const PodGroupDecision& verdict = scene.planned.refusals[0];
  EXPECT_EQ(verdict.pods.size(), 3);
  Reasons by_group;
  for (const Step& step : verdict.steps) {
    by_group[step.message.substr(0, step.message.find(':'))] = step.reason;
  }
  EXPECT_EQ(by_group, (Reasons{{"paused", "GroupPaused"},
                               {"sick", "GroupUnhealthy"},
                               {"failed", "GroupBackedOff"},
                               {"full", "MaxGroupSizeReached"},
                               {"shapeless", "NoNodeTemplate"},
                               {"small", "DoesNotFit"},
                               {"big", "FitUnknown"}}));
  EXPECT_EQ(verdict.events.at(0).reason, "NotTriggerScaleUp");
  EXPECT_THAT(verdict.events.at(0).message, HasSubstr("1 Insufficient cpu (small)"));

  const std::size_t before = verdict.fingerprint();
  scene.decide();
  EXPECT_EQ(scene.planned.refusals.at(0).fingerprint(), before);
  scene.cluster_state.groups[0].paused = false;
  scene.decide();
  EXPECT_NE(scene.planned.refusals.at(0).fingerprint(), before);
}

TEST(ScaleUp, ARefusalStaysShortHoweverManyGroupsThereAre) {
  ScaleUpFixture scene;
  for (int at = 0; at < 300; ++at) {
    scene.add_group(fmt::format("MachineDeployment/default/workers-{}", at),
                    {.spec = fmt::format("'taints':[{{'key':'team-{}','effect':'NoSchedule'}}]", at % 40)});
  }
  scene.add_pods(1, {});
  scene.decide();
  const PodGroupDecision& verdict = scene.planned.refusals.at(0);
  EXPECT_LE(verdict.message.size(), 1024);
  EXPECT_THAT(verdict.message, testing::EndsWith("more reasons"));
  EXPECT_EQ(verdict.steps.size(), 17);
}

TEST(ScaleUp, DecidesForEveryGroupThatIsNeededAtOnce) {
  ScaleUpFixture scene;
  for (const std::string team : {"a", "b", "c"}) {
    scene.add_group(team, {.labels = "'team':'" + team + "'"}, 5, 1);
    scene.add_pods(1, {.name = team, .spec = "'nodeSelector':{'team':'" + team + "'}"});
  }
  scene.decide();
  ASSERT_EQ(scene.bought(), "a 1->2 (1 pods); b 1->2 (1 pods); c 1->2 (1 pods)");
  EXPECT_EQ(scene.planned.expansions[1].triggered.events.at(0).message, "pod triggered scale-up: [{b 1->2 (max: 5)}]");

  scene.settings.scale_up.max_nodes_per_scale_up = 2;
  scene.decide();
  EXPECT_EQ(scene.bought(), "a 1->2 (1 pods); b 1->2 (1 pods)");
  EXPECT_EQ(scene.planned.refusals.at(0).reason, "ScaleUpDeferred");
}

TEST(ScaleUp, GroupsThatFailedThesePodsWaitTheirTurn) {
  ScaleUpFixture scene;
  prioritise(scene, "3: [first]\n2: [second]\n1: [last]");
  for (const std::string id : {"first", "second", "last"}) {
    scene.add_group(id);
  }
  scene.add_pods(1, {}, 1h);
  const auto after_failure = [&](std::size_t group, Duration ago) {
    scene.cluster_state.groups[group].last_failure = Now{scene.now.boot - ago, scene.now.wall - ago};
    scene.decide();
    return scene.bought();
  };
  EXPECT_EQ(after_failure(0, 2h), "first 0->1 (1 pods)");
  EXPECT_EQ(after_failure(0, 40min), "second 0->1 (1 pods)");
  EXPECT_EQ(after_failure(1, 20min), "last 0->1 (1 pods)");
  EXPECT_THAT(scene.planned.expansions.at(0).increases.at(0).decision.steps,
              Contains(Field(&Step::reason, "FailedBefore")));
  EXPECT_EQ(after_failure(2, 10min), "first 0->1 (1 pods)");
}

TEST(ScaleUp, BalancingGivesEachNodeToTheSmallestSimilarGroup) {
  struct Case {
    std::vector<std::pair<int, int>> targets_and_maxima;
    int pods;
    std::vector<int> targets;
  };
  const std::vector<Case> cases{
      {{{1, 10}, {3, 10}, {5, 10}}, 2, {3, 3, 5}},
      {{{1, 10}, {3, 10}, {5, 10}}, 4, {4, 4, 5}},
      {{{1, 3}, {3, 10}, {5, 7}}, 9, {3, 8, 7}},
      {{{1, 3}, {3, 10}, {5, 7}}, 90, {3, 10, 7}},
      {{{1, 3}, {6, 3}}, 1, {2, 6}},
  };
  for (const Case& row : cases) {
    ScaleUpFixture scene;
    scene.settings.scale_up.balance.enabled = true;
    for (const auto& [target, max] : row.targets_and_maxima) {
      scene.add_group(std::to_string(target), {.labels = in_zone(std::to_string(target))}, max, target);
    }
    scene.add_pods(row.pods, {.cpu = "3"});
    scene.decide();
    scene.carry_out();
    EXPECT_EQ(scene.planned.expansions.size(), 1);
    std::vector<int> targets;
    std::ranges::transform(scene.cluster_state.groups, std::back_inserter(targets), &NodeGroupState::target);
    EXPECT_EQ(targets, row.targets);
  }
}

TEST(ScaleUp, GroupsAreSimilarWithinTheRatiosAndApartFromZones) {
  struct Case {
    NodeText other;
    bool similar;
    BalanceSettings settings;
    std::string overhead = "0";
  };
  const std::string ours = "'team':'a'";
  const std::vector<Case> cases{
      {{.memory = "985", .labels = ours + "," + in_zone("b")}, true},
      {{.memory = "984", .labels = ours}, false},
      {{.cpu = "4001m", .memory = "1000", .labels = ours}, false},
      {{.memory = "1000", .resources = gpu_node.resources, .labels = ours}, false},
      {{.memory = "1000", .labels = ours}, true, {}, "200m"},
      {{.memory = "1000", .labels = ours}, false, {}, "201m"},
      {{.memory = "1000"}, false},
      {{.memory = "1000"}, true, {.ignored_labels = {"team"}}},
      {{.cpu = "64", .labels = ours}, true, {.labels = {"team"}}},
      {{.memory = "1000", .labels = ours}, false, {.labels = {"absent"}}},
  };
  const TemplateNode one{fit::test::node({.name = "one", .memory = "1000", .labels = ours})};
  for (const Case& row : cases) {
    SCOPED_TRACE(&row - cases.data());
    const TemplateNode other{fit::test::node(row.other), {fit::test::pod({.cpu = row.overhead})}};
    EXPECT_EQ(similar(one, other, row.settings), row.similar);
    EXPECT_EQ(similar(other, one, row.settings), row.similar);
  }
}

TEST(ScaleUp, AWorkloadSpreadOverZonesTakesOneScaleUp) {
  for (const bool balance : {false, true}) {
    ScaleUpFixture scene;
    scene.settings.scale_up.balance.enabled = balance;
    for (const std::string zone : {"a", "b", "c"}) {
      scene.add_group(zone, {.labels = in_zone(zone)}, 9, 1);
      scene.add_node({.name = zone, .cpu = "0", .labels = in_zone(zone)}, scene.cluster_state.groups.size() - 1);
    }
    scene.add_pods(24, {.cpu = "1", .spec = spread("pod", zone_label, 1)});
    scene.decide();
    scene.carry_out();
    scene.decide();
    EXPECT_TRUE(scene.triaged.needing_nodes.empty());
    EXPECT_THAT(scene.cluster_state.groups, testing::Each(Field(&NodeGroupState::target, 3)));
  }
}

TEST(ScaleUp, AnAtomicOneIsOneOptionThatHoldsEveryPodOrNothing) {
  ScaleUpFixture scene;
  prioritise(scene, "2: [short]\n1: [ample]");
  scene.add_group("short", {}, 2);
  scene.add_group("ample", {}, 3);
  scene.add_pods(3, {.cpu = "3"});
  scene.decide();
  EXPECT_EQ(scene.bought(), "short 0->2 (2 pods); ample 0->1 (1 pods)");
  scene.decide(true);
  EXPECT_EQ(scene.bought(), "ample 0->3 (3 pods)");

  scene.settings.limits.cores.max = 11;
  scene.decide(true);
  EXPECT_EQ(scene.bought(), "");
  EXPECT_EQ(scene.snapshot.value().size(), 0);
  EXPECT_THAT(scene.planned.refusals.at(0).message, HasSubstr("only 2 of the 3 pods"));
  EXPECT_THAT(scene.planned.limits_hit, testing::ElementsAre("cpu"));
}

TEST(ScaleUp, MinimumsAreEnforcedOnlyWhenAskedAndWithinLimits) {
  ScaleUpFixture scene;
  scene.settings.limits.cores.max = 24;
  scene.add_group("a", {}, 9, 2).min = 3;
  scene.add_group("failed").min = 3;
  scene.cluster_state.groups.back().backoff.emplace();
  scene.add_group("b").min = 5;
  EXPECT_TRUE(raise_to_minimums(scene.cluster_state, scene.settings, scene.now.wall).empty());
  scene.settings.scale_up.enforce_min_size = true;
  scene.planned.expansions = {{raise_to_minimums(scene.cluster_state, scene.settings, scene.now.wall)}};
  EXPECT_EQ(scene.bought(), "a 2->3 b 0->3 (0 pods)");
}

// Only a `contended` scene has priorities and topology spread.
void fill_at_random(ScaleUpFixture& scene, unsigned seed, bool contended) {
  std::mt19937 random(seed);
  const auto below = [&](unsigned bound) { return static_cast<int>(random() % bound); };
  const auto zone = [&] { return in_zone(std::to_string(below(3))); };
  scene.settings.scale_up.balance.enabled = below(2) == 0;
  scene.settings.scale_up.expanders = {std::array{"least-waste", "most-pods", "least-nodes"}.at(random() % 3)};
  scene.settings.limits.max_nodes_total = below(3) == 0 ? 4 + below(20) : 0;
  scene.settings.limits.cores.max = below(3) == 0 ? 12 + below(100) : 0;
  for (int at = below(4); at > 0; --at) {
    scene.add_node({.name = fmt::format("n{}", at), .cpu = "2", .labels = zone()});
  }
  for (int at = 1 + below(5); at > 0; --at) {
    NodeGroupState& group = scene.add_group(fmt::format("g{}", at),
                                            {.cpu = below(2) == 0 ? "4" : "8",
                                             .memory = below(2) == 0 ? "16000Mi" : "16100Mi",
                                             .pods = "8",
                                             .labels = zone()},
                                            1 + below(12));
    group.node_template.value().overhead = {fit::test::pod({.cpu = "100m"})};
  }
  for (int at = 1 + below(8); at > 0; --at) {
    const std::string app = fmt::format("app{}", at);
    const std::string other = fmt::format("app{}", 1 + below(3));
    const std::array<std::string, 10> rules{"",
                                            "",
                                            "",
                                            host_port,
                                            "'nodeSelector':{" + zone() + "}",
                                            affinity("podAntiAffinity", other, hostname_label),
                                            affinity("podAffinity", other, zone_label),
                                            affinity("podAntiAffinity", app, hostname_label),
                                            spread(app, zone_label, 1 + below(2)),
                                            spread(app, hostname_label, 1 + below(2), 1 + below(3))};
    const std::string& rule = rules.at(random() % (rules.size() - (contended ? 0 : 2)));
    scene.add_pods(1 + below(12),
                   {.name = app,
                    .cpu = fmt::format("{}m", 100 + below(4500)),
                    .memory = fmt::format("{}Mi", 2010 * below(5)),
                    .spec = fit::test::before_more(rule) + fmt::format("'priority':{}", contended ? below(2) : 0)});
  }
}

// On a simulation of its own, so that it trusts nothing of the planner's.
void expect_what_is_bought_holds_its_pods(const ScaleUpFixture& scene) {
  fit::ClusterSnapshot snapshot(scene.cluster);
  std::map<std::string, fit::NodeId> ids;
  for (const Placement& placement : scene.placements) {
    if (!ids.contains(placement.node)) {
      const std::size_t mark = placement.node.find('#');
      const auto group =
          std::ranges::find(scene.cluster_state.groups, placement.node.substr(0, mark), &NodeGroupState::id);
      ids[placement.node] =
          group == scene.cluster_state.groups.end()
              ? snapshot.id_of(placement.node).value()
              : snapshot.add_node(group->node_template.value().node, group->node_template.value().overhead);
    }
    EXPECT_EQ(snapshot.explain(*placement.pod, ids[placement.node]), "") << placement.pod->name;
    snapshot.place(placement.pod, ids[placement.node]);
  }
  std::size_t nodes = scene.cluster_state.nodes.size();
  for (const NodeGroupState& group : scene.cluster_state.groups) {
    EXPECT_LE(group.target, group.max);
    nodes += static_cast<std::size_t>(group.target);
  }
  EXPECT_EQ(snapshot.size(), nodes) << "each node that is bought holds a pod";
  const Limits& limits = scene.settings.limits;
  EXPECT_TRUE(limits.max_nodes_total == 0 || std::cmp_less_equal(nodes, limits.max_nodes_total));
  EXPECT_TRUE(limits.cores.max == 0 || cluster_totals(scene.cluster_state).cores <= limits.cores.max);
}

// Returns how many iterations in a row bought something.
int iterations_that_buy(ScaleUpFixture& scene) {
  scene.decide();
  std::size_t answered = scene.planned.placements.size();
  for (const PodGroupDecision& refusal : scene.planned.refusals) {
    answered += refusal.pods.size();
    EXPECT_EQ(refusal.reason, "NotTriggerScaleUp");
  }
  EXPECT_EQ(answered, scene.triaged.needing_nodes.size());
  scene.carry_out();
  expect_what_is_bought_holds_its_pods(scene);
  int buying = 0;
  for (; !scene.planned.expansions.empty(); ++buying) {
    scene.decide();
    scene.carry_out();
  }
  scene.decide();
  EXPECT_EQ(scene.bought(), "");
  return buying;
}

TEST(ScaleUp, WhatIsAddedHoldsItsPodsWithinTheLimitsAndIsNotAddedAgain) {
  int bought = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    ScaleUpFixture scene;
    fill_at_random(scene, seed, false);
    const int buying = iterations_that_buy(scene);
    ASSERT_LE(buying, 1);
    bought += buying;
  }
  EXPECT_GT(bought, 200);
}

// A pod of higher priority takes a node that was bought for another, and a node bought later can make a spread too
// uneven. The scheduler will see it that way too, so the pods that lose their place do need another purchase.
TEST(ScaleUp, WithPrioritiesAndSpreadASecondScaleUpIsRare) {
  int bought_again = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    ScaleUpFixture scene;
    fill_at_random(scene, seed, true);
    bought_again += iterations_that_buy(scene) > 1 ? 1 : 0;
  }
  EXPECT_LT(bought_again, 15);
}

TEST(LeastWaste, LeavesAsFewAcceleratorsIdleAsItCan) {
  for (const std::string device : {"nvidia.com/gpu", "google.com/tpu"}) {
    for (const auto& [pods, devices, bought] : {std::tuple(1, 0, "none 0->1 (1 pods)"),
                                                {1, 1, "one 0->1 (1 pods)"},
                                                {1, 2, "eight 0->1 (1 pods)"},
                                                {8, 1, "eight 0->1 (8 pods)"}}) {
      ScaleUpFixture scene;
      scene.add_group("eight", {.cpu = "8", .resources = "'" + device + "':'8'"});
      scene.add_group("none", {.cpu = "64"});
      scene.add_group("one", {.cpu = "16", .resources = "'" + device + "':'1'"});
      scene.add_pods(pods, {.spec = fmt::format("'containers':[{{'resources':{{'requests':{{'cpu':1,'{}':{}}}}}}}]",
                                                device, devices)});
      scene.decide();
      EXPECT_EQ(scene.bought(), bought) << device;
    }
  }
}

TEST(LeastWaste, CountsSlicesOfAGpuAsPartsOfOne) {
  for (const auto& [resource, label] : {std::pair("nvidia.com/gpu", "'nvidia.com/gpu.replicas':'7'"),
                                        {"nvidia.com/gpu.shared", "'nvidia.com/gpu.count':'1'"},
                                        {"nvidia.com/gpu", "'nvidia.com/gpu.product':'A100-MIG-1g.5gb'"},
                                        {"nvidia.com/mig-1g.5gb", ""}}) {
    ScaleUpFixture scene;
    scene.add_group("sliced", {.cpu = "16", .resources = fmt::format("'{}':'7'", resource), .labels = label});
    scene.add_group("whole", {.resources = "'nvidia.com/gpu':'2'"});
    scene.add_pods(1, {.cpu = "1"});
    scene.decide();
    EXPECT_EQ(scene.bought(), "sliced 0->1 (1 pods)") << resource << label;
  }
}

TEST(LeastWaste, CountsDevicesThatAreNotOfferedAsAResource) {
  for (const auto& [label, declared] : {std::pair("'cluster-api/accelerator':'a100'", 0), {"", 1}}) {
    ScaleUpFixture scene;
    scene.add_group("dra", {.labels = label}).declared = NodeGroup::Declared{.gpu_count = declared};
    scene.add_group("plain", {.cpu = "16"});
    scene.add_pods(1, {.cpu = "3"});
    scene.decide();
    EXPECT_EQ(scene.bought(), "plain 0->1 (1 pods)") << label;
  }
}

TEST(Estimates, OfLikeGroupsAreSharedWithoutMixingUpTheirLimitsOrTheirPods) {
  ScaleUpFixture scene;
  scene.settings.scale_up.expanders = {"most-pods"};
  scene.add_group("a", {}, 1);
  scene.add_group("b", {}, 3);
  scene.add_group("c", {}, 2);
  scene.add_group("d", {.labels = "'own':'yes'"}, 0);
  scene.add_pods(7, {.name = "any", .cpu = "3"});
  scene.add_pods(1, {.name = "choosy", .cpu = "1", .spec = "'nodeSelector':{'own':'yes'}"});
  scene.decide();
  EXPECT_EQ(scene.bought(), "b 0->3 (3 pods); c 0->2 (2 pods); a 0->1 (1 pods)");
}

TEST(Refusals, NameEachPodsOwnCauseThoughAnswersAreShared) {
  ScaleUpFixture scene;
  scene.add_group("g", {.spec = "'taints':[{'key':'first'},{'key':'second'}]"});
  const std::string tolerant = "'tolerations':[{'operator':'Exists'}]";
  scene.add_pods(1, {.name = "{first: }"});
  scene.add_pods(1, {.name = "{second: }", .spec = "'tolerations':[{'key':'first'}]"});
  scene.add_pods(1, {.name = "1 Insufficient cpu (", .cpu = "5", .spec = tolerant});
  scene.add_pods(1, {.name = "1 Insufficient memory (", .memory = "17Gi", .spec = tolerant});
  scene.add_pods(1, {.name = "cpu, Insufficient memory", .cpu = "5", .memory = "17Gi", .spec = tolerant});
  scene.add_pods(1, {.name = "selector", .cpu = "5", .spec = tolerant + ",'nodeSelector':{'a':'b'}"});
  scene.decide();
  ASSERT_EQ(scene.planned.refusals.size(), 6);
  for (const PodGroupDecision& refusal : scene.planned.refusals) {
    EXPECT_THAT(refusal.message, testing::HasSubstr(refusal.pods.at(0)->name));
  }
}

}  // namespace
}  // namespace bellows::nodes::test
