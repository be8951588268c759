#include "actors/nodes/node_loop.hpp"

#include <algorithm>

#include "actors/nodes/expander_call.hpp"
#include "model/reason.hpp"
#include "policies/nodes/taints.hpp"
#include "runtime/random.hpp"

namespace bellows::nodes {
namespace {

// A pod that has been pending for longer is no news, whatever else about it has changed.
constexpr Duration newly_pending_for = 10s;
// Timers that end close together share an iteration.
constexpr Duration shortest_rest = 500ms;

bool newly_pending(const Change& change, const Settings& settings, WallTime now) {
  const PodPtr pod = as<Pod>(change.after);
  return pod && is_pending(*pod, settings) && !(change.before && is_pending(*as<Pod>(change.before), settings)) &&
         (!pod->scheduled || now - pod->scheduled->since <= newly_pending_for);
}

}  // namespace

NodeLoop::NodeLoop(LeaderSession& session, prometheus::Registry& registry, const ProviderActor::Address& provider,
                   View& view, GroupTable& table, const Options& options)
    : session_(session),
      planner_(options.settings, options.ns, session.context().clock().now()),
      groups_(session_, table),
      recorder_(session_, groups_, options),
      telemetry_(registry, options),
      shared_{session_, provider, view, options, planner_, recorder_, groups_, telemetry_},
      removals_(shared_, [this] { look_by(session_.now() + shortest_rest); }),
      iteration_timer_(options.settings, session_.now()) {
  schedule();
}

void NodeLoop::changed(const Changes& changes) {
  const Now now = shared_.now();
  for (const Change& change : changes.items) {
    if (changes.kind == Kind::Pod && newly_pending(change, shared_.options.settings, now.wall)) {
      iteration_timer_.pod_pending(now.boot);
      schedule();
    } else if ((changes.kind == Kind::ProvisioningRequest || changes.kind == Kind::PodTemplate) && !change.before) {
      look_by(now.boot + 100ms);
    }
  }
}

void NodeLoop::look_by(Instant time) {
  iteration_timer_.look_by(time);
  schedule();
}

void NodeLoop::schedule() {
  if (!scale_up_executor_ && !expander_query_) {
    next_ = session_.context().at(iteration_timer_.next(), [this] { iterate(); });
  }
}

void NodeLoop::iterate() {
  if (!session_.lasts()) {
    return;
  }
  const Now now = shared_.now();
  const bool batch_closed = iteration_timer_.begin(now.boot);
  recorder_.set_read_only(reason_not_to_write());
  Iteration iteration =
      planner_.iterate({.view = shared_.view,
                        .under_way = removals_.under_way(),
                        .scale_up_for_pods = batch_closed,
                        .now = now,
                        .random = [this](std::size_t count) { return session_.context().random().below(count); },
                        .has_expander_server = shared_.options.expander != nullptr,
                        .dry_run = recorder_.read_only()});
  expander_query_ = std::exchange(iteration.expander_query, {});
  telemetry_.iterated(iteration, removals_.under_way().size(), session_.now() - now.boot, now.wall);
  groups_.observe(iteration.observed.cluster_state, iteration.replacement.cost, !recorder_.read_only());
  // Requests that are not answered are set aside for a while, so that those behind them are explained too.
  const Instant retry_at = now.boot + shared_.options.settings.requests.initial_backoff;
  record(iteration, recorder_.read_only() ? planner_.dry_run(iteration, retry_at) : iteration.report());
  if (iteration.recheck_at) {
    iteration_timer_.look_by(std::max(*iteration.recheck_at, session_.now() + shortest_rest));
  }

  if (recorder_.read_only()) {
    removals_.suspend();
    began_removal_ = false;
    return finish({});
  }
  write_soft_taints(iteration.scale_down);
  began_removal_ = removals_.start(iteration);
  scale_up_executor_.emplace(shared_, std::move(iteration),
                             [this](ScaleUpExecutor::Outcome outcome) { finish(outcome); });
}

std::optional<Step> NodeLoop::reason_not_to_write() const {
  if (session_.dry_run()) {
    return dry_run_step();
  }
  if (!shared_.options.shares_cluster_autoscaler_lease && shared_.view.cluster_autoscaler_running(session_.now())) {
    return Step{reason::OtherWriter,
                "Nothing is written: cluster-autoscaler holds its Lease. Stop it, and Bellows takes over."};
  }
  return std::nullopt;
}

void NodeLoop::record(const Iteration& iteration, IterationReport report) {
  recorder_.publish_status(iteration.observed.cluster_state, iteration.scale_down.unneeded);
  for (Decision& decision : report.changes) {
    recorder_.record(std::move(decision));
  }
  for (Decision& decision : report.standing) {
    recorder_.record_unless_repeated(std::move(decision));
  }
  for (const PodGroupDecision& decision : report.pods) {
    recorder_.record(decision);
  }
  for (const auto* events : {&iteration.observed.events, &iteration.scale_up.status_events}) {
    for (const Event& event : *events) {
      recorder_.record_status_event(event);
    }
  }
}

// They are only hints to the scheduler. One that fails is planned again by the next iteration.
void NodeLoop::write_soft_taints(const ScaleDownPlan& plan) {
  for (const auto& [nodes, wanted] : {std::pair{&plan.soft_untaint, false}, {&plan.soft_taint, true}}) {
    for (const NodePtr& node : *nodes) {
      if (node->usable() && std::ranges::count(plan.removals, node, &Removal::node) == 0) {
        session_.write(set_candidate_taint(*node, wanted, shared_.now().wall), [](const ApiResult& /*answer*/) {});
      }
    }
  }
}

void NodeLoop::ask_expander() {
  const auto answered = [this](HttpResult result) {
    planner_.expander_answered(best_options_answer(std::move(result)));
    expander_query_.reset();
    iterate();
  };
  shared_.options.expander->send(best_options_request(expander_query_.value()),
                                 shared_.reply_to<HttpResult>(lifetime_, answered));
}

void NodeLoop::finish(ScaleUpExecutor::Outcome outcome) {
  scale_up_executor_.reset();
  if (expander_query_) {
    return ask_expander();
  }
  const Instant now = session_.now();
  iteration_timer_.end(now, outcome.productive || began_removal_);
  if (outcome.decide_again) {
    iteration_timer_.look_by(now + retries_.next());
  } else {
    retries_.reset();
  }
  schedule();
}

}  // namespace bellows::nodes
