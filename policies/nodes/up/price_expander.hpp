#pragma once

#include <optional>
#include <span>
#include <vector>

#include "policies/nodes/cost/prices.hpp"
#include "policies/nodes/up/cheapest_mix.hpp"
#include "policies/nodes/up/expansion_simulator.hpp"

namespace bellows::nodes {

// An option that the expander is given, with what the scale-up knows of its group.
struct PricedOption {
  const ExpansionOption* option = nullptr;
  const Estimator* estimator = nullptr;

  [[nodiscard]] std::size_t group() const { return option->groups.front(); }
};

struct PriceInputs {
  const ClusterState& cluster_state;
  const Prices& prices;
  std::span<const PodEquivalenceGroup> pod_groups;
  const ScaleUpLimits& headroom;
  std::int64_t max_nodes = 0;
  bool one_group = false;  // A mix will not do.
};

// What the expander `price` makes of one round of a scale-up. It looks at the first option and all that compete with
// it for pods, and leaves the others to later rounds.
class PriceChoice {
 public:
  // The options must outlive it.
  PriceChoice(std::vector<PricedOption> options, const PriceInputs& inputs, fit::ClusterSnapshot& snapshot);

  // The positions of the options that are as cheap as each other. The next expander chooses among them.
  [[nodiscard]] const std::vector<std::size_t>& kept() const { return kept_; }
  [[nodiscard]] const Step& step() const { return step_; }
  // What to carry out if this kept option is chosen: itself, or a mix that has it for its first group.
  [[nodiscard]] ExpansionOption expansion(const ExpansionOption& chosen) const;

 private:
  std::vector<PricedOption> options_;
  std::optional<MixEstimate> mix_;
  std::vector<std::size_t> kept_;
  Step step_;
};

}  // namespace bellows::nodes
