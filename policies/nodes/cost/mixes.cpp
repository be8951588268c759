#include "policies/nodes/cost/mixes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace bellows::nodes::cost {
namespace {

constexpr double unaffordable = std::numeric_limits<double>::infinity();
// Further offers are shortlisted only for a class that none of these takes.
constexpr std::size_t usual_offers = 6;

// What enough of the offer's nodes cost for this much cpu and memory, and this many pods.
double price_alone(const Offer& offer, const Amounts& need, double share) {
  const auto nodes_for = [share](double needed, std::int64_t room) {
    return needed <= 0 ? 0 : share * needed / static_cast<double>(room);
  };
  const double nodes = std::max(
      {nodes_for(need[0], offer.room.cpu), nodes_for(need[1], offer.room.memory), nodes_for(need[2], offer.room.pods)});
  return std::isfinite(nodes) ? offer.price * std::ceil(nodes) : unaffordable;
}

class Shortlister {
 public:
  Shortlister(std::span<const Offer> offers, const Measure& measure, fit::ClusterSnapshot& snapshot)
      : offers_(offers), measure_(measure), snapshot_(snapshot), looked_at_(offers.size()) {
    for (std::size_t at = 0; at < offers.size(); ++at) {
      looked_at_[at] = offers[at].available <= 0;
    }
  }

  // Looks at the offer that `price_of` rates lowest, and keeps it if `useful` does. False if none was left.
  template <class PriceOf, class Useful>
  bool take_best(const PriceOf& price_of, const Useful& useful) {
    std::optional<std::size_t> best;
    double best_price = unaffordable;
    for (std::size_t at = 0; at < offers_.size(); ++at) {
      if (const double price = looked_at_[at] ? unaffordable : price_of(offers_[at]); cheaper(price, best_price)) {
        best = at;
        best_price = price;
      }
    }
    if (!best) {
      return false;
    }
    looked_at_[*best] = true;
    Offer offer = offers_[*best];
    const fit::ClusterSnapshot::Mark mark = snapshot_.mark();
    offer.amounts = measure_.room(offer.add_node(snapshot_), snapshot_);
    snapshot_.rollback(mark);
    if (useful(offer)) {
      kept.push_back(offer);
    }
    return true;
  }

  std::vector<Offer> kept;

 private:
  std::span<const Offer> offers_;
  const Measure& measure_;
  fit::ClusterSnapshot& snapshot_;
  std::vector<bool> looked_at_;
};

class CoverSearch {
 public:
  CoverSearch(std::span<const Offer> offers, const MixLimits& limits)
      : offers_(offers), limits_(limits), max_price_(limits.max_price * (1 + 1e-9)) {
    lowest_unit_price_.at(offers.size()).fill(unaffordable);
    for (std::size_t at = offers.size(); at-- > 0;) {
      for (std::size_t amount = 0; amount < Amounts().size(); ++amount) {
        const double room = offers[at].amounts.at(amount);
        lowest_unit_price_.at(at).at(amount) =
            std::min(lowest_unit_price_.at(at + 1).at(amount), room > 0 ? offers[at].price / room : unaffordable);
      }
    }
  }

  // Tries each number of nodes of this offer, with the later offers. It goes as deep as there are offers.
  void visit(std::size_t at, const Amounts& lacking, Mix mix) {  // NOLINT(misc-no-recursion)
    ++result_.steps;
    if (!(mix.price + least_price(at, lacking) <= max_price_)) {
      return;
    }
    if (at == offers_.size()) {
      result_.found.push_back(mix);
      // Pods do not pack without gaps, but neither do they need half as much again, and a node more.
      max_price_ = std::min(max_price_, 1.5 * mix.price + (offers_.empty() ? 0 : offers_.back().price));
      return;
    }
    const Offer& offer = offers_[at];
    std::int32_t count = 0;
    while (count < std::min<std::int64_t>(offer.available, limits_.max_nodes - mix.nodes) &&
           mix.price + (count + 1) * offer.price <= max_price_) {
      ++count;
    }
    for (; count >= 0 && result_.steps < limits_.max_steps; --count) {
      Mix next = mix;
      next.price += count * offer.price;
      next.nodes += count;
      next.counts.at(at) = static_cast<std::uint8_t>(count);
      Amounts left = lacking;
      add(left, offer.amounts, -count);
      visit(at + 1, left, next);
    }
  }

  // A first bound spares the search most of its steps.
  void bound_by_single_offers(const Amounts& need) {
    for (const Offer& offer : offers_) {
      double nodes = 0;
      for (std::size_t at = 0; at < need.size(); ++at) {
        nodes = need.at(at) > 0 ? std::max(nodes, std::ceil(need.at(at) / offer.amounts.at(at))) : nodes;
      }
      if (nodes <= static_cast<double>(std::min<std::int64_t>(offer.available, limits_.max_nodes))) {
        max_price_ = std::min(max_price_, 1.5 * nodes * offer.price + offers_.back().price);
      }
    }
  }

  Mixes take() {
    std::erase_if(result_.found, [this](const Mix& mix) { return mix.price > max_price_; });
    // Single precision makes sums equal that differ only by the order of their terms.
    std::ranges::stable_sort(result_.found, {},
                             [](const Mix& mix) { return std::pair(static_cast<float>(mix.price), mix.nodes); });
    return std::move(result_);
  }

 private:
  [[nodiscard]] double least_price(std::size_t from, const Amounts& lacking) const {
    double least = 0;
    for (std::size_t at = 0; at < lacking.size(); ++at) {
      least = lacking[at] > 0 ? std::max(least, lacking[at] * lowest_unit_price_[from][at]) : least;
    }
    return least;
  }

  std::span<const Offer> offers_;
  MixLimits limits_;
  double max_price_;
  std::array<Amounts, max_offers + 1> lowest_unit_price_{};  // Among the offers from each position on.
  Mixes result_;
};

}  // namespace

BasicResources Offer::room_in(fit::ClusterSnapshot& snapshot) const {
  const fit::ClusterSnapshot::Mark mark = snapshot.mark();
  const BasicResources found = room_on(add_node(snapshot), snapshot);
  snapshot.rollback(mark);
  return found;
}

std::vector<Offer> shortlist(std::span<const Offer> offers, const Measure& measure, const Amounts& need,
                             fit::ClusterSnapshot& snapshot) {
  Shortlister lister(offers, measure, snapshot);
  const std::vector<Offer>& kept = lister.kept;
  // Only a pod with constraints can tell two offers apart that have the same price and room.
  const bool plain = std::ranges::all_of(measure.classes(), [](const auto& each) { return each.pod->plain; });
  const auto useful = [&](const Offer& offer) {
    return offer.amounts[2] > 0 && std::ranges::none_of(kept, [&](const Offer& other) {
             return plain && other.price <= offer.price && other.amounts == offer.amounts &&
                    other.available >= offer.available;
           });
  };
  constexpr std::array shares{1.0, 0.25, 0.5, 0.125, 0.03};
  for (std::size_t turn = 0; kept.size() < usual_offers && turn < 4 * usual_offers; ++turn) {
    const double share = shares.at(turn % shares.size());
    if (!lister.take_best([&](const Offer& offer) { return price_alone(offer, need, share); }, useful)) {
      break;
    }
  }
  for (std::size_t at = 0; at < measure.classes().size(); ++at) {
    const Measure::CountedClass& counted = measure.classes()[at];
    const auto takes_it = [at](const Offer& offer) { return offer.amounts.at(basic_amounts + at) > 0; };
    const auto per_pod = [&counted](const Offer& offer) {
      const std::int64_t pods = times_held(offer.room, counted.pod->need, counted.count);
      return pods > 0 ? offer.price / static_cast<double>(pods) : unaffordable;
    };
    while (kept.size() < max_offers && std::ranges::none_of(kept, takes_it) && lister.take_best(per_pod, takes_it)) {
    }
  }
  std::ranges::stable_sort(lister.kept, std::greater{}, &Offer::price);
  return std::move(lister.kept);
}

Mixes covering_mixes(std::span<const Offer> shortlisted, const Amounts& need, const MixLimits& limits) {
  CoverSearch search(shortlisted, limits);
  search.bound_by_single_offers(need);
  search.visit(0, need, {});
  return search.take();
}

void add_nodes(const Mix& mix, std::span<const Offer> shortlisted, fit::ClusterSnapshot& snapshot,
               std::vector<fit::NodeId>& nodes) {
  for (std::size_t at = 0; at < shortlisted.size(); ++at) {
    for (std::uint8_t made = 0; made < mix.counts.at(at); ++made) {
      nodes.push_back(shortlisted[at].add_node(snapshot));
    }
  }
}

bool within(const Mix& mix, std::span<const Offer> shortlisted, ScaleUpLimits headroom) {
  for (std::size_t at = 0; at < shortlisted.size(); ++at) {
    if (mix.counts.at(at) > 0 && headroom.room(shortlisted[at].group) < mix.counts.at(at)) {
      return false;
    }
    headroom.grow(shortlisted[at].group, mix.counts.at(at));
  }
  return true;
}

std::size_t position_to_try(std::size_t tried, std::size_t tries, std::size_t length) {
  if (length <= tries) {
    return tried;
  }
  const double progress = static_cast<double>(tried) / static_cast<double>(tries - 1);
  return tried + static_cast<std::size_t>(std::round(std::pow(static_cast<double>(length - tries + 1), progress))) - 1;
}

}  // namespace bellows::nodes::cost
