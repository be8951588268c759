#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "policies/nodes/replace/cost_report.hpp"
#include "policies/nodes/replace/search.hpp"

namespace bellows::nodes::replace {

// The replacements that would save money, and since when. It searches again only if the cluster has changed.
class Proposals {
 public:
  struct Proposal {
    Replacement replacement;
    Now since;  // From when all of its nodes have been in some proposal.
  };

  // Whether enough time has passed for the work that the last update took.
  [[nodiscard]] Instant next_update() const { return next_update_; }
  // `nodes` are from Surveyor::survey(), less what replacements under way have taken.
  void update(std::vector<SurveyedNode> nodes, SearchInputs inputs, down::Eligibility& eligibility,
              fit::ClusterSnapshot& snapshot, Now now);
  // Drops the proposals, their timers and the cost of the fleet.
  void forget();

  // The most saved for an eviction comes first.
  [[nodiscard]] const std::vector<Proposal>& all() const { return proposals_; }
  [[nodiscard]] const std::vector<BlockedReplacement>& blocked() const { return blocked_; }
  // Empty before the first update.
  [[nodiscard]] const std::optional<FleetCost>& fleet() const { return fleet_; }

  // Takes the proposal at this position out, because it is being carried out.
  void take(std::size_t position);
  // The node is left alone for `first_wait`, and four times as long after each further failure.
  void failed(const Node& node, Duration first_wait, Now now);
  // Likewise, no node of the group is proposed as a new one.
  void failed(const std::string& group, Duration first_wait, Now now);
  // A replacement has moved pods to the node, which now has these.
  void filled(const Node& node, const std::vector<PodPtr>& pods, Now now);

 private:
  struct NodeMemory {
    std::optional<Now> proposed_since;
    std::optional<down::Hold> hold;
    std::vector<std::size_t> held_pods;  // Hashes of UIDs. If there are any, the hold ends when one of them has gone.
    Duration last_wait{};
  };

  struct GroupMemory {
    down::Hold hold;
    Duration last_wait{};
  };

  [[nodiscard]] std::vector<std::optional<Step>> avoided_groups(const ClusterState& cluster_state, Instant now);
  void note_prices(const SearchInputs& inputs);
  void apply_memory(SurveyedNode& node, NodeMemory& memory, const SearchInputs& inputs,
                    const fit::ClusterSnapshot& snapshot, Now now);
  void start_timers(std::vector<Replacement> found, Now now);

  std::unordered_map<std::string, NodeMemory> memory_;  // By a node's name and UID.
  std::map<std::string, double> prices_;                // By group, as they were when they last changed much.
  std::map<std::string, GroupMemory> failed_groups_;
  std::vector<Proposal> proposals_;
  std::vector<BlockedReplacement> blocked_;
  std::optional<FleetCost> fleet_;
  std::optional<std::size_t> searched_;  // A digest of what the last search saw.
  Instant next_update_{};
};

}  // namespace bellows::nodes::replace
