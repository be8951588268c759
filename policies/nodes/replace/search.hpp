#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "policies/nodes/replace/survey.hpp"

namespace bellows::nodes::replace {

struct SearchInputs {
  const ClusterState& cluster_state;
  const Settings& settings;
  const Prices& prices;
  std::span<const SurveyedNode> nodes;
  // By group. A node is replaced only by nodes of a priority as high as its own.
  std::span<const std::optional<std::int64_t>> priorities;
  WallTime now;
  std::span<const std::optional<Step>> avoided;  // By group: why no replacement may add its nodes, if none may.
};

struct SearchResult {
  // No node is in two, or is replaced by one and gets pods from another. The most saved for an eviction comes first.
  std::vector<Replacement> replacements;
  // What more could be saved after those.
  std::vector<BlockedReplacement> blocked;
  std::int64_t steps = 0;  // A measure of the work done.
};

// Goes through the nodes once, those first that waste most for each pod to evict, and looks for the best replacement of
// each, alone or with the next few. It leaves the snapshot as it found it, and counts the removals in `eligibility`.
[[nodiscard]] SearchResult find_replacements(const SearchInputs& inputs, down::Eligibility& eligibility,
                                             fit::ClusterSnapshot& snapshot);

}  // namespace bellows::nodes::replace
