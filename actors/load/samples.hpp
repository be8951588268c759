#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policies/load/view.hpp"

namespace bellows::load {

// The outcome of one poll of metrics.k8s.io.
struct Poll {
  std::optional<std::vector<NodeSample>> nodes;
  std::optional<std::vector<PodUsage>> pods;
  std::string problem;  // Why one of the two is missing.
};

struct Samples {
  std::shared_ptr<const Poll> poll;
};

// Keeps the latest poll until a view can take it, which is once that knows the nodes and pods.
class SampleInbox {
 public:
  void put(Samples samples) { waiting_ = std::move(samples.poll); }

  // `owner` is the view, or what holds it. Returns whether the view now knows what can be known of the load: until then
  // every node would look unmeasured.
  template <class Owner>
  bool deliver(Owner& owner, const View& view, WallTime now) {
    if (!view.synced()) {
      return false;
    }
    if (const std::shared_ptr<const Poll> poll = std::exchange(waiting_, nullptr)) {
      if (poll->nodes) {
        owner.apply_samples(*poll->nodes, poll->pods, now);
      }
      informed_ = true;
    }
    informed_ = informed_ || view.has_node_metric_crd();
    return informed_;
  }

 private:
  std::shared_ptr<const Poll> waiting_;
  bool informed_ = false;
};

}  // namespace bellows::load
