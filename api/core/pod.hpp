#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/condition.hpp"
#include "api/core/constraints.hpp"
#include "api/core/resource_list.hpp"
#include "api/decoding/interner.hpp"
#include "api/object.hpp"

namespace bellows {

struct Container {
  // A sidecar is an init container whose restartPolicy is Always.
  enum class Role : std::uint8_t { App, Init, Sidecar };

  std::string name;
  Role role = Role::App;
  ResourceList requests;
  ResourceList limits;
  // What it holds on its node, when a resize in place makes that differ from `requests`.
  std::optional<ResourceList> resizing;
  // The requests that it runs with, when a resize in place has yet to make them `requests`.
  std::optional<ResourceList> running;

  auto operator<=>(const Container&) const = default;
};

// A disk that a pod's volume or a PersistentVolume names by one of Kubernetes' in-tree volume types.
struct InTreeDisk {
  enum class Sharing : std::uint8_t {
    Unrestricted,
    ReadOnly,   // Other pods on the node may name it, if they too only read.
    Exclusive,  // No other pod on the node may name it.
  };

  std::string type;  // The field that names it, such as "awsElasticBlockStore".
  std::string id;
  std::string driver;  // The CSI driver against whose attach limit the scheduler counts it, if any.
  Sharing sharing = Sharing::Unrestricted;

  [[nodiscard]] bool conflicts_with(const InTreeDisk& other) const {
    return (sharing == Sharing::Exclusive || other.sharing == Sharing::Exclusive) && type == other.type &&
           id == other.id;
  }
  auto operator<=>(const InTreeDisk&) const = default;
};

// An entry of spec.resourceClaims. It names a ResourceClaim, or else the template from which each pod gets its own.
struct PodResourceClaim {
  std::string name;
  std::string claim;
  std::string claim_template;

  auto operator<=>(const PodResourceClaim&) const = default;
};

// The part of a pod's spec that is the same for all pods of a workload, and so is stored once.
struct PodSpec {
  std::vector<Container> containers;  // Init containers and sidecars in their order, then app containers.
  ResourceList pod_requests;          // spec.resources.requests
  ResourceList pod_limits;
  ResourceList overhead;

  NodeRules node_rules;
  std::vector<HostPort> host_ports;
  std::vector<AffinityTerm> affinity;
  std::vector<AffinityTerm> anti_affinity;
  std::vector<SpreadConstraint> spread;

  std::int32_t priority = 0;
  std::string priority_class;
  bool may_preempt = true;  // preemptionPolicy is not Never.
  std::string scheduler_name = "default-scheduler";
  bool gated = false;  // It has scheduling gates.
  std::optional<std::chrono::seconds> termination_grace;

  std::vector<std::string> local_volumes;  // The names of hostPath volumes, and of emptyDirs that are not in memory.
  std::vector<InTreeDisk> inline_disks;    // Those that it attaches without a claim.
  std::vector<PodResourceClaim> resource_claims;

  auto operator<=>(const PodSpec&) const = default;
};

// The owner reference that is marked as the controller.
struct PodController {
  std::string api_version;
  std::string kind;  // Empty for a pod that has none.
  std::string name;
  std::string uid;

  auto operator<=>(const PodController&) const = default;
};

struct PersistentVolumeClaim;

struct PodClaim {
  std::string name;
  bool ephemeral = false;  // Made for this pod, from a template in its volume.
  // That template. It is decoded only for the pod of a PodSource, whose claim cannot exist yet.
  std::shared_ptr<const PersistentVolumeClaim> claim_template;

  auto operator<=>(const PodClaim&) const = default;
};

enum class PodPhase : std::uint8_t { Pending, Running, Succeeded, Failed, Unknown };

struct PodReadiness {
  ConditionStatus status = ConditionStatus::Unknown;
  WallTime since{};
};

struct PodScheduling {
  enum class Reason : std::uint8_t { None, Unschedulable, SchedulingGated, Other };

  ConditionStatus status = ConditionStatus::Unknown;
  Reason reason = Reason::None;
  WallTime since{};
};

inline constexpr std::string_view unschedulable_annotation = "eventing.knative.dev/unschedulable";

struct Pod : Object {
  // Only those that Bellows reads: the one above, kubernetes.io/config.{mirror,source}, and any under
  // cluster-autoscaler.kubernetes.io/, autoscaling.x-k8s.io/ or scheduling.koordinator.sh/load-.
  Shared<Labels> annotations;
  Shared<PodController> controller;
  std::string node_name;
  Shared<PodSpec> spec;
  // The one node that its affinity names, as a DaemonSet pod's does. It is taken out of `spec`, which siblings share.
  Shared<std::string> pinned_node;
  std::vector<PodClaim> claims;
  // status.resourceClaimStatuses: the ResourceClaim that was made for each entry of the spec. Empty if none is needed.
  Shared<Labels> generated_claims;
  Shared<std::string> nominated_node;
  PodPhase phase = PodPhase::Pending;
  bool has_daemon_set_owner = false;  // Whether or not that is its controller.
  std::optional<WallTime> started;
  std::optional<WallTime> deleted;         // metadata.deletionTimestamp
  std::optional<WallTime> initialized;     // When the Initialized condition turned true.
  std::optional<PodReadiness> ready;       // The Ready condition.
  std::optional<PodScheduling> scheduled;  // The PodScheduled condition.

  [[nodiscard]] bool finished() const { return phase == PodPhase::Succeeded || phase == PodPhase::Failed; }
};

using PodPtr = std::shared_ptr<const Pod>;

// A DaemonSet or a PodTemplate.
struct PodSource : Object {
  // What its template would become, defaults included. It has the source's namespace and name, no UID, and no
  // scheduling gates, which are lifted before a pod needs a node. Null only if the source has a defect.
  PodPtr pod;
};

using DaemonSet = PodSource;
using PodTemplate = PodSource;

// The parts that sibling pods have in common, each stored once.
struct PodParts {
  Interner<Labels> labels;
  Interner<PodSpec> specs;
  Interner<PodController> controllers;
};

void decode_pod(Json json, Pod& pod, PodParts& parts);
void decode_pod_source(Json json, PodSource& source, PodParts& parts);

}  // namespace bellows
