#include "policies/nodes/cluster_api/provider.hpp"

#include <algorithm>
#include <array>

#include <boost/json/value.hpp>

#include "api/decoder.hpp"
#include "api/workload.hpp"
#include "policies/nodes/cluster_api/description.hpp"
#include "policies/nodes/cluster_api/instances.hpp"

namespace bellows::nodes {
namespace {

constexpr std::array scalable_kinds{Kind::MachineDeployment, Kind::MachinePool, Kind::MachineSet};

Write annotate(const Machine& machine, boost::json::value mark, boost::json::value target) {
  boost::json::object annotations;
  annotations[machine.qualified(delete_machine_annotation)] = std::move(mark);
  annotations[marked_at_target_annotation] = std::move(target);
  boost::json::object patch;
  patch["metadata"].emplace_object()["annotations"] = std::move(annotations);
  Write write = Write::patch(machine, std::move(patch));
  write.urgency = Write::Urgency::Scale;
  write.path = machine.served_path();
  return write;
}

MachineGroupPtr resized(const MachineGroup& object, const Scale& scale) {
  auto copy = std::make_shared<MachineGroup>(object);
  copy->resource_version = scale.resource_version;
  copy->replicas = scale.replicas;
  return copy;
}

}  // namespace

ClusterApiProvider::ClusterApiProvider(ClusterApiSettings settings, const GroupOptions& defaults)
    : settings_(std::move(settings)), defaults_(defaults) {}

std::vector<Kind> ClusterApiProvider::kinds() {
  return {Kind::MachineDeployment, Kind::MachinePool, Kind::MachineSet, Kind::Machine};
}

void ClusterApiProvider::apply(const Changes& changes) {
  if (changes.kind == Kind::Machine) {
    for (const Change& change : changes.items) {
      if (const MachinePtr machine = as<Machine>(change.after)) {
        machines_.try_emplace(machine->key(), machine).first->second.watched(machine);
      } else {
        machines_.erase(change.before->key());
      }
    }
  } else if (std::ranges::count(scalable_kinds, changes.kind) > 0) {
    for (const Change& change : changes.items) {
      const std::string id = group_id(changes.kind, change.object().key());
      if (const MachineGroupPtr object = as<MachineGroup>(change.after)) {
        Scalable& scalable = scalables_.try_emplace(id, Scalable{Latest(object)}).first->second;
        scalable.object.watched(object);
        interpret(scalable);
      } else {
        scalables_.erase(id);
      }
    }
  }
}

void ClusterApiProvider::wrote(const Write& write, const std::string& answer) {
  const Result<std::string> base =
      decode_json(write.body, [](Json json) { return json["metadata"]["resourceVersion"].string(); });
  const Result<Scale> scale = decode_json(answer, [&write](Json json) { return Scale::decode(json, write.path); });
  // Without an answer to go by, the next write names the old version and fails, until the watch has caught up.
  if (!base || !scale) {
    return;
  }
  const ObjectKey key{scale->ns, scale->name};
  for (const Kind kind : scalable_kinds) {
    const auto found = scalables_.find(group_id(kind, key));
    if (found != scalables_.end() && found->second.object->served_path("scale") == write.path) {
      found->second.object.wrote(*base, resized(*found->second.object, *scale));
      interpret(found->second);
    }
  }
  if (const auto found = machines_.find(key); found != machines_.end() && found->second->served_path() == write.path) {
    if (const auto machine = decode_json(answer, [](Json json) { return Decoder().decode(Kind::Machine, json); })) {
      found->second.wrote(*base, as<Machine>(*machine));
    }
  }
}

Fleet ClusterApiProvider::fleet(const std::vector<NodePtr>& nodes) const {
  Fleet found;
  std::vector<MachineGroupPtr> sets;
  for (const auto& [id, scalable] : scalables_) {
    if (scalable.object->kind == Kind::MachineSet) {
      sets.push_back(scalable.object.get());
    }
    if (scalable.group && scalable.group->has_value()) {
      found.groups.push_back(**scalable.group);
    } else if (scalable.group) {
      found.skipped.push_back({Subject::of(*scalable.object), scalable.group->error()});
    }
  }
  std::vector<MachinePtr> machines;
  machines.reserve(machines_.size());
  for (const auto& [key, machine] : machines_) {
    machines.push_back(machine.get());
  }
  found.groups = with_instances(std::move(found.groups), sets, machines, nodes);
  return found;
}

bool ClusterApiProvider::keeps(const Node& node) const {
  return std::ranges::any_of(machines_, [&node](const auto& entry) {
    return entry.second->node_name == node.name && !entry.second->marked && !entry.second->terminating;
  });
}

Write ClusterApiProvider::resize(const NodeGroup& group, std::int32_t target) const {
  boost::json::object patch;
  patch["spec"].emplace_object()["replicas"] = target;
  Write write = Write::patch(*group.record, std::move(patch));
  write.urgency = Write::Urgency::Scale;
  write.path = as<MachineGroup>(group.record)->served_path("scale");
  return write;
}

Write ClusterApiProvider::mark(const NodeGroup& group, const Instance& instance, WallTime now) const {
  return annotate(*as<Machine>(instance.record), boost::json::string(format_time(now)),
                  boost::json::string(std::to_string(group.target)));
}

Write ClusterApiProvider::unmark(const Instance& instance) const {
  const auto latest = machines_.find(instance.record->key());
  const bool known = latest != machines_.end() && latest->second->uid == instance.record->uid;
  return annotate(known ? *latest->second : *as<Machine>(instance.record), nullptr, nullptr);
}

std::set<InfrastructureRef> ClusterApiProvider::infrastructure_needed() const {
  std::set<InfrastructureRef> needed;
  for (const auto& [id, scalable] : scalables_) {
    if (scalable.group && scalable.object->infrastructure) {
      needed.insert(*scalable.object->infrastructure);
    }
  }
  return needed;
}

bool ClusterApiProvider::set_infrastructure(const InfrastructureRef& ref, InfrastructureStatus status) {
  if (status == status_of(ref)) {
    return false;
  }
  if (status == InfrastructureStatus{}) {
    infrastructure_.erase(ref);
  } else {
    infrastructure_[ref] = std::move(status);
  }
  for (auto& [id, scalable] : scalables_) {
    if (scalable.object->infrastructure == ref) {
      interpret(scalable);
    }
  }
  return true;
}

InfrastructureStatus ClusterApiProvider::status_of(const std::optional<InfrastructureRef>& ref) const {
  const auto found = ref ? infrastructure_.find(*ref) : infrastructure_.end();
  return found == infrastructure_.end() ? InfrastructureStatus{} : found->second;
}

void ClusterApiProvider::interpret(Scalable& scalable) const {
  const MachineGroup& object = *scalable.object;
  const bool admitted =
      settings_.discovery.empty() ||
      std::ranges::any_of(settings_.discovery, [&object](const DiscoveryFilter& each) { return each.admits(object); });
  // A MachineDeployment copies its annotations to its MachineSets.
  if (!admitted || object.owned_by(Kind::MachineDeployment)) {
    scalable.group.reset();
    return;
  }
  scalable.group =
      describe_group(scalable.object.get(), status_of(object.infrastructure), defaults_, settings_.default_arch);
}

}  // namespace bellows::nodes
