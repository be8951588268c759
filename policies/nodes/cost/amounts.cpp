#include "policies/nodes/cost/amounts.hpp"

#include <algorithm>
#include <limits>

#include <boost/unordered/unordered_flat_map.hpp>

#include "policies/nodes/down/removal.hpp"

namespace bellows::nodes::cost {
namespace {

// Finite, so that a product with 0 is a number.
double ratio_of(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 1e30;
}

}  // namespace

std::int64_t times_held(const BasicResources& room, const BasicResources& need, std::int64_t most) {
  for (const auto member : {&BasicResources::cpu, &BasicResources::memory, &BasicResources::pods}) {
    most = need.*member > 0 ? std::min(most, room.*member / need.*member) : most;
  }
  return most;
}

std::int64_t capacity_for(const TrialPod& pod, std::int64_t most, fit::NodeId node, fit::ClusterSnapshot& snapshot) {
  most = times_held(room_on(node, snapshot), pod.need, most);
  if (most == 0 || snapshot.check_rules(pod.rules, node) != fit::Rule::None) {
    return 0;
  }
  const fit::ClusterSnapshot::Mark mark = snapshot.mark();
  std::int64_t count = pod.plain ? most : 0;
  while (count < most) {
    const fit::FitResult result = snapshot.check(*pod.pod, node);
    if (!result.fits()) {
      const bool may_pass =
          result.rule == fit::Rule::Spread || result.hostname_spread() || result.rule == fit::Rule::PodAffinity;
      count = may_pass ? most : count;
      break;
    }
    if (++count < most) {
      snapshot.place(pod.pod, node);
    }
  }
  snapshot.rollback(mark);
  return count;
}

Measure::Measure(std::span<const PodBatch> batches) {
  constexpr std::int64_t any = std::numeric_limits<std::int64_t>::max();
  smallest_ = {any, any, 1};
  boost::unordered_flat_map<fit::ClassId, std::size_t> positions;
  for (const PodBatch& batch : batches) {
    for (const TrialPod& pod : batch.pods) {
      const auto [found, added] = positions.try_emplace(pod.pod_class, classes_.size());
      if (added) {
        classes_.push_back({&pod, 0});
        smallest_ = {std::min(smallest_.cpu, pod.need.cpu), std::min(smallest_.memory, pod.need.memory), 1};
        most_cpu_per_byte_ = std::max(most_cpu_per_byte_, ratio_of(pod.need.cpu, pod.need.memory));
        most_bytes_per_cpu_ = std::max(most_bytes_per_cpu_, ratio_of(pod.need.memory, pod.need.cpu));
      }
      ++classes_[found->second].count;
    }
  }
  counts_all_ = classes_.size() <= counted_classes;
  const auto hardness = [](const CountedClass& each) {
    return std::tuple(!each.pod->plain, size_of(each.pod->need.cpu, each.pod->need.memory), each.pod->pod_class);
  };
  const auto end = classes_.begin() + static_cast<std::ptrdiff_t>(std::min(classes_.size(), counted_classes));
  std::ranges::partial_sort(classes_, end, std::greater{}, hardness);
  classes_.erase(end, classes_.end());
}

Amounts Measure::need(std::span<const TrialPod> pods) const {
  Amounts sum{};
  for (const TrialPod& pod : pods) {
    add(sum,
        {static_cast<double>(pod.need.cpu), static_cast<double>(pod.need.memory), static_cast<double>(pod.need.pods)});
    for (std::size_t at = 0; at < classes_.size(); ++at) {
      sum.at(basic_amounts + at) += classes_[at].pod->pod_class == pod.pod_class ? 1 : 0;
    }
  }
  return sum;
}

Amounts Measure::room(fit::NodeId node, fit::ClusterSnapshot& snapshot) const {
  const BasicResources room = room_on(node, snapshot);
  if (!room.holds(smallest_)) {
    return {};
  }
  const auto cpu = static_cast<double>(room.cpu);
  const auto memory = static_cast<double>(room.memory);
  Amounts usable{std::min(cpu, std::max(memory, 1.0) * most_cpu_per_byte_),
                 std::min(memory, std::max(cpu, 1.0) * most_bytes_per_cpu_), static_cast<double>(room.pods)};
  Amounts all_classes{};
  for (std::size_t at = 0; at < classes_.size(); ++at) {
    const TrialPod& pod = *classes_[at].pod;
    const auto count = static_cast<double>(capacity_for(pod, classes_[at].count, node, snapshot));
    usable.at(basic_amounts + at) = count;
    add(all_classes, {static_cast<double>(pod.need.cpu), static_cast<double>(pod.need.memory), 1}, count);
  }
  for (std::size_t at = 0; counts_all_ && at < basic_amounts; ++at) {
    usable.at(at) = std::min(usable.at(at), all_classes.at(at));
  }
  return usable;
}

}  // namespace bellows::nodes::cost
