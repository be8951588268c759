#include "api/resource.hpp"

#include <map>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace bellows {

std::string Resource::api_version() const { return group.empty() ? version : group + "/" + version; }

std::string Resource::qualified_name() const { return group.empty() ? plural : plural + "." + group; }

std::string Resource::path(std::string_view ns, std::string_view name, std::string_view subresource) const {
  std::string path = (group.empty() ? "/api/" : "/apis/") + api_version();
  if (namespaced && !ns.empty()) {
    path += "/namespaces/" + percent_encode(ns);
  }
  for (const std::string_view segment : {std::string_view(plural), name, subresource}) {
    if (!segment.empty()) {
      path += "/" + percent_encode(segment);
    }
  }
  return path;
}

const Resource& resource_of(Kind kind) {
  static const std::map<Kind, Resource> resources{
      {Kind::Pod, {"", "v1", "pods", "Pod"}},
      {Kind::Deployment, {"apps", "v1", "deployments", "Deployment"}},
      {Kind::StatefulSet, {"apps", "v1", "statefulsets", "StatefulSet"}},
      {Kind::HorizontalPodAutoscaler, {"autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler"}},
      {Kind::PodAutoscaler, {"bellows.dev", "v1alpha1", "podautoscalers", "PodAutoscaler"}},
      {Kind::Node, {"", "v1", "nodes", "Node", false}},
      {Kind::ConfigMap, {"", "v1", "configmaps", "ConfigMap"}},
      {Kind::ReplicaPool, {"bellows.dev", "v1alpha1", "replicapools", "ReplicaPool"}},
      {Kind::VirtualReplicaSet, {"bellows.dev", "v1alpha1", "virtualreplicasets", "VirtualReplicaSet"}},
      {Kind::Namespace, {"", "v1", "namespaces", "Namespace", false}},
      {Kind::PersistentVolume, {"", "v1", "persistentvolumes", "PersistentVolume", false}},
      {Kind::PersistentVolumeClaim, {"", "v1", "persistentvolumeclaims", "PersistentVolumeClaim"}},
      {Kind::StorageClass, {"storage.k8s.io", "v1", "storageclasses", "StorageClass", false}},
      {Kind::CSINode, {"storage.k8s.io", "v1", "csinodes", "CSINode", false}},
      {Kind::CSIDriver, {"storage.k8s.io", "v1", "csidrivers", "CSIDriver", false}},
      {Kind::CSIStorageCapacity, {"storage.k8s.io", "v1", "csistoragecapacities", "CSIStorageCapacity"}},
      {Kind::VolumeAttachment, {"storage.k8s.io", "v1", "volumeattachments", "VolumeAttachment", false}},
      {Kind::DaemonSet, {"apps", "v1", "daemonsets", "DaemonSet"}},
      {Kind::PodTemplate, {"", "v1", "podtemplates", "PodTemplate"}},
      {Kind::ReplicaSet, {"apps", "v1", "replicasets", "ReplicaSet"}},
      {Kind::ReplicationController, {"", "v1", "replicationcontrollers", "ReplicationController"}},
      {Kind::Job, {"batch", "v1", "jobs", "Job"}},
      {Kind::PodDisruptionBudget, {"policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget"}},
      {Kind::Lease, {"coordination.k8s.io", "v1", "leases", "Lease"}},
      {Kind::ProvisioningRequest, {"autoscaling.x-k8s.io", "v1", "provisioningrequests", "ProvisioningRequest"}},
      {Kind::MachineDeployment, {"cluster.x-k8s.io", "v1beta2", "machinedeployments", "MachineDeployment"}},
      {Kind::MachineSet, {"cluster.x-k8s.io", "v1beta2", "machinesets", "MachineSet"}},
      {Kind::MachinePool, {"cluster.x-k8s.io", "v1beta2", "machinepools", "MachinePool"}},
      {Kind::Machine, {"cluster.x-k8s.io", "v1beta2", "machines", "Machine"}},
      {Kind::Cluster, {"cluster.x-k8s.io", "v1beta2", "clusters", "Cluster"}},
      {Kind::LimitRange, {"", "v1", "limitranges", "LimitRange"}},
      {Kind::DeviceClass, {"resource.k8s.io", "v1", "deviceclasses", "DeviceClass", false}},
      {Kind::ResourceSlice, {"resource.k8s.io", "v1", "resourceslices", "ResourceSlice", false}},
      {Kind::ResourceClaim, {"resource.k8s.io", "v1", "resourceclaims", "ResourceClaim"}},
      {Kind::ResourceClaimTemplate, {"resource.k8s.io", "v1", "resourceclaimtemplates", "ResourceClaimTemplate"}},
      {Kind::NodeMetric, {"slo.koordinator.sh", "v1alpha1", "nodemetrics", "NodeMetric", false}},
      {Kind::NodeGroup, {"", "", "nodegroups", "NodeGroup", false}},
      {Kind::ScalingHistory, {"bellows.dev", "v1alpha1", "scalinghistories", "ScalingHistory"}},
  };
  return resources.at(kind);
}

bool valid_path_segment(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find_first_of("/%") == std::string_view::npos;
}

std::string percent_encode(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

std::string with_query(std::string target,
                       std::initializer_list<std::pair<std::string_view, std::string_view>> parameters) {
  for (const auto& [name, value] : parameters) {
    if (!value.empty()) {
      target += target.find('?') == std::string::npos ? '?' : '&';
      target.append(name).append("=").append(percent_encode(value));
    }
  }
  return target;
}

}  // namespace bellows
