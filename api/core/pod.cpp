#include "api/core/pod.hpp"

#include <algorithm>

#include "api/core/in_tree.hpp"
#include "api/core/storage.hpp"

namespace bellows {
namespace {

// A template has not been through the API server's defaulting of pods.
enum class Origin : std::uint8_t { Pod, Template, DaemonSet };

enum class Resize : std::uint8_t { Feasible, Infeasible };

bool is_read_of_pod(std::string_view annotation) {
  return annotation == unschedulable_annotation || annotation == "kubernetes.io/config.mirror" ||
         annotation == "kubernetes.io/config.source" || annotation.starts_with("cluster-autoscaler.kubernetes.io/") ||
         annotation.starts_with("autoscaling.x-k8s.io/") || annotation.starts_with("scheduling.koordinator.sh/load-");
}

Labels decode_annotations(Json json) {
  Labels kept;
  for (const auto& [key, value] : json.fields()) {
    if (is_read_of_pod(key)) {
      kept[key] = value.text();
    }
  }
  return kept;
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
  const Json tolerations = json["tolerations"];
  spec.node_rules.selector = decode_labels(json["nodeSelector"]);
  spec.node_rules.affinity = NodeSelector::decode(affinity["nodeAffinity"][required]);
  spec.node_rules.tolerations.reserve(tolerations.items().count());
  for (const Json each : tolerations.items()) {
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

std::shared_ptr<const PersistentVolumeClaim> decode_claim_template(Json json) {
  auto claim = std::make_shared<PersistentVolumeClaim>();
  claim->kind = Kind::PersistentVolumeClaim;
  decode_claim(json, *claim);
  return claim;
}

void decode_volumes(Json volumes, Origin origin, Pod& pod, PodSpec& spec) {
  for (const Json volume : volumes.items()) {
    // Nearly every pod has one of these, for its token.
    if (volume["projected"]) {
      continue;
    }
    if (const Json claim = volume["persistentVolumeClaim"]) {
      pod.claims.push_back({claim["claimName"].string(), false});
    } else if (volume["ephemeral"]) {
      pod.claims.push_back({pod.name + "-" + volume["name"].string(), true});
      if (origin != Origin::Pod) {
        pod.claims.back().claim_template = decode_claim_template(volume["ephemeral"]["volumeClaimTemplate"]);
      }
    } else if (volume["hostPath"] || (volume["emptyDir"] && volume["emptyDir"]["medium"].text() != "Memory")) {
      spec.local_volumes.push_back(volume["name"].string());
    } else if (std::optional<InTreeDisk> disk = decode_in_tree_disk(volume)) {
      spec.inline_disks.push_back(*std::move(disk));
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
               .gated = origin == Origin::Pod && !json["schedulingGates"].items().empty()};
  for (const Json each : json["resourceClaims"].items()) {
    spec.resource_claims.push_back(
        {each["name"].string(), each["resourceClaimName"].string(), each["resourceClaimTemplateName"].string()});
  }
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
  decode_volumes(json["volumes"], origin, pod, spec);
  return spec;
}

void raise_to(ResourceList& list, Json amounts) {
  for (const auto& [name, amount] : amounts.fields()) {
    Quantity& held = list[name];
    held = std::max(held, Quantity::decode(amount));
  }
}

void decode_resizes(Json statuses, Resize resize, PodSpec& spec) {
  for (const Json status : statuses.items()) {
    const Json resources = status["resources"];
    const auto container = std::ranges::find(spec.containers, status["name"].text(), &Container::name);
    if (!resources || container == spec.containers.end() || container->role == Container::Role::Init) {
      continue;
    }
    if (ResourceList running = decode_resource_list(resources["requests"]);
        !running.empty() && running != container->requests) {
      container->running = std::move(running);
    }
    ResourceList held = resize == Resize::Infeasible ? ResourceList{} : container->requests;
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
    tolerations.push_back(
        {.key = std::string("node.kubernetes.io/") + condition, .op = Toleration::Operator::Exists, .effect = effect});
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

PodPhase decode_phase(std::string_view text) {
  using enum PodPhase;
  static const FlatMap<PodPhase> phases{
      {"", Pending}, {"Pending", Pending}, {"Running", Running}, {"Succeeded", Succeeded}, {"Failed", Failed}};
  const PodPhase* known = phases.find(text);
  return known != nullptr ? *known : Unknown;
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

Labels decode_generated_claims(Json statuses) {
  Labels claims;
  for (const Json status : statuses.items()) {
    claims[status["name"].text()] = status["resourceClaimName"].text();
  }
  return claims;
}

// Returns what the conditions say of a resize in place.
Resize decode_pod_conditions(Json conditions, Pod& pod) {
  Resize resize = Resize::Feasible;
  for (const Json condition : conditions.items()) {
    const std::string_view type = condition["type"].text();
    const auto status = [condition] { return decode_condition_status(condition["status"]); };
    const auto since = [condition] { return condition["lastTransitionTime"].time().value_or(WallTime{}); };
    if (type == "Ready") {
      pod.ready = {status(), since()};
    } else if (type == "Initialized" && status() == ConditionStatus::True) {
      pod.initialized = since();
    } else if (type == "PodScheduled") {
      pod.scheduled = {status(), decode_scheduling_reason(condition["reason"].text()), since()};
    } else if (type == "PodResizePending") {
      resize = condition["reason"].text() == "Infeasible" ? Resize::Infeasible : Resize::Feasible;
    }
  }
  return resize;
}

}  // namespace

void decode_pod(Json json, Pod& pod, PodParts& parts) {
  const Json metadata = json["metadata"];
  const Json status = json["status"];
  // These come first, because even a pod with a defect occupies its node until it has finished.
  pod.node_name = json["spec"]["nodeName"].string();
  pod.phase = decode_phase(status["phase"].text());

  pod.annotations = parts.labels.share(decode_annotations(metadata["annotations"]));
  const Json controller = controller_of(json);
  pod.controller = parts.controllers.share({controller["apiVersion"].string(), controller["kind"].string(),
                                            controller["name"].string(), controller["uid"].string()});
  for (const Json owner : metadata["ownerReferences"].items()) {
    pod.has_daemon_set_owner = pod.has_daemon_set_owner || owner["kind"].text() == "DaemonSet";
  }
  pod.deleted = metadata["deletionTimestamp"].time();
  pod.started = status["startTime"].time();
  if (const std::string_view nominated = status["nominatedNodeName"].text(); !nominated.empty()) {
    pod.nominated_node = std::string(nominated);
  }
  const Resize resize = decode_pod_conditions(status["conditions"], pod);
  PodSpec spec = decode_spec(json["spec"], Origin::Pod, pod);
  if (!spec.resource_claims.empty()) {
    pod.generated_claims = decode_generated_claims(status["resourceClaimStatuses"]);
  }
  decode_resizes(status["initContainerStatuses"], resize, spec);
  decode_resizes(status["containerStatuses"], resize, spec);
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
