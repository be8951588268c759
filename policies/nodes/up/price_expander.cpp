#include "policies/nodes/up/price_expander.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "api/text.hpp"
#include "model/reason.hpp"
#include "policies/nodes/up/wording.hpp"

namespace bellows::nodes {
namespace {

struct Competitors {
  std::vector<std::size_t> options;
  std::vector<std::uint32_t> pod_groups;
};

// The first option, those that could take some of its pods, and so on.
Competitors competitors_of_first(std::span<const PricedOption> options, std::size_t pod_groups) {
  Competitors found;
  std::vector<bool> joined(options.size());
  std::vector<bool> wanted(pod_groups);
  for (bool grew = true; std::exchange(grew, false);) {
    for (std::size_t at = 0; at < options.size(); ++at) {
      const std::vector<std::uint32_t>& fitting = options[at].estimator->fitting();
      if (joined[at] || (at > 0 && std::ranges::none_of(fitting, [&](std::uint32_t each) { return wanted[each]; }))) {
        continue;
      }
      grew = joined[at] = true;
      found.options.push_back(at);
      for (const std::uint32_t each : fitting) {
        if (!wanted[each]) {
          wanted[each] = true;
          found.pod_groups.push_back(each);
        }
      }
    }
  }
  std::ranges::sort(found.options);
  return found;
}

cost::Offer offer_of(std::size_t group, const PriceInputs& inputs, fit::ClusterSnapshot& snapshot) {
  cost::Offer offer{.group = group,
                    .node_template = &inputs.cluster_state.groups[group].node_template.value(),
                    .price = inputs.prices[group].hourly.value()};
  offer.room = offer.room_in(snapshot);
  return offer;
}

std::string describe_mix(const MixEstimate& mix, const PriceInputs& inputs) {
  std::map<std::size_t, std::int32_t> counts;
  for (const std::size_t group : mix.groups) {
    ++counts[group];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [group, count] : counts) {
    parts.push_back(fmt::format("{} of {} at {}{}", count, inputs.cluster_state.groups[group].id,
                                inputs.prices[group].estimated ? "an estimated " : "",
                                format_price(inputs.prices[group].hourly.value())));
  }
  return listed(std::vector<std::string_view>(parts.begin(), parts.end()));
}

}  // namespace

PriceChoice::PriceChoice(std::vector<PricedOption> options, const PriceInputs& inputs, fit::ClusterSnapshot& snapshot)
    : options_(std::move(options)) {
  const Competitors competitors = competitors_of_first(options_, inputs.pod_groups.size());
  const auto estimate_of = [this](std::size_t at) -> const Estimate& { return *options_[at].option->estimate; };
  const auto price_of = [&](std::size_t at) {
    return estimate_of(at).nodes * inputs.prices[options_[at].group()].hourly.value();
  };
  // The best single group takes the most pods, and then costs least.
  const std::size_t best = *std::ranges::min_element(competitors.options, {}, [&](std::size_t at) {
    return std::pair(-std::ssize(estimate_of(at).slots), price_of(at));
  });
  const std::size_t best_pods = estimate_of(best).slots.size();

  std::vector<cost::Offer> offers;
  for (const std::size_t at : inputs.one_group ? std::vector<std::size_t>{} : competitors.options) {
    offers.push_back(offer_of(options_[at].group(), inputs, snapshot));
  }
  if (!offers.empty()) {
    mix_ =
        cheapest_mix({inputs.pod_groups, competitors.pod_groups, offers, inputs.headroom, inputs.max_nodes}, snapshot);
    const std::size_t pods = mix_->estimate.slots.size();
    if (pods < best_pods || (pods == best_pods && !cost::cheaper(mix_->price, price_of(best)))) {
      mix_.reset();
    }
  }

  if (!mix_) {
    std::vector<std::string_view> names;
    for (const std::size_t at : competitors.options) {
      if (estimate_of(at).slots.size() == best_pods && !cost::cheaper(price_of(best), price_of(at))) {
        kept_.push_back(at);
        names.emplace_back(inputs.cluster_state.groups[options_[at].group()].id);
      }
    }
    step_ = {reason::CheapestMix, fmt::format("kept {} of {}, for the lowest {}price ({} an hour): {}", kept_.size(),
                                              counted(std::ssize(options_), "option"),
                                              inputs.prices[options_[best].group()].estimated ? "estimated " : "",
                                              format_price(price_of(best)), listed(names))};
    return;
  }
  // A group that is like the mix's first, and not in the mix, can take its place.
  const auto lead =
      static_cast<std::size_t>(std::ranges::find(offers, mix_->groups.front(), &cost::Offer::group) - offers.begin());
  const auto nodes = std::ranges::count(mix_->groups, mix_->groups.front());
  const auto fits_alike = [&](std::size_t at) {
    return std::ranges::is_permutation(options_[competitors.options[at]].estimator->fitting(),
                                       options_[competitors.options[lead]].estimator->fitting());
  };
  for (std::size_t at = 0; at < offers.size(); ++at) {
    if (at == lead || (offers[at].price == offers[lead].price && offers[at].room == offers[lead].room &&
                       std::ranges::count(mix_->groups, offers[at].group) == 0 &&
                       inputs.headroom.room(offers[at].group) >= nodes && fits_alike(at))) {
      kept_.push_back(competitors.options[at]);
    }
  }
  step_ = {reason::CheapestMix, fmt::format("the cheapest nodes found for {} cost {} an hour: {}",
                                            counted(std::ssize(mix_->estimate.slots), "pod"), format_price(mix_->price),
                                            describe_mix(*mix_, inputs))};
}

ExpansionOption PriceChoice::expansion(const ExpansionOption& chosen) const {
  if (!mix_) {
    return chosen;
  }
  ExpansionOption result{.estimate = std::make_shared<const Estimate>(mix_->estimate)};
  for (const std::size_t group : mix_->groups) {
    const ExpansionOption& source =
        group == mix_->groups.front() ? chosen : *std::ranges::find(options_, group, &PricedOption::group)->option;
    result.mix.push_back(source.groups);
    std::ranges::copy_if(source.groups, std::back_inserter(result.groups),
                         [&result](std::size_t each) { return std::ranges::count(result.groups, each) == 0; });
  }
  return result;
}

}  // namespace bellows::nodes
