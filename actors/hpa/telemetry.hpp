#pragma once

#include <memory>

#include "policies/hpa/decide.hpp"

namespace prometheus {
class Registry;
}

namespace bellows::hpa {

// kube-controller-manager's HPA metrics under their own names, and the count of shadowed HPAs that differ.
class Telemetry {
 public:
  explicit Telemetry(prometheus::Registry& registry);
  ~Telemetry();

  // `metric_times` has the time that each of the outcome's metrics took to read.
  void evaluated(const Outcome& outcome, Duration took, const std::vector<Duration>& metric_times);
  void add_shadow_differences(int change);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace bellows::hpa
