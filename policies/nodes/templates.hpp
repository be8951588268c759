#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policies/fit/cluster.hpp"
#include "policies/nodes/cluster_state.hpp"
#include "policies/nodes/template_taints.hpp"

namespace bellows::nodes {

using DaemonSetPtr = std::shared_ptr<const DaemonSet>;

// Works out what one more node of a group would be. While its source is unchanged, it returns the same objects.
class TemplateCache {
 public:
  struct Sources {
    const NodeGroup& group;
    const std::vector<NodeState>& nodes;  // The group's.
    const fit::Cluster& cluster;
    const std::vector<DaemonSetPtr>& daemon_sets;
    const TemplateSettings& settings;
  };

  enum class Origin : std::uint8_t { Node, Description, StartingNode };

  // Empty if the group has neither a node to copy nor a description.
  [[nodiscard]] std::optional<TemplateNode> update(const Sources& sources, WallTime now);
  // Of the template that update() last returned.
  [[nodiscard]] Origin origin() const { return inputs_.origin; }

 private:
  struct TemplateInputs {
    Origin origin = Origin::Description;
    NodePtr node;
    Labels labels;
    std::vector<Taint> taints;
    ResourceList devices;      // To add to the node's.
    std::vector<PodPtr> pods;  // The overhead that a real node runs.
    std::vector<ResourceSlicePtr> slices;
    std::vector<DaemonSetPtr> daemon_sets;

    bool operator==(const TemplateInputs&) const = default;
  };

  [[nodiscard]] TemplateInputs copy_of(const NodeState& source, std::vector<Taint> taints,
                                       const Sources& sources) const;
  [[nodiscard]] static TemplateInputs description_of(const Sources& sources);
  [[nodiscard]] static NodePtr node_of(const TemplateInputs& inputs);
  [[nodiscard]] const TemplateNode& build(TemplateInputs inputs, const Sources& sources);

  std::optional<std::string> version_;
  WallTime version_since_ = WallTime::min();
  TemplateTaints taints_;
  std::optional<TemplateInputs> remembered_;  // Of the last settled node, which may have gone.
  TemplateInputs inputs_;
  TemplateNode built_;
};

}  // namespace bellows::nodes
