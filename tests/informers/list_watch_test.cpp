#include "tests/informers/fixture.hpp"

namespace bellows::test {
namespace {

using enum CacheState;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Match page_after(const std::string& name) {
  return {.where = [name](const ApiRequest& request) { return request.parameter("continue").ends_with(name); }};
}

std::string padded(std::size_t bytes) {
  return fmt::format(R"({{"metadata":{{"annotations":{{"padding":"{}"}}}}}})", std::string(bytes, 'x'));
}

TEST(List, FollowsPagesEvenEmptyOnesAndWatchesFromTheListsVersion) {
  Fixture fixture({.server = {.max_page_items = 2}});
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    fixture.touch(name);
  }
  fixture.api.put(resource_of(Kind::Deployment).path("shop", "moves-the-version"), "{}");
  fixture.api.inject(lists, fault::Answer{json_response(R"({"metadata":{"resourceVersion":"7","continue":"7 &"}})")},
                     1);
  ASSERT_TRUE(fixture.reaches(Live));

  EXPECT_THAT(fixture.seen->news(), ElementsAre("+a", "+b", "+c", "+d", "+e"));
  EXPECT_THAT(fixture.seen->states, ElementsAre(Syncing, Live));
  EXPECT_TRUE(std::ranges::all_of(fixture.seen->batches,
                                  [](const Changes& each) { return each.synced == (each.state == Live); }));
  const std::vector<ApiRequest> pages = fixture.api.requests(lists);
  ASSERT_EQ(pages.size(), 4);
  EXPECT_EQ(pages[1].parameter("continue"), "7 &");
  EXPECT_TRUE(
      std::ranges::none_of(pages, [](const ApiRequest& page) { return page.query.contains("resourceVersion"); }));
  EXPECT_EQ(fixture.api.requests(watches).at(0).parameter("resourceVersion"), "7");
}

TEST(List, StartsOverAndPublishesNothingWhenALaterPageFails) {
  const std::map<std::string, HttpResponse> cases{
      {"expired", status_response(410, "Expired", "too old")},
      {"cut short", json_response(R"({"metadata":{"resourceVersion":"4"},"items":[{"meta)")},
      {"not a list", json_response("{}")},
      {"from a proxy", {.status = 502, .body = "<html>Bad Gateway</html>"}},
      {"404 for a built-in resource", no_such_resource()},
  };
  for (const auto& [name, response] : cases) {
    SCOPED_TRACE(name);
    Fixture fixture({.server = {.max_page_items = 1}});
    for (const char* pod : {"a", "b", "c"}) {
      fixture.touch(pod);
    }
    fixture.api.inject(page_after("b"), fault::Answer{response}, 1);
    fixture.simulation.advance(500ms);
    EXPECT_EQ(fixture.api.count(lists), 3);
    EXPECT_THAT(fixture.seen->view, IsEmpty());
    EXPECT_FALSE(fixture.seen->synced);

    fixture.api.remove(fixture.path("a"));
    ASSERT_TRUE(fixture.reaches(Live));
    EXPECT_THAT(fixture.seen->news(), ElementsAre("+b", "+c"));
  }
}

TEST(Watch, GivesTheSameEventsWhereverTheStreamIsSplit) {
  const std::string stream = "{\"a\":\"żółć\"}\n\n{\"b\":2}\r\n{\"unfinished\"";
  for (std::size_t cut = 0; cut <= stream.size(); ++cut) {
    WatchFramer framer;
    std::vector<std::string> lines;
    for (const std::string& part : {stream.substr(0, cut), stream.substr(cut)}) {
      framer.append(part);
      while (const std::optional<std::string_view> line = framer.next().value()) {
        lines.emplace_back(*line);
      }
    }
    EXPECT_THAT(lines, ElementsAre("{\"a\":\"żółć\"}", "{\"b\":2}")) << cut;
    EXPECT_TRUE(framer.inside_event());
  }

  Fixture fixture({.server = {.max_chunk_bytes = 1}});
  fixture.run_live();
  fixture.api.put(fixture.path("a"), R"({"metadata":{"annotations":{"note":"żółć"}}})");
  fixture.touch("a");
  fixture.api.remove(fixture.path("a"));
  fixture.simulation.advance(1s);
  EXPECT_THAT(fixture.seen->news(), ElementsAre("+a", "~a", "-a"));
  EXPECT_EQ(fixture.api.count(), 2);
}

TEST(Watch, CarriesLargeEventsAndLongStreamsWithoutReconnecting) {
  Fixture fixture;
  fixture.run_live();
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    fixture.api.put(fixture.path(name), padded(std::size_t{2} << 20));
  }
  fixture.touch("f");
  fixture.simulation.advance(1s);
  EXPECT_THAT(fixture.seen->news(), ElementsAre("+a", "+b", "+c", "+d", "+e", "+f"));
  EXPECT_EQ(fixture.api.count(), 2);
}

TEST(Watch, TakesAnEventOf16MiBAndNoMore) {
  WatchFramer framer;
  framer.append(std::string(WatchFramer::max_event_bytes, 'x') + "\n");
  EXPECT_EQ(framer.next().value().value().size(), std::size_t{16} << 20);
  framer.append(std::string(WatchFramer::max_event_bytes + 1, 'x'));
  EXPECT_FALSE(framer.next());
}

TEST(Watch, RelistsAfterWhatItCannotReadOrTrust) {
  const std::map<std::string, std::string> cases{
      {"not valid JSON", "<html>\n"},
      {"its type is \"ODD\"", "{\"type\":\"ODD\",\"object\":{}}\n"},
      {"object.metadata: is required", "{\"type\":\"BOOKMARK\",\"object\":{}}\n"},
      {"limit of 16 MiB", std::string(WatchFramer::max_event_bytes + 1, 'x')},
      {"etcd", "{\"type\":\"ERROR\",\"object\":" + status_response(500, "InternalError", "etcd").body + "}\n"},
  };
  for (const auto& [cause, bytes] : cases) {
    SCOPED_TRACE(cause);
    Fixture fixture;
    fixture.touch("a");
    fixture.run_live();
    fixture.api.write_to_watches(bytes);
    ASSERT_TRUE(fixture.reaches(Stale, 1s));
    EXPECT_THAT(fixture.status->report().problem, HasSubstr(cause));
    ASSERT_TRUE(fixture.reaches(Live));
    EXPECT_EQ(fixture.api.count(lists), 2);
    EXPECT_THAT(fixture.seen->news(), IsEmpty());
  }
}

TEST(List, ThatASubscriberAsksForMakesTheCacheStaleOnlyIfItIsSlow) {
  Fixture fixture;
  fixture.run_live();
  fixture.seen->feed->catch_up({Kind::Pod}, 1);
  fixture.simulation.advance(10s);
  EXPECT_THAT(fixture.seen->states, ElementsAre(Live));

  const FakeApi::FaultId slow = fixture.api.inject(lists, fault::Hold{});
  fixture.seen->feed->catch_up({Kind::Pod}, 2);
  ASSERT_TRUE(fixture.reaches(Stale, 6s));
  EXPECT_THAT(fixture.status->report().problem, HasSubstr("closed for a fresh list"));
  fixture.api.lift(slow);
  EXPECT_TRUE(fixture.reaches(Live, 5s));
}

TEST(Watch, ResumesFromTheLastWholeEventWhenCutInsideOne) {
  for (const auto cut : {&FakeApi::drop_watches, &FakeApi::end_watches}) {
    Fixture fixture;
    fixture.run_live();
    fixture.touch("a");
    const std::uint64_t last_whole = fixture.api.version();
    fixture.api.write_to_watches(R"({"type":"ADDED","object":{"metadata":{"resourceVersion":"99")");
    (fixture.api.*cut)({});
    fixture.touch("b");
    fixture.simulation.advance(3s);
    EXPECT_EQ(fixture.api.requests(watches).at(1).parameter("resourceVersion"), std::to_string(last_whole));
    EXPECT_EQ(fixture.api.count(lists), 1);
    EXPECT_THAT(fixture.seen->news(), ElementsAre("+a", "+b"));
    EXPECT_THAT(fixture.seen->states, ElementsAre(Live, Stale, Live));
  }
}

TEST(Watch, IsRenewedFromItsBookmarkWithNoListAndNoNews) {
  Fixture fixture({.server = {.bookmark_interval = 1min}});
  fixture.run_live();
  const std::size_t batches = fixture.seen->batches.size();
  fixture.api.compact();
  fixture.simulation.advance(1h);
  const std::vector<ApiRequest> made = fixture.api.requests(watches);
  ASSERT_GE(made.size(), 6);
  EXPECT_EQ(made.back().parameter("resourceVersion"), std::to_string(fixture.api.version()));
  for (const ApiRequest& watch : made) {
    EXPECT_THAT(std::stoi(watch.parameter("timeoutSeconds")), testing::AllOf(testing::Ge(90), testing::Le(120)));
  }
  EXPECT_EQ(fixture.api.count(lists), 1);
  EXPECT_EQ(fixture.seen->batches.size(), batches);
  EXPECT_THAT(fixture.simulation.log(), IsEmpty());
  EXPECT_LE(fixture.simulation.boot() - fixture.status->report().last_contact.value(), 1min);
}

TEST(Watch, RelistsAfter410AndReportsWhatHappenedInTheGap) {
  for (const bool as_status : {true, false}) {
    SCOPED_TRACE(as_status ? "as a status" : "as an event");
    Fixture fixture;
    for (const char* name : {"changed", "deleted", "kept", "recreated"}) {
      fixture.touch(name);
    }
    fixture.run_live();
    fixture.api.end_watches();
    fixture.touch("added");
    fixture.touch("changed");
    fixture.api.remove(fixture.path("deleted"));
    fixture.api.remove(fixture.path("recreated"));
    fixture.touch("recreated");
    if (as_status) {
      fixture.api.inject(watches, fault::Answer{status_response(410, "Gone", "too old")}, 1);
    } else {
      fixture.api.compact();
    }
    ASSERT_TRUE(fixture.reaches(Stale, 1s));
    ASSERT_TRUE(fixture.reaches(Live));
    EXPECT_THAT(fixture.seen->news(), ElementsAre("+added", "~changed", "-deleted", "-recreated", "+recreated"));
  }
}

TEST(Watch, ResumesWithoutAListAfterARefusedConnectionOr429) {
  for (const Fault& fault : {Fault(fault::CutOff{}), Fault(fault::Answer{status_response(429, "", "slow down")})}) {
    Fixture fixture;
    fixture.run_live();
    fixture.api.end_watches();
    fixture.api.inject(watches, fault, 3);
    fixture.touch("a");
    ASSERT_TRUE(fixture.reaches(Stale, 1s));
    ASSERT_TRUE(fixture.reaches(Live));
    EXPECT_THAT(fixture.seen->news(), ElementsAre("+a"));
    EXPECT_EQ(fixture.api.count(lists), 1);
  }
}

TEST(Watch, WaitsOutARetryAfterOfUpToAMinute) {
  for (const int status : {429, 503}) {
    for (const auto& [asked, waited] : {std::pair{5s, 5s}, {60s, 60s}, {86'400s, 60s}}) {
      SCOPED_TRACE(fmt::format("{} asks for {}s", status, asked.count()));
      Fixture fixture;
      HttpResponse refusal = status_response(status, "", "not now");
      refusal.retry_after = asked;
      fixture.api.inject(watches, fault::Answer{refusal}, 1);
      fixture.simulation.advance(waited + 1s);
      const std::vector<ApiRequest> made = fixture.api.requests();
      ASSERT_GE(made.size(), 3);
      EXPECT_GE(made[2].at - made[1].at, waited);
    }
  }
}

TEST(Watch, BacksOffFurtherEachTimeItIsClosedAtOnceAndForgetsAfterTwoGoodMinutes) {
  Fixture fixture;
  fixture.api.inject(watches, fault::Answer{json_response("")}, 8);
  ASSERT_TRUE(fixture.simulation.advance_until([&] { return fixture.api.count(watches) == 9; }, 10min));
  const std::vector<ApiRequest> made = fixture.api.requests(lists);
  ASSERT_EQ(made.size(), 9);
  Duration shortest = 800ms;
  for (std::size_t at = 1; at < made.size(); ++at) {
    EXPECT_GE(made[at].at - made[at - 1].at, shortest);
    EXPECT_LE(made[at].at - made[at - 1].at, 2 * shortest + 100ms);
    shortest = std::min<Duration>(2 * shortest, 30s);
  }

  fixture.simulation.advance(2min);
  fixture.api.write_to_watches("junk\n");
  fixture.simulation.advance(2s);
  EXPECT_EQ(fixture.api.count(lists), 10);
}

TEST(Watch, IsStaleWhenItsRenewalHangs) {
  Fixture fixture;
  fixture.run_live();
  fixture.api.inject(watches, fault::Hang{}, 1);
  fixture.api.end_watches();
  ASSERT_TRUE(fixture.reaches(Stale, 6s));
  EXPECT_TRUE(fixture.reaches(Live, 35s));
}

TEST(Watch, IsLiveAgainOnlyOnceASlowReplayHasArrived) {
  Fixture fixture({.server = {.min_latency = 400ms, .max_latency = 400ms}});
  fixture.run_live();
  fixture.api.drop_watches();
  ASSERT_TRUE(fixture.simulation.advance_until([&] { return fixture.api.count(watches) == 2; }, 2s));
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    fixture.simulation.advance(700ms);
    fixture.touch(name);
    EXPECT_EQ(fixture.seen->states.back(), Stale);
  }
  ASSERT_TRUE(fixture.reaches(Live, 2s));
  EXPECT_EQ(fixture.seen->view.size(), 5);
}

TEST(Watch, IsLiveAgainEvenIfEventsNeverPause) {
  Fixture fixture;
  fixture.run_live();
  fixture.api.drop_watches();
  for (int step = 0; step < 60; ++step) {
    fixture.touch("busy");
    fixture.simulation.advance(100ms);
  }
  EXPECT_THAT(fixture.seen->states, ElementsAre(Live, Stale, Live));
}

TEST(Informer, ConvergesAfterTheServerRestartsOrIsRestoredToALowerVersion) {
  for (const bool restored : {false, true}) {
    SCOPED_TRACE(restored ? "restored" : "restarted");
    Fixture fixture;
    fixture.touch("old");
    const std::uint64_t backup = fixture.api.version();
    fixture.touch("new");
    fixture.run_live();
    const FakeApi::FaultId down = fixture.api.inject({}, fault::CutOff{});
    fixture.simulation.advance(20s);
    if (restored) {
      fixture.api.restore(backup);
    } else {
      fixture.api.remove(fixture.path("new"));
      fixture.api.compact();
    }
    fixture.api.lift(down);
    fixture.simulation.advance(7min);
    EXPECT_THAT(fixture.seen->news(), ElementsAre("-new"));
    EXPECT_EQ(fixture.seen->states.back(), Live);
  }
}

TEST(Informer, FollowsACustomResourceThatComesAndGoes) {
  Fixture fixture({.kind = Kind::PodAutoscaler});
  fixture.api.withdraw(resource_of(fixture.kind));
  fixture.simulation.advance(55s);
  EXPECT_THAT(fixture.seen->states, ElementsAre(Syncing, Absent));
  EXPECT_TRUE(fixture.seen->synced);
  EXPECT_EQ(fixture.api.count(), 6);
  EXPECT_THAT(fixture.simulation.log(), ElementsAre(HasSubstr("has no podautoscalers.bellows.dev")));

  for (int round = 0; round < 2; ++round) {
    fixture.api.serve({resource_of(fixture.kind)});
    fixture.touch("a");
    ASSERT_TRUE(fixture.reaches(Live, 11s));
    fixture.api.mute_watches();
    fixture.api.withdraw(resource_of(fixture.kind));
    ASSERT_TRUE(fixture.reaches(Absent));
    EXPECT_THAT(fixture.seen->news(), ElementsAre("+a", "-a"));
  }
  for (const Changes& batch : fixture.seen->batches) {
    EXPECT_TRUE(batch.state != Absent ||
                std::ranges::none_of(batch.items, [](const Change& each) { return !!each.after; }));
  }
}

TEST(Informer, SaysOnceWhichVerbIsForbiddenAndGoesOnWhenItIsGranted) {
  for (const auto& [verb, match] : std::map<std::string, Match>{{"list", lists}, {"watch", watches}}) {
    SCOPED_TRACE(verb);
    Fixture fixture({.kind = Kind::Deployment});
    fixture.touch("a");
    const FakeApi::FaultId forbidden = fixture.api.inject(match, fault::Forbid{});
    fixture.simulation.advance(5min);
    EXPECT_THAT(fixture.seen->states, ElementsAre(Syncing, Forbidden));
    EXPECT_EQ(fixture.seen->synced, verb == "watch");
    EXPECT_THAT(fixture.simulation.log(), ElementsAre(HasSubstr("not allowed to " + verb + " deployments.apps")));
    fixture.api.lift(forbidden);
    ASSERT_TRUE(fixture.reaches(Live));
    EXPECT_THAT(fixture.seen->news(), ElementsAre("+a"));
    EXPECT_EQ(fixture.status->report().problem, "");
  }
}

TEST(Informer, StaysForbiddenThroughAnOutageIfItHasNeverListed) {
  Fixture fixture({.kind = Kind::Deployment});
  const FakeApi::FaultId forbidden = fixture.api.inject(lists, fault::Forbid{});
  ASSERT_TRUE(fixture.reaches(Forbidden));
  fixture.api.lift(forbidden);
  fixture.api.inject({}, fault::Answer{status_response(503, "", "down")});
  fixture.simulation.advance(5min);
  EXPECT_THAT(fixture.seen->states, ElementsAre(Syncing, Forbidden));
  EXPECT_THAT(fixture.status->report().problem, HasSubstr("down"));
}

TEST(Informer, NeverTakesARefusalForAnEmptyList) {
  for (const auto& [status, state] :
       std::map<int, CacheState>{{401, Stale}, {403, Forbidden}, {404, Stale}, {503, Stale}}) {
    SCOPED_TRACE(status);
    Fixture fixture;
    fixture.touch("a");
    fixture.run_live();
    fixture.api.inject({}, fault::Answer{status_response(status, "", "no")});
    fixture.api.end_watches();
    fixture.simulation.advance(5min);
    EXPECT_THAT(fixture.seen->states, ElementsAre(Live, state));
    EXPECT_THAT(fixture.seen->news(), IsEmpty());
    EXPECT_LE(fixture.simulation.log().size(), 2);
  }
}

TEST(Informer, LeavesAnUnreachableServerToTheClientsOneLine) {
  Fixture fixture;
  fixture.api.inject({}, fault::CutOff{});
  fixture.simulation.advance(5min);
  EXPECT_THAT(fixture.simulation.log(), ElementsAre(HasSubstr("cannot reach")));
  EXPECT_THAT(fixture.status->report().problem, HasSubstr("refuses connections"));
}

TEST(Informer, KeepsCountsAndReportsOnceAnObjectThatItCannotUse) {
  Fixture fixture;
  fixture.touch("bad");
  fixture.run_live();
  fixture.api.put(fixture.path("bad"),
                  R"({"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1K"}}}]}})");
  fixture.api.patch(fixture.path("bad"), R"({"status":{"phase":"Running"}})");
  fixture.api.write_to_watches("{\"type\":\"ADDED\",\"object\":{\"metadata\":{\"resourceVersion\":\"4\"}}}\n");
  fixture.touch("good");
  fixture.simulation.advance(1s);
  EXPECT_EQ(fixture.api.count(lists), 1);
  fixture.api.write_to_watches("junk\n");
  fixture.simulation.advance(10s);
  EXPECT_FALSE(fixture.seen->view.at("shop/bad")->usable());
  EXPECT_TRUE(fixture.seen->view.at("shop/good")->usable());
  EXPECT_EQ(fixture.status->report().objects, 2);
  EXPECT_EQ(fixture.status->report().unusable, 1);
  EXPECT_EQ(fixture.logged("Pod shop/bad cannot be used: spec.containers[0].resources.requests.cpu"), 1);
  EXPECT_EQ(fixture.logged("cannot be identified"), 1);

  fixture.touch("bad");
  fixture.simulation.advance(1s);
  EXPECT_EQ(fixture.status->report().unusable, 0);
}

TEST(Informer, IsOnlyAsGoodAsItsWorstNamespaceAndRelistsThatOneAlone) {
  Fixture fixture({.namespaces = {"a", "b", "a", "c"}});
  for (const char* ns : {"a", "b", "c", "unwatched"}) {
    fixture.touch(ns, ns);
  }
  const FakeApi::FaultId slow = fixture.api.inject({.path_has = "/b/"}, fault::Hold{});
  fixture.simulation.advance(2s);
  EXPECT_FALSE(fixture.seen->synced);
  fixture.api.lift(slow);
  fixture.run_live();
  EXPECT_EQ(fixture.seen->view.size(), 3);

  fixture.api.end_watches({.path_has = "/b/"});
  fixture.api.remove(fixture.path("b", "b"));
  fixture.api.compact();
  ASSERT_TRUE(fixture.reaches(Stale));
  EXPECT_THAT(fixture.status->report().problem, HasSubstr("pods in namespace b"));
  ASSERT_TRUE(fixture.reaches(Live));
  EXPECT_THAT(fixture.seen->news(), ElementsAre("-b"));
  EXPECT_EQ(fixture.api.count(lists), 4);
}

}  // namespace
}  // namespace bellows::test
