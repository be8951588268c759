#include "api/pod.hpp"

#include <algorithm>

#include "api/storage.hpp"

namespace bellows {
namespace {

// A template has not been through the API server's defaulting of pods.
enum class Origin : std::uint8_t { Pod, Template, DaemonSet };

Labels decode_annotations(Json json) {
  Labels kept;
  for (const auto& [key, value] : json.fields()) {
    if (key == unschedulable_annotation || key == "kubernetes.io/config.mirror" ||
        key == "kubernetes.io/config.source" || key.starts_with("cluster-autoscaler.kubernetes.io/") ||
        key.starts_with("autoscaling.x-k8s.io/") || key.starts_with("scheduling.koordinator.sh/load-")) {
      kept[key] = value.text();
    }
  }
  return kept;
}

PodController decode_controller(Json owners) {
  for (const Json owner : owners.items()) {
    if (owner["controller"].boolean().value_or(false)) {
      return {owner["apiVersion"].string(), owner["kind"].string(), owner["name"].string(), owner["uid"].string()};
    }
  }
  return {};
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

PodScheduling::Reason decode_scheduling_reason(std::string_view text) {
  using enum PodScheduling::Reason;
  if (text.empty()) {
    return None;
  }
  if (text == "Unschedulable") {
    return Unschedulable;
  }
  return text == "SchedulingGated" ? SchedulingGated : Other;
}

void add_container(Json json, Container::Role role, Origin origin, bool host_network, PodSpec& spec) {
  const Json resources = json["resources"];
  Container& container = spec.containers.emplace_back(Container{.name = json["name"].string(),
                                                                .role = role,
                                                                .requests = decode_resource_list(resources["requests"]),
                                                                .limits = decode_resource_list(resources["limits"])});
  if (origin != Origin::Pod) {
    for (const auto& [name, limit] : container.limits) {
      if (container.requests.find(name) == nullptr) {
        container.requests[name] = limit;
      }
    }
  }
  if (role == Container::Role::Init) {
    return;
  }
  for (const Json port : json["ports"].items()) {
    const std::int32_t number = port[host_network ? "containerPort" : "hostPort"].int32().value_or(0);
    if (number > 0) {
      const std::string_view protocol = port["protocol"].text();
      const std::string_view address = port["hostIP"].text();
      spec.host_ports.push_back(
          {number, std::string(protocol.empty() ? "TCP" : protocol), std::string(address == "0.0.0.0" ? "" : address)});
    }
  }
}

void decode_constraints(Json json, const Labels& labels, Origin origin, PodSpec& spec) {
  constexpr std::string_view required = "requiredDuringSchedulingIgnoredDuringExecution";
  const Json affinity = json["affinity"];
  spec.node_rules.selector = decode_labels(json["nodeSelector"]);
  spec.node_rules.affinity = NodeSelector::decode(affinity["nodeAffinity"][required]);
  for (const Json each : json["tolerations"].items()) {
    spec.node_rules.tolerations.push_back(Toleration::decode(each));
  }
  const Labels* template_labels = origin == Origin::Pod ? nullptr : &labels;
  for (const Json each : affinity["podAffinity"][required].items()) {
    spec.affinity.push_back(AffinityTerm::decode(each, template_labels));
  }
  for (const Json each : affinity["podAntiAffinity"][required].items()) {
    spec.anti_affinity.push_back(AffinityTerm::decode(each, template_labels));
  }
  for (const Json each : json["topologySpreadConstraints"].items()) {
    if (each["whenUnsatisfiable"].text() != "ScheduleAnyway") {
      spec.spread.push_back(SpreadConstraint::decode(each, labels));
    }
  }
}

// If every term names one and the same node, takes that name out of them and returns it.
std::string take_pin(NodeSelector& affinity) {
  const auto pins = [&affinity](const NodeSelector::Term& term) {
    return term.names.size() == 1 && term.names.front().op == Requirement::Operator::In &&
           term.names == affinity.terms.front().names;
  };
  if (affinity.terms.empty() || !std::ranges::all_of(affinity.terms, pins)) {
    return {};
  }
  std::string name = affinity.terms.front().names.front().values.front();
  for (NodeSelector::Term& term : affinity.terms) {
    term.names.clear();
  }
  return name;
}

void decode_volumes(Json volumes, Pod& pod, PodSpec& spec) {
  for (const Json volume : volumes.items()) {
    // Nearly every pod has one of these, for its token.
    if (volume["projected"]) {
      continue;
    }
    if (const Json claim = volume["persistentVolumeClaim"]) {
      pod.claims.push_back({claim["claimName"].string(), false});
    } else if (volume["ephemeral"]) {
      pod.claims.push_back({pod.name + "-" + volume["name"].string(), true});
    } else if (volume["hostPath"] || (volume["emptyDir"] && volume["emptyDir"]["medium"].text() != "Memory")) {
      spec.local_volumes.push_back(volume["name"].string());
    } else if (volume["iscsi"] || volume["rbd"]) {
      spec.inline_disk = volume["iscsi"] ? "iscsi" : "rbd";
    } else if (const std::string_view type = in_tree_disk_type(volume); !type.empty()) {
      spec.inline_disk = type;
    }
  }
}

// Also sets the fields of `pod` that come from its spec and differ between siblings.
PodSpec decode_spec(Json json, Origin origin, Pod& pod) {
  using enum Container::Role;
  PodSpec spec{.pod_requests = decode_resource_list(json["resources"]["requests"]),
               .pod_limits = decode_resource_list(json["resources"]["limits"]),
               .overhead = decode_resource_list(json["overhead"]),
               .priority = json["priority"].int32().value_or(0),
               .priority_class = json["priorityClassName"].string(),
               .may_preempt = json["preemptionPolicy"].text() != "Never",
               .gated = !json["schedulingGates"].items().empty(),
               .claims_devices = !json["resourceClaims"].items().empty()};
  if (const std::string_view scheduler = json["schedulerName"].text(); !scheduler.empty()) {
    spec.scheduler_name = scheduler;
  }
  // Bounded, so that adding it to a time cannot overflow.
  if (const std::optional<std::int64_t> grace = json["terminationGracePeriodSeconds"].int64()) {
    spec.termination_grace = std::chrono::seconds(std::clamp<std::int64_t>(*grace, 0, INT32_MAX));
  }
  const bool host_network = json["hostNetwork"].boolean().value_or(false);
  for (const Json each : json["initContainers"].items()) {
    add_container(each, each["restartPolicy"].text() == "Always" ? Sidecar : Init, origin, host_network, spec);
  }
  for (const Json each : json["containers"].items()) {
    add_container(each, App, origin, host_network, spec);
  }
  decode_constraints(json, *pod.labels, origin, spec);
  if (spec.node_rules.affinity) {
    if (std::string pin = take_pin(*spec.node_rules.affinity); !pin.empty()) {
      pod.pinned_node = std::move(pin);
    }
  }
  decode_volumes(json["volumes"], pod, spec);
  return spec;
}

void raise_to(ResourceList& list, Json amounts) {
  for (const auto& [name, amount] : amounts.fields()) {
    Quantity& held = list[name];
    held = std::max(held, Quantity::decode(amount));
  }
}

void decode_resizes(Json statuses, bool infeasible, PodSpec& spec) {
  for (const Json status : statuses.items()) {
    const Json resources = status["resources"];
    const auto container = std::ranges::find(spec.containers, status["name"].text(), &Container::name);
    if (!resources || container == spec.containers.end() || container->role == Container::Role::Init) {
      continue;
    }
    ResourceList held = infeasible ? ResourceList{} : container->requests;
    raise_to(held, resources["requests"]);
    raise_to(held, status["allocatedResources"]);
    if (held != container->requests) {
      container->resizing = std::move(held);
    }
  }
}

// A pod-level limit stands in for a missing pod-level request, unless the containers' cpu or memory requests do.
void default_pod_requests(Json limits, PodSpec& spec) {
  for (const Json::Field& limit : limits.fields()) {
    const auto requests = [&limit](const Container& each) { return each.requests.find(limit.key) != nullptr; };
    if (spec.pod_requests.find(limit.key) == nullptr &&
        (limit.key.starts_with("hugepages-") || std::ranges::none_of(spec.containers, requests))) {
      spec.pod_requests[limit.key] = Quantity::decode(limit.value);
    }
  }
}

// Of the priority classes, only the two that every cluster has are known here.
void default_priority(PodSpec& spec) {
  if (spec.priority_class == "system-cluster-critical") {
    spec.priority = 2'000'000'000;
  } else if (spec.priority_class == "system-node-critical") {
    spec.priority = 2'000'001'000;
  }
}

// Those that the DaemonSet controller gives each of its pods.
void add_daemon_tolerations(bool host_network, std::vector<Toleration>& tolerations) {
  const auto tolerate = [&tolerations](const char* condition, Taint::Effect effect) {
    tolerations.push_back({std::string("node.kubernetes.io/") + condition, std::nullopt, effect});
  };
  for (const char* condition : {"not-ready", "unreachable"}) {
    tolerate(condition, Taint::Effect::NoExecute);
  }
  for (const char* condition : {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"}) {
    tolerate(condition, Taint::Effect::NoSchedule);
  }
  if (host_network) {
    tolerate("network-unavailable", Taint::Effect::NoSchedule);
  }
}

}  // namespace

void decode_pod(Json json, Pod& pod, PodParts& parts) {
  const Json metadata = json["metadata"];
  const Json status = json["status"];
  // These come first, because even a pod with a defect occupies its node until it has finished.
  pod.node_name = json["spec"]["nodeName"].text();
  pod.phase = decode_phase(status["phase"].text());
  pod.annotations = parts.labels.share(decode_annotations(metadata["annotations"]));
  pod.controller = parts.controllers.share(decode_controller(metadata["ownerReferences"]));
  for (const Json owner : metadata["ownerReferences"].items()) {
    pod.has_daemon_set_owner = pod.has_daemon_set_owner || owner["kind"].text() == "DaemonSet";
  }
  pod.deleted = metadata["deletionTimestamp"].time();
  pod.started = status["startTime"].time();
  if (const std::string_view nominated = status["nominatedNodeName"].text(); !nominated.empty()) {
    pod.nominated_node = std::string(nominated);
  }
  bool infeasible = false;
  for (const Json condition : status["conditions"].items()) {
    const std::string_view type = condition["type"].text();
    const auto since = [condition] { return condition["lastTransitionTime"].time().value_or(WallTime{}); };
    if (type == "Ready") {
      pod.ready = {decode_condition_status(condition["status"]), since()};
    } else if (type == "Initialized" && condition["status"].text() == "True") {
      pod.initialized = since();
    } else if (type == "PodScheduled") {
      pod.scheduled = {decode_condition_status(condition["status"]),
                       decode_scheduling_reason(condition["reason"].text()), since()};
    } else if (type == "PodResizePending") {
      infeasible = condition["reason"].text() == "Infeasible";
    }
  }
  PodSpec spec = decode_spec(json["spec"], Origin::Pod, pod);
  decode_resizes(status["initContainerStatuses"], infeasible, spec);
  decode_resizes(status["containerStatuses"], infeasible, spec);
  pod.spec = parts.specs.share(std::move(spec));
}

void decode_pod_source(Json json, PodSource& source, PodParts& parts) {
  const Origin origin = source.kind == Kind::DaemonSet ? Origin::DaemonSet : Origin::Template;
  const Json pattern = origin == Origin::DaemonSet ? json["spec"]["template"] : json["template"];
  auto pod = std::make_shared<Pod>();
  pod->kind = Kind::Pod;
  pod->ns = source.ns;
  pod->name = source.name;
  pod->created = source.created;
  pod->labels = parts.labels.share(decode_labels(pattern["metadata"]["labels"]));
  pod->annotations = parts.labels.share(decode_annotations(pattern["metadata"]["annotations"]));
  PodSpec spec = decode_spec(pattern["spec"], origin, *pod);
  default_pod_requests(pattern["spec"]["resources"]["limits"], spec);
  default_priority(spec);
  if (const std::string_view node = pattern["spec"]["nodeName"].text(); !node.empty()) {
    pod->pinned_node = std::string(node);
  }
  if (origin == Origin::DaemonSet) {
    pod->controller = parts.controllers.share({"apps/v1", "DaemonSet", source.name, source.uid});
    add_daemon_tolerations(pattern["spec"]["hostNetwork"].boolean().value_or(false), spec.node_rules.tolerations);
  }
  pod->spec = parts.specs.share(std::move(spec));
  source.pod = std::move(pod);
}

}  // namespace bellows
