#include "policies/nodes/replace/survey.hpp"

#include <algorithm>
#include <array>

#include "model/reason.hpp"

namespace bellows::nodes::replace {
namespace {

// Such a node may run nothing but static pods, and is needed all the same.
bool in_control_plane(const Node& node) {
  return node.labels->find("node-role.kubernetes.io/control-plane") != nullptr ||
         node.labels->find("node-role.kubernetes.io/master") != nullptr;
}

bool is_about_group(const Step& why) {
  static constexpr std::array reasons{reason::NodeGroupMinSizeReached, reason::NodeGroupPaused,
                                      reason::NodeGroupRollingOut, reason::MachineNotDeletable, reason::MachinesInFlux};
  return std::ranges::find(reasons, std::string_view(why.reason)) != reasons.end();
}

}  // namespace

const NodeState* find_node(const std::string& name, const ClusterState& cluster_state) {
  const auto found = std::ranges::lower_bound(
      cluster_state.nodes, name, {}, [](const NodeState& each) -> const std::string& { return each.node->name; });
  return found != cluster_state.nodes.end() && found->node->name == name ? &*found : nullptr;
}

Surveyor::Surveyor(const ScaleDownInputs& inputs, const Settings& settings, const Prices& prices)
    : inputs_(inputs), settings_(settings), prices_(prices), eligibility_(inputs, settings), budgets_(inputs.objects) {
  for (const RemovalUnderWay& removal : inputs.under_way) {
    budgets_.take_drain(inputs.cluster.pods_on(removal.node), inputs.now.wall);
  }
}

std::string Surveyor::spent_budget(const std::vector<PodPtr>& pods) const {
  for (const PodPtr& pod : pods) {
    for (const DisruptionBudget* budget : budgets_.covering(*pod)) {
      if (budgets_.left(*budget) <= 0 && needs_new_place(*pod, inputs_.now.wall)) {
        return "PodDisruptionBudget " + budget->key().text();
      }
    }
  }
  return {};
}

std::optional<Blocker> Surveyor::blocker(const NodeState& node) const {
  const std::string group = node.group ? inputs_.cluster_state.groups[*node.group].id : "";
  if (std::optional<Step> why = eligibility_.keeps(node)) {
    const bool about_group = is_about_group(*why);
    return Blocker{*std::move(why), about_group ? group : ""};
  }
  if (const std::optional<Step>& doubt = prices_[node.group.value()].doubt) {
    return Blocker{*doubt, group};
  }
  const std::vector<PodPtr>& pods = inputs_.cluster.pods_on(node.node->name);
  if (std::optional<Step> why =
          review_pods(pods, inputs_.objects, budgets_, settings_.scale_down, inputs_.now.wall).blocker) {
    const bool by_budget = why->reason == reason::NotEnoughPdb;
    return Blocker{*std::move(why), by_budget ? spent_budget(pods) : ""};
  }
  return std::nullopt;
}

std::optional<Step> Surveyor::minimum_reached(const std::vector<NodePtr>& nodes) const {
  down::Eligibility after = eligibility_;
  for (const NodePtr& node : nodes) {
    const NodeState& state = *find_node(node->name, inputs_.cluster_state);
    if (std::optional<Step> why = after.minimum_reached(state)) {
      return why;
    }
    after.remove(state);
  }
  return std::nullopt;
}

bool Surveyor::takes_pods(const NodeState& node) const {
  return node.state == Readiness::Ready && !eligibility_.leaving(node) && !is_virtual(*node.node);
}

std::vector<SurveyedNode> Surveyor::survey(const fit::ClusterSnapshot& snapshot) const {
  std::vector<SurveyedNode> nodes;
  nodes.reserve(inputs_.cluster_state.nodes.size());
  for (const NodeState& observed : inputs_.cluster_state.nodes) {
    const Node& node = *observed.node;
    const std::optional<fit::NodeId> id = snapshot.id_of(node.name);
    if (!id || is_virtual(node)) {
      continue;
    }
    SurveyedNode& each =
        nodes.emplace_back(SurveyedNode{&observed, *id, cost_of(observed, *id, snapshot, inputs_, prices_, settings_)});
    each.takes_pods = takes_pods(observed) && !snapshot.removed(*id);
    // A node on which pods are expected has more to move than it seems to.
    each.may_go = each.takes_pods && (observed.group || !in_control_plane(node)) &&
                  snapshot.pods(*id).size() == inputs_.cluster.pods_on(node.name).size();
    each.blocker = each.may_go ? blocker(observed) : std::nullopt;
  }
  return nodes;
}

}  // namespace bellows::nodes::replace
