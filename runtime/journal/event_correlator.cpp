#include "runtime/journal/event_correlator.hpp"

#include <algorithm>

#include <boost/container_hash/hash.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "api/text.hpp"

namespace bellows {
namespace {

constexpr std::size_t messages_to_combine = 10;
constexpr Duration combining_gap = 10min;
constexpr std::int32_t burst = 25;
constexpr Duration refill = 5min;
constexpr std::size_t max_message_bytes = 1024;

// The names of the components replaced, which people's alerts and filters already know.
std::string_view component_of(Controller controller) {
  switch (controller) {
    case Controller::Hpa:
      return "horizontal-pod-autoscaler";
    case Controller::Nodes:
      return "cluster-autoscaler";
    case Controller::Replicas:
    case Controller::LoadAware:
      break;
  }
  return "bellows";
}

template <class... Parts>
std::size_t digest(const Parts&... parts) {
  return boost::hash_value(std::tie(parts...));
}

bool dns_subdomain(std::string_view name) {
  const auto allowed = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '.'; };
  const std::string fenced = fmt::format(".{}.", name);
  const auto holds = [&fenced](std::string_view part) { return fenced.find(part) != std::string::npos; };
  return name.size() <= 253 && std::ranges::all_of(name, allowed) && !holds("..") && !holds(".-") && !holds("-.");
}

std::string event_name(std::string_view object, std::uint64_t id) {
  const std::string name = fmt::format("{}.{:x}", object, id);
  return dns_subdomain(name) ? name : fmt::format("bellows.{:x}", id);
}

std::string_view namespace_of(const Subject& subject) {
  return subject.ns.empty() ? "default" : std::string_view(subject.ns);
}

std::string events_path(const Subject& subject, std::string_view name) {
  return Resource{"", "v1", "events", "Event"}.path(namespace_of(subject), name);
}

}  // namespace

Write EventRecord::create() const {
  const Resource& resource = resource_of(subject.kind);
  const boost::json::object body{{"apiVersion", "v1"},
                                 {"kind", "Event"},
                                 {"metadata", {{"name", name}, {"namespace", namespace_of(subject)}}},
                                 {"involvedObject",
                                  {{"apiVersion", resource.api_version()},
                                   {"kind", resource.kind},
                                   {"namespace", subject.ns},
                                   {"name", subject.name},
                                   {"uid", subject.uid}}},
                                 {"type", event.type == Event::Type::Warning ? "Warning" : "Normal"},
                                 {"reason", event.reason},
                                 {"message", event.message},
                                 {"source", boost::json::object{{"component", component_of(controller)}}},
                                 {"reportingComponent", component_of(controller)},
                                 {"count", count},
                                 {"firstTimestamp", format_time(first)},
                                 {"lastTimestamp", format_time(last)}};
  return {.verb = Write::Verb::Create,
          .urgency = Write::Urgency::Event,
          .path = events_path(subject, {}),
          .body = boost::json::serialize(body),
          .guarded = true};
}

Write EventRecord::patch() const {
  const boost::json::object body{{"count", count}, {"lastTimestamp", format_time(last)}, {"message", event.message}};
  return {.verb = Write::Verb::MergePatch,
          .urgency = Write::Urgency::Event,
          .path = events_path(subject, name),
          .body = boost::json::serialize(body),
          .guarded = true};
}

std::optional<EventRecord> EventCorrelator::correlate(Controller controller, const Subject& subject, Event event,
                                                      Now now) {
  const Digest object =
      digest(component_of(controller), subject.kind, subject.ns, subject.name, subject.uid, event.type);
  const Digest reason = digest(object, event.reason);
  const Digest message = digest(reason, event.message);
  const bool combined = combines(reason, message, now.boot);

  Series& series = series_.touch(combined ? reason : message);
  if (++series.count == 1) {
    // Two Events raised in one nanosecond still need two names.
    last_id_ = std::max(last_id_ + 1, static_cast<std::uint64_t>(now.wall.time_since_epoch().count()));
    series.id = last_id_;
    series.first = now.wall;
  }
  if (!limits_.touch(object, {refill, burst}).take(now.boot)) {
    return std::nullopt;
  }
  event.message = printable((combined ? "(combined from similar events): " : "") + event.message, max_message_bytes);
  return EventRecord{.name = event_name(subject.name, series.id),
                     .controller = controller,
                     .subject = subject,
                     .event = std::move(event),
                     .count = series.count,
                     .first = series.first,
                     .last = now.wall};
}

bool EventCorrelator::combines(Digest reason, Digest message, Instant now) {
  Similar& similar = similar_.touch(reason);
  std::vector<Digest>& messages = similar.messages;
  if (now - std::exchange(similar.last_seen, now) > combining_gap) {
    messages.clear();
  }
  if (messages.size() < messages_to_combine && std::ranges::find(messages, message) == messages.end()) {
    messages.push_back(message);
  }
  return messages.size() == messages_to_combine;
}

}  // namespace bellows
