#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policies/fit/cluster_snapshot.hpp"
#include "policies/nodes/cluster_state.hpp"

namespace bellows::nodes {

struct ScaleDownInputs;

// What one node of a group costs for an hour.
struct GroupPrice {
  std::optional<double> hourly;  // Empty if the group has neither a price of its own nor a template to estimate from.
  bool estimated = false;        // It comes from the PriceRates.
  std::optional<Step> doubt;     // Why no replacement may rest on it: InvalidPrice or MissingPrice.

  bool operator==(const GroupPrice&) const = default;
};

// By position in ClusterState::groups.
using Prices = std::vector<GroupPrice>;

[[nodiscard]] Prices prices_of(const ClusterState& cluster_state, const PriceRates& rates);

struct NodeCost {
  double price = 0;
  // The share of the price that its pods request. The rates say how much cpu, memory and GPUs each weigh.
  double requested = 0;
  bool estimated = false;
};

// The snapshot has the node as `id`.
[[nodiscard]] NodeCost cost_of(const NodeState& node, fit::NodeId id, const fit::ClusterSnapshot& snapshot,
                               const ScaleDownInputs& inputs, const Prices& prices, const Settings& settings);

// "3.10", or "0.0043" for an amount that two decimals would hide.
[[nodiscard]] std::string format_price(double amount);

}  // namespace bellows::nodes
