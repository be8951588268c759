#include "policies/nodes/replace/replacer.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "model/reason.hpp"
#include "policies/nodes/replace/waits.hpp"
#include "policies/nodes/up/explain.hpp"

namespace bellows::nodes {
namespace {

using replace::Proposals;
using replace::ReplacementUnderWay;
using RoleKind = ReplacementRole::Kind;

// New nodes becoming ready start no iteration.
constexpr Duration look_again_after = 5s;

// Whether it takes the pods that a new node of its group would.
bool like_new(const Node& node, const NodeGroupState& group) {
  return !node.cordoned && group.node_template && std::ranges::all_of(node.taints, [&group](const Taint& taint) {
    return !taint.bars() || std::ranges::count(group.node_template->node->taints, taint) > 0;
  });
}

}  // namespace

// One iteration's work.
class Replacer::Pass {
 public:
  Pass(Replacer& replacer, const ReplacementInputs& inputs, fit::ClusterSnapshot& snapshot)
      : settings_(replacer.settings_),
        proposals_(replacer.proposals_),
        under_way_(replacer.under_way_),
        inputs_(inputs),
        down_(inputs.scale_down),
        cluster_state_(down_.cluster_state),
        now_(down_.now),
        snapshot_(snapshot),
        prices_(prices_of(cluster_state_, settings_.rates)),
        trusted_(down_.caches.live() && cluster_state_.healthy),
        may_act_(trusted_ && !inputs.scaling_up) {
    const auto managed =
        std::ranges::count_if(cluster_state_.nodes, [](const NodeState& each) { return each.group.has_value(); });
    allowance_ = allowance_of(settings_.replacement.budgets, managed, now_.wall);
  }

  ReplacementPlan run() && {
    list_spoken_for();
    under_way_.remove_if([this](ReplacementUnderWay& each) { return advance(each); });
    // In a dry run, pending pods may stay so for good.
    const bool updated = trusted_ && (down_.judge_every_node ||
                                      ((may_act_ || inputs_.dry_run) && now_.boot >= proposals_.next_update()));
    if (updated) {
      update_proposals();
      list_spoken_for();
    }
    // Only proposals that are known to hold for the cluster as it is now are started.
    consider_proposals(updated && may_act_);
    for (const ReplacementUnderWay& each : under_way_) {
      note_under_way(each);
    }
    note_blocked();
    note_prices();
    if (const std::optional<FleetCost>& fleet = proposals_.fleet()) {
      report_.fleet = *fleet;
      plan_.cost = std::make_shared<const CostReport>(std::move(report_));
    }
    plan_.under_way = static_cast<std::int32_t>(under_way_.size());
    return std::move(plan_);
  }

 private:
  replace::Surveyor& surveyor() { return surveyor_ ? *surveyor_ : surveyor_.emplace(down_, settings_, prices_); }
  ScaleUpLimits& headroom() { return headroom_ ? *headroom_ : headroom_.emplace(cluster_state_, settings_.limits); }

  void recheck_at(Instant time) { plan_.recheck_at = std::min(time, plan_.recheck_at.value_or(time)); }

  void list_spoken_for() {
    spoken_for_.clear();
    const auto add = [this](const std::vector<NodePtr>& nodes) {
      for (const NodePtr& node : nodes) {
        spoken_for_.insert(node->name);
      }
    };
    for (const ReplacementUnderWay& each : under_way_) {
      add(each.old_nodes_left());
      std::ranges::move(each.destinations(), std::inserter(spoken_for_, spoken_for_.end()));
    }
    for (const Proposals::Proposal& each :
         settings_.replacement.enabled ? std::span(proposals_.all()) : std::span<const Proposals::Proposal>()) {
      add(each.replacement.old_nodes);
    }
  }

  // Returns whether it has ended.
  bool advance(ReplacementUnderWay& replacement) {
    if (inputs_.dry_run || !cluster_state_.healthy) {
      replacement.stop(inputs_.dry_run ? "Bellows may no longer write" : "too many nodes are unready");
    } else if (allowance_.replacements == 0) {
      replacement.stop(replace::budget_reached(allowance_).message);
    }
    const auto may_drain = [this](const std::string& group) {
      return !inputs_.scale_down_planner.pauses_removals(group, now_.boot) &&
             !down::parallelism_reached(down_.under_way, true, settings_.scale_down);
    };
    const std::size_t started = plan_.removals.size();
    const std::optional<ReplacementUnderWay::Ended> ended = replacement.advance(
        {down_, settings_, prices_, snapshot_, headroom(), surveyor(), spoken_for_, may_act_, may_drain}, plan_);
    count_removals_from(started);
    if (ended) {
      end(replacement, *ended);
    }
    return ended.has_value();
  }

  // So that whatever is decided after them counts them, and their pods' disruption budgets.
  void count_removals_from(std::size_t first) {
    for (const Removal& removal : std::span(plan_.removals).subspan(first)) {
      down_.under_way.push_back({removal.node->name, cluster_state_.groups[removal.group].id, removal.needs_drain});
    }
    if (first < plan_.removals.size()) {
      surveyor_.reset();
      // Its pods have yet to take their room in the snapshot.
      may_act_ = false;
      recheck_at(now_.boot);
    }
  }

  void end(const ReplacementUnderWay& replacement, const ReplacementUnderWay::Ended& ended) {
    ++(ended.given_up ? plan_.given_up : plan_.completed);
    for (const NodeState& each : cluster_state_.nodes) {
      const std::vector<PodPtr>& pods = down_.cluster.pods_on(each.node->name);
      if (std::ranges::any_of(pods, [&](const PodPtr& pod) { return replacement.has_moved(*pod); })) {
        proposals_.filled(*each.node, pods, now_);
      }
    }
    if (!ended.given_up) {
      return;
    }
    // Pods may have been waiting for one of its nodes.
    recheck_at(now_.boot);
    if (!ended.group_at_fault.empty()) {
      // Long enough for the same nodes to be replaced from another group.
      const GroupOptions& options = settings_.group_defaults;
      proposals_.failed(ended.group_at_fault, 2 * options.unneeded_time + options.max_node_provision_time, now_);
    }
    const Step why{reason::ReplacementFailed,
                   fmt::format("It stays, and its replacement is given up: {}.", *ended.given_up)};
    for (const NodePtr& node : replacement.old_nodes_left()) {
      if (ended.old_nodes_at_fault) {
        proposals_.failed(*node, settings_.scale_down.recheck_timeout, now_);
      }
      plan_.decisions.push_back(decision_about(Subject::of(*node), 1, 1, why, now_.wall));
      plan_.decisions.back().events = {{Event::Type::Warning, why.reason, why.message}};
    }
  }

  void update_proposals() {
    std::vector<replace::SurveyedNode> nodes = surveyor().survey(snapshot_);
    std::set<std::string> leaving;
    std::set<std::string> receiving;
    for (const ReplacementUnderWay& each : under_way_) {
      std::ranges::transform(each.old_nodes_left(), std::inserter(leaving, leaving.end()), &Node::name);
      std::ranges::move(each.destinations(), std::inserter(receiving, receiving.end()));
    }
    const bool by_priority = std::ranges::count(settings_.scale_up.expanders, "priority") > 0;
    const std::optional<Blocker> no_priorities = by_priority ? replace::lack_of(inputs_.priorities) : std::nullopt;
    for (replace::SurveyedNode& node : nodes) {
      if (node.may_go && !node.blocker) {
        node.blocker = no_priorities;
      }
      if (leaving.contains(node.node().name) && node.takes_pods && node.observed->group) {
        surveyor().eligibility().remove(*node.observed);
      }
      if (leaving.contains(node.node().name) || receiving.contains(node.node().name)) {
        node.may_go = node.takes_pods = false;
      }
    }
    std::vector<std::optional<std::int64_t>> priorities;
    priorities.reserve(cluster_state_.groups.size());
    for (const NodeGroupState& group : cluster_state_.groups) {
      priorities.push_back(by_priority ? inputs_.priorities.of(group.id) : std::nullopt);
    }
    proposals_.update(std::move(nodes), {cluster_state_, settings_, prices_, {}, priorities, now_.wall},
                      surveyor().eligibility(), snapshot_, now_);
    // The search has counted its proposals against the minimum sizes.
    surveyor_.reset();
  }

  std::optional<Step> reason_to_wait(const Proposals::Proposal& proposal) {
    if (const auto timer = replace::timer_of(proposal, cluster_state_, inputs_.scale_down_planner, now_)) {
      recheck_at(std::max(timer->until, proposals_.next_update()));
      return timer->why;
    }
    return replace::turn_of(proposal.replacement, {under_way_, std::ssize(under_way_) + dry_runs_, allowance_},
                            cluster_state_, settings_);
  }

  // Whether the ordinary scale-down may yet remove the proposal's empty node, which needs no budget.
  [[nodiscard]] bool left_to_scale_down(const Proposals::Proposal& proposal) const {
    const NodeState* node = replace::find_node(proposal.replacement.old_nodes.front()->name, cluster_state_);
    return node != nullptr && node->group &&
           now_.boot <= proposal.since.boot + 2 * cluster_state_.groups[*node->group].options.unneeded_time + 1min;
  }

  // The empty nodes that the replacement can take instead of new ones, such as those that an earlier leader bought.
  std::vector<const NodeState*> take_spare_nodes(const Replacement& replacement) {
    std::vector<const NodeState*> taken;
    for (const auto& [group, count] : replacement.new_nodes) {
      std::vector<const NodeState*>& empty = empty_nodes_[group];
      for (std::int32_t done = 0; done < count && !empty.empty(); ++done, empty.pop_back()) {
        taken.push_back(empty.back());
        spare_.insert(empty.back()->node->name);
      }
    }
    return taken;
  }

  void consider_proposals(bool may_start) {
    const std::vector<Proposals::Proposal>& all = proposals_.all();
    const bool on = settings_.replacement.enabled;
    for (const Proposals::Proposal& each : all) {
      const NodeState* node = each.replacement.evictions == 0
                                  ? replace::find_node(each.replacement.old_nodes.front()->name, cluster_state_)
                                  : nullptr;
      if (on && node != nullptr && node->group && !surveyor().leaving(*node) &&
          like_new(*node->node, cluster_state_.groups[*node->group])) {
        empty_nodes_[cluster_state_.groups[*node->group].id].push_back(node);
      }
    }
    std::vector<std::size_t> started;
    // Those that evict nothing come last here, since the others may have a use for their nodes.
    for (const bool evicts : {true, false}) {
      for (std::size_t at = 0; at < all.size(); ++at) {
        if ((all[at].replacement.evictions > 0) == evicts && consider(all[at], may_start)) {
          started.push_back(at);
        }
      }
    }
    std::ranges::sort(started, std::greater{});
    for (const std::size_t at : started) {
      proposals_.take(at);
    }
    if (on && allowance_.until && !all.empty()) {
      recheck_at(now_.boot + (*allowance_.until - now_.wall));
    }
  }

  // Returns whether it has been started.
  bool consider(const Proposals::Proposal& proposal, bool may_start) {
    const Replacement& replacement = proposal.replacement;
    const auto state = [&replacement](const Step& why) {
      return Step{why.reason, fmt::format("{}; {}", replacement.describe(), why.message)};
    };
    if (spare_.contains(replacement.old_nodes.front()->name)) {
      return false;
    }
    if (replacement.evictions == 0 && (!settings_.replacement.enabled || left_to_scale_down(proposal))) {
      report_.add(replacement, state({reason::Unneeded,
                                      "the scale-down removes it, unless its utilization is above the threshold"}));
      return false;
    }
    if (!settings_.replacement.enabled) {
      const Step why = state({reason::ReplacementDisabled, "--replace-nodes is false"});
      report_.add(replacement, why);
      set_roles(replacement.old_nodes, RoleKind::Reported, why);
      return false;
    }
    if (allowance_.replacements == 0) {
      kept_by_budget_.push_back({replacement, {replace::budget_reached(allowance_), "--replace-budget"}});
      return false;
    }
    const std::vector<const NodeState*> spare = take_spare_nodes(replacement);
    std::optional<Step> why = reason_to_wait(proposal);
    if (!why && may_start && may_act_) {
      return start(replacement, spare);
    }
    if (!why) {
      why = Step{reason::WaitingForReplacement, "it starts once the cluster has been looked at again"};
      recheck_at(std::max(proposals_.next_update(), now_.boot + 1s));
    }
    report_.add(replacement, state(*why));
    set_roles(replacement.old_nodes, RoleKind::ProposedOld, state(*why));
    const Step counted_on{reason::WaitingForReplacement, "it would take pods, since " + replacement.describe()};
    for (const std::string& name : replacement.destinations) {
      down_.roles.try_emplace(name, ReplacementRole{RoleKind::ProposedDestination, counted_on});
    }
    for (const NodeState* node : spare) {
      down_.roles.insert_or_assign(node->node->name, ReplacementRole{RoleKind::ProposedDestination, counted_on});
    }
    return false;
  }

  bool start(const Replacement& replacement, const std::vector<const NodeState*>& spare) {
    if (inputs_.dry_run) {
      report_only(replacement, spare);
      return false;
    }
    ReplacementUnderWay& started = under_way_.emplace_back(replacement, spare, cluster_state_, now_);
    std::ranges::move(started.destinations(), std::inserter(spoken_for_, spoken_for_.end()));
    if (advance(started)) {
      under_way_.pop_back();
    }
    return true;
  }

  // Says what its first step would buy, and what its later ones would remove.
  void report_only(const Replacement& replacement, const std::vector<const NodeState*>& spare) {
    ++dry_runs_;
    report_.add(replacement, {reason::Replaced, replacement.describe()});
    if (!replacement.new_nodes.empty()) {
      replace::Actions first;
      std::ignore = ReplacementUnderWay(replacement, spare, cluster_state_, now_)
                        .advance({down_, settings_, prices_, snapshot_, headroom(), surveyor(), spoken_for_, true,
                                  [](const std::string& /*group*/) { return false; }},
                                 first);
      std::ranges::move(first.increases, std::back_inserter(plan_.increases));
    }
    for (const NodePtr& node : replacement.old_nodes) {
      const NodeState& state = *replace::find_node(node->name, cluster_state_);
      plan_.removals.push_back(replace::removal_for(replacement, state, true, now_.wall));
      down_.under_way.push_back({node->name, cluster_state_.groups[state.group.value()].id, true});
    }
    surveyor_.reset();
  }

  void set_roles(const std::vector<NodePtr>& nodes, RoleKind kind, const Step& why) {
    for (const NodePtr& node : nodes) {
      down_.roles.insert_or_assign(node->name, ReplacementRole{kind, why});
    }
  }

  void note_under_way(const ReplacementUnderWay& replacement) {
    report_.add(replacement.replacement(), replacement.state());
    set_roles(replacement.old_nodes_left(), RoleKind::Old, replacement.state());
    const Step why{reason::ReservedForReplacement, "it is to take pods, since " + replacement.replacement().describe()};
    for (const std::string& name : replacement.destinations()) {
      down_.roles.insert_or_assign(name, ReplacementRole{RoleKind::Destination, why});
    }
    recheck_at(now_.boot + look_again_after);
  }

  void note_blocked() {
    for (const std::span<const BlockedReplacement> blocked :
         {std::span<const BlockedReplacement>(kept_by_budget_), std::span(proposals_.blocked())}) {
      report_.add_blocked(blocked);
      for (const auto& [replacement, blocker] : blocked) {
        const Step why{blocker.why.reason, fmt::format("{}; but {}", replacement.describe(), blocker.why.message)};
        for (const NodePtr& node : replacement.old_nodes) {
          down_.roles.try_emplace(node->name, ReplacementRole{RoleKind::Reported, why});
        }
      }
    }
  }

  void note_prices() {
    for (std::size_t at = 0; at < prices_.size(); ++at) {
      if (const std::optional<Step>& doubt = prices_[at].doubt) {
        const NodeGroupState& group = cluster_state_.groups[at];
        const Step why{doubt->reason,
                       doubt->message + ". Its price is estimated, and no replacement removes or adds its nodes."};
        report_.price_warnings.push_back(*doubt);
        plan_.price_decisions.push_back(decision_about(group.subject(), group.target, group.target, why, now_.wall));
        plan_.price_decisions.back().events = {{Event::Type::Warning, why.reason, why.message}};
      }
    }
  }

  const Settings& settings_;
  Proposals& proposals_;
  std::list<ReplacementUnderWay>& under_way_;
  const ReplacementInputs& inputs_;
  ScaleDownInputs& down_;
  const ClusterState& cluster_state_;
  const Now now_;
  fit::ClusterSnapshot& snapshot_;
  const Prices prices_;
  const bool trusted_;
  bool may_act_;
  Allowance allowance_;
  std::optional<replace::Surveyor> surveyor_;
  std::optional<ScaleUpLimits> headroom_;
  std::set<std::string> spoken_for_;
  std::map<std::string, std::vector<const NodeState*>> empty_nodes_;  // By group, those that no proposal has taken.
  std::set<std::string> spare_;                                       // Those that one has.
  std::vector<BlockedReplacement> kept_by_budget_;
  std::int32_t dry_runs_ = 0;
  CostReport report_;
  ReplacementPlan plan_;
};

std::vector<CancelledDrain> Replacer::give_nodes_back(PendingPods& pending, std::span<const RemovalUnderWay> removals,
                                                      Now now) {
  std::vector<CancelledDrain> cancelled;
  for (ReplacementUnderWay& replacement : under_way_) {
    const auto is_other = [&replacement](const PodPtr& pod) { return !replacement.has_moved(*pod); };
    auto moved = std::ranges::stable_partition(pending.needing_nodes, is_other);
    // Any beyond the evicted are new replicas, and need new nodes.
    moved.advance(std::max<std::ptrdiff_t>(std::ssize(moved) - replacement.evictions(), 0));
    const std::optional<std::string> node =
        moved.empty() ? std::nullopt : replacement.give_back(*moved.front(), removals, now);
    if (node) {
      cancelled.push_back({*node, fmt::format("pod {} has found no other node", moved.front()->key().text())});
      pending.not_needing_nodes.push_back({.reason = reason::WaitingForScheduler,
                                           .message = fmt::format("waits for {} to take pods again", *node),
                                           .pods = {moved.begin(), moved.end()}});
      pending.needing_nodes.erase(moved.begin(), moved.end());
    }
  }
  return cancelled;
}

ReplacementPlan Replacer::plan(const ReplacementInputs& inputs, fit::ClusterSnapshot& snapshot) {
  // A saving has not been seen to hold through a long gap in a watch, or while the cluster was unhealthy.
  const ScaleDownInputs& down = inputs.scale_down;
  if (std::exchange(watched_since_, down.caches.watched_since) != down.caches.watched_since ||
      !down.cluster_state.healthy) {
    proposals_.forget();
  }
  return Pass(*this, inputs, snapshot).run();
}

void Replacer::bought(const std::string& group, Now now) {
  for (ReplacementUnderWay& each : under_way_) {
    each.bought(group, now);
  }
}

}  // namespace bellows::nodes
