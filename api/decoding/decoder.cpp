#include "api/decoding/decoder.hpp"

#include <algorithm>

#include "api/autoscaling/autoscaler.hpp"
#include "api/autoscaling/cluster_api.hpp"
#include "api/autoscaling/node_metric.hpp"
#include "api/autoscaling/provisioning_request.hpp"
#include "api/autoscaling/replica_pool.hpp"
#include "api/config_map.hpp"
#include "api/core/devices.hpp"
#include "api/core/disruption_budget.hpp"
#include "api/core/lease.hpp"
#include "api/core/limit_range.hpp"
#include "api/core/node.hpp"
#include "api/core/replica_set.hpp"
#include "api/core/storage.hpp"
#include "api/core/workload.hpp"
#include "api/virtual_replica_set.hpp"

namespace bellows {
namespace {

// Nothing reads the labels of these kinds, and they differ from one object to the next, so they could not be shared.
bool keeps_labels(Kind kind) {
  return kind != Kind::ReplicaSet && kind != Kind::ReplicationController && kind != Kind::Job && !is_dra(kind);
}

}  // namespace

template <class T, class DecodeBody>
ObjectPtr Decoder::decode_as(Kind kind, Json json, DecodeBody decode_body) {
  const Json metadata = json.required("metadata");
  auto object = std::make_shared<T>();
  object->kind = kind;
  // From strings, because assigning text to one rounds its capacity up.
  object->name = metadata.required("name").string();
  object->ns = metadata["namespace"].string();
  object->uid = metadata["uid"].string();
  object->resource_version = metadata["resourceVersion"].string();
  object->terminating = static_cast<bool>(metadata["deletionTimestamp"]);
  try {
    if (keeps_labels(kind)) {
      object->labels = parts_.labels.share(decode_labels(metadata["labels"]));
    }
    object->generation = metadata["generation"].int64().value_or(0);
    object->created = metadata["creationTimestamp"].time().value_or(WallTime{});
    decode_body(json, *object);
  } catch (const DecodeError& error) {
    // The field's path from the object, not from the list or event that carried it.
    const std::size_t prefix = json.path().empty() ? 0 : json.path().size() + 1;
    object->defect =
        std::string(DecodeError(error.path().substr(std::min(prefix, error.path().size())), error.cause()).what());
  }
  return object;
}

ObjectPtr Decoder::decode(Kind kind, Json json) {
  switch (kind) {
    case Kind::Pod:
      return decode_as<Pod>(kind, json, [this](Json body, Pod& pod) { decode_pod(body, pod, parts_); });
    case Kind::DaemonSet:
    case Kind::PodTemplate:
      return decode_as<PodSource>(kind, json,
                                  [this](Json body, PodSource& source) { decode_pod_source(body, source, parts_); });
    case Kind::PersistentVolumeClaim:
      return decode_as<PersistentVolumeClaim>(kind, json, decode_claim);
    case Kind::PersistentVolume:
      return decode_as<PersistentVolume>(kind, json, decode_volume);
    case Kind::StorageClass:
      return decode_as<StorageClass>(kind, json, decode_storage_class);
    case Kind::CSINode:
      return decode_as<CsiNode>(kind, json, decode_csi_node);
    case Kind::CSIDriver:
      return decode_as<CsiDriver>(kind, json, decode_csi_driver);
    case Kind::CSIStorageCapacity:
      return decode_as<CsiStorageCapacity>(kind, json, decode_storage_capacity);
    case Kind::VolumeAttachment:
      return decode_as<VolumeAttachment>(kind, json, decode_attachment);
    case Kind::DeviceClass:
      return decode_as<DeviceClass>(kind, json, decode_device_class);
    case Kind::ResourceSlice:
      return decode_as<ResourceSlice>(kind, json, decode_resource_slice);
    case Kind::ResourceClaim:
      return decode_as<ResourceClaim>(
          kind, json, [this](Json body, ResourceClaim& claim) { decode_resource_claim(body, claim, device_claims_); });
    case Kind::ResourceClaimTemplate:
      return decode_as<ResourceClaimTemplate>(kind, json, [this](Json body, ResourceClaimTemplate& claim_template) {
        decode_resource_claim_template(body, claim_template, device_claims_);
      });
    case Kind::Node:
      return decode_as<Node>(kind, json, decode_node);
    case Kind::NodeMetric:
      return decode_as<NodeMetric>(kind, json, decode_node_metric);
    case Kind::ConfigMap:
      return decode_as<ConfigMap>(kind, json, decode_config_map);
    case Kind::ReplicaPool:
      return decode_as<ReplicaPool>(kind, json, decode_replica_pool);
    case Kind::VirtualReplicaSet:
      return decode_as<VirtualReplicaSet>(kind, json, decode_virtual_replica_set);
    case Kind::MachineDeployment:
    case Kind::MachineSet:
    case Kind::MachinePool:
      return decode_as<MachineGroup>(kind, json, decode_machine_group);
    case Kind::Machine:
      return decode_as<Machine>(kind, json, decode_machine);
    case Kind::Cluster:
      return decode_as<ClusterObject>(kind, json, decode_cluster);
    case Kind::Deployment:
    case Kind::StatefulSet:
      return decode_as<Workload>(kind, json, decode_workload);
    case Kind::ReplicaSet:
    case Kind::ReplicationController:
      return decode_as<ReplicaSet>(kind, json, decode_replica_set);
    case Kind::PodDisruptionBudget:
      return decode_as<DisruptionBudget>(kind, json, decode_disruption_budget);
    case Kind::HorizontalPodAutoscaler:
    case Kind::PodAutoscaler:
      return decode_as<Autoscaler>(kind, json, [this](Json body, Autoscaler& autoscaler) {
        decode_autoscaler(body, autoscaler, metric_sources_);
      });
    case Kind::LimitRange:
      return decode_as<LimitRange>(kind, json, decode_limit_range);
    case Kind::Lease:
      return decode_as<WatchedLease>(kind, json, decode_watched_lease);
    case Kind::ProvisioningRequest:
      return decode_as<ProvisioningRequest>(kind, json, decode_provisioning_request);
    default:
      return decode_as<Object>(kind, json, [](Json /*body*/, Object& /*object*/) {});
  }
}

}  // namespace bellows
