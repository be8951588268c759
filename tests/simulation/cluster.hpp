#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/simulation/stored_objects.hpp"
#include "tests/support/fake_api.hpp"

namespace bellows::test {

// The tenth of a core is for the kube-proxy that Bellows expects on a node that it has yet to see.
inline const std::string node_cpu = std::to_string(pods_per_node) + "100m";
inline constexpr Duration short_provision_time = 90s;  // Of the group that never boots.

// Stands in for all of Kubernetes that is not Bellows or the API server: the workload controllers, the scheduler, the
// kubelets, the Eviction API and Cluster API's machine controllers. None of them is ever at fault, but a cloud
// may be out of machines.
class Cluster {
 public:
  static inline const std::string pool_owner = "w";  // The StatefulSet.

  // `facts` must follow the server. It starts with two node groups and the StatefulSet. The seed decides whether there
  // are also a group that never boots, a health check on it, and another cluster's objects.
  Cluster(Simulation& simulation, FakeApi& api, const StoredObjects& facts, std::uint64_t seed);

  void add_deployment(const std::string& name, int replicas);
  // Makes the cheaper of the two groups that boot the dearer. The one that never boots is the cheapest.
  void turn_prices();
  // As a cloud does that is asked for it, whatever becomes of the group's size meanwhile.
  void delete_machine_soon(const std::string& name);

  [[nodiscard]] bool has_foreign_cluster() const { return has_foreign_cluster_; }
  [[nodiscard]] int machines_replaced() const { return machines_replaced_; }

 private:
  void add_group(const std::string& name, int size);
  void add_dead_group();
  void add_foreign_cluster();
  void tick();
  void run_deployment(const std::string& name, int replicas);
  void run_stateful_set();
  void run_group(const std::string& name, int target);
  void run_scheduler();
  void create_pod(const std::string& name, const std::string& owner, std::string_view kind);
  void create_machine(const std::string& group, Duration boot_time);
  void delete_machine(const std::string& name);
  [[nodiscard]] std::vector<std::string> pods_of(const std::string& owner) const;
  [[nodiscard]] std::vector<std::string> best_nodes() const;
  [[nodiscard]] HttpResponse evict(const ApiRequest& request);

  Simulation& simulation_;
  FakeApi& api_;
  const StoredObjects& stored_;
  Random random_;
  bool health_check_ = false;
  bool east_dearer_ = false;
  bool has_foreign_cluster_ = false;
  int machines_replaced_ = 0;
  int names_made_ = 100;
};

// A path in the one namespace.
[[nodiscard]] std::string path_of(Kind kind, std::string_view name);

}  // namespace bellows::test
