#include "policies/nodes/replace/search.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <numeric>

#include <boost/container_hash/hash.hpp>
#include <boost/dynamic_bitset.hpp>
#include <fmt/core.h>

#include "policies/nodes/replace/drain_trials.hpp"
#include "policies/nodes/replace/neighbourhood.hpp"

namespace bellows::nodes::replace {
namespace {

constexpr std::size_t max_destinations = 16;
constexpr std::size_t max_destinations_looked_at = 128;
constexpr std::size_t max_pods_together = 150;

// The whole search takes time in proportion to the pods. A small cluster can afford more for each.
Effort effort_for(std::size_t pods) {
  if (pods <= 1500) {
    return {.companions = 11, .combined = 5, .tries = 300, .mix_steps = 2000, .steps_per_pod = 1'000'000};
  }
  return pods <= 6000 ? Effort{.companions = 5, .combined = 3, .tries = 60, .mix_steps = 500, .steps_per_pod = 5000}
                      : Effort{.companions = 3, .combined = 1, .tries = 16, .mix_steps = 200, .steps_per_pod = 700};
}

std::string_view zone_of(const Node& node) {
  const std::string* zone = node.labels->find("topology.kubernetes.io/zone");
  return zone == nullptr ? std::string_view() : *zone;
}

using GroupSet = boost::dynamic_bitset<>;

class ReplacementSearch {
 public:
  ReplacementSearch(const SearchInputs& inputs, down::Eligibility& eligibility, fit::ClusterSnapshot& snapshot)
      : inputs_(inputs),
        groups_(inputs.cluster_state.groups),
        eligibility_(eligibility),
        snapshot_(snapshot),
        headroom_(inputs.cluster_state, inputs.settings.limits),
        by_id_(snapshot.size()) {
    std::size_t pods = 0;
    nodes_.reserve(inputs.nodes.size());
    for (const SurveyedNode& surveyed : inputs.nodes) {
      SearchNode& node = nodes_.emplace_back(SearchNode{&surveyed});
      node.blocker = surveyed.blocker;
      node.pods = surveyed.may_go ? pods_to_move(surveyed.id, snapshot, inputs.now) : std::vector<cost::TrialPod>{};
      node.open = surveyed.may_go;
      pods += node.pods.size();
      by_id_[surveyed.id] = &node;
      order_.push_back(&node);
    }
    effort_ = effort_for(pods);
    result_.steps = 100 * static_cast<std::int64_t>(pods);
    std::ranges::stable_sort(order_, std::greater{}, [](const SearchNode* each) {
      const NodeCost& cost = each->surveyed->cost;
      return std::tuple(each->open && !each->blocker, each->surveyed->overdue,
                        (cost.price - cost.requested) / (static_cast<double>(each->pods.size()) + 0.5));
    });
    form_pools();
  }

  SearchResult run() && {
    const fit::ClusterSnapshot::Mark start = snapshot_.mark();
    for (Pool* pool : pools_in_order_) {
      search(*pool, Pass::Allowed);
    }
    for (Pool* pool : pools_in_order_) {
      search(*pool, Pass::Blocked);
    }
    snapshot_.rollback(start);
    std::ranges::stable_sort(result_.replacements, std::greater{},
                             [](const Replacement& each) { return each.saving() / (each.evictions + 0.5); });
    return std::move(result_);
  }

 private:
  enum class Pass : std::uint8_t { Allowed, Blocked };

  struct SearchNode {
    const SurveyedNode* surveyed = nullptr;
    std::vector<cost::TrialPod> pods;
    std::optional<Blocker> blocker;
    bool open = false;  // It may still become part of a replacement.
    bool replaced = false;

    [[nodiscard]] const std::optional<std::size_t>& group() const { return surveyed->observed->group; }
  };

  struct Pool {
    GroupSet groups;  // Those whose new nodes admit some of its pods.
    std::optional<std::int64_t> priority;
    std::size_t identity = 0;
    std::vector<SearchNode*> members;
    std::list<SearchNode*> destinations;  // Those that are least likely to go come first.
  };

  // For each RulesId, the groups whose new nodes it admits. It fills `offers_` too.
  std::map<fit::RulesId, GroupSet> groups_by_rules() {
    std::map<fit::RulesId, GroupSet> admitted;
    for (const SearchNode& node : nodes_) {
      for (const cost::TrialPod& pod : node.pods) {
        admitted.try_emplace(pod.rules, groups_.size());
      }
    }
    offers_.resize(groups_.size());
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      if (const std::optional<TemplateNode>& node_template = groups_[group].node_template) {
        cost::Offer& offer = offers_[group] = {group, &*node_template, inputs_.prices[group].hourly.value()};
        const fit::ClusterSnapshot::Mark before = snapshot_.mark();
        const fit::NodeId fresh = offer.add_node(snapshot_);
        offer.room = room_on(fresh, snapshot_);
        for (auto& [rules, groups] : admitted) {
          groups[group] = snapshot_.check_rules(rules, fresh) == fit::Rule::None;
        }
        snapshot_.rollback(before);
      }
    }
    return admitted;
  }

  void form_pools() {
    const std::map<fit::RulesId, GroupSet> admitted = groups_by_rules();
    for (SearchNode* node : order_) {
      if (!node->open) {
        continue;
      }
      GroupSet groups(groups_.size());
      for (const cost::TrialPod& pod : node->pods) {
        groups |= admitted.at(pod.rules);
      }
      // Pods that no group admits are told apart by their rules.
      const auto rules = groups.none() && !node->pods.empty() ? std::optional(node->pods.front().rules) : std::nullopt;
      const std::optional<std::int64_t> priority = node->group() ? inputs_.priorities[*node->group()] : std::nullopt;
      const auto [found, added] = pools_.try_emplace({groups, rules, priority}, Pool{groups, priority});
      found->second.members.push_back(node);
      if (added) {
        pools_in_order_.push_back(&found->second);
        for (std::size_t at = groups.find_first(); at != GroupSet::npos; at = groups.find_next(at)) {
          boost::hash_combine(found->second.identity, groups_[at].id);
        }
      }
    }
  }

  void list_destinations(Pool& pool) {
    const std::vector<cost::TrialPod>& sample = pool.members.front()->pods;
    for (SearchNode* node : sample.empty() ? std::span<SearchNode*>() : std::span(order_)) {
      const bool by_group = node->group() && groups_[*node->group()].node_template && pool.groups.any();
      // An empty node that may go costs as much to keep as to buy.
      const bool goes = node->open && !node->blocker && node->pods.empty();
      if (node->surveyed->takes_pods && !goes &&
          (by_group ? pool.groups[*node->group()]
                    : snapshot_.check_rules(sample.front().rules, node->surveyed->id) == fit::Rule::None)) {
        pool.destinations.push_front(node);
      }
    }
  }

  [[nodiscard]] std::int64_t room_in(std::size_t group) const {
    return inputs_.avoided[group] ? 0 : headroom_.room(group);
  }

  // Why a replacement cannot add a node to the group.
  [[nodiscard]] std::optional<Blocker> obstacle_to(std::size_t group) const {
    const std::string& id = groups_[group].id;
    if (const std::optional<Step>& avoided = inputs_.avoided[group]) {
      return Blocker{*avoided, id};
    }
    if (const std::optional<Step> obstacle = headroom_.obstacle(group)) {
      return Blocker{{obstacle->reason, fmt::format("{} cannot grow: {}", id, obstacle->message)}, id};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<cost::Offer> offers_for(const Pool& pool, Pass pass) const {
    std::vector<cost::Offer> offers;
    for (std::size_t at = pool.groups.find_first(); at != GroupSet::npos; at = pool.groups.find_next(at)) {
      if (!inputs_.prices[at].doubt && inputs_.priorities[at] >= pool.priority) {
        const std::int64_t room = room_in(at);
        offers.emplace_back(offers_[at]).available = pass == Pass::Blocked && room == 0 ? groups_[at].max : room;
      }
    }
    return offers;
  }

  void search(Pool& pool, Pass pass) {
    if (pass == Pass::Allowed) {
      list_destinations(pool);
    }
    const std::vector<cost::Offer> offers = offers_for(pool, pass);
    const bool limited =
        std::ranges::any_of(offers, [this](const cost::Offer& each) { return room_in(each.group) == 0; });
    // Nodes are replaced together only if the same thing keeps them, or nothing does.
    std::map<std::pair<std::string, std::string>, std::vector<SearchNode*>> alike;
    std::int64_t last_step = result_.steps;
    for (SearchNode* node : pool.members) {
      last_step += (std::ssize(node->pods) + 10) * effort_.steps_per_pod;
      if (node->open && (node->blocker ? pass == Pass::Blocked : pass == Pass::Allowed || limited)) {
        alike[node->blocker ? std::pair(node->blocker->why.reason, node->blocker->object)
                            : std::pair<std::string, std::string>()]
            .push_back(node);
      }
    }
    for (const auto& [blocker, nodes] : alike) {
      search_among(nodes, pool, offers, pass, last_step);
    }
  }

  void search_among(std::span<SearchNode* const> nodes, Pool& pool, const std::vector<cost::Offer>& offers, Pass pass,
                    std::int64_t last_step) {
    std::map<std::string_view, std::vector<cost::Offer>> by_zone;
    for (; !nodes.empty() && result_.steps <= last_step; nodes = nodes.subspan(1)) {
      SearchNode& first = *nodes.front();
      if (!first.open || (pass == Pass::Allowed && held_by_minimum(first))) {
        continue;
      }
      const std::string_view zone = zone_of(first.surveyed->node());
      if (!by_zone.contains(zone)) {
        by_zone[zone] = offers_in(zone, offers, pass);
      }
      for (const std::size_t grown : replace(companions_of(nodes, pass), pool, by_zone[zone], pass)) {
        for (auto& [other_zone, list] : by_zone) {
          update_available(list, grown);
        }
      }
    }
  }

  // Of equal offers, those in the node's own zone go first, so that the zones stay as they are.
  [[nodiscard]] std::vector<cost::Offer> offers_in(std::string_view zone, std::vector<cost::Offer> offers,
                                                   Pass pass) const {
    for (cost::Offer& offer : offers) {
      offer.available = pass == Pass::Allowed ? room_in(offer.group) : offer.available;
    }
    std::ranges::stable_partition(
        offers, [zone](const cost::Offer& each) { return zone_of(*each.node_template->node) == zone; });
    return offers;
  }

  // The other groups have less room too once a limit of the whole cluster is near.
  void update_available(std::vector<cost::Offer>& offers, std::size_t grown) const {
    const bool near_limit = room_in(grown) < std::min(headroom_.in_group(grown), std::int64_t{4} * max_new_nodes);
    for (cost::Offer& offer : offers) {
      if (near_limit || offer.group == grown) {
        offer.available = room_in(offer.group);
      }
    }
  }

  bool held_by_minimum(SearchNode& node) {
    if (std::optional<Step> why = eligibility_.minimum_reached(*node.surveyed->observed)) {
      node.blocker = Blocker{*std::move(why), groups_[node.group().value()].id};
    }
    return node.blocker.has_value();
  }

  // The first of the nodes, and the next that may go with it.
  std::vector<SearchNode*> companions_of(std::span<SearchNode* const> nodes, Pass pass) {
    std::vector<SearchNode*> chosen;
    std::size_t pods = 0;
    for (SearchNode* node : nodes.first(std::min(nodes.size(), 4 * effort_.companions))) {
      if (!chosen.empty() && (chosen.front()->pods.empty() || chosen.size() > effort_.companions ||
                              (chosen.size() > 1 && pods + node->pods.size() > max_pods_together))) {
        break;
      }
      const bool waits = !chosen.empty() && chosen.front()->surveyed->overdue && !node->surveyed->saving_held;
      if (!node->open || waits || (pass == Pass::Allowed && eligibility_.minimum_reached(*node->surveyed->observed))) {
        continue;
      }
      if (pass == Pass::Allowed) {
        eligibility_.remove(*node->surveyed->observed);
      }
      chosen.push_back(node);
      pods += node->pods.size();
    }
    for (const SearchNode* node : pass == Pass::Allowed ? chosen : std::vector<SearchNode*>{}) {
      eligibility_.restore(*node->surveyed->observed);
    }
    return chosen;
  }

  std::vector<fit::NodeId> destinations_for(const std::vector<SearchNode*>& old_nodes, Pool& pool) {
    const std::vector<cost::TrialPod>& pods = old_nodes.front()->pods;
    std::vector<fit::NodeId> chosen;
    if (pods.empty()) {
      return chosen;
    }
    // Where there is a choice, a gap that holds only the smallest pod is not worth one of the few places.
    const bool has_choice = pool.destinations.size() > max_destinations + old_nodes.size();
    const BasicResources need = has_choice ? pods[pods.size() / 2].need : BasicResources{0, 0, 1};
    auto at = pool.destinations.begin();
    for (std::size_t left = std::min(pool.destinations.size(), max_destinations_looked_at);
         left > 0 && chosen.size() < max_destinations; --left) {
      const auto present = at++;
      const SearchNode* node = *present;
      if (node->replaced) {
        pool.destinations.erase(present);
      } else if (!room_on(node->surveyed->id, snapshot_).holds(need)) {
        pool.destinations.splice(pool.destinations.end(), pool.destinations, present);
      } else if (std::ranges::count(old_nodes, node) == 0) {
        chosen.push_back(node->surveyed->id);
      }
    }
    return chosen;
  }

  // Returns the groups that have less room to grow now.
  std::vector<std::size_t> replace(const std::vector<SearchNode*>& nodes, Pool& pool,
                                   std::span<const cost::Offer> offers, Pass pass) {
    std::vector<OldNode> old_nodes;
    old_nodes.reserve(nodes.size());
    for (const SearchNode* node : nodes) {
      old_nodes.push_back({node->surveyed->id, node->group(), node->surveyed->cost.price, node->pods});
    }
    const std::vector<fit::NodeId> destinations = destinations_for(nodes, pool);
    const fit::ClusterSnapshot::Mark before = snapshot_.mark();
    const std::optional<LocalReplacement> found =
        replace_first({old_nodes, destinations, offers, pass == Pass::Allowed ? &headroom_ : nullptr,
                       inputs_.settings.replacement.min_saving, effort_},
                      snapshot_, result_.steps);
    if (!found) {
      return {};
    }
    std::optional<Blocker> blocker = nodes.front()->blocker;
    for (const auto& [group, count] : found->new_nodes) {
      blocker = blocker || pass == Pass::Allowed ? blocker : obstacle_to(group);
    }
    if (pass == Pass::Blocked && !blocker) {
      snapshot_.rollback(before);
      return {};
    }
    Replacement replacement = commit(*found, nodes, pool);
    if (blocker) {
      result_.blocked.push_back({std::move(replacement), *std::move(blocker)});
      return {};
    }
    result_.replacements.push_back(std::move(replacement));
    std::vector<std::size_t> grown;
    for (const std::size_t at : found->old_nodes) {
      eligibility_.remove(*nodes[at]->surveyed->observed);
    }
    for (const auto& [group, count] : found->new_nodes) {
      headroom_.grow(group, count);
      grown.push_back(group);
    }
    return grown;
  }

  Replacement commit(const LocalReplacement& found, const std::vector<SearchNode*>& nodes, const Pool& pool) {
    Replacement replacement{.new_price = found.new_price,
                            .pool = pool.identity,
                            .pool_size = static_cast<std::int32_t>(pool.members.size())};
    for (const std::size_t at : found.old_nodes) {
      SearchNode& node = *nodes[at];
      node.open = false;
      node.replaced = true;
      replacement.old_nodes.push_back(node.surveyed->observed->node);
      replacement.old_price += node.surveyed->cost.price;
      replacement.evictions += static_cast<std::int32_t>(node.pods.size());
    }
    for (const auto& [group, count] : found.new_nodes) {
      replacement.new_nodes.push_back({groups_[group].id, count});
    }
    // Otherwise a pod could be moved twice.
    for (const fit::NodeId id : found.destinations) {
      by_id_[id]->open = false;
      replacement.destinations.push_back(snapshot_.node(id).name);
    }
    return replacement;
  }

  const SearchInputs& inputs_;
  const std::vector<NodeGroupState>& groups_;
  down::Eligibility& eligibility_;
  fit::ClusterSnapshot& snapshot_;
  ScaleUpLimits headroom_;
  std::vector<SearchNode> nodes_;
  std::vector<SearchNode*> by_id_;
  std::vector<SearchNode*> order_;   // The most promising first.
  std::vector<cost::Offer> offers_;  // By group.
  std::map<std::tuple<GroupSet, std::optional<fit::RulesId>, std::optional<std::int64_t>>, Pool> pools_;
  std::vector<Pool*> pools_in_order_;
  Effort effort_;
  SearchResult result_;
};

}  // namespace

SearchResult find_replacements(const SearchInputs& inputs, down::Eligibility& eligibility,
                               fit::ClusterSnapshot& snapshot) {
  return ReplacementSearch(inputs, eligibility, snapshot).run();
}

}  // namespace bellows::nodes::replace
