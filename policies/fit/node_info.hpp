#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "policies/fit/cluster_index.hpp"
#include "policies/fit/cluster_snapshot.hpp"

// A node as a ClusterSnapshot holds it, after kube-scheduler's type of the same name.
namespace bellows::fit {

// Stands for a node's name, labels and taints. A real node's is its NodeId. Imagined nodes of one kind share one, and
// theirs are numbered apart, from 0.
using ProfileId = std::uint32_t;

struct NodeInfo {
  const Node* node = nullptr;
  const Resources* allocatable = nullptr;
  const CsiNode* csi = nullptr;
  const Node* sibling = nullptr;        // For an imagined node, the real one that it is like, if there is one.
  const NodeEntry* host = nullptr;      // Null for an imagined node.
  const NodePods* occupancy = nullptr;  // The host's until it changes, then `changed`.
  std::unique_ptr<NodePods> changed;
  ProfileId profile = 0;
  std::uint64_t serial = 0;  // Tells apart the imagined nodes that have had one NodeId.
  bool readable = true;
  bool has_nominees = false;
  bool removed = false;
  bool closed = false;
};

using NodeInfos = std::vector<NodeInfo>;

// Whether one node selector, node affinity and list of tolerations admit each node. Each answer is computed once.
class NodeRulesCache {
 public:
  struct Answer {
    bool known : 1 = false;
    bool selected : 1 = false;
    bool tainted : 1 = false;
    bool maybe_tainted : 1 = false;  // It is, or a toleration's operator is unknown.
    bool cordoned : 1 = false;

    [[nodiscard]] Rule rule() const {
      if (cordoned) {
        return Rule::Cordoned;
      }
      if (tainted) {
        return Rule::Taint;
      }
      return selected ? Rule::None : Rule::NodeAffinity;
    }
  };

  NodeRulesCache(const NodeRules& rules, RulesId id) : rules_(&rules), id_(id) {}

  [[nodiscard]] RulesId id() const { return id_; }

  [[nodiscard]] Answer at(const NodeInfo& node_info) {
    std::vector<Answer>& answers = node_info.host != nullptr ? real_ : imagined_;
    if (node_info.profile >= answers.size()) {
      answers.resize(2 * std::size_t{node_info.profile} + 1);
    }
    Answer& answer = answers[node_info.profile];
    if (!answer.known) {
      const Node& node = *node_info.node;
      const bool maybe_tainted = !node.taints.empty() && rules_->may_be_barred_by(node) != nullptr;
      answer = {.known = true,
                .selected = rules_->selects(node),
                .tainted = maybe_tainted && rules_->barred_by(node) != nullptr,
                .maybe_tainted = maybe_tainted,
                .cordoned = node.cordoned && !rules_->tolerates({.key = "node.kubernetes.io/unschedulable"})};
    }
    return answer;
  }

 private:
  const NodeRules* rules_;
  RulesId id_;
  std::vector<Answer> real_;  // By ProfileId, as is the next.
  std::vector<Answer> imagined_;
};

// What the pods of one class have in common.
struct PodTraits {
  Shared<PodSpec> spec;
  Shared<Labels> labels;
  Shared<std::string> pinned_node;
  std::string ns;
  bool pinned = false;
  bool terminating = false;
  NodeRulesCache* rules_cache = nullptr;
};

}  // namespace bellows::fit
