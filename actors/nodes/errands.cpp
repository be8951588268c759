#include "actors/nodes/errands.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "runtime/kube/decode_answer.hpp"

namespace bellows::nodes {
namespace {

constexpr Duration request_retry = 10s;

}  // namespace

Errands::Errands(Workshop& workshop, Iteration iteration, std::function<void(Outcome)> done)
    : workshop_(workshop),
      iteration_(std::move(iteration)),
      done_(std::move(done)),
      outcome_{.productive = iteration_.picked_request} {
  plan_raises();
  steps_.emplace_back([this] { tell_pods(); });
  for (const Repair& repair : iteration_.surveyed.repairs) {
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

void Errands::plan_raises() {
  std::vector<Raise> raises;
  const auto add = [&](const Increase& increase) {
    const NodeGroup* group = &iteration_.surveyed.survey.groups[increase.group];
    auto found = std::ranges::find(raises, group, &Raise::group);
    if (found == raises.end()) {
      found = raises.insert(found, {group, 0, {}});
    }
    found->to = increase.to;
    found->parts.push_back(&increase);
  };
  for (const Purchase& purchase : iteration_.scale_up.purchases) {
    std::ranges::for_each(purchase.increases, add);
  }
  std::ranges::for_each(iteration_.minimums, add);
  for (Raise& each : raises) {
    // Later purchases were decided on top of earlier ones, so the first failure ends them.
    steps_.emplace_back([this, planned = std::move(each)] { raise_failed_ ? next() : raise(planned); });
  }
}

void Errands::next() {
  next_ = workshop_.mandate.context().after(0s, [this] {
    if (steps_.empty()) {
      return std::exchange(done_, {})(outcome_);
    }
    const std::function<void()> step = std::move(steps_.front());
    steps_.pop_front();
    step();
  });
}

void Errands::raise(const Raise& raise) {
  const Write write = workshop_.view.provider().resize(*raise.group, raise.to);
  workshop_.write_to_provider(alive_, write, [this, raise, write](const ApiResult& answer) {
    if (answer) {
      raised(raise);
    } else if (answer.error().outcome_unknown()) {
      read_back(raise, write, answer.error());
    } else {
      raise_failed(raise, answer.error());
    }
  });
}

// If the write did land, failing over to another group would buy the nodes twice.
void Errands::read_back(const Raise& raise, const Write& write, const ApiError& error) {
  workshop_.management.owned_by(alive_).get(write.path, [this, raise, write, error](const ApiResult& answer) {
    const auto replicas =
        answer ? decode_json(*answer, [](Json json) { return json["spec"]["replicas"].int32(); }) : failure("");
    if (replicas && *replicas == raise.to) {
      workshop_.view.provider().wrote(write, *answer);
      return raised(raise);
    }
    outcome_.in_doubt = true;
    raise_failed(raise, error);
  });
}

void Errands::raised(const Raise& raise) {
  const Now now = workshop_.now();
  const std::int32_t added = raise.to - raise.group->target;
  workshop_.planner.surveyor().scaled_up(raise.group->id, added, now);
  workshop_.planner.scale_down().scaled_up(raise.group->id, now);
  workshop_.telemetry.scaled_up(added, now.wall);
  for (const Increase* part : raise.parts) {
    Decision decision = part->decision;
    decision.applied = true;
    workshop_.announcer.tell(std::move(decision));
    workshop_.announcer.tell_status_config_map(part->announcement);
  }
  grown_.insert(raise.group);
  outcome_.productive = true;
  next();
}

void Errands::raise_failed(const Raise& raise, const ApiError& error) {
  raise_failed_ = true;
  outcome_.productive = !grown_.empty();
  outcome_.decide_again = true;
  if (!error.outdated() && error.kind != ApiError::Kind::NotLeading) {
    const std::string message =
        fmt::format("{} could not be raised to {}: {}", raise.group->id, raise.to, error.message);
    workshop_.planner.surveyor().scale_up_failed(raise.group->id, {"apiCallError", message}, workshop_.now());
    workshop_.telemetry.scale_up_failed("apiCallError");
    Decision decision = raise.parts.back()->decision;
    decision.steps.push_back({decision.reason, decision.message});
    decision.reason = "FailedToScaleUpGroup";
    decision.message = message;
    decision.events.clear();
    workshop_.announcer.tell_status_config_map({Event::Type::Warning, decision.reason, message});
    workshop_.announcer.tell(std::move(decision));
  }
  next();
}

void Errands::tell_pods() {
  const std::vector<SurveyedGroup>& groups = iteration_.surveyed.survey.groups;
  for (Purchase& purchase : iteration_.scale_up.purchases) {
    if (std::ranges::all_of(purchase.increases,
                            [&](const Increase& each) { return grown_.contains(&groups[each.group]); })) {
      purchase.triggered.applied = true;
      workshop_.announcer.tell(purchase.triggered);
    }
  }
  next();
}

void Errands::lower(const Repair& repair, std::int32_t to) {
  const NodeGroup& group = iteration_.surveyed.survey.groups[repair.group];
  workshop_.write_to_provider(alive_, workshop_.view.provider().resize(group, to),
                              [this, &repair, &group, to](const ApiResult& answer) {
                                Decision decision{.time = workshop_.now().wall,
                                                  .controller = Controller::Nodes,
                                                  .subject = Subject::of(*group.record),
                                                  .current = group.target,
                                                  .desired = to,
                                                  .applied = answer.has_value(),
                                                  .reason = repair.cause.reason,
                                                  .message = repair.cause.message};
                                if (!answer) {
                                  decision.steps.push_back({"FailedResize", answer.error().message});
                                }
                                workshop_.announcer.tell(std::move(decision));
                                outcome_.decide_again = outcome_.decide_again || answer;
                                next();
                              });
}

void Errands::update(const RequestUpdate& update) {
  workshop_.mandate.api().owned_by(alive_).write(
      workshop_.mandate.term(), update.write(), [this, &update](const ApiResult& answer) {
        Decision decision = update.decision;
        decision.applied = answer.has_value();
        if (!answer) {
          // Or a request whose status cannot be written would be picked, and count as productive, without end.
          workshop_.planner.desk().postpone(*update.request,
                                            workshop_.mandate.now() + (answer.error().outdated() ? 1s : request_retry));
          decision.steps.push_back({"FailedUpdateStatus", answer.error().message});
        } else if (update.conditions) {
          if (const auto stored =
                  decode_answer<ProvisioningRequest>(workshop_.decoder, Kind::ProvisioningRequest, answer)) {
            workshop_.view.wrote(*update.request, *stored);
          }
        }
        workshop_.announcer.tell(std::move(decision));
        next();
      });
}

}  // namespace bellows::nodes
