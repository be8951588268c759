#pragma once

#include <map>
#include <string>

#include "api/json.hpp"
#include "tests/support/fake_api_store.hpp"

namespace bellows::test {

// Every pod requests one core, so that the nodes that a workload needs can be had by division.
inline constexpr int pods_per_node = 4;
inline constexpr int pod_capacity = 10;                // Of the pool, in virtual replicas.
inline const std::string dead_group = "spot";          // Where there is one, its Machines never get a node.
inline const std::string foreign_namespace = "fleet";  // It holds another cluster's objects, which are left out here.

// The cluster as the API server has it, by name. It is read from the stored JSON, without the product's decoders.
struct StoredObjects {
  struct Pod {
    std::string owner;
    std::string node;  // Empty while it is pending.
    bool refused = false;
  };

  struct Node {
    bool closed = false;   // Cordoned, or tainted for deletion.
    bool shunned = false;  // Tainted PreferNoSchedule.
  };

  struct Machine {
    std::string group;
    bool marked = false;
  };

  struct Set {
    int asked = 0;
    std::map<int, int> shares;  // By ordinal.
  };

  std::map<std::string, int> deployments;
  std::map<std::string, int> groups;
  int pool_size = 0;
  std::map<std::string, Pod> pods;
  std::map<std::string, Node> nodes;  // A node has its Machine's name.
  std::map<std::string, Machine> machines;
  std::map<std::string, Set> sets;

  // False if the event is about none of the above.
  bool apply(const FakeStore::Event& event, Json object);

  [[nodiscard]] int pods_on(const std::string& node) const;
  [[nodiscard]] int placed_on(int ordinal) const;
  // How many pods the workloads ask for.
  [[nodiscard]] int replicas() const;
  [[nodiscard]] int closed_nodes() const;
  [[nodiscard]] int nodes_ordered() const;
  // Those of them that will never come.
  [[nodiscard]] int dead_nodes_ordered() const;
};

// The resource that the event is about, as "pods".
[[nodiscard]] std::string plural_of(const FakeStore::Event& event);

}  // namespace bellows::test
