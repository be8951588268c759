#pragma once

#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "policies/nodes/planner.hpp"
#include "tests/policies/fit/builders.hpp"

namespace bellows::nodes::test {

struct GroupText {
  std::string id;
  int cores = 4;
  int gib = 16;
  std::optional<Result<double>> price;
  std::string zone = "a";
  std::int32_t min = 0;
  std::int32_t max = 100;
};

// A Planner in a closed loop, on a test clock. Stand-ins run the ReplicaSets, the machines and the drains, and a
// scheduler that scores as kube-scheduler 1.34 does by default, and so does not follow the planner's packing.
class Fleet {
 public:
  explicit Fleet(std::uint32_t seed = 1);
  Fleet(const Fleet&) = delete;

  void add_group(const GroupText& text);
  [[nodiscard]] NodeGroup& group(const std::string& id);
  // It is a day old. Returns its name.
  std::string add_node(const std::string& group);
  // A ReplicaSet of pods like this, labelled app=`text.name`. If the text names a node, its first pods run there.
  void add_workload(fit::test::PodText text, int replicas);
  void scale(const std::string& workload, int replicas);
  void change(const ObjectPtr& before, const ObjectPtr& after);

  void run_for(Duration time);
  // Each returns false if the limit is reached first.
  [[nodiscard]] bool run_until(const std::function<bool()>& condition, Duration limit = 2h);
  [[nodiscard]] bool run_to_rest(Duration quiet, Duration limit = 6h);
  // The drains under way are given back, as a new leader does.
  void change_leader();

  [[nodiscard]] double cost() const;
  [[nodiscard]] int pending() const;
  // "large:1 small:2"
  [[nodiscard]] std::string sizes() const;
  [[nodiscard]] std::set<std::string> tainted(std::string_view key) const;
  [[nodiscard]] const std::map<std::string, NodePtr>& nodes() const { return nodes_; }
  [[nodiscard]] const Iteration& last() const { return last_; }
  [[nodiscard]] Now now() const { return now_; }

  Settings settings;  // A leader takes them as they are at its first iteration.
  Duration tick = 5s;
  Duration boot_time = 1min;
  std::set<std::string> never_boot;  // Groups.
  std::set<std::string> shunned;  // Groups on whose nodes the scheduler puts no pod, by a rule that is not simulated.
  bool dry_run = false;

  int bought = 0;
  int evictions = 0;
  int displaced = 0;  // Pods that were evicted for a replacement, and for which the scheduler then found no node.
  int completed = 0;  // Replacements, as is the next.
  int given_up = 0;
  std::vector<std::string> removed;               // Nodes, in order.
  std::map<std::string, Decision> last_decision;  // By the name of its subject.

 private:
  struct Workload {
    PodPtr pod;
    int replicas = 0;
  };

  struct Drain {
    Removal removal;
    std::string group;
    Instant evict_at;
    std::optional<Instant> evicted_at;
  };

  void step();
  void iterate();
  void carry_out(const Iteration& iteration);
  void run_machines();
  void run_drains();
  void evict_all(Drain& drain);
  void remove_instance(const std::string& group, const std::string& id);
  void set_taint(const std::string& node, std::string_view key, std::optional<Taint::Effect> effect);
  void register_node(NodeGroup& group, Instance& instance, WallTime created);
  PodPtr create_pod(const std::string& workload, const std::string& node = {});
  void run_scheduler();
  [[nodiscard]] std::optional<std::string> best_node(const Pod& pod);

  std::mt19937 random_;
  Now now_{Instant{100h}, WallTime{1'767'225'600s}};  // 2026-01-01T00:00:00Z, a Thursday.
  View view_{settings};
  std::optional<Planner> planner_;
  Iteration last_;
  std::vector<NodeGroup> groups_;
  std::map<std::string, Workload> workloads_;
  std::map<std::string, NodePtr> nodes_;
  std::map<std::string, PodPtr> pods_;
  std::map<std::string, Instant> booting_;
  std::map<std::string, Drain> drains_;
  Instant resized_at_{};
  int names_made_ = 0;
};

}  // namespace bellows::nodes::test
