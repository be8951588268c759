#include "cli/plan/command.hpp"

#include <algorithm>
#include <iostream>

#include <fmt/core.h>

#include "api/text.hpp"
#include "cli/manifests/reader.hpp"
#include "cli/plan/file_source.hpp"
#include "cli/plan/hpa.hpp"
#include "cli/plan/live_source.hpp"
#include "cli/plan/load.hpp"
#include "cli/plan/nodes.hpp"
#include "cli/plan/options.hpp"
#include "cli/plan/replicas.hpp"
#include "policies/nodes/cluster_api/provider.hpp"

namespace bellows::cli {
namespace {

// Past this, samples start to count as expired, and pods that were starting as started.
constexpr Duration same_moment = 2min;

Exit complain(std::string_view message, Exit status) {
  std::cerr << "bellows: " << printable(message) << "\n";
  return status;
}

std::set<Controller> controllers_for(Source& source, const RunOptions& options) {
  if (!options.controllers.empty()) {
    return options.controllers;
  }
  const auto has = [&source](Kind kind) { return !source.objects(kind).items.empty(); };
  std::set<Controller> controllers{Controller::Hpa};
  if (has(Kind::ReplicaPool) || has(Kind::VirtualReplicaSet)) {
    controllers.insert(Controller::Replicas);
  }
  // The other two must see every pod.
  if (options.watch_namespaces.empty()) {
    if (std::ranges::any_of(nodes::ClusterApiProvider::kinds(), has)) {
      controllers.insert(Controller::Nodes);
    }
    if (has(Kind::NodeMetric) || source.node_metrics()) {
      controllers.insert(Controller::LoadAware);
    }
  }
  return controllers;
}

Plan make_plan(AutoscalingSource& source, const RunOptions& options, Workbench& workbench,
               const PolicyEnvironment& policies) {
  const auto part_of = [&](Controller controller) {
    switch (controller) {
      case Controller::Hpa:
        return plan_hpa(source, options.hpa, workbench, policies);
      case Controller::Replicas:
        return plan_replicas(source, options, workbench.clock().now());
      case Controller::Nodes:
        return plan_nodes(source, options, workbench.clock().now());
      case Controller::LoadAware:
        break;
    }
    return plan_load(source, options, workbench.clock().now());
  };
  Plan plan;
  for (const Controller controller : controllers_for(source, options)) {
    Plan part = part_of(controller);
    std::ranges::stable_sort(part.decisions, {}, [](const Decision& decision) {
      return std::tie(decision.subject.kind, decision.subject.ns, decision.subject.name);
    });
    std::ranges::move(part.decisions, std::back_inserter(plan.decisions));
    std::ranges::copy_if(part.unknowns, std::back_inserter(plan.unknowns),
                         [&plan](const std::string& each) { return std::ranges::count(plan.unknowns, each) == 0; });
  }
  return plan;
}

Exit print(const Plan& plan, PlanFormat format) {
  std::cout << report(plan, format) << std::flush;
  return std::cout ? Exit::Success : complain("cannot write the plan to standard output", Exit::Failure);
}

Exit plan_files(PlanOptions& options, Workbench& workbench, const PolicyEnvironment& policies) {
  complete_options(options.run, std::nullopt);
  FileSource source(options.run);
  const Result<void> read = read_manifests(
      options.files, [&source](const Manifest& each) { source.add(each.api_version, each.kind, each.json); });
  if (!read) {
    return complain(read.error(), Exit::BadUsage);
  }
  Plan plan = make_plan(source, options.run, workbench, policies);
  if (const auto taken = source.newest_sample(); taken && !options.now && workbench.clock().wall() - *taken > same_moment) {
    plan.unknowns.push_back(
        fmt::format("What has happened since the newest sample. To plan for that moment, add --now {}.", format_time(*taken)));
  }
  return print(plan, options.format);
}

Exit plan_live(PlanOptions& options, Workbench& workbench, const PolicyEnvironment& policies) {
  RunOptions wanted = options.run;
  if (wanted.controllers.empty()) {
    wanted.controllers.insert(Controller::Nodes);  // Only that one has a use for a management cluster.
  }
  const Result<Clusters> clusters = find_clusters(wanted);
  if (!clusters) {
    return complain(clusters.error(), Exit::BadUsage);
  }
  complete_options(options.run, clusters->workload.config.own_namespace);
  LiveSource source(workbench, *clusters, options.run);
  if (const Result<void> reached = source.reach(); !reached) {
    return complain("cannot read the cluster: " + reached.error(), Exit::Failure);
  }
  Exit status = print(make_plan(source, options.run, workbench, policies), options.format);
  for (const std::string& problem : source.problems()) {
    status = complain("the plan is not complete: " + problem, Exit::Failure);
  }
  return status;
}

Exit plan(PlanOptions& options) {
  log::configure(log::Level::Error, log::Format::Text);
  const Result<PolicyEnvironment> policies =
      options.run.check().and_then([&options] { return options.run.policies.environment(); });
  if (!policies) {
    return complain(policies.error(), Exit::BadUsage);
  }
  for (const std::string& warning : options.run.warnings) {
    complain(warning, Exit::Success);
  }
  Workbench workbench(options.now.value_or(SystemClock().wall()));
  const Exit status =
      options.files.empty() ? plan_live(options, workbench, *policies) : plan_files(options, workbench, *policies);
  // Nothing can interrupt a policy that hangs, so no destructor waits for one.
  std::_Exit(static_cast<int>(status));
}

}  // namespace

Command plan_command() {
  const auto options = std::make_shared<PlanOptions>();
  return {"plan", "Say what every controller would do now, and why, writing nothing", options->flags(),
          [options] { return plan(*options); }};
}

}  // namespace bellows::cli
