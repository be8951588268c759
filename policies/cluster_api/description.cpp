#include "policies/cluster_api/description.hpp"

#include <algorithm>
#include <ranges>
#include <tuple>

#include <fmt/core.h>

#include "api/core/devices.hpp"
#include "api/text.hpp"
#include "model/reason.hpp"

namespace bellows::nodes {
namespace {

constexpr std::string_view min_size = "cluster-api-autoscaler-node-group-min-size";
constexpr std::string_view max_size = "cluster-api-autoscaler-node-group-max-size";
constexpr std::int32_t default_max_pods = 110;

std::string capacity_key(std::string_view name) { return std::string(capacity_annotation_prefix).append(name); }

// Empty when absent.
std::string_view annotation(const MachineGroup& object, const std::string& key) {
  const std::string* value = object.annotations.find(key);
  return value == nullptr ? std::string_view() : trimmed(*value);
}

tl::unexpected<std::string> unreadable(const std::string& key, std::string_view value, std::string_view expected) {
  return failure(fmt::format("the annotation {} is \"{}\", which is not {}", key, printable(value, 64), expected));
}

Result<std::int32_t> count_in(const MachineGroup& object, const std::string& key, std::int32_t absent = 0) {
  if (object.annotations.find(key) == nullptr) {
    return absent;
  }
  const std::string_view text = annotation(object, key);
  if (const std::optional<std::int32_t> count = parse_count(text)) {
    return *count;
  }
  return unreadable(key, text, "a whole number from 0 to 2147483647");
}

Result<std::pair<std::int32_t, std::int32_t>> sizes_of(const MachineGroup& object) {
  const Result<std::int32_t> min = count_in(object, object.qualified(min_size));
  const Result<std::int32_t> max = count_in(object, object.qualified(max_size));
  if (!min || !max) {
    return failure(min ? max.error() : min.error());
  }
  if (*max < *min) {
    return failure(fmt::format("the annotation {} gives {}, which is below the min size of {}",
                               object.qualified(max_size), *max, *min));
  }
  return std::pair(*min, *max);
}

std::optional<Result<double>> hourly_price_of(const MachineGroup& object) {
  const std::string key = "bellows.dev/hourly-price";
  if (object.annotations.find(key) == nullptr) {
    return std::nullopt;
  }
  const std::string_view text = annotation(object, key);
  if (const std::optional<double> price = parse_number<double>(text); price && *price >= 0 && *price <= max_price) {
    return *price;
  }
  return unreadable(key, text, "a number from 0 to 1e12 such as 0.25, without a currency");
}

GroupOptions options_of(const MachineGroup& object, GroupOptions options) {
  const auto text_of = [&object](std::string_view name) {
    return annotation(object, object.qualified("autoscaling-options-").append(name));
  };
  for (const auto& [name, ratio] :
       {std::pair("scaledownutilizationthreshold", &options.utilization_threshold),
        std::pair("scaledowngpuutilizationthreshold", &options.gpu_utilization_threshold)}) {
    if (const std::optional<double> value = parse_number<double>(text_of(name)); value && *value >= 0 && *value <= 1) {
      *ratio = *value;
    }
  }
  for (const auto& [name, time] : {std::pair("scaledownunneededtime", &options.unneeded_time),
                                   std::pair("scaledownunreadytime", &options.unready_time),
                                   std::pair("maxnodeprovisiontime", &options.max_node_provision_time)}) {
    // The bound keeps deadlines from overflowing.
    if (const Result<Duration> value = parse_duration(text_of(name)); value && *value >= 0s) {
      *time = std::min<Duration>(*value, std::chrono::years(100));
    }
  }
  return options;
}

// OpenShift's own annotations. Those of cluster-autoscaler override them.
Result<ResourceList> with_openshift_capacity(const MachineGroup& object, ResourceList capacity) {
  constexpr std::int64_t mebibyte = std::int64_t{1} << 20;
  for (const auto& [name, resource, unit] :
       {std::tuple("vCPU", "cpu", std::int64_t{1}), std::tuple("memoryMb", "memory", mebibyte)}) {
    const Result<std::int32_t> count = count_in(object, object.qualified(name));
    if (!count) {
      return failure(count.error());
    }
    if (*count > 0) {
      capacity[resource] = Quantity::from_value(*count * unit);
    }
  }
  return capacity;
}

// The count in cluster-autoscaler's annotation, or else in OpenShift's.
Result<std::int32_t> capacity_count(const MachineGroup& object, std::string_view name,
                                    std::string_view openshift_name) {
  const std::string key = capacity_key(name);
  const bool fall_back = object.api_group == openshift_group && object.annotations.find(key) == nullptr;
  return count_in(object, fall_back ? object.qualified(openshift_name) : key);
}

// Empty if the annotations name none.
std::string_view gpu_type_of(const MachineGroup& object) {
  const std::string_view type = annotation(object, capacity_key("gpu-type"));
  return type.empty() && object.api_group == openshift_group ? "nvidia.com/gpu" : type;
}

ResourceList devices_of(const MachineGroup& object, const InfrastructureStatus& infrastructure) {
  ResourceList devices;
  for (const auto& [name, amount] : infrastructure.capacity) {
    if (name.find('/') != std::string::npos && amount > Quantity()) {
      devices[name] = amount;
    }
  }
  const std::int32_t gpus = capacity_count(object, "gpu-count", "GPU").value_or(0);
  if (const std::string_view type = gpu_type_of(object); !type.empty() && gpus > 0) {
    devices[type] = Quantity::from_value(gpus);
  }
  return devices;
}

Result<ResourceList> capacity_of(const MachineGroup& object, ResourceList capacity) {
  for (const auto& [name, resource] :
       {std::pair("cpu", "cpu"), std::pair("memory", "memory"), std::pair("ephemeral-disk", "ephemeral-storage")}) {
    const std::string_view text = annotation(object, capacity_key(name));
    if (text.empty()) {
      continue;
    }
    const Result<Quantity> amount = Quantity::parse(text);
    if (!amount || *amount < Quantity()) {
      return unreadable(capacity_key(name), text, "a quantity of 0 or more");
    }
    if (*amount > Quantity()) {
      capacity[resource] = *amount;
    }
  }
  for (const std::string_view resource : {"cpu", "memory"}) {
    if (capacity[resource] <= Quantity()) {
      return failure(fmt::format("neither the annotation {} nor its infrastructure template gives a node's {}",
                                 capacity_key(resource), resource));
    }
  }
  const Result<std::int32_t> pods = capacity_count(object, "maxPods", "maxPods");
  const Result<std::int32_t> gpus = capacity_count(object, "gpu-count", "GPU");
  if (!pods || !gpus) {
    return failure(pods ? gpus.error() : pods.error());
  }
  capacity["pods"] = Quantity::from_value(*pods > 0 ? *pods : default_max_pods);
  if (const std::string_view type = gpu_type_of(object); !type.empty() && *gpus > 0) {
    capacity[type] = Quantity::from_value(*gpus);
  }
  return capacity;
}

// Whether Cluster API copies the label from a Machine to its Node.
bool reaches_node(std::string_view key) {
  const std::string_view domain = key.substr(0, key.find('/'));
  return domain == "node-role.kubernetes.io" || domain == "node-restriction.kubernetes.io" ||
         domain.ends_with(".node-restriction.kubernetes.io") || domain == "node.cluster.x-k8s.io" ||
         domain.ends_with(".node.cluster.x-k8s.io");
}

Labels labels_of(const MachineGroup& object, const InfrastructureStatus& infrastructure, std::string_view arch) {
  Labels labels;
  labels["kubernetes.io/os"] = infrastructure.operating_system.empty() ? "linux" : infrastructure.operating_system;
  labels["kubernetes.io/arch"] = infrastructure.architecture.empty() ? arch : infrastructure.architecture;
  for (const auto& [key, value] : object.machine_labels) {
    if (reaches_node(key)) {
      labels[key] = value;
    }
  }
  for (const auto& [key, value] : object.node_labels) {
    labels[key] = value;
  }
  for (const std::string_view entry : comma_separated(annotation(object, capacity_key("labels")))) {
    if (const std::size_t equals = entry.find('='); equals != std::string_view::npos && equals > 0) {
      labels[entry.substr(0, equals)] = entry.substr(equals + 1);
    }
  }
  return labels;
}

// "key=value:Effect" or "key:Effect"
std::optional<Taint> parse_taint(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view pair = text.substr(0, colon);
  const std::string_view effect = text.substr(colon + 1);
  const std::size_t equals = pair.find('=');
  Taint taint{std::string(pair.substr(0, equals)),
              equals == std::string_view::npos ? "" : std::string(pair.substr(equals + 1)), parse_taint_effect(effect)};
  if (taint.key.empty() || to_string(taint.effect) != effect) {
    return std::nullopt;
  }
  return taint;
}

std::vector<Taint> taints_of(const MachineGroup& object) {
  std::vector<Taint> taints = object.machine_taints;
  for (const std::string_view entry : comma_separated(annotation(object, capacity_key("taints")))) {
    if (const std::optional<Taint> taint = parse_taint(entry)) {
      std::erase_if(taints, [&](const Taint& each) { return each.key == taint->key && each.effect == taint->effect; });
      taints.push_back(*taint);
    }
  }
  return taints;
}

// As in cluster-autoscaler, each device has the one attribute type=gpu.
ResourceSlicePtr described_slice(const NodeGroup::Declared& declared, const std::string& node) {
  auto slice = std::make_shared<ResourceSlice>();
  slice->kind = Kind::ResourceSlice;
  slice->name = slice->pool = slice->node_name = node;
  slice->driver = declared.dra_driver;
  slice->described = true;
  for (std::int32_t index = 0; index < declared.gpu_count; ++index) {
    slice->devices.push_back({.name = fmt::format("gpu-{}", index), .attributes = {{"type", std::string("gpu")}}});
  }
  return slice;
}

Result<NodePtr> describe_node(const MachineGroup& object, const InfrastructureStatus& infrastructure,
                              const NodeGroup::Declared& declared) {
  constexpr std::int32_t max_dra_devices = 1024;
  if (!declared.dra_driver.empty() && declared.gpu_count > max_dra_devices) {
    return unreadable(capacity_key("gpu-count"), std::to_string(declared.gpu_count),
                      fmt::format("a count of at most {}, beside {}", max_dra_devices, capacity_key("dra-driver")));
  }
  const Result<ResourceList> base = object.api_group == openshift_group
                                        ? with_openshift_capacity(object, infrastructure.capacity)
                                        : infrastructure.capacity;
  const Result<ResourceList> whole =
      base.and_then([&object](const ResourceList& capacity) { return capacity_of(object, capacity); });
  return whole.map([&](const ResourceList& capacity) -> NodePtr {
    auto node = std::make_shared<Node>();
    node->kind = Kind::Node;
    node->name = group_id(object.kind, object.key());
    node->labels = declared.labels;
    node->taints = declared.taints;
    node->capacity = capacity;
    node->allocatable = capacity;
    node->ready = NodeCondition{.status = ConditionStatus::True};
    if (!declared.dra_driver.empty()) {
      node->slices = {described_slice(declared, node->name)};
    }
    return node;
  });
}

// Why another controller would undo a resize, if one would.
std::optional<std::string> sized_by_another(const MachineGroup& object, const ClusterObject* cluster) {
  const bool pool = object.kind == Kind::MachinePool;
  if (has_external_autoscaler(object)) {
    return fmt::format("the annotation {} leaves its size to another autoscaler",
                       object.qualified("replicas-managed-by"));
  }
  const std::string* name = object.labels->find("topology." + object.qualified(pool ? "pool-name" : "deployment-name"));
  if (object.topology_owns_replicas ||
      (cluster != nullptr && name != nullptr && cluster->fixed_sizes.contains({object.kind, *name}))) {
    return fmt::format("spec.topology of the Cluster {} sets its replicas, and would undo every resize",
                       object.cluster);
  }
  return std::nullopt;
}

}  // namespace

bool has_external_autoscaler(const MachineGroup& object) {
  const std::string* manager = object.annotations.find(object.qualified("replicas-managed-by"));
  return object.kind == Kind::MachinePool && manager != nullptr && *manager != "false";
}

std::string group_id(Kind kind, const ObjectKey& key) { return resource_of(kind).kind + "/" + key.text(); }

std::vector<std::string_view> comma_separated(std::string_view text) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, ',')) {
    parts.push_back(trimmed(std::string_view(part.begin(), part.end())));
  }
  return parts;
}

std::optional<Result<NodeGroup, Step>> describe_group(const MachineGroupPtr& object, const ClusterObject* cluster,
                                                      const InfrastructureStatus& infrastructure,
                                                      const GroupOptions& defaults, std::string_view default_arch) {
  const auto sizes = sizes_of(*object);
  if (!sizes) {
    return failure(Step{reason::InvalidSize, sizes.error()});
  }
  if (sizes->second == 0) {
    return std::nullopt;
  }
  if (!object->usable()) {
    return failure(Step{reason::InvalidObject, *object->defect});
  }
  if (std::optional<std::string> why = sized_by_another(*object, cluster)) {
    return failure(Step{reason::ReplicasManagedElsewhere, *std::move(why)});
  }
  if (!object->replicas) {
    return failure(Step{reason::InvalidObject, "spec.replicas is not set"});
  }
  NodeGroup::Declared declared{.labels = labels_of(*object, infrastructure, default_arch),
                               .taints = taints_of(*object),
                               .initialization_taints = object->initialization_taints,
                               .devices = devices_of(*object, infrastructure),
                               .gpu_count = capacity_count(*object, "gpu-count", "GPU").value_or(0)};
  if (declared.gpu_count > 0) {
    declared.dra_driver = annotation(*object, capacity_key("dra-driver"));
  }
  const Result<NodePtr> node = describe_node(*object, infrastructure, declared);
  if (!node && *object->replicas == 0) {
    return failure(Step{reason::UnknownShape, "it cannot scale up from zero: " + node.error()});
  }
  return NodeGroup{.id = group_id(object->kind, object->key()),
                   .record = object,
                   .min = sizes->first,
                   .max = sizes->second,
                   .target = *object->replicas,
                   .options = options_of(*object, defaults),
                   .described = node.value_or(nullptr),
                   .template_version = fmt::format("{}/{:x}", object->uid, object->template_digest),
                   .paused = object->terminating || object->paused ||
                             (cluster != nullptr && (cluster->terminating || cluster->paused)),
                   .declared = std::move(declared),
                   .record_api_version = object->api_group + "/" + object->api_version,
                   .hourly_price = hourly_price_of(*object)};
}

}  // namespace bellows::nodes
