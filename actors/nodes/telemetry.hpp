#pragma once

#include <map>
#include <memory>
#include <string>

#include "actors/nodes/options.hpp"

namespace prometheus {
class Registry;
}

namespace bellows::nodes {

struct Iteration;

// cluster-autoscaler's metrics, under its names. The gauges go when the term does, so that a standby reports none.
class Telemetry {
 public:
  using Labels = std::map<std::string, std::string>;

  Telemetry(prometheus::Registry& registry, const Options& options);
  ~Telemetry();

  void iterated(const Iteration& iteration, std::size_t removals_under_way, Duration took, WallTime now);
  void scaled_up(std::int32_t nodes, WallTime now);
  void scale_up_failed(const std::string& reason, std::int32_t times = 1);
  void scaled_down(std::string_view reason, WallTime now);
  void evicted(bool succeeded);
  void removed_unregistered();

 private:
  struct Series;

  void report_groups(const Iteration& iteration);
  void active(const char* activity, WallTime now);

  const Options& options_;
  std::unique_ptr<Series> series_;
};

}  // namespace bellows::nodes
