#include "cli/command_line.hpp"

#include <sstream>

#include <gtest/gtest.h>

#include "cli/run_options.hpp"
#include "tests/runtime/config/scratch_directory.hpp"

namespace bellows::cli {
namespace {

struct Parsed {
  RunOptions options;
  Exit exit{};
  std::string out;
  std::string errors;
};

Parsed parse(std::vector<std::string> flags) {
  Parsed parsed;
  std::ostringstream out;
  std::ostringstream errors;
  const auto check = [&] {
    const Result<void> checked = parsed.options.check();
    errors << (checked ? "" : checked.error() + "\n");
    return checked ? Exit::Success : Exit::BadUsage;
  };
  flags.insert(flags.begin(), "run");
  parsed.exit = dispatch({{"run", "", parsed.options.flags(), check}}, std::move(flags), out, errors);
  parsed.out = out.str();
  parsed.errors = errors.str();
  return parsed;
}

TEST(CommandLine, AValueFollowsAnEqualsSignOrASpaceAndTheLastOneWins) {
  const Parsed parsed =
      parse({"--horizontal-pod-autoscaler-sync-period=1m30s", "--native-hpa", "off", "--native-hpa=manage",
             "--watch-namespaces=a, b,a", "--kube-client-qps", "7.5", "--address=:9090", "--admin-address=off"});
  ASSERT_EQ(parsed.exit, Exit::Success) << parsed.errors;
  EXPECT_EQ(parsed.options.hpa.poll(), 90s);
  EXPECT_EQ(parsed.options.hpa.native, hpa::NativeMode::Manage);
  EXPECT_EQ(parsed.options.watch_namespaces, (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(parsed.options.client.qps, 7.5);
  EXPECT_EQ(parsed.options.probe_address->port, 9090);
  EXPECT_FALSE(parsed.options.admin_address);
}

TEST(CommandLine, ABooleanIsBareOrTakesTrueOrFalse) {
  EXPECT_TRUE(parse({"--dry-run"}).options.client.dry_run);
  EXPECT_TRUE(parse({"--dry-run=true"}).options.client.dry_run);
  EXPECT_FALSE(parse({"--leader-elect=false"}).options.leader_elect);
  for (const auto& [yes, no] : {std::pair("True", "False"), {"TRUE", "FALSE"}, {"1", "0"}, {"t", "f"}, {"T", "F"}}) {
    const Parsed parsed = parse({std::string("--dry-run=") + yes, std::string("--leader-elect=") + no});
    EXPECT_TRUE(parsed.options.client.dry_run && !parsed.options.leader_elect) << yes << parsed.errors;
  }
}

TEST(CommandLine, RepeatingAFlagThatHoldsOneValueIsWarnedOf) {
  for (const std::string flag :
       {"--native-hpa=off", "--dry-run", "--kubeconfig=a", "--namespace=a", "--controllers=hpa",
        "--metrics-poll-interval=1s", "--prometheus-url=http://a", "--expander=random"}) {
    const Parsed parsed = parse({flag, flag});
    EXPECT_EQ(parsed.exit, Exit::Success);
    EXPECT_EQ(parsed.errors,
              "bellows: warning: " + flag.substr(0, flag.find('=')) + " is given 2 times, and only the last counts\n");
  }
  EXPECT_NE(parse({"--kube-api-qps=1", "--kube-client-qps=2"}).errors, "");
  for (const std::string flag : {"--watch-namespaces=a", "--startup-taint=a", "--policy-setting=a=b"}) {
    EXPECT_EQ(parse({flag, flag}).errors, "");
  }
}

TEST(CommandLine, AnUnknownCommandIsNamedAndStrayArgumentsKeepTheirOrder) {
  std::ostringstream errors;
  EXPECT_EQ(dispatch({{"run"}, {"plan"}}, {"get", "hpa", "web"}, errors, errors), Exit::BadUsage);
  EXPECT_EQ(errors.str(), "bellows: unknown command \"get\"; the commands are run, plan (see --help)\n");
  EXPECT_EQ(parse({"one", "--two", "three"}).errors, "bellows: not expected: one --two three (see --help)\n");
}

TEST(CommandLine, AnEmptyValueDoesNotSwallowTheNextFlag) {
  const Parsed parsed = parse({"--kubeconfig=", "--dry-run"});
  EXPECT_EQ(parsed.options.kubeconfig, std::nullopt);
  EXPECT_TRUE(parsed.options.client.dry_run);
}

TEST(CommandLine, BadUsageIsOneLineThatNamesTheFlagAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"--no-such-flag=1", "not expected"},
      {"--metrics-poll-interval=15", "not a duration"},
      {"--metrics-poll-interval=0s", "is not from 10ms"},
      {"--horizontal-pod-autoscaler-tolerance=nan", "not a number"},
      {"--kube-api-burst=1.5", "not a whole number"},
      {"--controllers=hpa,vpa", "\"vpa\" is not one of"},
      {"--controllers=", "at least one"},
      {"--dry-run=yes", "not one of true, false"},
      {"--namespace=../x\ny", "not a name"},
      {"--admin-address=8080", "8080"},
      {"--expander=priority,priority", "priority"},
      {"--expander=cheapest", "cheapest"},
      {"--replace-budget=many", "many"},
      {"--replace-min-saving=15", "15"},
      {"--price-per-core=-1", "-1"},
      {"--cloud-provider=aws", "only clusterapi"},
      {"--nodes=1:10:workers", "not expected"},
      {"--cores-total=10:5", "below the minimum"},
      {"--gpu-total=a100", "two whole numbers"},
      {"--drain-priority-config=1:5,1:9", "given twice"},
      {"--node-group-auto-discovery=asg:tag=x", "clusterapi"},
      {"--prometheus-url=metrics:9090", "http:// or https://"},
      {"--prometheus-namespaces=*", "needs --prometheus-url"},
      {"--prometheus-namespaces=team-*", "not a name"},
      {"--prometheus-bearer-token-file=token", "needs an https"},
      {"--policy-endpoint=queue", "expected NAME=URL"},
      {"--policy-endpoint=prometheus=http://127.0.0.1:1", "belongs to"},
      {"--policy-setting==1", "expected KEY=VALUE"},
      {"--leader-elect-lease-duration=15.5s", "whole seconds"},
      {"--leader-elect-lease-duration=10s", "longer than"},
      {"--leader-elect-retry-period=9s", "1.2 times"}};
  for (const auto& [flag, cause] : cases) {
    const Parsed parsed = parse({flag});
    SCOPED_TRACE(parsed.errors);
    EXPECT_EQ(parsed.exit, Exit::BadUsage) << flag;
    EXPECT_NE(parsed.errors.find(flag.substr(0, flag.find('='))), std::string::npos);
    EXPECT_NE(parsed.errors.find(cause), std::string::npos);
    EXPECT_EQ(parsed.errors.find('\n'), parsed.errors.size() - 1);
  }
}

TEST(CommandLine, ClusterAutoscalersArgumentsWorkAndTheIdleOnesAreWarnedOf) {
  const Parsed parsed =
      parse({"--controllers=nodes", "--cloud-provider=clusterapi", "--expander=priority,least-waste", "--v=4",
             "--logtostderr", "--gpu-total=a100:1:8", "--ignore-taint=a", "--startup-taint=b",
             "--expendable-pods-priority-cutoff", "-5", "--drain-priority-config=-10:5,100:60"});
  ASSERT_EQ(parsed.exit, Exit::Success) << parsed.errors;
  const nodes::Settings& settings = parsed.options.nodes.settings;
  EXPECT_EQ(settings.scale_up.expanders, (std::vector<std::string>{"priority", "least-waste"}));
  EXPECT_EQ(settings.limits.gpus.at("a100").max, 8);
  EXPECT_EQ(settings.templates.startup_taints, (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(settings.expendable_priority_cutoff, -5);
  EXPECT_EQ(settings.drain.grace_by_priority, (std::map<std::int32_t, std::int32_t>{{-10, 5}, {100, 60}}));
  EXPECT_EQ(parsed.options.warnings.size(), 2);
  EXPECT_EQ(parse({"--controllers=nodes", "--watch-namespaces=a"}).exit, Exit::BadUsage);
}

TEST(CommandLine, ClusterAutoscalersOtherHarmlessFlagsAreAccepted) {
  const Parsed parsed =
      parse({"--controllers=nodes", "--node-deletion-batcher-interval=0s", "--parallel-scale-up", "--profiling=false",
             "--estimator=binpacking", "--max-bulk-soft-taint-time", "3s", "--feature-gates=A=true,B=false",
             "--startup-taint-prefix=example.com/", "--leader-elect-resource-namespace=leases", "--namespace=own"});
  ASSERT_EQ(parsed.exit, Exit::Success) << parsed.errors;
  EXPECT_EQ(parsed.options.warnings.size(), 6);
  EXPECT_EQ(parsed.options.nodes.settings.templates.startup_taint_prefixes, std::vector<std::string>{"example.com/"});
  EXPECT_EQ(parsed.options.lease_ns(), "leases");
  EXPECT_EQ(parse({"--namespace=own"}).options.lease_ns(), "own");
}

TEST(CommandLine, NodeFlagsWithoutTheirControllerAreWarnedOf) {
  EXPECT_EQ(
      parse({"--scan-interval=1s", "--expander=random"}).options.warnings,
      std::vector<std::string>{"--expander, --scan-interval have no effect: --controllers does not include nodes"});
  EXPECT_TRUE(parse({"--scan-interval=1s", "--controllers=hpa,nodes"}).options.warnings.empty());
}

TEST(CommandLine, TheExtenderStartsOnlyOnASoundConfigAndASafeAddress) {
  test::ScratchDirectory files;
  const auto config = [&files](const std::string& name, const std::string& text) {
    return "--load-aware-config=" + files.write(name, text);
  };
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{config("empty.yaml", "# nothing yet\n")}, ""},
      {{config("saved.yaml", "\xEF\xBB\xBF---\r\nusageThresholds:\r\n  cpu: 50 # percent\r\n")}, ""},
      {{config("capitals.yaml", "filterExpiredNodeMetrics: FALSE\nscoreAccordingProdUsage: True")}, ""},
      {{config("typo.yaml", "usageThreshold: {cpu: 50}")}, "typo.yaml: usageThreshold"},
      {{config("range.yaml", "usageThresholds: {cpu: 101}")}, "range.yaml: usageThresholds.cpu"},
      {{config("two.yaml", "estimator: a\n---\nestimator: b")}, "two.yaml: holds 2 YAML documents"},
      {{"--load-aware-config=" + files.path("none.yaml")}, "none.yaml"},
      {{"--watch-namespaces=shop"}, "must see every pod"},
      {{"--extender-address=:8888"}, "off loopback"},
      {{"--extender-address=:8888", "--extender-tls-cert-file=a", "--extender-tls-key-file=b"}, "off loopback"},
      {{"--extender-address=:8888", "--extender-insecure"}, ""},
      {{"--extender-tls-cert-file=a"}, "both or neither"},
      {{"--extender-client-ca-file=a"}, "needs --extender-tls-cert-file"},
      {{"--extender-tls-cert-file=" + files.path("none.crt"), "--extender-tls-key-file=b"}, "none.crt"}};
  for (auto [flags, cause] : cases) {
    flags.emplace_back("--controllers=load-aware");
    const Parsed parsed = parse(flags);
    SCOPED_TRACE(flags.front() + ": " + parsed.errors);
    EXPECT_EQ(parsed.exit, cause.empty() ? Exit::Success : Exit::BadUsage);
    EXPECT_NE(parsed.errors.find(cause), std::string::npos);
    EXPECT_EQ(parsed.errors.find('\n'), parsed.errors.size() - 1);
  }
  EXPECT_EQ(parse(cases[1].first).options.load.args.thresholds.usage[0], 50);
}

TEST(CommandLine, ThePolicyFlagsBecomeThePoliciesEnvironment) {
  const Parsed parsed =
      parse({"--prometheus-url=http://127.0.0.1:1/prom", "--prometheus-namespaces=a, b",
             "--policy-endpoint=queue=http://127.0.0.1:1", "--policy-setting=x=1", "--policy-setting=y=a=b,c"});
  ASSERT_EQ(parsed.exit, Exit::Success) << parsed.errors;
  const PolicyEnvironment environment = parsed.options.policies.environment().value();
  EXPECT_TRUE(environment.endpoints.at("prometheus") && environment.endpoints.at("queue"));
  EXPECT_EQ(environment.settings,
            (std::map<std::string, std::string>{{"prometheus.namespaces", "a,b"}, {"x", "1"}, {"y", "a=b,c"}}));
}

TEST(CommandLine, APrometheusCredentialThatCannotBeUsedStopsTheStart) {
  EXPECT_EQ(parse({"--prometheus-url=http://127.0.0.1:1", "--prometheus-bearer-token-file=t"}).exit, Exit::BadUsage);
  EXPECT_EQ(parse({"--prometheus-url=https://127.0.0.1:1", "--prometheus-client-key-file=k"}).exit, Exit::BadUsage);
  const auto environment = parse({"--prometheus-url=https://127.0.0.1:1", "--prometheus-ca-file=no-such-file"})
                               .options.policies.environment();
  ASSERT_FALSE(environment);
  EXPECT_NE(environment.error().find("no-such-file"), std::string::npos);
}

TEST(CommandLine, HelpListsEachFlagWithItsDefault) {
  const Parsed parsed = parse({"--help"});
  EXPECT_EQ(parsed.exit, Exit::Success);
  EXPECT_NE(parsed.out.find("--status-interval DURATION"), std::string::npos) << parsed.out;
  EXPECT_NE(parsed.out.find("(default 2m0s)"), std::string::npos);
}

}  // namespace
}  // namespace bellows::cli
