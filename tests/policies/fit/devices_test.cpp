#include <bit>
#include <random>

#include <gmock/gmock.h>

#include "policies/fit/cluster_snapshot.hpp"
#include "policies/fit/device_search.hpp"
#include "tests/policies/fit/device_builders.hpp"

namespace bellows::fit::test {
namespace {

// The nodes a and b, which are 0 and 1.
Cluster dra_cluster(const std::vector<ObjectPtr>& objects, const std::vector<std::vector<ObjectPtr>>& more = {}) {
  Cluster cluster = cluster_of({node({.name = "a", .labels = "'rack':'1'"}), node({.name = "b"})});
  add_with_dra(cluster, objects);
  for (const std::vector<ObjectPtr>& each : more) {
    add_with_dra(cluster, each);
  }
  return cluster;
}

struct DeviceCase {
  std::string name;
  std::vector<ObjectPtr> objects;
  Rule rule = Rule::None;
  std::string says;
  std::string spec = claiming();
};

void expect_on_a(const std::vector<DeviceCase>& cases) {
  for (const DeviceCase& row : cases) {
    SCOPED_TRACE(row.name);
    const Cluster cluster = dra_cluster(row.objects);
    const ClusterSnapshot snapshot(cluster);
    const PodPtr candidate = pod({.spec = row.spec});
    EXPECT_EQ(snapshot.check(*candidate, 0).rule, row.rule) << snapshot.explain(*candidate, 0);
    EXPECT_THAT(snapshot.explain(*candidate, 0), testing::HasSubstr(row.says));
    EXPECT_FALSE(snapshot.needs_only_room(*candidate));
  }
}

ObjectPtr wanting(const std::string& requests, const std::string& constraints = "") {
  return resource_claim({.requests = requests, .constraints = constraints});
}

ObjectPtr holding(const std::vector<int>& devices) {
  return resource_claim({.name = "other", .status = allocated("a", devices, {"somebody"})});
}

const std::string all_gpus = gpus(1, "'allocationMode':'All'");
const std::string same_numa = "{'matchAttribute':'gpu.nvidia.com/numa'}";

std::string with_index(int index, std::string_view name = "picky") {
  return gpus(1, selecting(fmt::format("device.attributes['gpu.nvidia.com'].index == {}", index)), name);
}

std::string first_of(int preferred, int fallback) {
  return fmt::format(
      "{{'name':'gpu','firstAvailable':[{{'name':'many','deviceClassName':'{0}','count':{1}}},"
      "{{'name':'few','deviceClassName':'{0}','count':{2}}}]}}",
      gpu_driver, preferred, fallback);
}

TEST(DeviceFit, NeedsFreeDevicesForEveryRequest) {
  const ObjectPtr two = slice({});
  const ObjectPtr four = slice({.devices = 4});
  const std::string none = "cannot allocate all claims";
  const auto remote = [](const std::string& spec) { return slice({.node = "", .spec = spec}); };
  const auto in_rack = [&](const std::string& rack) {
    return remote(
        "'nodeSelector':{'nodeSelectorTerms':[{'matchExpressions':[{'key':'rack','operator':'In','values':['" + rack +
        "']}]}]}");
  };
  expect_on_a({
      {"an exact fit", {two, wanting(gpus(2))}},
      {"one too many", {two, wanting(gpus(3))}, Rule::Devices, none},
      {"one is taken", {two, holding({0}), wanting(gpus(2))}, Rule::Devices, none},
      {"another node's", {slice({.node = "b"}), wanting(gpus())}, Rule::Devices, none},
      {"another driver's", {slice({.driver = "gpu.example.com"}), wanting(gpus())}, Rule::Devices, none},
      {"all", {two, wanting(all_gpus)}},
      {"all, one taken", {two, holding({1}), wanting(all_gpus)}, Rule::Devices, none},
      {"all of none", {wanting(all_gpus)}, Rule::Devices, none},
      {"more than a claim holds", {slice({.devices = 40}), wanting(gpus(33))}, Rule::Devices, none},
      {"a first choice is taken back", {two, wanting(gpus() + "," + with_index(0))}},
      {"two want one device", {two, wanting(with_index(0) + "," + with_index(0, "too"))}, Rule::Devices, none},
      {"the second alternative", {two, wanting(first_of(3, 2))}},
      {"no alternative", {two, wanting(first_of(4, 3))}, Rule::Devices, none},
      {"a pair that matches", {four, holding({0}), wanting(gpus(2), same_numa)}},
      {"no pair that matches", {four, holding({0, 3}), wanting(gpus(2), same_numa)}, Rule::Devices, none},
      {"a constraint on another request",
       {four, holding({0}),
        wanting(gpus(2) + "," + with_index(3), "{'requests':['picky'],'matchAttribute':'gpu.nvidia.com/numa'}")}},
      {"an attribute that none has", {two, wanting(gpus(), "{'matchAttribute':'x.io/numa'}")}, Rule::Devices, none},
      {"admin access", {two, holding({0, 1}), wanting(gpus(2, "'adminAccess':true"))}},
      {"an old generation", {four, slice({.generation = 2}), wanting(gpus(3))}, Rule::Devices, none},
      {"a pool in two slices", {slice({.slices = 2}), slice({.first = 2, .slices = 2}), wanting(all_gpus)}},
      {"an incomplete pool", {slice({.slices = 2}), wanting(gpus(2))}},
      {"for all nodes", {remote("'allNodes':true"), wanting(gpus(2))}},
      {"for its rack", {in_rack("1"), wanting(gpus(2))}},
      {"for another rack", {in_rack("2"), wanting(gpus())}, Rule::Devices, none},
      {"v1beta1's request",
       {two, wanting("{'name':'gpu','deviceClassName':'gpu.nvidia.com','count':3}")},
       Rule::Devices},
      {"from a template", {two, claim_template(gpus(2))}, Rule::None, "", from_template()},
  });
}

TEST(DeviceFit, NeedsItsClaimsAndTheirClasses) {
  const ObjectPtr two = slice({});
  std::vector<std::string> crowd(256);
  std::ranges::generate(crowd, [number = 0]() mutable { return std::to_string(number++); });
  const auto placed = [](const std::string& node, const std::vector<std::string>& pods) {
    return resource_claim({.status = allocated(node, {0}, pods)});
  };
  expect_on_a({
      {"no claim", {two}, Rule::ClaimUnusable, "could not find ResourceClaim \"default/claim\""},
      {"no template", {two}, Rule::ClaimUnusable, "\"template\" not found", from_template()},
      {"no class",
       {two, wanting("{'name':'tpu','exactly':{'deviceClassName':'tpu.google.com'}}")},
       Rule::ClaimUnusable,
       "request tpu: device class tpu.google.com does not exist"},
      {"being deleted",
       {two, resource_claim({.metadata = "'deletionTimestamp':'2026-01-01T00:00:00Z'"})},
       Rule::ClaimUnusable,
       "is being deleted"},
      {"allocated here", {placed("a", {"somebody"})}},
      {"allocated elsewhere", {two, placed("b", {"somebody"})}, Rule::ResourceClaimAffinity, "not available"},
      {"allocated elsewhere, for this pod alone", {two, placed("gone", {"pod"})}},
      {"reserved for 255", {placed("a", {crowd.begin() + 1, crowd.end()})}},
      {"reserved for 256", {placed("a", crowd)}, Rule::ResourceClaimFull, "in use"},
  });
}

TEST(DeviceFit, IsUnknownWhereTheSchedulerMayDoSomethingElse) {
  const ObjectPtr two = slice({});
  const ObjectPtr one = wanting(gpus());
  const std::string taint = "'taints':[{'key':'sick','effect':'NoSchedule'}]";
  std::string picky;
  for (int index = 0; index < 15; ++index) {
    picky =
        before_more(picky) + gpus(1, selecting(fmt::format("device.attributes['gpu.nvidia.com'].index != {}", index)),
                                  "r" + std::to_string(index));
  }
  expect_on_a({
      {"a function that is not supported",
       {two, wanting(gpus(1, selecting("device.driver.split('.')[0] == 'gpu'")))},
       Rule::Unknown,
       "the selector `device.driver.split(\".\")[0] == \"gpu\"` of the claim cannot be evaluated: split()"},
      {"a selector that fails on one device",
       {slice({.slices = 2, .attributes = "'brand':{'string':'Tesla'}"}), slice({.first = 2, .slices = 2}),
        device_class(gpu_driver, selecting("device.attributes['gpu.nvidia.com'].brand == 'Tesla'")), one},
       Rule::Unknown,
       "of DeviceClass gpu.nvidia.com fails on a device of gpu.nvidia.com: no such key: brand"},
      {"all of an incomplete pool", {slice({.slices = 2}), wanting(all_gpus)}, Rule::Unknown, "has 1 of its 2 slices"},
      {"all, against a constraint", {slice({.devices = 4}), wanting(all_gpus, same_numa)}, Rule::Unknown, "constraint"},
      {"all, as a second choice",
       {two, wanting("{'name':'gpu','firstAvailable':[{'name':'three','deviceClassName':'gpu.nvidia.com','count':3},"
                     "{'name':'all','deviceClassName':'gpu.nvidia.com','allocationMode':'All'}]}")},
       Rule::Unknown,
       "firstAvailable"},
      {"a device listed twice", {slice({.slices = 2}), slice({.first = 1, .slices = 2}), one}, Rule::Unknown, "gpu-1"},
      {"a device taint", {slice({.device = taint}), one}, Rule::Unknown, "has taints"},
      {"a device taint, and a sound device",
       {slice({.slices = 2, .device = taint}), slice({.first = 2, .slices = 2}), one}},
      {"counters", {slice({.device = "'consumesCounters':[{}]"}), one}, Rule::Unknown, "consumesCounters"},
      {"binding conditions", {slice({.device = "'bindingConditions':['x']"}), one}, Rule::Unknown, "bindingConditions"},
      {"a device that is shared",
       {slice({.device = "'allowMultipleAllocations':true"}), holding({0, 1}), one},
       Rule::Unknown,
       "allowMultipleAllocations"},
      {"nodes by device",
       {slice({.node = "", .spec = "'perDeviceNodeSelection':true"}), one},
       Rule::Unknown,
       "perDevice"},
      {"a share of a capacity",
       {two, wanting(gpus(1, "'capacity':{}"))},
       Rule::Unknown,
       "requests[0].exactly.capacity"},
      {"distinct attributes",
       {two, wanting(gpus(2), "{'distinctAttribute':'a/b'}")},
       Rule::Unknown,
       "distinctAttribute"},
      {"a search without end", {slice({.devices = 14}), wanting(picky)}, Rule::Unknown, "over 50000 steps"},
      {"a neighbour whose claim has not come",
       {two, one, pod({.name = "n", .node = "a", .spec = from_template()})},
       Rule::Unknown,
       "pod default/n"},
  });
}

TEST(DeviceFit, NamesTheFieldOfABadObjectAndGoesOnWithTheOthers) {
  const ObjectPtr one = wanting(gpus());
  const ObjectPtr bad_slice = slice({.driver = "bad", .attributes = "'cores':{'int':'many'}"});
  expect_on_a({
      {"a claim",
       {slice({}), wanting(gpus(0))},
       Rule::Unknown,
       "ResourceClaim default/claim cannot be read: spec.devices.requests[0].exactly.count: must be 1 or more"},
      {"a template",
       {slice({}), claim_template("{'name':'gpu'}")},
       Rule::Unknown,
       "ResourceClaimTemplate default/template cannot be read: spec.spec.devices.requests[0].exactly",
       from_template()},
      {"a class",
       {slice({}), device_class(gpu_driver, "'selectors':[{}]"), one},
       Rule::Unknown,
       "DeviceClass gpu.nvidia.com cannot be read: spec.selectors[0].cel"},
      {"a slice", {bad_slice, one}, Rule::Unknown, "cannot be read: spec.devices[0].attributes.cores.int"},
      {"a slice that is too long", {slice({.devices = 129}), one}, Rule::Unknown, "at most 128 entries"},
      {"a slice beside a sound one", {bad_slice, slice({}), one}},
      {"another's claim still has its devices",
       {slice({}), resource_claim({.name = "other", .requests = "1", .status = allocated("a", {0, 1}, {})}), one},
       Rule::Devices},
  });
}

TEST(DeviceFit, OfAnExtendedResourceThatAClassStandsForIsUnknownOnlyWhereThereAreDevices) {
  const Cluster cluster = dra_cluster({slice({}), device_class("mapped", "'extendedResourceName':'nvidia.com/gpu'")});
  const ClusterSnapshot snapshot(cluster);
  const PodPtr candidate = pod({.spec = "'overhead':{'nvidia.com/gpu':'1'}"});
  EXPECT_EQ(snapshot.check(*candidate, 0).rule, Rule::Unknown);
  EXPECT_THAT(snapshot.explain(*candidate, 0), testing::HasSubstr("a DeviceClass may provide nvidia.com/gpu"));
  EXPECT_EQ(snapshot.check(*candidate, 1).rule, Rule::Resources);
  EXPECT_EQ(snapshot.check(*pod({.spec = "'overhead':{'amd.com/gpu':'1'}"}), 0).rule, Rule::Resources);
}

TEST(DeviceFit, IsUnknownWhileAnyOfTheFourKindsCannotBeRead) {
  for (const Kind kind : {Kind::DeviceClass, Kind::ResourceSlice, Kind::ResourceClaim, Kind::ResourceClaimTemplate}) {
    for (const CacheState state : {CacheState::Absent, CacheState::Forbidden, CacheState::Stale}) {
      Cluster cluster = dra_cluster({slice({}), wanting(gpus())});
      cluster.apply({kind, state, true});
      const bool known = state == CacheState::Stale;
      EXPECT_EQ(ClusterSnapshot(cluster).check(*pod({.spec = claiming()}), 0).rule, known ? Rule::None : Rule::Unknown);
      EXPECT_EQ(cluster.slices_on("a").size(), known ? 1 : 0);
    }
  }
}

TEST(DeviceAccounting, PodsOfOneTemplateShareAClassAndEachTakesItsOwnDevices) {
  const auto first = pod_with_own_claim({.name = "first"});
  const auto second = pod_with_own_claim({.name = "second"});
  const Cluster cluster = dra_cluster({slice({}), claim_template()}, {first, second});
  ClusterSnapshot snapshot(cluster);
  const PodPtr candidate = as<Pod>(first[0]);
  EXPECT_EQ(snapshot.class_of(*candidate), snapshot.class_of(*as<Pod>(second[0])));
  for (int copy = 0; copy < 2; ++copy) {
    ASSERT_EQ(snapshot.find(*candidate), 0);
    snapshot.place(candidate, 0);
  }
  EXPECT_EQ(snapshot.find(*candidate), std::nullopt);
  ASSERT_TRUE(snapshot.unplace(*candidate, 0));
  EXPECT_EQ(snapshot.find(*candidate), 0);
}

TEST(DeviceAccounting, APendingPodGoesByItsClaimAndAMovingPodByTheTemplateAsItIsNow) {
  const auto pending = pod_with_own_claim({.name = "pending"});
  const auto running = pod_with_own_claim({.name = "running", .node = "a"});
  const Cluster cluster =
      dra_cluster({slice({}), slice({.node = "b", .devices = 1}), claim_template(gpus(2))}, {pending, running});
  ClusterSnapshot snapshot(cluster);
  const Pod& moving = *as<Pod>(running[0]);
  EXPECT_TRUE(snapshot.check(*as<Pod>(pending[0]), 1).fits());
  EXPECT_EQ(snapshot.check(moving, 0).rule, Rule::Devices);
  snapshot.unplace(moving, 0);
  EXPECT_TRUE(snapshot.check(moving, 0).fits());
  EXPECT_EQ(snapshot.check(moving, 1).rule, Rule::Devices);
}

TEST(DeviceAccounting, ASharedClaimMovesOnlyWithItsLastConsumer) {
  const PodPtr first = pod({.name = "first", .node = "a", .spec = claiming()});
  const PodPtr second = pod({.name = "second", .node = "a", .spec = claiming()});
  for (const bool stranger : {false, true}) {
    const ObjectPtr shared =
        resource_claim({.status = allocated("a", {0}, {"first", stranger ? "stranger" : "second"})});
    const Cluster cluster = dra_cluster({slice({}), slice({.node = "b", .devices = 1}), shared, first, second});
    ClusterSnapshot snapshot(cluster);
    snapshot.unplace(*first, 0);
    EXPECT_EQ(snapshot.check(*first, 1).rule, Rule::ResourceClaimAffinity);
    snapshot.unplace(*second, 0);
    ASSERT_EQ(snapshot.check(*first, 1).fits(), !stranger);
    EXPECT_EQ(snapshot.devices(0).at(0).allocated, stranger);
    if (!stranger) {
      snapshot.place(first, 1);
      EXPECT_TRUE(snapshot.check(*second, 1).fits());
      EXPECT_EQ(snapshot.check(*second, 0).rule, Rule::ResourceClaimAffinity);
    }
  }
}

TEST(DeviceAccounting, EachImaginedNodeHasItsOwnDevicesButSharesThoseOnTheNetwork) {
  const NodePtr like = edited(node({.name = "a"}), [](Node& copy) { copy.slices = {slice({})}; });
  const Cluster cluster = dra_cluster({slice({.node = "", .devices = 1, .spec = "'allNodes':true"}), holding({0, 1}),
                                       claim_template(gpus(3)), claim_template(gpus(2), "pair")});
  ClusterSnapshot snapshot(cluster);
  const PodPtr candidate = pod({.spec = from_template()});
  const NodeId first = snapshot.add_node(like);
  const NodeId second = snapshot.add_node(like);
  ASSERT_TRUE(snapshot.check(*candidate, first).fits());
  snapshot.place(candidate, first);
  EXPECT_EQ(snapshot.check(*candidate, second).rule, Rule::Devices);
  EXPECT_TRUE(snapshot.check(*pod({.spec = from_template("pair")}), second).fits());
}

TEST(DeviceAccounting, RollbackRestoresEveryVerdict) {
  const auto running = pod_with_own_claim({.name = "running", .node = "a"}, 1);
  const PodPtr sharing = pod({.name = "sharing", .node = "a", .spec = claiming()});
  const Cluster cluster = dra_cluster(
      {slice({.devices = 3}), slice({.node = "b"}), slice({.node = "", .devices = 1, .spec = "'allNodes':true"}),
       sharing, claim_template(), resource_claim({.status = allocated("a", {0}, {"sharing"})}),
       resource_claim({.name = "idle", .requests = gpus(2)})},
      {running});
  const std::vector<PodPtr> pods{as<Pod>(running[0]), sharing, pod({.spec = from_template()}),
                                 pod({.spec = claiming("idle")})};
  const NodePtr like = edited(node({}), [](Node& copy) { copy.slices = {slice({})}; });
  ClusterSnapshot snapshot(cluster);
  const auto state = [&] {
    std::string text;
    for (NodeId id = 0; id < snapshot.size(); ++id) {
      for (const PodPtr& each : pods) {
        text += snapshot.explain(*each, id) + ";";
      }
      for (const NodeDevice& each : snapshot.devices(id)) {
        text += fmt::format("{} {};", each.allocated, each.user != nullptr ? each.user->name : "");
      }
    }
    return text;
  };
  std::mt19937 random(1);
  std::vector<std::pair<ClusterSnapshot::Mark, std::string>> marks;
  std::set<std::string> seen;
  for (int step = 0; step < 3000; ++step) {
    const auto id = static_cast<NodeId>(random() % snapshot.size());
    const PodPtr& chosen = pods[random() % pods.size()];
    if (marks.size() > 12 || (!marks.empty() && random() % 6 == 0)) {
      marks.resize(1 + random() % marks.size());
      snapshot.rollback(marks.back().first);
      ASSERT_EQ(state(), marks.back().second) << step;
      marks.pop_back();
      continue;
    }
    seen.insert(marks.emplace_back(snapshot.mark(), state()).second);
    const auto action = random() % 10;
    if (action == 0) {
      snapshot.add_node(like, {chosen});
    } else if (action == 1) {
      snapshot.remove_node(id);
    } else if (action < 5) {
      snapshot.unplace(*chosen, id);
    } else if (!snapshot.removed(id)) {
      snapshot.place(chosen, id);
    }
  }
  EXPECT_GT(seen.size(), 100);
}

TEST(DeviceClaims, ThatTakeTooMuchWorkStopThemselvesAndThenOnlyTheirNamespace) {
  const std::string digits = "[0,1,2,3,4,5,6,7,8,9]";
  std::vector<ObjectPtr> objects{
      claim_template(), edited(as<ResourceClaimTemplate>(claim_template()), [](Object& copy) { copy.ns = "other"; })};
  for (int index = 0; index < 5; ++index) {
    const std::string costly =
        selecting(fmt::format("{0}.all(x, {0}.all(y, {0}.all(z, z > -{1})))", digits, index + 1));
    objects.push_back(claim_template(gpus(1, costly), std::to_string(index)));
  }
  for (const int first : {0, 100, 200, 300}) {
    objects.push_back(slice({.devices = 100, .first = first, .slices = 4}));
  }
  const Cluster cluster = dra_cluster(objects);
  const ClusterSnapshot snapshot(cluster);
  const PodPtr plain = pod({.spec = from_template()});
  for (int index = 0; index < 5; ++index) {
    EXPECT_TRUE(snapshot.check(*plain, 0).fits());
    const PodPtr costly = pod({.spec = from_template(std::to_string(index))});
    EXPECT_THAT(snapshot.explain(*costly, 0), testing::HasSubstr("too much work"));
  }
  EXPECT_TRUE(snapshot.check(*plain, 0).unknown());
  EXPECT_TRUE(snapshot.check(*pod({.ns = "other", .spec = from_template()}), 0).fits());
}

// Tries every subset of the devices for every alternative. `value` is that of the one constraint, once it has one.
bool solvable(const DeviceProblem& problem, std::size_t request, unsigned used, std::optional<std::int32_t> value) {
  if (request == problem.requests.size()) {
    return true;
  }
  for (const DeviceProblem::Alternative& each : problem.requests[request].alternatives) {
    for (unsigned subset = 0; subset < 1U << problem.taken.size(); ++subset) {
      bool sound = (subset & used) == 0 && static_cast<std::size_t>(std::popcount(subset)) == each.count;
      std::optional<std::int32_t> agreed = value;
      for (std::uint32_t device = 0; sound && device < problem.taken.size(); ++device) {
        const bool chosen = (subset >> device & 1U) != 0;
        sound = !chosen || std::ranges::count(each.devices, device) > 0;
        if (chosen && !each.constraints.empty()) {
          agreed = agreed.value_or(problem.values[0][device]);
          sound = sound && agreed == problem.values[0][device];
        }
      }
      if (sound && solvable(problem, request + 1, used | subset, agreed)) {
        return true;
      }
    }
  }
  return false;
}

DeviceProblem random_problem(std::mt19937& random) {
  constexpr std::uint32_t devices = 6;
  DeviceProblem problem{.requests = std::vector<DeviceProblem::Request>(1 + random() % 3),
                        .taken = std::vector<bool>(devices),
                        .values = {std::vector<std::int32_t>(devices)}};
  std::ranges::generate(problem.values[0], [&random] { return static_cast<std::int32_t>(random() % 2); });
  for (DeviceProblem::Request& request : problem.requests) {
    request.alternatives.resize(1 + random() % 2);
    for (DeviceProblem::Alternative& each : request.alternatives) {
      each.count = 1 + random() % 3;
      each.constraints.resize(random() % 2);
      for (std::uint32_t device = 0; device < devices; ++device) {
        if (random() % 3 != 0) {
          each.devices.push_back(device);
        }
      }
    }
  }
  return problem;
}

TEST(DeviceSearch, FindsASolutionWheneverThereIsOne) {
  std::mt19937 random(1);
  int solved = 0;
  for (int round = 0; round < 2000; ++round) {
    const DeviceProblem problem = random_problem(random);
    std::int64_t work = 0;
    const bool found = search_devices(problem, work).has_value();
    ASSERT_EQ(found, solvable(problem, 0, 0, {})) << round;
    solved += found ? 1 : 0;
  }
  EXPECT_THAT(solved, testing::AllOf(testing::Gt(200), testing::Lt(1800)));
}

TEST(DeviceSearch, RefusesManyLikeRequestsForTooFewLikeDevicesWithinItsSteps) {
  std::string requests;
  for (int index = 0; index < 17; ++index) {
    requests = before_more(requests) + gpus(1, "", "r" + std::to_string(index));
  }
  expect_on_a({{"17 of 16", {slice({.devices = 16}), wanting(requests)}, Rule::Devices}});
}

}  // namespace
}  // namespace bellows::fit::test
