#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/write.hpp"
#include "policies/nodes/survey.hpp"

// The writes and the rules of removing one node. All that a later leader needs, to finish or undo a removal, is stored
// by these writes.
namespace bellows::nodes {

[[nodiscard]] bool has_taint(const Node& node, std::string_view key);
// Whether Bellows has begun to remove the node, and has not undone that.
[[nodiscard]] bool drained_by_bellows(const Node& node);
// For a node in none of our groups, which may be another release's: whether its taint is too old for a removal under
// way.
[[nodiscard]] bool abandoned(const Node& node, WallTime now);

[[nodiscard]] Write set_candidate_taint(const Node& node, bool wanted, WallTime now);
[[nodiscard]] Write begin_removal(const Node& node, const DrainSettings& settings, WallTime now);
// A node that somebody else had cordoned stays so.
[[nodiscard]] Write undo_removal(const Node& node, const DrainSettings& settings);

// Pods are evicted band by band, lowest first.
struct EvictionBand {
  std::int32_t priority;
  std::chrono::seconds max_grace;
};
[[nodiscard]] EvictionBand band_of(const Pod& pod, const DrainSettings& settings);
[[nodiscard]] Write evict(const Pod& pod, const DrainSettings& settings);
[[nodiscard]] bool evicts_daemon_set_pod(const Pod& pod, bool node_was_empty, const DrainSettings& settings);
// The annotation by which somebody asks for the node to be kept a little longer, if it has one.
[[nodiscard]] std::optional<std::string> deletion_delay(const Node& node);

// How many machines the provider has yet to delete, to reach the target. Negative while it has some to create.
[[nodiscard]] std::int32_t surplus(const NodeGroup& group);
// The machines that are first in line for that.
[[nodiscard]] std::int32_t marked(const NodeGroup& group);
// Why the target must not be lowered for this instance, if it must not.
[[nodiscard]] std::optional<std::string> reason_to_keep(const NodeGroup& group, const Instance& instance);

}  // namespace bellows::nodes
