#include "policies/nodes/replace/neighbourhood.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "policies/nodes/down/removal.hpp"
#include "policies/nodes/replace/drain_trials.hpp"

namespace bellows::nodes::replace {
namespace {

// A bit for each old node that goes.
using Combination = std::uint32_t;

struct Proposal {
  Combination combination = 0;
  cost::Mix mix;
  double surplus = 0;  // The saving beyond the minimum.
};

class NeighbourhoodSearch {
 public:
  NeighbourhoodSearch(const Neighbourhood& neighbourhood, fit::ClusterSnapshot& snapshot, std::int64_t& steps)
      : in_(neighbourhood), snapshot_(snapshot), steps_(steps) {
    for (const OldNode& node : in_.old_nodes) {
      drains_.push_back({node.pods, node.id});
    }
  }

  std::optional<LocalReplacement> find() {
    measure();
    const std::size_t others = in_.old_nodes.size() - 1;
    const std::size_t combined = std::min(others, in_.effort.combined);
    for (Combination rest = 0; rest < 1U << combined; ++rest) {
      propose(rest << 1U | 1U);
    }
    for (std::size_t count = combined + 1; count <= others; ++count) {
      propose((2U << count) - 1);
    }
    std::ranges::stable_sort(proposals_, {}, [](const Proposal& each) {
      return std::tuple(-static_cast<float>(each.surplus), std::popcount(each.combination), each.mix.nodes);
    });
    for (std::size_t tried = 0; tried < std::min(proposals_.size(), in_.effort.tries); ++tried) {
      const Proposal& proposal = proposals_[cost::position_to_try(tried, in_.effort.tries, proposals_.size())];
      const Proposal keeping = keeping_like_nodes(proposal);
      if (keeping.combination == 0) {
        continue;
      }
      if (std::optional<LocalReplacement> found = keeping.surplus >= -1e-9 ? attempt(keeping) : std::nullopt) {
        return found;
      }
      if (std::optional<LocalReplacement> found =
              keeping.combination != proposal.combination ? attempt(proposal) : std::nullopt) {
        return found;
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] static bool has(Combination combination, std::size_t at) { return (combination >> at & 1U) != 0; }

  void measure() {
    const cost::Measure measure(drains_);
    const fit::ClusterSnapshot::Mark before = snapshot_.mark();
    // A pod that is still on its old node could keep itself off every other, as by anti-affinity in a zone.
    for (const OldNode& node : in_.old_nodes) {
      for (const cost::TrialPod& pod : node.pods) {
        const auto is_its_class = [&pod](const auto& each) { return each.pod->pod_class == pod.pod_class; };
        if (!pod.plain && std::ranges::any_of(measure.classes(), is_its_class)) {
          snapshot_.unplace(*pod.pod, node.id);
        }
      }
    }
    cost::Amounts all{};
    for (const OldNode& node : in_.old_nodes) {
      needs_.push_back(measure.need(node.pods));
      rooms_.push_back(measure.room(node.id, snapshot_));
      cost::add(all, needs_.back());
    }
    for (const fit::NodeId id : in_.destinations) {
      cost::add(destinations_room_, measure.room(id, snapshot_));
    }
    offers_ = cost::shortlist(in_.offers, measure, all, snapshot_);
    snapshot_.rollback(before);
    steps_ += 2000 + 50 * std::ssize(in_.offers);
  }

  void propose(Combination combination) {
    cost::Amounts lacking{};
    cost::add(lacking, destinations_room_, -1);
    double price = 0;
    for (std::size_t at = 0; at < in_.old_nodes.size(); ++at) {
      const bool goes = has(combination, at);
      cost::add(lacking, goes ? needs_[at] : rooms_[at], goes ? 1 : -1);
      price += goes ? in_.old_nodes[at].price : 0;
    }
    const double affordable = (1 - in_.min_saving) * price;
    const cost::Mixes mixes = cost::covering_mixes(offers_, lacking, {affordable, max_new_nodes, in_.effort.mix_steps});
    steps_ += 5 * mixes.steps;
    for (const cost::Mix& mix : mixes.found) {
      if (cost::cheaper(mix.price, price)) {
        proposals_.push_back({combination, mix, affordable - mix.price});
      }
    }
  }

  // To keep a node saves as much as to replace it with one of its own group, and evicts none of its pods.
  [[nodiscard]] Proposal keeping_like_nodes(Proposal proposal) const {
    for (std::size_t at = 0; at < in_.old_nodes.size(); ++at) {
      const OldNode& node = in_.old_nodes[at];
      const auto offer =
          std::ranges::find_if(offers_, [&node](const cost::Offer& each) { return each.group == node.group; });
      if (!has(proposal.combination, at) || offer == offers_.end()) {
        continue;
      }
      if (std::uint8_t& count = proposal.mix.counts.at(static_cast<std::size_t>(offer - offers_.begin())); count > 0) {
        --count;
        --proposal.mix.nodes;
        proposal.mix.price = proposal.mix.nodes > 0 ? proposal.mix.price - offer->price : 0;
        proposal.combination &= ~(1U << at);
        proposal.surplus += offer->price - (1 - in_.min_saving) * node.price;
      }
    }
    return proposal;
  }

  // The existing nodes that got a pod, or nothing if a pod found no room in some trial. The last trial stays in the
  // snapshot if it succeeds.
  std::optional<std::set<fit::NodeId>> try_drains(std::span<const std::size_t> order,
                                                  std::span<const fit::NodeId> nodes) {
    std::vector<cost::PodBatch> drains;
    for (const std::size_t at : order) {
      drains.push_back(drains_[at]);
    }
    std::vector<bool> used(nodes.size());
    const fit::ClusterSnapshot::Mark before = snapshot_.mark();
    for (std::size_t turn = 0; turn <= likely_scorings.size(); ++turn) {
      const bool last = turn == likely_scorings.size();
      const cost::Trial trial{likely_scorings.at(last ? 0 : turn),
                              last ? cost::Trial::Mode::Exact : cost::Trial::Mode::Quick};
      const cost::TrialResult result = cost::run_trial(drains, nodes, trial, snapshot_);
      steps_ += result.steps;
      if (!last || !result.all_placed()) {
        snapshot_.rollback(before);
      }
      if (!result.all_placed()) {
        return std::nullopt;
      }
      for (const auto& [pod, node] : result.placed) {
        used[node] = true;
      }
    }
    std::set<fit::NodeId> existing;
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      if (used[at] && !snapshot_.imagined(nodes[at])) {
        existing.insert(nodes[at]);
      }
    }
    return existing;
  }

  std::optional<LocalReplacement> attempt(const Proposal& proposal) {
    if (in_.headroom != nullptr && !cost::within(proposal.mix, offers_, *in_.headroom)) {
      return std::nullopt;
    }
    LocalReplacement found{.new_price = proposal.mix.price};
    std::vector<fit::NodeId> nodes(in_.destinations.begin(), in_.destinations.end());
    for (std::size_t at = 0; at < in_.old_nodes.size(); ++at) {
      if (has(proposal.combination, at)) {
        found.old_nodes.push_back(at);
      } else {
        nodes.push_back(in_.old_nodes[at].id);
      }
    }
    const fit::ClusterSnapshot::Mark before = snapshot_.mark();
    cost::add_nodes(proposal.mix, offers_, snapshot_, nodes);
    steps_ += 100 * std::int64_t{proposal.mix.nodes};

    std::optional<std::set<fit::NodeId>> used = try_drains(found.old_nodes, nodes);
    // The given order saves most early. The other has the largest pods find their room first.
    const auto largest_pod = [this](std::size_t at) {
      const std::span<const cost::TrialPod> pods = in_.old_nodes[at].pods;
      return pods.empty() ? EvictionRank{} : eviction_rank(*pods.front().pod, snapshot_.requests(*pods.front().pod));
    };
    if (!used && !std::ranges::is_sorted(found.old_nodes, std::greater{}, largest_pod)) {
      std::ranges::stable_sort(found.old_nodes, std::greater{}, largest_pod);
      used = try_drains(found.old_nodes, nodes);
    }
    if (!used) {
      snapshot_.rollback(before);
      return std::nullopt;
    }
    for (const std::size_t at : found.old_nodes) {
      snapshot_.remove_node(in_.old_nodes[at].id);
    }
    for (std::size_t at = 0; at < offers_.size(); ++at) {
      if (proposal.mix.counts.at(at) > 0) {
        found.new_nodes.emplace_back(offers_[at].group, proposal.mix.counts.at(at));
      }
    }
    found.destinations.assign(used->begin(), used->end());
    return found;
  }

  const Neighbourhood& in_;
  fit::ClusterSnapshot& snapshot_;
  std::int64_t& steps_;
  std::vector<cost::PodBatch> drains_;  // By old node, as are the next two.
  std::vector<cost::Amounts> needs_;
  std::vector<cost::Amounts> rooms_;
  cost::Amounts destinations_room_{};
  std::vector<cost::Offer> offers_;
  std::vector<Proposal> proposals_;
};

}  // namespace

std::optional<LocalReplacement> replace_first(const Neighbourhood& neighbourhood, fit::ClusterSnapshot& snapshot,
                                              std::int64_t& steps) {
  return NeighbourhoodSearch(neighbourhood, snapshot, steps).find();
}

}  // namespace bellows::nodes::replace
