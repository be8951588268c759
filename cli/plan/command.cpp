#include "cli/plan/command.hpp"

#include <algorithm>
#include <iostream>

#include <fmt/core.h>

#include "actors/providers/cloud_provider.hpp"
#include "api/text.hpp"
#include "cli/check/files.hpp"
#include "cli/keda/preview.hpp"
#include "cli/node_plugins.hpp"
#include "cli/plan/faults.hpp"
#include "cli/plan/file_source.hpp"
#include "cli/plan/find_release.hpp"
#include "cli/plan/hpa.hpp"
#include "cli/plan/live_source.hpp"
#include "cli/plan/load.hpp"
#include "cli/plan/nodes.hpp"
#include "cli/plan/options.hpp"
#include "cli/plan/replicas.hpp"
#include "manifests/reader.hpp"

namespace bellows::cli {
namespace {

// Past this, samples start to count as expired, and pods that were starting as started.
constexpr Duration same_moment = 2min;

Exit complain(std::string_view message, Exit status) {
  std::cerr << "bellows: " << printable(message) << "\n";
  return status;
}

// These two must see every pod.
bool spans_namespaces(Controller controller) {
  return controller == Controller::Nodes || controller == Controller::LoadAware;
}

// Empty for all.
std::vector<std::string> chosen_namespaces(const PlanOptions& options) {
  return options.ns.empty() ? options.run.watch_namespaces : std::vector{options.ns};
}

std::set<Controller> controllers_for(Source& source, const PlanOptions& options) {
  if (!options.run.controllers.empty()) {
    return options.run.controllers;
  }
  const auto has = [&source](Kind kind) { return !source.objects(kind).items.empty(); };
  const auto may_have = [&](Kind kind) { return has(kind) || !source.objects(kind).synced; };
  std::set<Controller> controllers{Controller::Hpa};
  if (may_have(Kind::ReplicaPool) || may_have(Kind::VirtualReplicaSet)) {
    controllers.insert(Controller::Replicas);
  }
  if (chosen_namespaces(options).empty()) {
    const std::vector<Kind> kinds = nodes::CloudProvider::chosen(options.run.nodes).kinds();
    if (kinds.empty() || std::ranges::any_of(kinds, has)) {
      controllers.insert(Controller::Nodes);
    }
    if (has(Kind::NodeMetric) || source.node_metrics()) {
      controllers.insert(Controller::LoadAware);
    }
  }
  return controllers;
}

void note_namespaces(Plan& plan, const PlanOptions& options) {
  const std::vector<std::string> chosen = chosen_namespaces(options);
  for (const std::string& ns : chosen) {
    const auto inside = [&ns](const Decision& decision) { return decision.subject.ns == ns; };
    if (plan.complete && std::ranges::none_of(plan.decisions, inside)) {
      plan.unknowns.push_back(fmt::format("Whether {} is the right namespace: nothing in it is decided about.", ns));
    }
  }
  if (!chosen.empty() && options.run.controllers.empty()) {
    plan.unknowns.emplace_back(
        "What nodes and load-aware would do: they must see every namespace. "
        "To plan them, choose no namespace, or add them to --controllers beside -n.");
  }
}

Plan make_plan(AutoscalingSource& source, const PlanOptions& asked, ActorRunner& runner,
               const PolicyEnvironment& policies, const keda::Preview& preview) {
  // One controller's options can depend on which others run, as those of nodes do on load-aware.
  RunOptions options = asked.run;
  options.controllers = controllers_for(source, asked);
  const auto part_of = [&](Controller controller) {
    switch (controller) {
      case Controller::Hpa: {
        Plan part = plan_hpa(source, options.hpa, runner, policies, preview.autoscalers());
        preview.explain(part);
        return part;
      }
      case Controller::Replicas:
        return plan_replicas(source, options, runner.clock().now());
      case Controller::Nodes:
        return plan_nodes(source, options, runner.clock().now());
      case Controller::LoadAware:
        break;
    }
    return plan_load(source, options, runner.clock().now());
  };
  Plan plan;
  for (const Controller controller : options.controllers) {
    Plan part = part_of(controller);
    if (!asked.ns.empty() && !spans_namespaces(controller)) {
      std::erase_if(part.decisions, [&asked](const Decision& decision) { return decision.subject.ns != asked.ns; });
    }
    std::ranges::stable_sort(part.decisions, {}, [](const Decision& decision) {
      return std::tie(decision.subject.kind, decision.subject.ns, decision.subject.name);
    });
    plan.complete = plan.complete && part.complete;
    plan.cost = part.cost ? part.cost : plan.cost;
    std::ranges::move(part.decisions, std::back_inserter(plan.decisions));
    std::ranges::copy_if(part.unknowns, std::back_inserter(plan.unknowns),
                         [&plan](const std::string& each) { return std::ranges::count(plan.unknowns, each) == 0; });
  }
  return plan;
}

// The nodes cost something whoever scales them. What cannot be read for this is no fault of the plan. A cluster
// that merely has metrics gets the report without the load-aware filter, which its scheduler may well not have.
void add_cost(Plan& plan, AutoscalingSource& source, const PlanOptions& options, Now now) {
  if ((!plan.cost || controllers_for(source, options).contains(Controller::LoadAware)) &&
      !options.release.given("--controllers") && options.ns.empty() && options.run.watch_namespaces.empty() &&
      !source.objects(Kind::Node).items.empty() && !source.objects(Kind::Pod).items.empty()) {
    plan.cost = plan_nodes(source, options.run, now).cost;
  }
}

Exit print(Plan plan, const PlanOptions& options) {
  note_namespaces(plan, options);
  std::cout << report(plan, options.format) << std::flush;
  Exit status = std::cout ? Exit::Success : complain("cannot write the plan to standard output", Exit::Failure);
  status = plan.complete ? status : Exit::Failure;
  for (const std::string& invalid : invalid_autoscalers(plan)) {
    status = complain(invalid, Exit::Failure);
  }
  return status;
}

Exit plan_files(PlanOptions& options, ActorRunner& runner, const PolicyEnvironment& policies) {
  if (options.release.named()) {
    return complain("--release is for a live cluster, and cannot be combined with -f", Exit::BadUsage);
  }
  complete_options(options.run, std::nullopt);
  const ReadOptions reading{.ns = options.ns.empty() ? "default" : options.ns,
                            .cluster_api_group = options.run.nodes.cluster_api.group,
                            .note = [](const std::string& note) { complain(note, Exit::Success); }};
  FileSource source(options.run.watch_namespaces, reading.ns);
  check::Inventory inventory;
  Decoder decoder;
  keda::ScaledObjects scaled_objects;
  bool empty = true;
  const auto take = [&](const Manifest& each) {
    empty = false;
    source.add(each);
    add_manifest(inventory, decoder, each, reading.ns);
    scaled_objects.add(each, reading.ns);
  };
  if (const Result<void> read = read_manifests(options.files, take, reading); !read || empty) {
    return complain(read ? "the input holds no object" : read.error(), Exit::BadUsage);
  }
  const keda::Preview preview(scaled_objects, chosen_namespaces(options), source, policies);
  Plan plan = make_plan(source, options, runner, policies, preview);
  add_cost(plan, source, options, runner.clock().now());
  for (const ObjectPtr& autoscaler : preview.autoscalers()) {
    inventory.add(autoscaler);
  }
  explain_unusable_metrics(plan, inventory, source, {Kind::Pod});
  if (const auto taken = source.newest_sample();
      taken && !options.now && runner.clock().wall() - *taken > same_moment) {
    plan.unknowns.push_back(fmt::format(
        "What has happened since the newest sample. To plan for that moment, add --now {}.", format_time(*taken)));
  }
  return print(std::move(plan), options);
}

// Returns what it did, in sentences.
std::vector<std::string> take_flags(const Release& release, PlanOptions& options) {
  std::set<Controller>& controllers = options.run.controllers;
  const bool narrowed = !chosen_namespaces(options).empty();
  const bool chose_controllers = !controllers.empty();
  std::vector<std::string> notes =
      options.release.take(release, options.ns.empty() && std::ranges::none_of(controllers, spans_namespaces));
  if (narrowed && !chose_controllers && std::erase_if(controllers, spans_namespaces) > 0) {
    notes.emplace_back("nodes and load-aware are left out, because they must see every namespace.");
  }
  return notes;
}

Exit plan_live(PlanOptions& options, ActorRunner& runner) {
  RunOptions wanted = options.run;
  if (wanted.controllers.empty()) {
    wanted.controllers.insert(Controller::Nodes);  // Only that one has a use for a management cluster.
  }
  const Result<Clusters> clusters = find_clusters(wanted);
  if (!clusters) {
    return complain(clusters.error(), Exit::BadUsage);
  }
  complete_options(options.run, clusters->workload.config.own_namespace);
  LiveSource source(runner, *clusters, options.run);
  if (const Result<void> reached = source.reach(); !reached) {
    return complain("cannot read the cluster: " + reached.error(), Exit::Failure);
  }
  const Result<ReleaseSearch> search = find_release(source, options.release, chosen_namespaces(options));
  if (!search) {
    return complain(search.error(), Exit::Failure);
  }
  std::vector<std::string> notes = search->release ? take_flags(*search->release, options) : search->notes;
  // The user may have no rights outside it.
  if (options.run.watch_namespaces.empty() && std::ranges::none_of(options.run.controllers, spans_namespaces)) {
    options.run.watch_namespaces = chosen_namespaces(options);
  }
  // The release's flags may have changed the policies' settings.
  const Result<PolicyEnvironment> policies = options.run.policies.environment();
  if (!policies) {
    return complain(policies.error(), Exit::BadUsage);
  }
  keda::ScaledObjects scaled_objects;
  if (options.run.controllers.empty() || options.run.controllers.contains(Controller::Hpa)) {
    const auto add = [&scaled_objects](const check::Document& document) { scaled_objects.add(document); };
    std::ranges::move(keda::list_scaled_objects(source, chosen_namespaces(options), add), std::back_inserter(notes));
  }
  const keda::Preview preview(scaled_objects, chosen_namespaces(options), source, *policies);
  Plan plan = make_plan(source, options, runner, *policies, preview);
  plan.notes = std::move(notes);
  check::Inventory inventory;
  explain_unusable_metrics(plan, inventory, source, hpa::View::kinds());
  const std::vector<std::string> problems = source.problems();
  plan.complete = plan.complete && problems.empty();
  add_cost(plan, source, options, runner.clock().now());
  Exit status = print(std::move(plan), options);
  for (const std::string& problem : problems) {
    status = complain("the plan is not complete: " + problem, Exit::Failure);
  }
  return status;
}

Exit plan(PlanOptions& options) {
  log::configure(log::Level::Error, log::Format::Text);
  const Result<PolicyEnvironment> policies =
      options.run.check().and_then([&options] { return connect_plugins(options.run.nodes); }).and_then([&options] {
        return options.run.policies.environment();
      });
  if (!policies) {
    return complain(policies.error(), Exit::BadUsage);
  }
  for (const std::string& warning : options.run.warnings) {
    complain(warning, Exit::Success);
  }
  ActorRunner runner(options.now.value_or(SystemClock().wall()));
  const Exit status = options.files.empty() ? plan_live(options, runner) : plan_files(options, runner, *policies);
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
