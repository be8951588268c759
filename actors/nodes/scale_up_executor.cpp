#include "actors/nodes/scale_up_executor.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "model/reason.hpp"
#include "runtime/kube/decode_answer.hpp"

namespace bellows::nodes {
namespace {

constexpr Duration request_retry = 10s;

}  // namespace

ScaleUpExecutor::ScaleUpExecutor(AutoscalingContext& shared, Iteration iteration, std::function<void(Outcome)> done)
    : shared_(shared),
      iteration_(std::move(iteration)),
      done_(std::move(done)),
      outcome_{.productive = iteration_.picked_request} {
  plan_raises();
  steps_.emplace_back([this] { record_pods(); });
  for (const Repair& repair : iteration_.observed.repairs) {
    if (const auto* stuck = std::get_if<Repair::LowerTarget>(&repair.action)) {
      steps_.emplace_back([this, &repair, stuck] { lower(repair, stuck->to); });
    }
  }
  for (const RequestUpdate& answer : iteration_.request_answers) {
    steps_.emplace_back([this, &answer] { raise_failed_ ? next() : update(answer); });
  }
  for (const RequestUpdate& each : iteration_.request_updates) {
    steps_.emplace_back([this, &each] { update(each); });
  }
  next();
}

void ScaleUpExecutor::plan_raises() {
  std::vector<Raise> raises;
  const auto add = [&](const Increase& increase) {
    const NodeGroupState* group = &iteration_.observed.cluster_state.groups[increase.group];
    auto found = std::ranges::find(raises, group, &Raise::group);
    if (found == raises.end()) {
      found = raises.insert(found, {group, 0, {}});
    }
    found->to = increase.to;
    found->parts.push_back(&increase);
  };
  for (const Expansion& expansion : iteration_.scale_up.expansions) {
    std::ranges::for_each(expansion.increases, add);
  }
  std::ranges::for_each(iteration_.minimums, add);
  std::ranges::for_each(iteration_.replacement.increases, add);
  for (Raise& each : raises) {
    // Later increases were decided on top of earlier ones, so the first failure ends them.
    steps_.emplace_back([this, planned = std::move(each)] { raise_failed_ ? next() : raise(planned); });
  }
}

void ScaleUpExecutor::next() {
  next_ = shared_.session.context().after(0s, [this] {
    if (steps_.empty()) {
      return std::exchange(done_, {})(outcome_);
    }
    const std::function<void()> step = std::move(steps_.front());
    steps_.pop_front();
    step();
  });
}

Resize ScaleUpExecutor::resize(const NodeGroup& group, std::int32_t target, Reply<ResizeResult> handler) const {
  return {shared_.session.term(), group, target, shared_.reply_to<ResizeResult>(lifetime_, std::move(handler))};
}

void ScaleUpExecutor::raise(const Raise& raise) {
  shared_.provider.send(IncreaseSize{resize(*raise.group, raise.to, [this, raise](const ResizeResult& result) {
    result.outcome == WriteOutcome::Applied ? raised(raise) : raise_failed(raise, result);
  })});
}

void ScaleUpExecutor::raised(const Raise& raise) {
  const Now now = shared_.now();
  const std::int32_t added = raise.to - raise.group->target;
  // An iteration that grows a group for a replacement grows none for another reason.
  if (iteration_.replacement.increases.empty()) {
    shared_.planner.scaled_up(raise.group->id, added, now);
  } else {
    shared_.planner.scaled_up_for_replacement(raise.group->id, added, now);
  }
  shared_.telemetry.scaled_up(*raise.group, added, now.wall);
  for (const Increase* part : raise.parts) {
    Decision decision = part->decision;
    decision.applied = true;
    shared_.recorder.record(std::move(decision));
    shared_.recorder.record_status_event(part->announcement);
  }
  grown_.insert(raise.group);
  outcome_.productive = true;
  next();
}

void ScaleUpExecutor::raise_failed(const Raise& raise, const ResizeResult& result) {
  raise_failed_ = true;
  outcome_.productive = !grown_.empty();
  outcome_.decide_again = true;
  if (result.outcome != WriteOutcome::Conflict) {
    const std::string message =
        fmt::format("{} could not be raised to {}: {}", raise.group->id, raise.to, result.error);
    shared_.planner.state_registry().scale_up_failed(raise.group->id, {"apiCallError", message}, shared_.now());
    shared_.telemetry.scale_up_refused(*raise.group);
    Decision decision = raise.parts.back()->decision;
    decision.steps.push_back({decision.reason, decision.message});
    decision.reason = reason::FailedToScaleUpGroup;
    decision.message = message;
    decision.events.clear();
    shared_.recorder.record_status_event({Event::Type::Warning, decision.reason, message});
    shared_.recorder.record(std::move(decision));
  }
  next();
}

void ScaleUpExecutor::record_pods() {
  const std::vector<NodeGroupState>& groups = iteration_.observed.cluster_state.groups;
  for (Expansion& expansion : iteration_.scale_up.expansions) {
    if (std::ranges::all_of(expansion.increases,
                            [&](const Increase& each) { return grown_.contains(&groups[each.group]); })) {
      expansion.triggered.applied = true;
      shared_.recorder.record(expansion.triggered);
    }
  }
  next();
}

void ScaleUpExecutor::lower(const Repair& repair, std::int32_t to) {
  const NodeGroup& group = iteration_.observed.cluster_state.groups[repair.group];
  const auto answered = [this, &repair, &group, to](const ResizeResult& result) {
    Decision decision = decision_about(group.subject(), group.target, to, repair.cause, shared_.now().wall);
    decision.applied = result.outcome == WriteOutcome::Applied;
    if (decision.applied) {
      outcome_.decide_again = true;
    } else {
      decision.steps.push_back({reason::FailedResize, result.error});
    }
    shared_.recorder.record(std::move(decision));
    next();
  };
  shared_.provider.send(DecreaseTargetSize{resize(group, to, answered)});
}

void ScaleUpExecutor::update(const RequestUpdate& update) {
  shared_.session.api().owned_by(lifetime_).write(
      shared_.session.term(), update.write(), [this, &update](const ApiResult& answer) {
        Decision decision = update.decision;
        decision.applied = answer.has_value();
        if (!answer) {
          // Or a request whose status cannot be written would be picked, and count as productive, without end.
          shared_.planner.request_processor().postpone(
              *update.request, shared_.session.now() + (answer.error().outdated() ? 1s : request_retry));
          decision.steps.push_back({reason::FailedUpdateStatus, answer.error().message});
        } else if (update.conditions) {
          if (const auto stored =
                  decode_answer<ProvisioningRequest>(shared_.decoder, Kind::ProvisioningRequest, answer)) {
            shared_.view.wrote(*update.request, *stored);
          }
        }
        shared_.recorder.record(std::move(decision));
        next();
      });
}

}  // namespace bellows::nodes
