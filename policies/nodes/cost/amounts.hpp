#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "policies/nodes/cost/trial.hpp"

namespace bellows::nodes::cost {

inline constexpr std::size_t basic_amounts = 3;
inline constexpr std::size_t counted_classes = 5;

// What pods need, or nodes offer: cpu, memory and pods, and then a number of pods for each of the classes that are
// hardest to place. Nodes can hold pods only if their sum is as large in each, which is quicker to tell than a packing.
using Amounts = std::array<double, basic_amounts + counted_classes>;

inline void add(Amounts& sum, const Amounts& each, double times = 1) {
  for (std::size_t at = 0; at < sum.size(); ++at) {
    sum[at] += times * each[at];
  }
}

// How many pods with this need the room holds, up to `most`.
[[nodiscard]] std::int64_t times_held(const BasicResources& room, const BasicResources& need, std::int64_t most);

// How many more pods like this one the node takes, up to `most`. A rule that other pods may yet satisfy is no limit.
[[nodiscard]] std::int64_t capacity_for(const TrialPod& pod, std::int64_t most, fit::NodeId node,
                                        fit::ClusterSnapshot& snapshot);

// Expresses some pods, and the room of nodes for them, as Amounts. The pods must outlive it.
class Measure {
 public:
  struct CountedClass {
    const TrialPod* pod;
    std::int64_t count;
  };

  explicit Measure(std::span<const PodBatch> batches);

  // The classes that Amounts count, in their order.
  [[nodiscard]] std::span<const CountedClass> classes() const { return classes_; }
  [[nodiscard]] Amounts need(std::span<const TrialPod> pods) const;
  // No more than the pods could use. It leaves the snapshot as it found it.
  [[nodiscard]] Amounts room(fit::NodeId node, fit::ClusterSnapshot& snapshot) const;

 private:
  std::vector<CountedClass> classes_;
  bool counts_all_ = false;
  // The extremes over all the pods.
  BasicResources smallest_;
  double most_cpu_per_byte_ = 0;
  double most_bytes_per_cpu_ = 0;
};

}  // namespace bellows::nodes::cost
