#include "tests/simulation/stored_objects.hpp"

#include <algorithm>

namespace bellows::test {
namespace {

int replicas_of(Json object) { return object["spec"]["replicas"].int32().value_or(0); }

StoredObjects::Pod pod_of(Json object) {
  return {.owner = object["metadata"]["labels"]["app"].string(),
          .node = object["spec"]["nodeName"].string(),
          .refused = !object["status"]["conditions"].items().empty()};
}

StoredObjects::Node node_of(Json object) {
  StoredObjects::Node node{.closed = object["spec"]["unschedulable"].boolean().value_or(false)};
  for (const Json taint : object["spec"]["taints"].items()) {
    (taint["effect"].text() == "PreferNoSchedule" ? node.shunned : node.closed) = true;
  }
  return node;
}

StoredObjects::Machine machine_of(Json object) {
  return {.group = object["metadata"]["labels"]["group"].string(),
          .marked = static_cast<bool>(object["metadata"]["annotations"]["cluster.x-k8s.io/delete-machine"])};
}

StoredObjects::Set set_of(Json object) {
  StoredObjects::Set set{.asked = replicas_of(object)};
  for (const Json placement : object["status"]["placements"].items()) {
    const std::string pod = placement["podName"].string();
    set.shares[std::stoi(pod.substr(pod.rfind('-') + 1))] += placement["vreplicas"].int32().value();
  }
  return set;
}

}  // namespace

std::string plural_of(const FakeStore::Event& event) { return event.key.substr(0, event.key.find_first_of("./")); }

bool StoredObjects::apply(const FakeStore::Event& event, Json object) {
  const auto keep = [&](auto& all, auto read) {
    const std::string name = object["metadata"]["name"].string();
    if (event.type == "DELETED") {
      all.erase(name);
    } else {
      all[name] = read(object);
    }
  };
  if (object["metadata"]["namespace"].text() == foreign_namespace) {
    return false;
  }
  const std::string plural = plural_of(event);
  if (plural == "deployments") {
    keep(deployments, replicas_of);
  } else if (plural == "machinedeployments") {
    keep(groups, replicas_of);
  } else if (plural == "statefulsets") {
    pool_size = replicas_of(object);
  } else if (plural == "pods") {
    keep(pods, pod_of);
  } else if (plural == "nodes") {
    keep(nodes, node_of);
  } else if (plural == "machines") {
    keep(machines, machine_of);
  } else if (plural == "virtualreplicasets") {
    keep(sets, set_of);
  } else {
    return false;
  }
  return true;
}

int StoredObjects::pods_on(const std::string& node) const {
  return static_cast<int>(std::ranges::count_if(pods, [&node](const auto& each) { return each.second.node == node; }));
}

int StoredObjects::placed_on(int ordinal) const {
  int sum = 0;
  for (const auto& [name, set] : sets) {
    sum += set.shares.contains(ordinal) ? set.shares.at(ordinal) : 0;
  }
  return sum;
}

int StoredObjects::replicas() const {
  int sum = pool_size;
  for (const auto& [name, count] : deployments) {
    sum += count;
  }
  return sum;
}

int StoredObjects::closed_nodes() const {
  return static_cast<int>(std::ranges::count_if(nodes, [](const auto& each) { return each.second.closed; }));
}

int StoredObjects::dead_nodes_ordered() const { return groups.contains(dead_group) ? groups.at(dead_group) : 0; }

int StoredObjects::nodes_ordered() const {
  int sum = 0;
  for (const auto& [name, target] : groups) {
    sum += target;
  }
  return sum;
}

}  // namespace bellows::test
