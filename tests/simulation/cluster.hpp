#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/simulation/facts.hpp"
#include "tests/support/fake_api.hpp"

namespace bellows::test {

// Stands in for all of Kubernetes that is not Bellows or the API server: the workload controllers, the scheduler, the
// kubelets, the Eviction API and Cluster API's machine controller. None of them is ever at fault.
class Cluster {
 public:
  static inline const std::string pool_owner = "w";  // The StatefulSet.

  // `facts` must follow the server. It starts with two node groups and the StatefulSet.
  Cluster(Simulation& simulation, FakeApi& api, const Facts& facts, std::uint64_t seed);

  void add_deployment(const std::string& name, int replicas);

 private:
  void add_group(const std::string& name, int size);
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
  const Facts& facts_;
  Random random_;
  int names_made_ = 100;
};

// A path in the one namespace.
[[nodiscard]] std::string path_of(Kind kind, std::string_view name);

}  // namespace bellows::test
