#include "cli/process.hpp"

#include <prometheus/registry.h>

#include "actors/election/lease_elector.hpp"
#include "actors/election/sole_leader.hpp"
#include "actors/hpa/hpa_actor.hpp"
#include "actors/replicas/protocol.hpp"
#include "informers/informer_actor.hpp"
#include "policies/hpa/view.hpp"
#include "policies/replicas/view.hpp"
#include "runtime/journal/journal_actor.hpp"
#include "runtime/metrics/metered.hpp"

namespace bellows::cli {

Process::Process(const Outside& outside, const RunOptions& options)
    : clock_(outside.clock),
      options_(options),
      registry_(std::make_shared<prometheus::Registry>()),
      gate_(std::make_shared<LeaseGate>(outside.clock)),
      transport_(metered(outside.api, outside.server, registry_)),
      supervisor_(outside.scheduler, outside.clock, outside.seed),
      elector_(spawn_elector(outside)),
      client_(supervisor_.spawn<ClientActor>({.name = "api-client"}, transport_, gate_, options.client)),
      journal_(supervisor_.spawn<JournalActor>({.name = "journal", .needs = {client_.port()}}, client_, registry_)) {
  if (options.controllers.contains(Controller::Hpa)) {
    spawn_hpa();
  }
  if (options.controllers.contains(Controller::Replicas)) {
    spawn_replicas();
  }
}

Elector::Address Process::spawn_elector(const Outside& outside) {
  const ActorSpec spec{.name = "elector", .own_thread = true};
  if (!options_.leader_elect || options_.client.dry_run) {
    return supervisor_.spawn<SoleLeader>(spec, gate_);
  }
  return supervisor_.spawn<LeaseElector>(spec, metered(outside.lease, outside.server, registry_), gate_,
                                         options_.election);
}

// Controllers that watch the same kind share its informer.
const Informer::Address& Process::informer(Kind kind) {
  if (!informers_.contains(kind)) {
    const Resource& resource = resource_of(kind);
    const InformerConfig config{
        .kind = kind,
        .namespaces = resource.namespaced ? options_.watch_namespaces : std::vector<std::string>{},
        .client = client_,
        .transport = transport_,
        .status = std::make_shared<CacheStatus>(kind)};
    const ActorSpec spec{.name = "informer/" + resource.plural, .needs = {client_.port()}};
    informers_.emplace(kind, supervisor_.spawn<InformerActor>(spec, config));
    caches_.push_back(config.status);
  }
  return informers_.at(kind);
}

ActorSpec Process::prepare(std::string name, const std::vector<Kind>& kinds) {
  ActorSpec spec{.name = std::move(name), .needs = {elector_.port(), client_.port()}};
  for (const Kind kind : kinds) {
    spec.needs.push_back(informer(kind).port());
  }
  return spec;
}

Surroundings Process::surroundings() const {
  return {.informers = informers_,
          .elector = elector_,
          .client = client_,
          .journal = journal_,
          .gate = gate_,
          .registry = registry_,
          .dry_run = options_.client.dry_run};
}

void Process::spawn_hpa() {
  const ActorSpec spec = prepare("hpa", hpa::View::kinds());
  supervisor_.host<ControllerActor>(spec, hpa::controller(surroundings(), options_.hpa));
}

void Process::spawn_replicas() {
  ActorSpec spec = prepare("replica-scheduler", replicas::View::kinds());
  const auto scheduler = supervisor_.host<replicas::PlacementScheduler>(spec, replicas::scheduler(surroundings()));
  spec.name = "pool-autoscaler";
  spec.needs.push_back(scheduler.port());
  supervisor_.host<replicas::PoolAutoscaler>(
      spec, replicas::autoscaler(surroundings(), scheduler, options_.watch_namespaces));
}

AdminSources Process::admin_sources() const {
  return {.identity = options_.election.identity,
          .lease_name = options_.election.name,
          .version = BELLOWS_VERSION,
          .clock = &clock_,
          .actors = [this] { return supervisor_.reports(); },
          .gate = gate_,
          .caches = caches_,
          .journal = journal_,
          .registry = registry_};
}

}  // namespace bellows::cli
