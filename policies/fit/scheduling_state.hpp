#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "policies/fit/free_resources_index.hpp"
#include "policies/fit/node_label_index.hpp"
#include "policies/fit/pod_class.hpp"

namespace bellows::fit {

// The nodes of a ClusterSnapshot with their pods, and the rules that judge them. It keeps no history.
class SchedulingState {
 public:
  explicit SchedulingState(const ClusterIndex& cluster);
  SchedulingState(const SchedulingState&) = delete;
  SchedulingState& operator=(const SchedulingState&) = delete;

  [[nodiscard]] const NodeInfos& node_infos() const { return node_infos_; }
  [[nodiscard]] std::optional<NodeId> id_of(std::string_view name) const;
  [[nodiscard]] Devices& devices() { return devices_; }

  [[nodiscard]] PodClass& class_of(const Pod& pod);

  NodeId push_node(const NodePtr& like);
  // These two are for a node that has no pods.
  void pop_node();
  void set_removed(NodeId id, bool removed);
  void set_closed(NodeId id, bool closed);
  // `position` is among the node's pods.
  void attach(const PodPtr& pod, PodClass& pod_class, NodeId id, std::size_t position);
  PodPtr detach(PodClass& pod_class, NodeId id, std::size_t position);

  // The first open node in [begin, end) that `accepts` takes. It is not asked about a node that lacks the cpu, the
  // memory or a slot, and may not be about one that lacks a label.
  template <class Accepts>
  [[nodiscard]] std::optional<NodeId> first(const PodClass& pod_class, NodeId begin, NodeId end,
                                            const Accepts& accepts) {
    if (const auto labelled = begin < real_nodes_ ? labels_.narrow(pod_class.traits.spec->node_rules) : std::nullopt) {
      for (auto at = std::ranges::lower_bound(*labelled, begin); at != labelled->end() && *at < end; ++at) {
        if (free_resources_.of(*at).holds(*pod_class.requests) && accepts(*at)) {
          return *at;
        }
      }
      begin = real_nodes_;
    }
    return begin < end ? free_resources_.first(*pod_class.requests, begin, end, accepts) : std::nullopt;
  }

  [[nodiscard]] static bool needs_only_room(PodClass& pod_class);
  [[nodiscard]] Rule check_rules(RulesId rules, NodeId id);
  [[nodiscard]] Rule check(PodClass& pod_class, NodeId id);
  [[nodiscard]] std::string explain(PodClass& pod_class, NodeId id);

 private:
  // What the imagined nodes that were made from one Node share.
  struct SharedTemplate {
    NodePtr like;
    Node node;
    Resources allocatable;
    ProfileId profile = 0;
  };

  struct Requirements {
    Resources requests;
    NodeRulesCache* rules_cache = nullptr;
  };

  struct ByValue {
    bool operator()(const NodeRules* left, const NodeRules* right) const { return *left < *right; }
  };

  // A rule, and the filter that has given it, if one has.
  struct Finding {
    Rule rule = Rule::None;
    Filter* filter = nullptr;
  };

  PodClass& add_class(const Pod& pod, const Devices::Needs* devices);
  NodePods& edit(NodeId id);
  void index_free_resources(NodeId id);
  void count(PodClass& pod_class, NodeId id, std::int32_t sign);

  [[nodiscard]] Finding check_alone(PodClass& pod_class, NodeId id);
  [[nodiscard]] std::string describe(Finding finding, PodClass& pod_class, NodeId id) const;
  // Calls `action` with the node's waiting nominees on it, if any of them outranks or equals the class.
  template <class Action>
  void with_nominees(const PodClass& pod_class, NodeId id, const Action& action);

  const ClusterIndex& cluster_;
  NodeInfos node_infos_;
  NodeId real_nodes_;
  FreeResourcesIndex free_resources_;
  NodeLabelIndex labels_{node_infos_};
  std::uint64_t serial_ = 0;
  Devices devices_;
  std::vector<std::unique_ptr<Filter>> filters_;
  std::unordered_map<const Node*, SharedTemplate> shared_templates_;

  std::deque<PodClass> classes_;
  std::unordered_multimap<std::size_t, PodClass*> classes_by_hash_;
  PodClass* last_class_ = nullptr;
  // Their keys point into specs that `classes_` keeps alive.
  std::unordered_map<const PodSpec*, Requirements> requirement_sets_;
  std::map<const NodeRules*, NodeRulesCache, ByValue> rules_caches_;
  std::vector<NodeRulesCache*> rules_caches_by_id_;
};

}  // namespace bellows::fit
