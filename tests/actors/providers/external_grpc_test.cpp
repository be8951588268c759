#include <cmath>

#include "tests/actors/providers/fake_cloud.hpp"

namespace bellows::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const Match changes_to_the_cloud{.verb = Match::Verb::Write, .path_has = grpc_path};

class ExternalGrpc : public FakeCloud {
 protected:
  void give_options(const std::function<void(protos::cloud::Options&)>& edit) {
    server.serve<protos::cloud::OptionsQuery>("NodeGroupGetOptions", [edit](const protos::cloud::OptionsQuery& query) {
      protos::cloud::OptionsAnswer answer;
      *answer.mutable_options() = query.defaults();
      if (query.id() == "spare") {
        edit(*answer.mutable_options());
      }
      return answer;
    });
  }

  // The empty node of "spare" would go, and "pool" must still grow.
  void expect_only_spare_is_stopped(std::string_view reason, std::string_view text) {
    add_pod("web", "3", "", R"({"spec":{"nodeSelector":{"kubernetes.io/hostname":"none"}}})");
    add_pod("big-0", "3");
    add_pod("big-1", "3");
    start("a");
    simulation.advance(90s);
    EXPECT_THAT(calls, ElementsAre("pool +1"));
    EXPECT_TRUE(has_step("spare", reason, text));
    EXPECT_TRUE(has_step("spare-0", reason, text));
  }
};

TEST_F(ExternalGrpc, AGroupGrowsAndShrinksWithOnlyTheMethodsThatAreRequired) {
  add_pod("web", "3");
  start("a");
  simulation.advance(1min);
  const Decision raise = decisions("a", "pool").at(0);
  EXPECT_EQ(std::tuple(raise.subject.kind, raise.desired, raise.applied), std::tuple(Kind::NodeGroup, 2, true));

  api.remove(shop(Kind::Pod, "web"));
  add_pod("small", "100m", "pool-1");
  simulation.advance(10min);
  EXPECT_THAT(evicted, ElementsAre("small"));
  EXPECT_THAT(calls, ElementsAre("pool +1", "delete pool-1"));
  EXPECT_EQ(api.count({.path_has = "cluster.x-k8s.io"}), 0);
}

TEST_F(ExternalGrpc, AStandbyAndADryRunChangeNothing) {
  start("a");
  ASSERT_TRUE(await_leader("a"));
  options.nodes.external_grpc.transport = grpc_over(api.connect("standby"), simulation);
  start("b");
  options.client.dry_run = true;
  options.nodes.external_grpc.transport = grpc_over(api.connect("dry"), simulation);
  start("c");
  add_pod("web", "3");
  simulation.advance(1min);
  EXPECT_THAT(calls, ElementsAre("pool +1"));
  EXPECT_EQ(api.count({.client = "standby"}), 0);
  EXPECT_GT(api.count({.client = "dry"}), 0);
}

TEST_F(ExternalGrpc, AChangeWhoseAnswerIsLostIsReadBackAndNotRepeated) {
  api.inject(changes_to_the_cloud, fault::LoseReply{});
  add_pod("web", "3");
  start("a");
  simulation.advance(1min);
  EXPECT_TRUE(decisions("a", "pool").at(0).applied);
  api.remove(shop(Kind::Pod, "web"));
  ASSERT_TRUE(await([this] { return calls.size() == 2; }, 2min));
  simulation.advance(50s);
  EXPECT_TRUE(tainted("pool-1"));
  simulation.advance(10min);
  EXPECT_THAT(calls, ElementsAre("pool +1", "delete pool-1"));
}

TEST_F(ExternalGrpc, NoOtherGroupGrowsWhileASlowIncreaseMayYetBeApplied) {
  add_cloud_group("spare", 1);
  add_pod("lodger", "3", "spare-0");
  api.inject(changes_to_the_cloud, fault::Late{20s}, 1);
  add_pod("web", "3");
  start("a");
  simulation.advance(2min);
  EXPECT_EQ(calls.size(), 1);
}

TEST_F(ExternalGrpc, ANodeWhoseDeletionNeverArrivedIsGivenBack) {
  add_cloud_group("spare", 1);
  api.inject(changes_to_the_cloud, fault::Hang{});
  start("a");
  ASSERT_TRUE(await([this] { return api.count(changes_to_the_cloud) == 1; }, 2min));
  simulation.advance(110s);
  EXPECT_TRUE(tainted("spare-0"));
  simulation.advance(30s);
  EXPECT_FALSE(tainted("spare-0"));
  EXPECT_EQ(api.count(changes_to_the_cloud), 1);
}

TEST_F(ExternalGrpc, AnotherGroupGrowsWhileADeletionIsInDoubt) {
  add_cloud_group("spare", 2);
  add_pod("lodger", "3", "spare-0");
  options.nodes.settings.scale_up.expanders = {"priority"};
  api.put(resource_of(Kind::ConfigMap).path("system", "cluster-autoscaler-priority-expander"),
          R"({"data":{"priorities":"9: [spare]\n1: [pool]"}})");
  api.inject(changes_to_the_cloud, fault::Hang{}, 1);
  start("a");
  ASSERT_TRUE(await([this] { return api.count(changes_to_the_cloud) == 1; }, 2min));
  add_pod("web", "3");
  simulation.advance(30s);
  EXPECT_THAT(calls, ElementsAre("pool +1"));
}

TEST_F(ExternalGrpc, ANodeIsDeletedThoughItsGroupListsMoreInstancesThanItsTarget) {
  add_cloud_group("spare", 2);
  add_pod("lodger", "3", "spare-0");
  groups["spare"].target = 1;
  start("a");
  simulation.advance(1min);
  EXPECT_THAT(calls, ElementsAre("delete spare-1"));
}

TEST_F(ExternalGrpc, ErrorsAboutSeveralGroupsStopNoOther) {
  for (const char* id : {"a", "b", "c", "d"}) {
    add_cloud_group(id, 0);
  }
  const auto of_those = [](const ApiRequest& request) { return !request.body.ends_with("pool"); };
  api.inject({.path_has = "NodeGroupTargetSize", .where = of_those}, fault::Answer{{.status = 200, .grpc = {14}}});
  add_pod("web", "3");
  start("a");
  simulation.advance(1min);
  EXPECT_THAT(calls, ElementsAre("pool +1"));
  EXPECT_TRUE(has_step("c", "ProviderUnavailable", "Unavailable"));
}

TEST_F(ExternalGrpc, APriceThatIsNotAnsweredIsInDoubtAndStopsNoScaleUp) {
  api.inject({.path_has = "PricingNodePrice"}, fault::Answer{{.status = 200, .grpc = {14}}});
  add_pod("web", "3");
  start("a");
  simulation.advance(1min);
  EXPECT_THAT(calls, ElementsAre("pool +1"));
  EXPECT_TRUE(has_step("pool", "InvalidPrice", "PricingNodePrice has not been answered"));
}

TEST_F(ExternalGrpc, ANewLeaderDoesNotRepeatARaiseToTheMinimumThatIsStillUnderWay) {
  options.nodes.settings.scale_up.enforce_min_size = true;
  options.nodes.external_grpc.timeout = 30s;
  server.serve<protos::cloud::Empty>("NodeGroups", [](const protos::cloud::Empty& /*request*/) {
    protos::cloud::Groups answer;
    protos::cloud::Group& group = *answer.add_groups();
    group.set_id("pool");
    group.set_min_size(2);
    group.set_max_size(5);
    return answer;
  });
  api.inject(changes_to_the_cloud, fault::Delay{28s}, 1);
  start("b");
  ASSERT_TRUE(await([this] { return api.count(changes_to_the_cloud) == 1; }));
  kill("b");
  start("a");
  simulation.advance(70s);
  EXPECT_THAT(calls, ElementsAre("pool +1"));
}

TEST_F(ExternalGrpc, ANewLeaderKnowsAnInstanceThatIsEndingByTheLowerTarget) {
  add_cloud_group("spare", 1);
  start("b");
  ASSERT_TRUE(await([this] { return !calls.empty(); }, 2min));
  kill("b");
  start("a");
  simulation.advance(55s);
  EXPECT_TRUE(leading("a") && tainted("spare-0"));
  simulation.advance(10min);
  EXPECT_THAT(calls, ElementsAre("delete spare-0"));
}

TEST_F(ExternalGrpc, AnIncreaseThatBringsNoInstanceIsTakenBack) {
  creates_instances = false;
  add_pod("web", "3");
  start("a");
  simulation.advance(4min);
  EXPECT_THAT(calls, ElementsAre("pool +1", "pool -1"));
}

TEST_F(ExternalGrpc, AnInstanceThatNeverRegistersIsDeletedUnlessItMayBeAnotherClusters) {
  boots = false;
  add_cloud_group("theirs", 2);
  add_pod("web", "3");
  start("a");
  simulation.advance(4min);
  EXPECT_THAT(calls, ElementsAre("pool +1", "delete pool-1"));
}

TEST_F(ExternalGrpc, NothingShrinksWhileItCannotBeReachedAndThatIsSaid) {
  add_cloud_group("spare", 1);
  start("a");
  simulation.advance(12s);
  const FakeApi::FaultId outage = api.inject({.client = "provider"}, fault::Hang{});
  simulation.advance(5min);
  EXPECT_FALSE(tainted("spare-0"));
  EXPECT_TRUE(has_step("*", "ProviderUnavailable", "Refresh"));
  api.lift(outage);
  simulation.advance(1min);
  EXPECT_THAT(calls, ElementsAre("delete spare-0"));
}

TEST_F(ExternalGrpc, AnErrorNowAndThenDoesNotRestartTheTimers) {
  options.nodes.settings.group_defaults.unneeded_time = 10min;
  add_cloud_group("spare", 1);
  start("a");
  for (int minute = 0; minute < 12; ++minute) {
    api.inject({.client = "provider", .path_has = minute % 2 == 0 ? "Refresh" : "Nodes"}, fault::CutOff{}, 1);
    simulation.advance(1min);
  }
  EXPECT_THAT(calls, ElementsAre("delete spare-0"));
}

TEST_F(ExternalGrpc, ANegativeSizeStopsOnlyItsGroup) {
  add_cloud_group("spare", 1);
  groups["spare"].target = -3;
  expect_only_spare_is_stopped("InvalidProviderAnswer", "target size of -3");
}

TEST_F(ExternalGrpc, AnInstanceInTwoGroupsStopsOnlyThose) {
  add_cloud_group("spare", 1);
  groups["twin"] = {1, {"spare-0"}};
  expect_only_spare_is_stopped("InvalidProviderAnswer", "in both spare and twin");
}

TEST_F(ExternalGrpc, AThresholdThatIsNoNumberStopsOnlyItsGroup) {
  add_cloud_group("spare", 1);
  give_options([](protos::cloud::Options& given) { given.set_utilization_threshold(NAN); });
  expect_only_spare_is_stopped("InvalidProviderAnswer", "thresholds of nan");
}

TEST_F(ExternalGrpc, AGroupThatScalesAllOrNothingIsLeftAlone) {
  add_cloud_group("spare", 1);
  give_options([](protos::cloud::Options& given) { given.set_zero_or_max(true); });
  expect_only_spare_is_stopped("UnsupportedOption", "zeroOrMaxNodeScaling");
}

TEST_F(ExternalGrpc, AGroupsOwnUnneededTimeCounts) {
  add_cloud_group("spare", 1);
  give_options([](protos::cloud::Options& given) {
    given.clear_unneeded_time();
    given.mutable_unneeded_time_v134()->set_nanoseconds(Duration(5min).count());
  });
  start("a");
  simulation.advance(290s);
  EXPECT_THAT(calls, IsEmpty());
  simulation.advance(30s);
  EXPECT_THAT(calls, ElementsAre("delete spare-0"));
}

TEST_F(ExternalGrpc, AnInstanceIsNotDeletedWhileAReadyNodeOfItsGroupHasAnotherId) {
  add_cloud_group("spare", 1);
  add_pod("lodger", "3", "spare-0");
  groups["spare"] = {2, {"spare-0", "alias-of-spare-1"}};
  add_node("spare-1");
  server.serve<protos::cloud::GroupQuery>("NodeGroupForNode", [this](const protos::cloud::GroupQuery& /*query*/) {
    if (api.count({.path_has = "NodeGroupForNode"}) == 1) {
      throw std::runtime_error("throttled");
    }
    protos::cloud::GroupAnswer answer;
    answer.mutable_group()->set_id("spare");
    return answer;
  });
  start("a");
  simulation.advance(10min);
  EXPECT_THAT(calls, IsEmpty());
  EXPECT_TRUE(has_step("spare", "InvalidProviderAnswer", "spare-1"));
}

TEST_F(ExternalGrpc, TheProvidersGpuLabelIsWhatTheLimitsGoBy) {
  api.patch(node_path("pool-0"), R"({"metadata":{"labels":{"cloud/gpu":"t4"}},
      "status":{"capacity":{"nvidia.com/gpu":"1"},"allocatable":{"nvidia.com/gpu":"1"}}})");
  server.serve<protos::cloud::Empty>("GPULabel", [](const protos::cloud::Empty& /*request*/) {
    protos::cloud::GpuLabel answer;
    answer.set_label("cloud/gpu");
    return answer;
  });
  server.serve<protos::cloud::GroupId>("NodeGroupTemplateNodeInfo", [](const protos::cloud::GroupId& /*request*/) {
    protos::cloud::Template answer;
    (*answer.mutable_node()->mutable_metadata()->mutable_labels())["cloud/gpu"] = "t4";
    (*answer.mutable_node()->mutable_status()->mutable_capacity())["cpu"].set_text("4");
    return answer;
  });
  options.nodes.settings.limits.gpus["t4"] = {0, 1};
  add_pod("web", "3");
  start("a");
  simulation.advance(1min);
  EXPECT_THAT(calls, IsEmpty());
  EXPECT_TRUE(has_step("web", "ResourceLimitReached"));
}

}  // namespace
}  // namespace bellows::test
