#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace bellows {

// The kinds that Bellows caches.
enum class Kind : std::uint8_t {
  Pod,
  Deployment,
  StatefulSet,
  HorizontalPodAutoscaler,
  PodAutoscaler,
  Node,
  ConfigMap,
  ReplicaPool,
  VirtualReplicaSet,
  Namespace,
  PersistentVolume,
  PersistentVolumeClaim,
  StorageClass,
  CSINode,
  CSIDriver,
  CSIStorageCapacity,
  VolumeAttachment,
  DaemonSet,
  PodTemplate,
  ReplicaSet,
  ReplicationController,
  Job,
  PodDisruptionBudget,
  Lease,
  ProvisioningRequest,
  MachineDeployment,
  MachineSet,
  MachinePool,
  Machine,
  Cluster,
  LimitRange,
  DeviceClass,
  ResourceSlice,
  ResourceClaim,
  ResourceClaimTemplate,
  NodeMetric,
  NodeGroup,       // Never cached. It is the subject of Decisions about a node group that is no Kubernetes object.
  ScalingHistory,  // Never cached.
};

// Where the API server keeps the objects of one kind.
struct Resource {
  std::string group;  // Empty for the core group.
  std::string version;
  std::string plural;
  std::string kind;
  bool namespaced = true;

  // "v1", or "apps/v1".
  [[nodiscard]] std::string api_version() const;
  // "pods", or "deployments.apps", as RBAC errors spell it.
  [[nodiscard]] std::string qualified_name() const;
  // The collection, in all namespaces if `ns` is empty; one object; or a subresource of it. Names are percent-encoded.
  [[nodiscard]] std::string path(std::string_view ns = {}, std::string_view name = {},
                                 std::string_view subresource = {}) const;

  bool operator==(const Resource&) const = default;
};

[[nodiscard]] const Resource& resource_of(Kind kind);

// Whether the kind belongs to dynamic resource allocation, which a server before Kubernetes 1.34 does not serve.
[[nodiscard]] constexpr bool is_dra(Kind kind) {
  return kind == Kind::DeviceClass || kind == Kind::ResourceSlice || kind == Kind::ResourceClaim ||
         kind == Kind::ResourceClaimTemplate;
}

// Whether Bellows works on without the right to read the kind, as if it had no objects.
[[nodiscard]] constexpr bool is_optional(Kind kind) {
  return kind == Kind::LimitRange || kind == Kind::Cluster || is_dra(kind);
}

// Whether the text can be one segment of an API path. Check any name that an object supplies: the server decodes a
// path before it routes it, so encoding alone does not keep "../secrets" in its place.
[[nodiscard]] bool valid_path_segment(std::string_view name);

[[nodiscard]] std::string percent_encode(std::string_view text);

// The target with these query parameters added, percent-encoded. Those with an empty value are left out.
[[nodiscard]] std::string with_query(std::string target,
                                     std::initializer_list<std::pair<std::string_view, std::string_view>> parameters);

}  // namespace bellows
