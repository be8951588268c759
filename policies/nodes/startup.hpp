#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "policies/nodes/templates.hpp"

namespace bellows::nodes {

// Whether the node has the accelerator label, or its group names a DRA driver, and it shows no sign of a device: as a
// resource, in a slice or in a pod's claim.
[[nodiscard]] bool lacks_gpus(const Node& node, const fit::Cluster& cluster, std::string_view gpu_label,
                              std::string_view dra_driver = {});
// Whether such a node is known to be meant to offer them. `group` is null for a node that is in none, and `nodes` are
// the group's.
[[nodiscard]] bool should_offer_gpus(const Node& node, const NodeGroup* group, const std::vector<NodeState>& nodes,
                                     const fit::Cluster& cluster);

// A node is Ready before its agents have taken their taints off, and have added their labels and devices. Until then
// the pods that it was added for do not fit it, and would trigger another scale-up. This finds such nodes in one group,
// by comparing them with the group's template. It waits only so long, because the difference may be meant to last.
class Startup {
 public:
  struct Result {
    std::optional<TemplateNode> node_template;
    std::optional<Duration> recheck_after;  // When the first wait ends.
  };

  // Changes the state of the nodes that are still starting to NotStarted. `nodes` is `sources.nodes`.
  [[nodiscard]] Result judge(std::vector<NodeState>& nodes, TemplateCache& templates,
                             const TemplateCache::Sources& sources, Duration startup_time, WallTime now);

 private:
  // The names and UIDs of the young nodes that have been seen started. They never count as starting again.
  std::set<std::pair<std::string, std::string>> started_;
};

}  // namespace bellows::nodes
