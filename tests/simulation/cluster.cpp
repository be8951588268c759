#include "tests/simulation/cluster.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace bellows::test {

namespace {

// It is to short_provision_time as 10 minutes are to 15, by default.
constexpr Duration health_check_timeout = 60s;

std::string group_object(std::string_view cluster, std::string_view name, int size) {
  return fmt::format(R"({{"metadata":{{"annotations":{{
      "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size":"0",
      "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size":"50",
      "capacity.cluster-autoscaler.kubernetes.io/cpu":"{}","capacity.cluster-autoscaler.kubernetes.io/memory":"16Gi"}}}},
      "spec":{{"clusterName":"{}","replicas":{},"selector":{{"matchLabels":{{"group":"{}"}}}}}}}})",
                     node_cpu, cluster, size, name);
}

std::string machine_object(std::string_view cluster, std::string_view group) {
  return fmt::format(R"({{"metadata":{{"labels":{{"group":"{}"}}}},"spec":{{"clusterName":"{}"}}}})", group, cluster);
}

std::string joined_to_node(std::string_view name) {
  return fmt::format(R"({{"spec":{{"providerID":"cloud:///{0}"}},"status":{{"nodeRef":{{"name":"{0}"}}}}}})", name);
}

std::string impatient() {
  return fmt::format(
      R"({{"metadata":{{"annotations":{{"cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime":"{}"}}}}}})",
      format_duration(short_provision_time));
}

}  // namespace

std::string path_of(Kind kind, std::string_view name) {
  return resource_of(kind).path(resource_of(kind).namespaced ? "shop" : "", name);
}

Cluster::Cluster(Simulation& simulation, FakeApi& api, const StoredObjects& facts, std::uint64_t seed)
    : simulation_(simulation), api_(api), stored_(facts), random_(seed) {
  api_.handle("/api/v1/namespaces/shop/pods/", [this](const ApiRequest& request) { return evict(request); });
  api_.put(path_of(Kind::StatefulSet, pool_owner), R"({"metadata":{"uid":"w"},"spec":{"replicas":2}})");
  add_group("east", 2);
  add_group("west", 1);
  if (random_.below(2) == 0) {
    add_dead_group();
  }
  if (random_.below(2) == 0) {
    add_foreign_cluster();
  }
  simulation_.after(1ms, [this] { tick(); });
}

void Cluster::add_deployment(const std::string& name, int replicas) {
  api_.put(path_of(Kind::Deployment, name),
           fmt::format(R"({{"spec":{{"replicas":{},"selector":{{"matchLabels":{{"app":"{}"}}}}}}}})", replicas, name));
  api_.put(path_of(Kind::ReplicaSet, name), fmt::format(R"({{"metadata":{{"uid":"{}"}}}})", name));
}

void Cluster::add_group(const std::string& name, int size) {
  api_.put(path_of(Kind::MachineDeployment, name), group_object("shop", name, size));
  for (int made = 0; made < size; ++made) {
    create_machine(name, 0s);
  }
}

void Cluster::turn_prices() {
  east_dearer_ = !east_dearer_;
  for (const auto& [name, target] : std::map(stored_.groups)) {
    const double price = name == dead_group ? 0.2 : (name == "east") == east_dearer_ ? 1 : 0.5;
    api_.patch(path_of(Kind::MachineDeployment, name),
               fmt::format(R"({{"metadata":{{"annotations":{{"bellows.dev/hourly-price":"{}"}}}}}})", price));
  }
}

void Cluster::add_dead_group() {
  add_group(dead_group, 0);
  api_.patch(path_of(Kind::MachineDeployment, dead_group), impatient());
  health_check_ = random_.below(2) == 0;
}

// Its Machines run, and their nodes are elsewhere.
void Cluster::add_foreign_cluster() {
  has_foreign_cluster_ = true;
  const std::string group = resource_of(Kind::MachineDeployment).path(foreign_namespace, "tenant");
  api_.put(group, merge_patch(group_object("tenant", "tenant", 2), impatient()));
  for (const char* name : {"tenant-0", "tenant-1"}) {
    api_.put(resource_of(Kind::Machine).path(foreign_namespace, name),
             merge_patch(machine_object("tenant", "tenant"), joined_to_node(name)));
  }
}

void Cluster::tick() {
  simulation_.after(random_.between(200ms, 2s), [this] { tick(); });
  for (const auto& [name, replicas] : std::map(stored_.deployments)) {
    run_deployment(name, replicas);
  }
  run_stateful_set();
  for (const auto& [name, target] : std::map(stored_.groups)) {
    run_group(name, target);
  }
  run_scheduler();
}

void Cluster::run_deployment(const std::string& name, int replicas) {
  std::vector<std::string> pods = pods_of(name);
  if (std::ssize(pods) == replicas) {
    return;
  }
  std::ranges::stable_partition(pods, [this](const std::string& pod) { return !stored_.pods.at(pod).node.empty(); });
  for (; std::ssize(pods) > replicas; pods.pop_back()) {
    api_.remove(path_of(Kind::Pod, pods.back()));
  }
  for (auto count = std::ssize(pods); count < replicas; ++count) {
    create_pod(fmt::format("{}-{}", name, names_made_++), name, "ReplicaSet");
  }
  api_.patch(path_of(Kind::Deployment, name), fmt::format(R"({{"status":{{"replicas":{}}}}})", replicas));
}

void Cluster::run_stateful_set() {
  std::vector<std::string> unwanted = pods_of(pool_owner);
  for (int ordinal = 0; ordinal < stored_.pool_size; ++ordinal) {
    if (const std::string name = fmt::format("{}-{}", pool_owner, ordinal); std::erase(unwanted, name) == 0) {
      create_pod(name, pool_owner, "StatefulSet");
    }
  }
  for (const std::string& name : unwanted) {
    api_.remove(path_of(Kind::Pod, name));
  }
}

// As Cluster API does, it gives up a marked Machine first, then one without a node, then any.
void Cluster::run_group(const std::string& name, int target) {
  std::vector<std::string> machines;
  for (const auto& [machine, state] : stored_.machines) {
    if (state.group == name) {
      machines.push_back(machine);
    }
  }
  std::ranges::stable_sort(machines, {}, [this](const std::string& machine) {
    return std::pair(stored_.machines.at(machine).marked, !stored_.nodes.contains(machine));
  });
  for (; std::ssize(machines) > target; machines.pop_back()) {
    delete_machine(machines.back());
  }
  for (auto count = std::ssize(machines); count < target; ++count) {
    create_machine(name, random_.between(10s, 70s));
  }
}

void Cluster::run_scheduler() {
  for (const auto& [name, pod] : stored_.pods) {
    if (!pod.node.empty()) {
      continue;
    }
    const std::string now = format_time(simulation_.wall());
    if (const std::vector<std::string> nodes = best_nodes(); !nodes.empty()) {
      api_.patch(
          path_of(Kind::Pod, name),
          fmt::format(R"({{"spec":{{"nodeName":"{0}"}},"status":{{"phase":"Running","startTime":"{1}","conditions":[
                     {{"type":"Ready","status":"True","lastTransitionTime":"{1}"}}]}}}})",
                      nodes[random_.below(nodes.size())], now));
    } else if (!pod.refused) {
      api_.patch(path_of(Kind::Pod, name), fmt::format(R"({{"status":{{"conditions":[
          {{"type":"PodScheduled","status":"False","reason":"Unschedulable","lastTransitionTime":"{}"}}]}}}})",
                                                       now));
    }
  }
}

std::vector<std::string> Cluster::best_nodes() const {
  std::vector<std::string> preferred;
  std::vector<std::string> shunned;
  for (const auto& [name, node] : stored_.nodes) {
    if (!node.closed && stored_.pods_on(name) < pods_per_node) {
      (node.shunned ? shunned : preferred).push_back(name);
    }
  }
  return preferred.empty() ? shunned : preferred;
}

void Cluster::create_pod(const std::string& name, const std::string& owner, std::string_view kind) {
  api_.put(path_of(Kind::Pod, name), fmt::format(R"({{"metadata":{{"labels":{{"app":"{0}"}},"ownerReferences":[
        {{"apiVersion":"apps/v1","kind":"{1}","name":"{0}","uid":"{0}","controller":true}}]}},
      "spec":{{"containers":[{{"name":"app","resources":{{"requests":{{"cpu":"1"}}}}}}]}},
      "status":{{"phase":"Pending"}}}})",
                                                 owner, kind));
}

void Cluster::create_machine(const std::string& group, Duration boot_time) {
  const std::string name = fmt::format("{}-{}", group, names_made_++);
  api_.put(path_of(Kind::Machine, name), machine_object("shop", group));
  if (group == dead_group) {
    simulation_.after(health_check_timeout, [this, name] {
      if (health_check_ && stored_.machines.contains(name)) {
        ++machines_replaced_;
        delete_machine(name);
      }
    });
    return;
  }
  simulation_.after(boot_time, [this, name] {
    if (!stored_.machines.contains(name)) {
      return;
    }
    const std::string room = fmt::format(R"({{"cpu":"{}","memory":"16Gi","pods":"110"}})", node_cpu);
    api_.put(path_of(Kind::Node, name), fmt::format(R"({{"metadata":{{"labels":{{"kubernetes.io/hostname":"{0}"}}}},
        "spec":{{"providerID":"cloud:///{0}"}},"status":{{"capacity":{1},"allocatable":{1},
        "conditions":[{{"type":"Ready","status":"True","lastTransitionTime":"{2}"}}]}}}})",
                                                    name, room, format_time(simulation_.wall())));
    api_.patch(path_of(Kind::Machine, name), joined_to_node(name));
  });
}

void Cluster::delete_machine_soon(const std::string& name) {
  simulation_.after(2s, [this, name] {
    if (stored_.machines.contains(name)) {
      delete_machine(name);
    }
  });
}

void Cluster::delete_machine(const std::string& name) {
  if (stored_.nodes.contains(name)) {
    api_.remove(path_of(Kind::Node, name));
  }
  api_.remove(path_of(Kind::Machine, name));
  for (const auto& [pod, state] : std::map(stored_.pods)) {
    if (state.node == name) {
      api_.remove(path_of(Kind::Pod, pod));
    }
  }
}

std::vector<std::string> Cluster::pods_of(const std::string& owner) const {
  std::vector<std::string> names;
  for (const auto& [name, pod] : stored_.pods) {
    if (pod.owner == owner) {
      names.push_back(name);
    }
  }
  return names;
}

HttpResponse Cluster::evict(const ApiRequest& request) {
  const auto [path, uid] = decode_json(request.body, [](Json json) {
                             return std::pair(path_of(Kind::Pod, json["metadata"]["name"].text()),
                                              json["deleteOptions"]["preconditions"]["uid"].dump());
                           }).value();
  if (!api_.get(path)) {
    return status_response(404, "NotFound", "no such pod");
  }
  if (api_.field(path, "/metadata/uid") != uid) {
    return status_response(409, "Conflict", "another pod has the name");
  }
  api_.remove(path);
  return json_response("{}", 201);
}

}  // namespace bellows::test
