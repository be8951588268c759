#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "policies/nodes/cost/amounts.hpp"
#include "policies/nodes/up/scale_up_limits.hpp"

// Lists the mixes of new nodes that may hold some pods, cheapest first. A trial then tells which of them does.
namespace bellows::nodes::cost {

// New nodes of one group.
struct Offer {
  std::size_t group = 0;  // A position in ClusterState::groups.
  const TemplateNode* node_template = nullptr;
  double price = 0;
  std::int64_t available = 0;
  BasicResources room;  // Of one node, beside its DaemonSets.
  Amounts amounts{};    // Of one node. Only shortlist() fills it.

  [[nodiscard]] fit::NodeId add_node(fit::ClusterSnapshot& snapshot) const {
    return snapshot.add_node(node_template->node, node_template->overhead);
  }
  // What `room` should be.
  [[nodiscard]] BasicResources room_in(fit::ClusterSnapshot& snapshot) const;
};

inline constexpr std::size_t max_offers = 8;

// At most `max_offers` that suit the need or a part of it, dearest first. Of equal offers it prefers the earlier.
[[nodiscard]] std::vector<Offer> shortlist(std::span<const Offer> offers, const Measure& measure, const Amounts& need,
                                           fit::ClusterSnapshot& snapshot);

struct Mix {
  double price = 0;
  std::int32_t nodes = 0;
  std::array<std::uint8_t, max_offers> counts{};  // By position in the shortlist.
};

// Prices that differ by less than rounding does count as equal.
[[nodiscard]] inline bool cheaper(double price, double than) { return price < than * (1 - 1e-9); }

struct MixLimits {
  double max_price = 0;
  std::int32_t max_nodes = 0;  // At most 255.
  std::int64_t max_steps = 0;
};

struct Mixes {
  std::vector<Mix> found;  // Cheapest first, and then with the fewest nodes.
  std::int64_t steps = 0;
};

// The mixes whose Amounts cover the need. It leaves out those that cost far more than the cheapest.
[[nodiscard]] Mixes covering_mixes(std::span<const Offer> shortlisted, const Amounts& need, const MixLimits& limits);

// Adds the mix's nodes to the snapshot, and to `nodes`.
void add_nodes(const Mix& mix, std::span<const Offer> shortlisted, fit::ClusterSnapshot& snapshot,
               std::vector<fit::NodeId>& nodes);

// Whether the limits allow all of the mix's nodes together.
[[nodiscard]] bool within(const Mix& mix, std::span<const Offer> shortlisted, ScaleUpLimits headroom);

// The position to try after this many tries, in a list that may be too long to try whole. The tries begin at the top,
// and lie further apart towards the end.
[[nodiscard]] std::size_t position_to_try(std::size_t tried, std::size_t tries, std::size_t length);

}  // namespace bellows::nodes::cost
