#include "tests/simulation/run.hpp"

#include <algorithm>

#include "api/text.hpp"
#include "cli/run_options.hpp"
#include "policies/cluster_api/view.hpp"
#include "policies/nodes/view.hpp"
#include "tests/simulation/convergence.hpp"
#include "tests/simulation/fault_injector.hpp"
#include "tests/simulation/invariant_checker.hpp"

namespace bellows::test {
namespace {

constexpr Duration time_of_faults = 10min;
constexpr Duration time_to_converge = 20min;
// For a paused leader to be replaced, the last mute watch to be noticed and the longest window to run out twice, since
// a workload whose pods are not all ready may shrink in two steps.
constexpr Duration time_to_shrink = 80s + 150s + 2 * 180s;
// Longer than it takes an unneeded node to go.
constexpr Duration time_at_rest = 90s;

// The waits are short, so that ten minutes hold several rounds of growing and shrinking.
cli::RunOptions brisk_options() {
  cli::RunOptions options;
  options.controllers = {Controller::Hpa, Controller::Replicas, Controller::Nodes};
  options.election.ns = "system";
  options.hpa.native = hpa::NativeMode::Manage;
  options.hpa.settings.cpu_initialization_period = 20s;
  options.hpa.settings.initial_readiness_delay = 5s;
  options.nodes.write_status = false;  // Writing its YAML would take a sixth of the time.
  nodes::Settings& nodes = options.nodes.settings;
  nodes.group_defaults.unneeded_time = 20s;
  nodes.group_defaults.utilization_threshold = 0.4;  // A node with one pod may go, and one with two may not.
  nodes.health.initial_backoff = 1min;
  nodes.health.max_backoff = 2min;
  nodes.scale_down.delay_after_add = 30s;
  nodes.scale_down.delay_after_failure = 30s;
  nodes.scale_down.recheck_timeout = 30s;
  return options;
}

class Run {
 public:
  Run(std::uint64_t seed, Tracing tracing)
      : provider_(seed % 4 == 0 ? Provider::ExternalGrpc : Provider::ClusterApi),
        replacing_(seed % 3 == 0),
        simulation_(seed),
        results_(simulation_, tracing) {
    log::redirect([this](std::string_view line) { logged(line); });
    std::vector<Kind> kinds = nodes::View::kinds(options_.nodes.settings, std::nullopt);
    std::ranges::copy(nodes::ClusterApiView::kinds(), std::back_inserter(kinds));
    for (const Kind kind : kinds) {
      if (!api_.route(resource_of(kind).path())) {
        api_.serve({.resource = resource_of(kind), .has_scale = kind == Kind::MachineDeployment});
      }
    }
    api_.observe({.departed = [this](const ApiRequest& request) { departed(request); },
                  .stored = [this](const FakeStore::Event& event, const ApiRequest* cause) { stored(event, cause); }});
    // Each has its own stream of chance, so that a change to the product leaves a seed's story much as it was.
    Random& random = simulation_.random();
    cluster_.emplace(simulation_, api_, stored_, random.next());
    if (provider_ == Provider::ExternalGrpc) {
      options_.nodes.cloud_provider = nodes::external_grpc_provider;
      serve_cloud_provider(grpc_server_, api_, stored_, *cluster_);
    }
    if (replacing_) {
      options_.nodes.settings.replacement.enabled = true;
      options_.nodes.settings.scale_up.expanders = {"price"};
      // The last time is after the demand has stopped changing, so that every eviction is judged.
      for (const Duration time : {Duration{0s}, time_of_faults / 2, time_of_faults + 4min}) {
        simulation_.after(time, [this] { cluster_->turn_prices(); });
      }
    }
    demand_.emplace(simulation_, api_, stored_, *cluster_, random.next());
    fault_injector_.emplace(simulation_, api_, replicas_, invariants_.leader(), results_, provider_, random.next());
    keep_running(2 + static_cast<int>(random.below(2)));
  }

  ~Run() { std::ranges::for_each(replicas_, &Replica::crash); }

  Outcome play() {
    try {
      simulation_.advance(time_of_faults);
      results_.note("the faults stop");
      fault_injector_->stop();
      demand_->stop_changing();
      await_convergence();
    } catch (const Spinning& error) {
      results_.fail(Check::Convergence, error.what());
    }
    results_.count("foreign clusters", cluster_->has_foreign_cluster() ? 1 : 0);
    results_.count("machines replaced", cluster_->machines_replaced());
    return results_.outcome();
  }

 private:
  // As a Deployment of Bellows would.
  void keep_running(int count) {
    simulation_.after(5s, [this, count] { keep_running(count); });
    while (std::ranges::count_if(replicas_, &Replica::alive) < count) {
      options_.election.identity = fmt::format("bellows-{}", replicas_.size());
      results_.note("{} starts", options_.election.identity);
      replicas_.emplace_back(simulation_, api_, options_, [this](Replica& replica, const HttpRequest& write) {
        invariants_.decided(replica.name(), write, replica.api_wire().observed_resources(), replica.waking_time());
        fault_injector_->writes(replica, write);
      });
    }
  }

  void await_convergence() {
    const Instant limit = simulation_.boot() + time_to_converge;
    const Instant shrunk_by = simulation_.boot() + time_to_shrink;
    changed_at_ = simulation_.boot();
    const Instant earliest = simulation_.boot() + (replacing_ ? 5min : 0min);
    while (simulation_.boot() < earliest || unfinished_work(stored_, *demand_) ||
           simulation_.boot() < changed_at_ + time_at_rest) {
      if (simulation_.boot() >= limit) {
        return results_.fail(Check::Convergence, unfinished_work(stored_, *demand_).value_or("it never comes to rest"));
      }
      if (const auto finding = spare_replicas(stored_, *demand_); finding && simulation_.boot() >= shrunk_by) {
        results_.fail(Check::Starvation, *finding);
      }
      invariants_.check_failover(stored_);
      simulation_.advance(10s);
    }
  }

  void departed(const ApiRequest& request) {
    results_.note("{} sends {} {} {}", request.client, to_string(request.method), request.target,
                  printable(request.body, SIZE_MAX));
    results_.count("gRPC changes", request.method == Method::Post && request.path.starts_with(grpc_path) ? 1 : 0);
    results_.count("replacements", request.body.find("ScaleDown") != std::string::npos &&
                                           request.body.find("replacing ") != std::string::npos
                                       ? 1
                                       : 0);
    invariants_.departed(request);
  }

  void stored(const FakeStore::Event& event, const ApiRequest* cause) {
    results_.note("stored for {}: {} {} {}", cause != nullptr ? cause->client : "the cluster", event.type, event.key,
                  event.object);
    const Json object = parser_.parse(event.object).value();
    if (plural_of(event) == "leases") {
      return invariants_.lease_stored(object, *cause);
    }
    if (!stored_.apply(event, object)) {
      return;
    }
    changed_at_ = simulation_.boot();
    invariants_.changed(event, before_, stored_, cause);
    for (const auto& [name, replicas] : before_.deployments) {
      if (stored_.deployments.at(name) < replicas) {
        invariants_.app_shrunk(name, demand_->apps().at(name), replicas, stored_.deployments.at(name));
      }
    }
    before_.apply(event, object);
  }

  void logged(std::string_view line) {
    // A line begins with the real time.
    line.remove_prefix(line.find(' ') + 1);
    results_.note("logged: {}", line);
    if (line.find(" crashed, and restarts") != std::string_view::npos) {
      results_.fail(Check::Convergence, std::string(line));
    }
  }

  std::list<Replica> replicas_;
  cli::RunOptions options_ = brisk_options();
  Provider provider_;
  bool replacing_;
  Simulation simulation_;
  FakeApi api_{simulation_};
  FakeGrpcServer grpc_server_{api_};
  CheckResults results_;
  JsonParser parser_;
  StoredObjects stored_;
  StoredObjects before_;  // One change behind, while that change is judged.
  Instant changed_at_{};
  InvariantChecker invariants_{simulation_, results_, provider_, replacing_};
  std::optional<Cluster> cluster_;
  std::optional<Demand> demand_;
  std::optional<FaultInjector> fault_injector_;
};

}  // namespace

Outcome run_seed(std::uint64_t seed, Tracing tracing) { return Run(seed, tracing).play(); }

}  // namespace bellows::test
