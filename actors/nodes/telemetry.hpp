#pragma once

#include <map>
#include <memory>
#include <string>

#include "actors/nodes/options.hpp"
#include "api/core/node.hpp"

namespace prometheus {
class Registry;
}

namespace bellows::nodes {

struct Iteration;
struct NodeGroupState;
struct ReplacementPlan;

// cluster-autoscaler's metrics, under its names, and those of cost. The gauges go when the term does, so that a standby
// reports none.
class Telemetry {
 public:
  using Labels = std::map<std::string, std::string>;

  Telemetry(prometheus::Registry& registry, const Options& options);
  ~Telemetry();

  void iterated(const Iteration& iteration, std::size_t removals_under_way, Duration took, WallTime now);
  void scaled_up(const NodeGroupState& group, std::int32_t nodes, WallTime now);
  // The provider refused to raise the group's target.
  void scale_up_refused(const NodeGroupState& group);
  void scaled_down(const Node& node, std::string_view gpu_label, std::string_view reason, WallTime now);
  // A taint, or the deletion of an instance, was refused.
  void removal_refused(bool by_provider);
  void evicted(bool succeeded);
  void removed_unregistered();

 private:
  struct Series;

  void count_gpu_failure(const NodeGroupState& group, const std::string& reason);
  void report_groups(const Iteration& iteration);
  void report_replacements(const ReplacementPlan& plan);
  void active(const char* activity, WallTime now);

  const Options& options_;
  std::unique_ptr<Series> series_;
};

}  // namespace bellows::nodes
