#include "actors/nodes/decision_recorder.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "model/reason.hpp"
#include "policies/nodes/planner.hpp"
#include "runtime/log.hpp"

namespace bellows::nodes {
namespace {

constexpr Duration repeat_interval = 5min;

std::string key_of(const Subject& subject) {
  return subject.uid.empty() ? subject.ns + "/" + subject.name : subject.uid;
}

std::size_t digest(const std::string& text) { return std::hash<std::string>()(text); }

}  // namespace

DecisionRecorder::DecisionRecorder(LeaderSession& session, GroupRecorder& groups, const Options& options)
    : session_(session),
      groups_(groups),
      options_(options),
      status_{Kind::ConfigMap, options.ns, options.status_name, {}} {}

bool DecisionRecorder::is_news(const std::string& about, std::size_t what) {
  const Instant now = session_.now();
  if (now >= next_sweep_) {
    std::erase_if(recorded_, [now](const auto& entry) { return entry.second.until <= now; });
    next_sweep_ = now + repeat_interval;
  }
  what += read_only() ? 1 : 0;
  LastRecorded& last = recorded_[about];
  if (last.what == what && now < last.until) {
    return false;
  }
  last = {what, now + repeat_interval};
  return true;
}

void DecisionRecorder::record(Decision decision) {
  groups_.decided(decision);
  if (read_only_) {
    decision.steps.push_back(*read_only_);
  }
  if (read_only_ || decision.subject.kind == Kind::NodeGroup) {
    decision.events.clear();
  }
  // A ConfigMap's Events are about many things, which only their messages tell apart.
  const bool by_message = decision.subject.kind == Kind::ConfigMap;
  std::erase_if(decision.events, [&](const Event& event) {
    return !options_.record_duplicate_events && !is_news("event " + key_of(decision.subject) + event.reason +
                                                             (by_message || decision.applied ? event.message : ""),
                                                         0);
  });
  session_.record(std::move(decision));
}

void DecisionRecorder::record_unless_repeated(Decision decision) {
  // A warning about its price stands beside whatever else is decided about a group.
  const bool about_price = decision.reason == reason::InvalidPrice || decision.reason == reason::MissingPrice;
  if (decision.subject.kind == Kind::ConfigMap
          ? options_.record_duplicate_events || is_news(decision.subject.name + decision.message, 0)
          : is_news(key_of(decision.subject) + (about_price ? "/price" : ""), digest(decision.message))) {
    record(std::move(decision));
  }
}

void DecisionRecorder::record(const PodGroupDecision& decision) {
  const std::size_t what = decision.fingerprint();
  const WallTime now = session_.context().clock().wall();
  for (const PodPtr& pod : decision.pods) {
    if (is_news(pod->uid, what)) {
      record(decision.about(*pod, now));
    }
  }
}

void DecisionRecorder::record_removal(const Object& object, const Event& event, std::int64_t desired) {
  Decision decision = event_decision(Subject::of(object), event, session_.context().clock().wall());
  decision.current = 1;
  decision.desired = desired;
  decision.applied = event.type == Event::Type::Normal;
  record(std::move(decision));
}

void DecisionRecorder::record_status_event(const Event& event) {
  if (options_.write_status) {
    record_unless_repeated(event_decision(status_, event, session_.context().clock().wall()));
  }
}

void DecisionRecorder::publish_status(const ClusterState& cluster_state, std::span<const std::int32_t> unneeded) {
  if (!options_.write_status || read_only() || writing_status_) {
    return;
  }
  const std::optional<StatusReport::Text> text =
      report_.next(cluster_state, unneeded, session_.context().clock().wall());
  if (!text) {
    return;
  }
  boost::json::object body;
  body["metadata"].emplace_object()["annotations"].emplace_object()["cluster-autoscaler.kubernetes.io/last-updated"] =
      text->time;
  body["data"].emplace_object()["status"] = text->yaml;
  writing_status_ = true;
  // It depends on nothing that was read from the ConfigMap, so it needs no precondition.
  const Write patch{.path = resource_of(Kind::ConfigMap).path(status_.ns, status_.name),
                    .body = boost::json::serialize(body)};
  session_.write(patch, [this, body](const ApiResult& answer) {
    if (answer || answer.error().kind != ApiError::Kind::NotFound) {
      return status_answered(answer);
    }
    session_.write(Write::create(Kind::ConfigMap, {status_.ns, status_.name}, body),
                   [this](const ApiResult& created) { status_answered(created); });
  });
}

void DecisionRecorder::status_answered(const ApiResult& answer) {
  writing_status_ = false;
  if (answer) {
    status_error_.clear();
    status_.uid = decode_json(*answer, [](Json json) { return json["metadata"]["uid"].string(); }).value_or("");
    return;
  }
  report_.forget();
  if (answer.error().code != 0 && answer.error().message != std::exchange(status_error_, answer.error().message)) {
    log::error("cannot write the ConfigMap {}/{}: {}", status_.ns, status_.name, status_error_);
  }
}

}  // namespace bellows::nodes
