#include "policies/nodes/up/estimate.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>

#include "policies/nodes/dra_devices.hpp"
#include "policies/nodes/roles.hpp"

namespace bellows::nodes {
namespace {

bool needs_only_room(const Pod& pod, const fit::Resources& requests) {
  return !follows_others(pod) && pod.spec->anti_affinity.empty() && pod.spec->host_ports.empty() &&
         pod.claims.empty() && pod.spec->inline_disks.empty() && pod.spec->resource_claims.empty() &&
         requests.others.empty();
}

// The selectors of the pods that a scale-up may add.
std::set<Selector> selectors_of(const std::vector<PodEquivalenceGroup>& pod_groups, const ClusterState& cluster_state) {
  std::set<Selector> selectors;
  const auto collect = [&](const auto& terms) {
    for (const auto& term : terms) {
      if (term.selector) {
        selectors.insert(*term.selector);
      }
    }
  };
  for (const PodEquivalenceGroup& pod_group : pod_groups) {
    const PodSpec& spec = *pod_group.pods.back()->spec;
    collect(spec.affinity);
    collect(spec.anti_affinity);
    collect(spec.spread);
  }
  for (const NodeGroupState& group : cluster_state.groups) {
    if (group.node_template) {
      for (const PodPtr& pod : group.node_template->overhead) {
        collect(pod->spec->anti_affinity);
      }
    }
  }
  return selectors;
}

double share(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

class Packer {
 public:
  Packer(const TemplateNode& node_template, BasicResources fresh, std::int32_t max_nodes, bool simulated,
         fit::ClusterSnapshot& snapshot)
      : template_(node_template),
        fresh_(fresh),
        max_nodes_(max_nodes),
        simulated_(simulated),
        snapshot_(snapshot),
        extra_(snapshot.extra_check()),
        first_(snapshot.size()) {}

  // False if no node can be opened, and none is known to have room.
  [[nodiscard]] bool may_take(const PodEquivalenceGroup& pod_group) const {
    return result_.nodes < max_nodes_ || !pod_group.independent || most_free_.holds(pod_group.need) ||
           (!free_.empty() && free_.back().holds(pod_group.need));
  }

  void pack(std::uint32_t position, const PodEquivalenceGroup& pod_group) {
    position_ = position;
    pod_group_ = &pod_group;
    left_ = pod_group.pods.size();
    given_up_ = false;
    fill_open_nodes();
    while (wanting() && (fill_newest_node() || open_node())) {
    }
    if (const std::size_t placed = pod_group.pods.size() - left_; placed > 0) {
      result_.requested.millicores += static_cast<double>(placed) * static_cast<double>(pod_group.need.cpu);
      result_.requested.bytes += static_cast<double>(placed) * static_cast<double>(pod_group.need.memory);
      for (const auto& [name, amount] : pod_group.other_needs) {
        result_.others_requested[name] += static_cast<double>(placed) * static_cast<double>(amount);
      }
      result_.oldest = std::min(result_.oldest, pod_group.pods.back()->created);
    }
  }

  // Call it while the opened nodes are still in the snapshot.
  Estimate take() {
    for (fit::NodeId id = first_; !template_.node->slices.empty() && id < snapshot_.size(); ++id) {
      for (const fit::NodeDevice& each : snapshot_.devices(id)) {
        if (each.user != nullptr && !is_node_overhead(*each.user)) {
          result_.devices_claimed[each.slice->driver] += size_of(*each.device);
        }
      }
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool wanting() const { return left_ > 0 && !given_up_; }
  [[nodiscard]] const PodPtr& pod() const { return pod_group_->pods[left_ - 1]; }

  void note_room(const BasicResources& room) {
    if (room.pods > 0) {
      most_free_ = {std::max(most_free_.cpu, room.cpu), std::max(most_free_.memory, room.memory), 1};
    }
  }

  void put(std::uint32_t node) {
    if (!pod_group_->plain) {
      snapshot_.place(pod(), first_ + node);
    }
    free_[node].cpu -= pod_group_->need.cpu;
    free_[node].memory -= pod_group_->need.memory;
    free_[node].pods -= pod_group_->need.pods;
    result_.slots.push_back({position_, node});
    --left_;
  }

  fit::FitResult try_node(std::uint32_t node) {
    if (!free_[node].holds(pod_group_->need)) {
      return {fit::Rule::Resources};
    }
    if (extra_ != nullptr && !pod_group_->follows_others && !extra_->may_admit(pod_group_->sort, first_ + node)) {
      return {fit::Rule::Extra};
    }
    const fit::FitResult result = pod_group_->plain ? fit::FitResult{} : snapshot_.check(*pod(), first_ + node);
    if (result.fits()) {
      put(node);
    }
    // The copies are all in one domain of any key but the hostname.
    given_up_ = result.rule == fit::Rule::Spread;
    return result;
  }

  // Goes round the nodes from where it last stopped, one pod to each, until none takes another.
  void fill_open_nodes() {
    const std::size_t before = left_;
    lap_.clear();
    if (free_.empty()) {
      return;
    }
    const auto newest = static_cast<std::uint32_t>(free_.size() - 1);
    if (most_free_.holds(pod_group_->need)) {
      const std::uint32_t start = cursor_;
      visit(start, newest + 1);
      visit(0, start);
      if (lap_.empty() || lap_.front() == newest) {
        most_free_ = {};
        std::for_each(free_.begin(), free_.end() - 1, [this](const BasicResources& room) { note_room(room); });
      }
    } else {
      visit(newest, newest + 1);
    }
    for (std::size_t last = before; wanting() && left_ < last;) {
      last = left_;
      std::erase_if(lap_, [this](std::uint32_t node) { return !wanting() || !take_turn(node); });
    }
  }

  void visit(std::uint32_t from, std::uint32_t to) {
    const auto end = free_.begin() + to;
    const auto has_room = [need = pod_group_->need](const BasicResources& room) { return room.holds(need); };
    for (auto at = free_.begin() + from; wanting() && (at = std::find_if(at, end, has_room)) != end; ++at) {
      if (const auto node = static_cast<std::uint32_t>(at - free_.begin()); take_turn(node)) {
        lap_.push_back(node);
      }
    }
  }

  // Returns whether the node is worth another turn.
  bool take_turn(std::uint32_t node) {
    const fit::FitResult result = try_node(node);
    if (result.fits()) {
      cursor_ = node + 1;
    }
    return result.fits() || result.hostname_spread();
  }

  bool fill_newest_node() {
    if (free_.empty()) {
      return false;
    }
    const fit::FitResult result = try_node(static_cast<std::uint32_t>(free_.size() - 1));
    return result.fits() || (result.hostname_spread() && fill_any_node());
  }

  // The other nodes have refused already. A new node changes that only by bringing the domains up to minDomains.
  bool fill_any_node() {
    if (std::ranges::none_of(pod()->spec->spread, [](const SpreadConstraint& each) { return each.min_domains > 1; })) {
      return false;
    }
    const std::optional<fit::NodeId> found = snapshot_.find_if(
        *pod(), [this](fit::NodeId id) { return id < first_ || free_[id - first_].holds(pod_group_->need); });
    if (found && *found >= first_) {
      put(*found - first_);
    } else if (found) {
      snapshot_.place(pod(), *found);
      result_.slots.push_back({position_, *found, false});
      --left_;
    }
    return found.has_value();
  }

  bool open_node() {
    if (given_up_ || result_.nodes >= max_nodes_) {
      return false;
    }
    if (simulated_) {
      const fit::ClusterSnapshot::Mark mark = snapshot_.mark();
      const fit::NodeId id = snapshot_.add_node(template_.node, template_.overhead);
      if (!pod_group_->plain && !snapshot_.check(*pod(), id).fits()) {
        snapshot_.rollback(mark);
        return false;
      }
    }
    if (!free_.empty()) {
      note_room(free_.back());
    }
    free_.push_back(fresh_);
    put(static_cast<std::uint32_t>(result_.nodes++));
    return true;
  }

  const TemplateNode& template_;
  BasicResources fresh_;
  std::int32_t max_nodes_;
  bool simulated_;  // Whether the opened nodes are in the snapshot too, numbered from first_.
  fit::ClusterSnapshot& snapshot_;
  const fit::ExtraCheck* extra_;
  fit::NodeId first_;
  std::vector<BasicResources> free_;
  BasicResources most_free_;  // No opened node but the newest has more. It comes down only after a search in vain.
  std::uint32_t cursor_ = 0;
  Estimate result_;

  // Of the pod group being packed.
  std::uint32_t position_ = 0;
  const PodEquivalenceGroup* pod_group_ = nullptr;
  std::size_t left_ = 0;
  bool given_up_ = false;
  std::vector<std::uint32_t> lap_;
};

}  // namespace

std::vector<PodEquivalenceGroup> pod_groups_of(std::span<const PodPtr> pods, const ClusterState& cluster_state,
                                               const fit::ClusterSnapshot& snapshot) {
  std::vector<PodEquivalenceGroup> pod_groups;
  std::unordered_map<fit::ClassId, std::size_t> positions;
  for (const PodPtr& pod : pods) {
    const auto [found, added] = positions.try_emplace(snapshot.class_of(*pod), pod_groups.size());
    if (added) {
      pod_groups.emplace_back();
    }
    pod_groups[found->second].pods.push_back(pod);
  }
  const std::set<Selector> selectors = selectors_of(pod_groups, cluster_state);
  for (PodEquivalenceGroup& pod_group : pod_groups) {
    std::ranges::stable_sort(pod_group.pods, {}, [](const PodPtr& pod) { return pod->created; });
    std::ranges::reverse(pod_group.pods);
    const Pod& pod = *pod_group.pods.back();
    const fit::Resources& requests = snapshot.requests(pod);
    pod_group.need = {requests.cpu, requests.memory, requests.pods};
    pod_group.other_needs = requests.others;
    pod_group.rules = snapshot.rules_of(pod);
    pod_group.sort = snapshot.extra_check() == nullptr ? 0 : snapshot.extra_check()->sort_of(pod);
    pod_group.follows_others = follows_others(pod);
    pod_group.independent =
        needs_only_room(pod, requests) && std::ranges::none_of(selectors, [&](const Selector& selector) {
          return std::ranges::any_of(pod_group.pods,
                                     [&](const PodPtr& each) { return selector.matches(*each->labels); });
        });
    pod_group.judged_by_node =
        pod.usable() && !pod.spec->gated && pod.claims.empty() && pod.spec->resource_claims.empty();
    pod_group.judged_by_room = pod.pinned_node->empty() && pod.spec->host_ports.empty() && requests.others.empty();
    pod_group.plain = pod_group.independent && snapshot.extra_check() == nullptr;
    pod_group.follows_rules = pod_group.independent && snapshot.needs_only_room(pod);
  }
  return pod_groups;
}

BasicResources room_on(fit::NodeId fresh, const fit::ClusterSnapshot& snapshot) {
  const fit::Resources& all = snapshot.allocatable(fresh);
  const fit::Resources& used = snapshot.requested(fresh);
  // A node that is overcommitted on a resource still takes pods that ask for none of it.
  const auto left = [](std::int64_t amount) { return std::max<std::int64_t>(amount, 0); };
  return {left(all.cpu - used.cpu), left(all.memory - used.memory), left(all.pods - used.pods)};
}

Estimator::Estimator(const TemplateNode& node_template, std::span<const PodEquivalenceGroup> pod_groups,
                     fit::ClusterSnapshot& snapshot)
    : template_(node_template), pod_groups_(pod_groups), snapshot_(snapshot), fits_(pod_groups.size()) {
  const fit::ClusterSnapshot::Mark mark = snapshot.mark();
  const fit::NodeId fresh = snapshot.add_node(template_.node, template_.overhead);
  const fit::Resources& all = snapshot.allocatable(fresh);
  allocatable_ = {all.cpu, all.memory, all.pods};
  free_ = room_on(fresh, snapshot);

  const fit::ExtraCheck* extra = snapshot.extra_check();
  if (extra != nullptr) {
    extra_room_ = extra->room(fresh);
  }

  std::vector<bool> passed;  // By RulesId: whether a pod group that follows those rules has been found to fit.
  for (std::uint32_t at = 0; at < pod_groups.size(); ++at) {
    const PodEquivalenceGroup& pod_group = pod_groups[at];
    if (pod_group.pods.empty() || !free_.holds(pod_group.need) ||
        snapshot.check_rules(pod_group.rules, fresh) != fit::Rule::None) {
      continue;
    }
    passed.resize(std::max<std::size_t>(passed.size(), pod_group.rules + 1));
    if (pod_group.follows_rules && passed[pod_group.rules]) {
      fits_[at] = extra == nullptr || extra->admits(pod_group.sort, fresh);
    } else if (snapshot.check(*pod_group.pods.back(), fresh).fits()) {
      fits_[at] = true;
      passed[pod_group.rules] = passed[pod_group.rules] || pod_group.follows_rules;
    }
    if (fits_[at] || pod_group.follows_others) {
      possible_.push_back(at);
      independent_ = independent_ && pod_group.independent;
    }
  }
  snapshot.rollback(mark);
  list_fitting();
}

bool Estimator::equivalent(const Estimator& other) const {
  return independent_ && other.independent_ && free_ == other.free_ && allocatable_ == other.allocatable_ &&
         extra_room_ == other.extra_room_ && possible_ == other.possible_;
}

void Estimator::refresh() {
  std::erase_if(possible_, [this](std::uint32_t at) { return pod_groups_[at].pods.empty(); });
  if (!independent_ && !possible_.empty()) {
    const fit::ClusterSnapshot::Mark mark = snapshot_.mark();
    const fit::NodeId fresh = snapshot_.add_node(template_.node, template_.overhead);
    for (const std::uint32_t at : possible_) {
      if (!pod_groups_[at].independent) {
        fits_[at] = snapshot_.check(*pod_groups_[at].pods.back(), fresh).fits();
      }
    }
    snapshot_.rollback(mark);
  }
  const std::size_t pods_before = pods_;
  list_fitting();
  if (!independent_ || pods_ != pods_before) {
    estimates_.clear();
  }
}

void Estimator::list_fitting() {
  fitting_.clear();
  pods_ = 0;
  for (const std::uint32_t at : possible_) {
    if (independent_ || fits(at)) {
      fitting_.push_back(at);
      pods_ += pod_groups_[at].pods.size();
    }
  }
}

void Estimator::sort_largest_first() {
  std::vector<std::pair<double, std::uint32_t>> by_size;
  by_size.reserve(possible_.size());
  for (const std::uint32_t at : possible_) {
    const BasicResources& need = pod_groups_[at].need;
    by_size.emplace_back(-share(need.cpu, allocatable_.cpu) - share(need.memory, allocatable_.memory), at);
  }
  std::ranges::sort(by_size);
  std::ranges::copy(by_size | std::views::values, possible_.begin());
  list_fitting();
}

std::shared_ptr<const Estimate> Estimator::estimate(std::int32_t max_nodes) {
  for (const auto& [limit, known] : estimates_) {
    // One that stayed below its limit holds for any other that is high enough.
    if (limit == max_nodes || (known->nodes < limit && known->nodes <= max_nodes)) {
      return known;
    }
  }
  if (!std::exchange(sorted_, true)) {
    sort_largest_first();
  }
  const bool simulated = std::ranges::any_of(fitting_, [this](std::uint32_t at) { return !pod_groups_[at].plain; });
  const fit::ClusterSnapshot::Mark mark = snapshot_.mark();
  Packer packer(template_, free_, max_nodes, simulated, snapshot_);
  for (const std::uint32_t at : fitting_) {
    if (packer.may_take(pod_groups_[at])) {
      packer.pack(at, pod_groups_[at]);
    }
  }
  estimates_.emplace_back(max_nodes, std::make_shared<const Estimate>(packer.take()));
  snapshot_.rollback(mark);
  return estimates_.back().second;
}

}  // namespace bellows::nodes
