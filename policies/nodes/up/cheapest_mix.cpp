#include "policies/nodes/up/cheapest_mix.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace bellows::nodes {
namespace {

using cost::Offer;
using cost::TrialPod;

// A node's pods are chosen among this many classes, the dearest that are left.
constexpr std::size_t classes_in_view = 24;
// The last nodes, for whose pods all mixes are considered.
constexpr std::size_t max_last_nodes = 24;
constexpr std::size_t max_last_pods = 128;
constexpr std::size_t max_mix_tries = 200;

// A mix holds the pods if any of these packs them.
constexpr std::array<cost::Scoring, 4> packings{
    {{.least_allocated = -1, .spread = 0}, {.spread = 0}, {.least_allocated = 0, .spread = 0}, {.spread = 3}}};

class MixFinder {
 public:
  MixFinder(const MixInputs& inputs, fit::ClusterSnapshot& snapshot)
      : inputs_(inputs), snapshot_(snapshot), headroom_(inputs.headroom) {
    for (const std::uint32_t position : inputs.wanted) {
      const std::vector<PodPtr>& pods = inputs.pod_groups[position].pods;
      classes_.push_back({position, TrialPod::of(pods.back(), snapshot), std::ssize(pods)});
    }
    for (const Offer& offer : inputs.offers) {
      fillings_.push_back({&offer});
    }
    rate_classes();
  }

  MixEstimate find() && {
    const fit::ClusterSnapshot::Mark start = snapshot_.mark();
    while (!waiting_.empty() && std::ssize(nodes_) < inputs_.max_nodes && add_best_node()) {
    }
    improve_last_nodes();
    snapshot_.rollback(start);
    MixEstimate result{.estimate = {.nodes = static_cast<std::int32_t>(nodes_.size())}};
    for (const auto& [pod_class, node] : placed_) {
      result.estimate.slots.push_back({classes_[pod_class].position, node});
    }
    for (const AddedNode& node : nodes_) {
      result.groups.push_back(node.offer->group);
      result.price += node.offer->price;
    }
    return result;
  }

 private:
  struct PendingClass {
    std::uint32_t position = 0;  // Among the pod groups.
    TrialPod pod;
    std::int64_t left = 0;
    double worth = 0;                    // What one pod costs on the nodes that suit it best, were it alone there.
    std::vector<std::int16_t> per_node;  // By offer.
  };

  // The pods that one more node of an offer would take.
  struct Filling {
    const Offer* offer = nullptr;
    std::vector<std::pair<std::size_t, std::int64_t>> counts;  // By class.
    double worth_for_price = 0;
    std::optional<std::size_t> dearest;  // The class that was the dearest when this was worked out.
    bool takes_dearest = false;
  };

  struct AddedNode {
    const Offer* offer;
    fit::NodeId id;
    fit::ClusterSnapshot::Mark before;
    std::size_t placed_before;
  };

  void rate_classes() {
    for (const Offer& offer : inputs_.offers) {
      const fit::ClusterSnapshot::Mark mark = snapshot_.mark();
      const fit::NodeId fresh = offer.add_node(snapshot_);
      for (PendingClass& each : classes_) {
        const std::int64_t count =
            cost::capacity_for(each.pod, std::min<std::int64_t>(each.left, 1000), fresh, snapshot_);
        each.per_node.push_back(static_cast<std::int16_t>(count));
        if (count > 0) {
          // If there are too few to fill a node, others can share it.
          const std::int64_t sharing = count < each.left ? count : cost::times_held(offer.room, each.pod.need, 1000);
          const double worth = std::max(offer.price, 1e-9) / static_cast<double>(sharing);
          each.worth = each.worth > 0 ? std::min(each.worth, worth) : worth;
        }
      }
      snapshot_.rollback(mark);
    }
    std::ranges::stable_sort(classes_, std::greater{}, &PendingClass::worth);
    waiting_.resize(classes_.size());
    std::iota(waiting_.begin(), waiting_.end(), 0);
  }

  // Takes the dearest pod, and then each time the one that is worth most for its share of the remaining room.
  void fill(Filling& filling) const {
    const auto offer = static_cast<std::size_t>(filling.offer - inputs_.offers.data());
    std::vector<std::pair<std::size_t, std::int64_t>> allowed;
    for (auto at = waiting_.begin(); at != waiting_.end() && allowed.size() < classes_in_view; ++at) {
      if (const PendingClass& each = classes_[*at]; each.per_node[offer] > 0) {
        allowed.emplace_back(*at, std::min<std::int64_t>(each.left, each.per_node[offer]));
      }
    }
    const auto part = [](std::int64_t need, std::int64_t of) {
      return need > 0 ? static_cast<double>(need) / static_cast<double>(of) : 0;
    };
    filling = {.offer = filling.offer,
               .dearest = waiting_.front(),
               .takes_dearest = classes_[waiting_.front()].per_node[offer] > 0};
    for (BasicResources room = filling.offer->room;;) {
      std::erase_if(allowed,
                    [&](const auto& each) { return each.second == 0 || !room.holds(classes_[each.first].pod.need); });
      const auto best =
          filling.counts.empty() ? allowed.begin() : std::ranges::max_element(allowed, {}, [&](const auto& each) {
            const BasicResources& need = classes_[each.first].pod.need;
            return classes_[each.first].worth /
                   std::max({part(need.cpu, room.cpu), part(need.memory, room.memory), part(1, room.pods)});
          });
      if (best == allowed.end()) {
        return;
      }
      const PendingClass& chosen = classes_[best->first];
      const BasicResources& need = chosen.pod.need;
      const std::int64_t count = std::clamp<std::int64_t>(cost::times_held(room, need, 1000) / 4, 1, best->second);
      room = {room.cpu - count * need.cpu, room.memory - count * need.memory, room.pods - count * need.pods};
      best->second -= count;
      auto known = std::ranges::find(filling.counts, best->first, &std::pair<std::size_t, std::int64_t>::first);
      (known != filling.counts.end() ? *known : filling.counts.emplace_back(best->first, 0)).second += count;
      filling.worth_for_price += static_cast<double>(count) * chosen.worth / std::max(filling.offer->price, 1e-9);
    }
  }

  bool put(std::size_t pod_class, std::uint32_t node) {
    PendingClass& each = classes_[pod_class];
    if (each.left == 0) {
      return false;
    }
    const PodPtr& pod = inputs_.pod_groups[each.position].pods[static_cast<std::size_t>(each.left) - 1];
    if (!snapshot_.check(*pod, nodes_[node].id).fits()) {
      return false;
    }
    snapshot_.place(pod, nodes_[node].id);
    placed_.emplace_back(pod_class, node);
    --each.left;
    return true;
  }

  bool add_best_node() {
    std::vector<const Filling*> order;
    for (Filling& filling : fillings_) {
      const auto outdated = [this](const auto& count) { return classes_[count.first].left < count.second; };
      if (filling.dearest != waiting_.front() || std::ranges::any_of(filling.counts, outdated)) {
        fill(filling);
      }
      if (!filling.counts.empty()) {
        order.push_back(&filling);
      }
    }
    // The dearest pods have the least choice, and the cheap ones can fill their nodes' gaps. Of nodes that are as good
    // for their price, the larger leave fewer gaps.
    std::ranges::stable_sort(order, std::greater{}, [](const Filling* each) {
      return std::tuple(each->takes_dearest, static_cast<float>(each->worth_for_price), each->offer->price);
    });
    return std::ranges::any_of(order, [this](const Filling* each) { return add_node(*each); });
  }

  bool add_node(const Filling& filling) {
    if (headroom_.obstacle(filling.offer->group)) {
      return false;
    }
    const auto node = static_cast<std::uint32_t>(nodes_.size());
    const fit::ClusterSnapshot::Mark before = snapshot_.mark();
    nodes_.push_back({filling.offer, filling.offer->add_node(snapshot_), before, placed_.size()});
    for (const auto& [pod_class, count] : filling.counts) {
      for (std::int64_t done = 0; done < count && put(pod_class, node); ++done) {
      }
    }
    if (placed_.size() == nodes_.back().placed_before) {
      snapshot_.rollback(before);
      nodes_.pop_back();
      return false;
    }
    headroom_.grow(filling.offer->group, 1);
    fill_gaps(node);
    return true;
  }

  // A pod that follows others may now fit the nodes before this one too.
  void fill_gaps(std::uint32_t newest) {
    BasicResources room = room_on(nodes_[newest].id, snapshot_);
    for (const std::size_t at : waiting_) {
      const PendingClass& each = classes_[at];
      while (room.holds(each.pod.need) && put(at, newest)) {
        room = room_on(nodes_[newest].id, snapshot_);
      }
      while (each.left > 0 && inputs_.pod_groups[each.position].follows_others) {
        const std::optional<fit::NodeId> found = snapshot_.find(*each.pod.pod, nodes_.front().id);
        if (!found || !put(at, *found - nodes_.front().id)) {
          break;
        }
      }
    }
    std::erase_if(waiting_, [this](std::size_t at) { return classes_[at].left == 0; });
  }

  void improve_last_nodes() {
    std::size_t first = nodes_.size();
    while (first > 0 &&
           (nodes_.size() - first < 2 || (nodes_.size() - first < max_last_nodes &&
                                          placed_.size() - nodes_[first - 1].placed_before <= max_last_pods))) {
      --first;
    }
    if (first == nodes_.size()) {
      return;
    }
    snapshot_.rollback(nodes_[first].before);
    double price = 0;
    for (const AddedNode& node : std::span(nodes_).subspan(first)) {
      price += node.offer->price;
      headroom_.grow(node.offer->group, -1);
    }
    // The position of a pod's class stands in `pod_class`, which the trials only compare.
    std::vector<TrialPod> pods;
    for (const auto& [pod_class, node] : std::span(placed_).subspan(nodes_[first].placed_before)) {
      PendingClass& each = classes_[pod_class];
      TrialPod& pod = pods.emplace_back(each.pod);
      pod.pod = inputs_.pod_groups[each.position].pods[static_cast<std::size_t>(each.left++)];
      pod.pod_class = static_cast<fit::ClassId>(pod_class);
    }
    std::ranges::stable_sort(pods, {}, [](const TrialPod& each) { return std::pair(each.plain, each.pod_class); });
    replace_from(first, pods, price);
  }

  void replace_from(std::size_t first, std::span<const TrialPod> pods, double price) {
    const std::array<cost::PodBatch, 1> batch{{{pods}}};
    const cost::Measure measure(batch);
    std::vector<Offer> offers(inputs_.offers.begin(), inputs_.offers.end());
    for (Offer& offer : offers) {
      offer.available = headroom_.room(offer.group);
    }
    const cost::Amounts need = measure.need(pods);
    offers = cost::shortlist(offers, measure, need, snapshot_);
    const std::int64_t max_nodes =
        std::min<std::int64_t>(2 * max_last_nodes, inputs_.max_nodes - static_cast<std::int64_t>(first));
    const std::vector<cost::Mix> mixes =
        cost::covering_mixes(offers, need, {price, static_cast<std::int32_t>(max_nodes), 100'000}).found;
    for (std::size_t tried = 0; tried < std::min(mixes.size(), max_mix_tries); ++tried) {
      const cost::Mix& mix = mixes[cost::position_to_try(tried, max_mix_tries, mixes.size())];
      const fit::ClusterSnapshot::Mark before = snapshot_.mark();
      std::vector<fit::NodeId> ids;
      cost::add_nodes(mix, offers, snapshot_, ids);
      const std::optional<cost::TrialResult> packed = pack(batch, ids);
      snapshot_.rollback(before);
      if (packed && cost::within(mix, offers, headroom_)) {
        return adopt(first, mix, offers, *packed);
      }
    }
  }

  std::optional<cost::TrialResult> pack(std::span<const cost::PodBatch> batch, std::span<const fit::NodeId> ids) {
    for (const cost::Scoring& scoring : packings) {
      const fit::ClusterSnapshot::Mark before = snapshot_.mark();
      cost::TrialResult result = cost::run_trial(batch, ids, {scoring}, snapshot_);
      snapshot_.rollback(before);
      if (result.all_placed()) {
        return result;
      }
    }
    return std::nullopt;
  }

  void adopt(std::size_t first, const cost::Mix& mix, std::span<const Offer> offers, const cost::TrialResult& packed) {
    placed_.resize(nodes_[first].placed_before);
    nodes_.erase(nodes_.begin() + static_cast<std::ptrdiff_t>(first), nodes_.end());
    for (std::size_t at = 0; at < offers.size(); ++at) {
      const Offer* offer = &*std::ranges::find(inputs_.offers, offers[at].group, &Offer::group);
      nodes_.insert(nodes_.end(), mix.counts.at(at), AddedNode{.offer = offer});
    }
    for (const auto& [pod, node] : packed.placed) {
      placed_.emplace_back(pod->pod_class, first + node);
    }
  }

  const MixInputs& inputs_;
  fit::ClusterSnapshot& snapshot_;
  ScaleUpLimits headroom_;
  std::vector<PendingClass> classes_;  // Dearest first.
  std::vector<std::size_t> waiting_;   // The classes that have pods left.
  std::vector<Filling> fillings_;      // By offer.
  std::vector<AddedNode> nodes_;
  std::vector<std::pair<std::size_t, std::uint32_t>> placed_;  // Each pod's class and node, in order.
};

}  // namespace

MixEstimate cheapest_mix(const MixInputs& inputs, fit::ClusterSnapshot& snapshot) {
  return MixFinder(inputs, snapshot).find();
}

}  // namespace bellows::nodes
