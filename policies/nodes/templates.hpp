#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policies/fit/cluster.hpp"
#include "policies/nodes/survey.hpp"

namespace bellows::nodes {

using DaemonSetPtr = std::shared_ptr<const DaemonSet>;

// Whether a node that carries the taint is still starting.
[[nodiscard]] bool is_startup_taint(const Taint& taint, const TemplateSettings& settings);

// Works out what one more node of a group would be. While its source is unchanged, it returns the same objects.
class TemplateCache {
 public:
  struct Sources {
    const NodeGroup& group;
    const std::vector<SurveyedNode>& nodes;  // The group's.
    const fit::Cluster& cluster;
    const std::vector<DaemonSetPtr>& daemon_sets;
    const TemplateSettings& settings;
  };

  // Empty if nothing tells.
  [[nodiscard]] std::optional<NodeTemplate> update(const Sources& sources, WallTime now);

 private:
  struct Recipe {
    NodePtr node;
    std::optional<std::vector<PodPtr>> pods;  // The overhead that a real node runs. Empty for a described one.
    Labels labels;                            // To lay over the node's.
    std::vector<DaemonSetPtr> daemon_sets;

    bool operator==(const Recipe&) const = default;
  };

  [[nodiscard]] static Recipe copy_of(const NodePtr& node, const Sources& sources);
  [[nodiscard]] const NodeTemplate& build(Recipe recipe, const Sources& sources);

  std::optional<std::string> version_;
  WallTime version_since_ = WallTime::min();
  std::optional<Recipe> remembered_;  // Of the last settled node, which may have gone.
  Recipe recipe_;
  NodeTemplate built_;
};

}  // namespace bellows::nodes
