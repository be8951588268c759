#include "policies/nodes/cost/prices.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "model/reason.hpp"
#include "policies/nodes/down/eligibility.hpp"
#include "policies/nodes/up/idle_accelerators.hpp"

namespace bellows::nodes {
namespace {

constexpr double bytes_per_gib = 1024.0 * 1024 * 1024;

// A node's cpu, memory and accelerators, each at its rate.
struct RatedNode {
  double cpu = 0;
  double memory = 0;
  double gpus = 0;

  RatedNode(const Node& node, std::span<const ResourceSlicePtr> slices, const NodeGroup& group, const PriceRates& rates)
      : gpus(rates.gpu * accelerators_of(node, slices, group)) {
    const auto amount = [&node](std::string_view name, auto read) {
      const Quantity* found = node.capacity.find(name);
      found = found != nullptr ? found : node.allocatable.find(name);
      return found == nullptr ? 0 : std::max(static_cast<double>((found->*read)()), 0.0);
    };
    cpu = rates.core * amount("cpu", &Quantity::saturated_milli) / 1000;
    memory = rates.gib * amount("memory", &Quantity::saturated_value) / bytes_per_gib;
  }

  [[nodiscard]] double total() const { return cpu + memory + gpus; }
};

std::optional<Step> doubt_about(const NodeGroup& group, bool any_priced) {
  if (group.hourly_price && !*group.hourly_price) {
    return Step{reason::InvalidPrice,
                fmt::format("the price of {} cannot be used: {}", group.id, group.hourly_price->error())};
  }
  // The others' prices may be in another currency than the rates, or be discounted.
  if (!group.hourly_price && any_priced) {
    return Step{reason::MissingPrice, fmt::format("{} has no price, though other node groups have one", group.id)};
  }
  return std::nullopt;
}

}  // namespace

Prices prices_of(const ClusterState& cluster_state, const PriceRates& rates) {
  const bool any_priced =
      std::ranges::any_of(cluster_state.groups, [](const NodeGroup& each) { return each.hourly_price.has_value(); });
  Prices prices;
  prices.reserve(cluster_state.groups.size());
  for (const NodeGroupState& group : cluster_state.groups) {
    GroupPrice& price = prices.emplace_back(GroupPrice{.doubt = doubt_about(group, any_priced)});
    if (group.hourly_price && *group.hourly_price) {
      price.hourly = **group.hourly_price;
    } else if (group.node_template) {
      const Node& node = *group.node_template->node;
      price.hourly = RatedNode(node, node.slices, group, rates).total();
      price.estimated = true;
    }
  }
  return prices;
}

NodeCost cost_of(const NodeState& node, fit::NodeId id, const fit::ClusterSnapshot& snapshot,
                 const ScaleDownInputs& inputs, const Prices& prices, const Settings& settings) {
  const ClusterState& cluster_state = inputs.cluster_state;
  const NodeGroup no_group{.gpu_label = cluster_state.gpu_label};
  const NodeGroup& group = node.group ? cluster_state.groups[*node.group] : no_group;
  const RatedNode rated(*node.node, inputs.cluster.slices_on(node.node->name), group, settings.rates);
  const GroupPrice* own = node.group && !prices[*node.group].estimated ? &prices[*node.group] : nullptr;
  NodeCost cost{.price = own != nullptr ? own->hourly.value_or(rated.total()) : rated.total(),
                .estimated = own == nullptr || !own->hourly};

  const fit::Resources& requests = snapshot.requested(id);
  double used = std::min(rated.cpu, settings.rates.core * static_cast<double>(requests.cpu) / 1000) +
                std::min(rated.memory, settings.rates.gib * static_cast<double>(requests.memory) / bytes_per_gib);
  if (rated.gpus > 0) {
    const std::optional<down::Utilization> busy =
        down::utilization_of(snapshot, id, settings.scale_down, group, inputs.now.wall);
    used += busy && busy->gpu ? rated.gpus * std::min(busy->share, 1.0) : 0;
  }
  cost.requested = rated.total() > 0 ? cost.price * used / rated.total() : 0;
  return cost;
}

std::string format_price(double amount) { return fmt::format("{:.{}f}", amount, amount > 0 && amount < 0.1 ? 4 : 2); }

}  // namespace bellows::nodes
