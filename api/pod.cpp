#include "api/pod.hpp"

namespace bellows {
namespace {

Container decode_container(Json json, Container::Role role) {
  return {.name = json["name"].string(), .role = role, .requests = decode_resource_list(json["resources"]["requests"])};
}

Labels decode_annotations(Json json) {
  Labels kept;
  for (const auto& [key, value] : json.fields()) {
    if (key == unschedulable_annotation) {
      kept[key] = value.text();
    }
  }
  return kept;
}

PodPhase decode_phase(std::string_view text) {
  using Name = std::pair<std::string_view, PodPhase>;
  using enum PodPhase;
  for (const auto& [name, phase] :
       {Name{"Running", Running}, {"Pending", Pending}, {"", Pending}, {"Succeeded", Succeeded}, {"Failed", Failed}}) {
    if (text == name) {
      return phase;
    }
  }
  return Unknown;
}

}  // namespace

ResourceList decode_resource_list(Json json) {
  ResourceList list;
  for (const auto& [name, amount] : json.fields()) {
    list[name] = Quantity::decode(amount);
  }
  return list;
}

PodSpec PodSpec::decode(Json spec) {
  using enum Container::Role;
  PodSpec result{.pod_requests = decode_resource_list(spec["resources"]["requests"]),
                 .overhead = decode_resource_list(spec["overhead"])};
  for (const Json each : spec["initContainers"].items()) {
    result.containers.push_back(decode_container(each, each["restartPolicy"].text() == "Always" ? Sidecar : Init));
  }
  for (const Json each : spec["containers"].items()) {
    result.containers.push_back(decode_container(each, App));
  }
  return result;
}

void decode_pod(Json json, Pod& pod, Interner<PodSpec>& specs, Interner<Labels>& annotations) {
  const Json spec = json["spec"];
  const Json status = json["status"];
  pod.node_name = spec["nodeName"].text();
  pod.annotations = annotations.share(decode_annotations(json["metadata"]["annotations"]));
  pod.spec = specs.share(PodSpec::decode(spec));
  pod.phase = decode_phase(status["phase"].text());
  pod.started = status["startTime"].time();
  for (const Json condition : status["conditions"].items()) {
    if (condition["type"].text() == "Ready") {
      pod.ready = {decode_condition_status(condition["status"]),
                   condition["lastTransitionTime"].time().value_or(WallTime{})};
    }
  }
}

}  // namespace bellows
