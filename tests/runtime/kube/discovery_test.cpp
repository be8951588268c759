#include "runtime/kube/discovery.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "runtime/kube/client_actor.hpp"
#include "tests/support/fake_api.hpp"

namespace bellows::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Mapping octopus(std::string version, bool scalable = true) {
  return {{"sea.example.com", std::move(version), "octopodes", "Octopus"}, scalable};
}

struct DiscoveryTest : testing::Test {
  using Mappings = Result<std::vector<Mapping>>;
  using Versions = Result<std::vector<std::string>>;

  DiscoveryTest() {
    const ApiClient::Address client = supervisor.spawn<ClientActor>(
        {"client"}, api.connect("bellows"), std::make_shared<LeaseGate>(simulation), ClientSettings{});
    spawn_bare(supervisor, {"asker"},
               [this, client](Context& context) { discovery.emplace(context, Api(context, client)); });
    simulation.settle();
  }

  void serve(const Mapping& mapping) { api.serve({.resource = mapping.resource, .has_scale = mapping.scalable}); }

  Mappings resources(const std::string& group = "sea.example.com", const std::string& kind = "Octopus") {
    std::optional<Mappings> answer;
    discovery->resources(group, kind, [&answer](Mappings found) { answer = std::move(found); });
    EXPECT_TRUE(simulation.advance_until([&answer] { return answer.has_value(); }, 1min));
    return answer.value();
  }

  Versions versions(const std::string& group = "sea.example.com") {
    std::optional<Versions> answer;
    discovery->versions(group, [&answer](Versions found) { answer = std::move(found); });
    EXPECT_TRUE(simulation.advance_until([&answer] { return answer.has_value(); }, 1min));
    return answer.value();
  }

  Simulation simulation;
  FakeApi api{simulation};
  Supervisor supervisor{simulation.scheduler(), simulation, 1};
  std::optional<Discovery> discovery;
  const Fault unavailable = fault::Answer{status_response(503, "ServiceUnavailable", "no endpoints")};
};

TEST_F(DiscoveryTest, MapsAKindToItsResourcesAndNeverToASubresource) {
  serve(octopus("v2"));
  serve(octopus("v1", false));
  EXPECT_THAT(resources().value(), ElementsAre(octopus("v2"), octopus("v1", false)));
  EXPECT_THAT(resources("", "Pod").value(), ElementsAre(Mapping{resource_of(Kind::Pod)}));
  EXPECT_THAT(resources("apps", "Scale").value(), IsEmpty());
}

TEST_F(DiscoveryTest, PutsThePreferredVersionFirstWithOneRequest) {
  api.handle("/apis/sea", [](const ApiRequest&) {
    return json_response(R"({"versions":[{"version":"v3"},{"version":"v2"},{"version":"v1"}],
                             "preferredVersion":{"version":"v2"}})");
  });
  EXPECT_THAT(versions().value(), ElementsAre("v2", "v3", "v1"));
  simulation.advance(1h);
  EXPECT_TRUE(versions());
  EXPECT_EQ(api.count(), 1);
}

TEST_F(DiscoveryTest, SharesOneLoadAndRemembersIt) {
  int answered = 0;
  for (int asker = 0; asker < 50; ++asker) {
    discovery->resources("apps", "Deployment", [&](const Mappings& found) { answered += found->size() == 1 ? 1 : 0; });
    discovery->versions("apps", [&](const Versions& found) { answered += found->size() == 1 ? 1 : 0; });
  }
  simulation.advance(1h);
  EXPECT_EQ(answered, 100);
  EXPECT_THAT(resources("apps", "StatefulSet").value(), testing::SizeIs(1));
  EXPECT_EQ(api.count(), 2);
}

TEST_F(DiscoveryTest, ReloadsAfterAMissOrAnInvalidationAtMostOnceIn10Seconds) {
  EXPECT_THAT(resources().value(), IsEmpty());
  serve(octopus("v1"));
  simulation.advance(10s - 1ms);
  EXPECT_THAT(resources().value(), IsEmpty());
  EXPECT_THAT(versions().value(), IsEmpty());
  EXPECT_EQ(api.count(), 1);
  simulation.advance(1ms);
  EXPECT_THAT(resources().value(), ElementsAre(octopus("v1")));

  api.withdraw(octopus("v1").resource);
  discovery->invalidate("sea.example.com");
  EXPECT_THAT(resources().value(), ElementsAre(octopus("v1")));
  EXPECT_EQ(api.count(), 3);
  simulation.advance(10s);
  EXPECT_THAT(resources().value(), IsEmpty());
}

TEST_F(DiscoveryTest, CallsABrokenGroupUnavailableAndKeepsItsLastGoodMapping) {
  serve(octopus("v1"));
  const std::vector<Fault> faults{unavailable, fault::Forbid{}, fault::Answer{json_response("<html>")},
                                  fault::Answer{json_response("{}")}};
  EXPECT_THAT(resources().value(), ElementsAre(octopus("v1")));
  for (const char* broken : {"sea.example.com", "sea.example.com/v1"}) {
    for (const Fault& fault : faults) {
      simulation.advance(10s);
      const FakeApi::FaultId id = api.inject({.path_has = broken}, fault);
      discovery->invalidate("sea.example.com");
      EXPECT_THAT(resources().value(), ElementsAre(octopus("v1")));
      EXPECT_THAT(resources("sea.example.com", "Squid").error(), HasSubstr(fmt::format("{} is unavailable", broken)));
      api.lift(id);
    }
  }
  simulation.advance(10s);
  EXPECT_THAT(resources("sea.example.com", "Squid").value(), IsEmpty());
}

TEST_F(DiscoveryTest, LetsOneBrokenVersionFailAlone) {
  serve(octopus("v2"));
  serve(octopus("v1"));
  api.inject({.path_has = "sea.example.com/v2"}, unavailable);
  api.inject({.path_has = "land.example.com"}, unavailable);
  EXPECT_THAT(resources().value(), ElementsAre(octopus("v1")));
  EXPECT_THAT(versions("land.example.com").error(), HasSubstr("unavailable: no endpoints"));
}

TEST_F(DiscoveryTest, AnswersOthersWhileAResourceListHangs) {
  serve(octopus("v1"));
  api.inject({.path_has = "sea.example.com/v1"}, fault::Hang{});
  std::optional<Mappings> hung;
  discovery->resources("sea.example.com", "Octopus", [&hung](Mappings found) { hung = std::move(found); });
  EXPECT_THAT(versions().value(), ElementsAre("v1"));
  EXPECT_THAT(resources("apps", "Deployment").value(), testing::SizeIs(1));
  EXPECT_FALSE(hung);
  simulation.advance(31s);
  EXPECT_THAT(hung.value().error(), HasSubstr("unavailable"));
}

TEST_F(DiscoveryTest, RefusesAGroupThatIsNoDnsNameWithoutAsking) {
  for (const std::string& group :
       std::vector<std::string>{"..", "apps/v1", "a?b", "%2e", "Apps", "a\nb", std::string(254, 'a')}) {
    EXPECT_THAT(resources(group).error(), HasSubstr("is not a valid API group"));
    EXPECT_FALSE(versions(group));
  }
  EXPECT_EQ(api.count(), 0);
}

TEST_F(DiscoveryTest, ForgetsMadeUpGroupsBeforeRealOnes) {
  EXPECT_TRUE(resources("apps", "Deployment"));
  for (int group = 0; group < 300; ++group) {
    EXPECT_THAT(versions(fmt::format("g{}.example.com", group)).value(), IsEmpty());
  }
  EXPECT_TRUE(versions("g0.example.com"));
  EXPECT_EQ(api.count({.path_has = "/g0."}), 2);
  EXPECT_TRUE(resources("apps", "Deployment"));
  EXPECT_EQ(api.count({.path_has = "/apps"}), 2);
}

}  // namespace
}  // namespace bellows::test
