#pragma once

#include <memory>
#include <string_view>

#include "actors/load/protocol.hpp"

namespace bellows::load {

// The bellows_load_aware_* metrics.
class Telemetry {
 public:
  explicit Telemetry(prometheus::Registry& registry);
  ~Telemetry();

  void answered(Verb verb, int status, Duration took);
  void nodes_refused(std::string_view reason, std::size_t nodes);
  void pod_refused();
  void woke();
  void set_in_flight(std::size_t pods);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace bellows::load
