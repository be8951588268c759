#include "policies/fit/cluster_snapshot.hpp"

#include <algorithm>
#include <cassert>
#include <map>
#include <tuple>

#include "policies/fit/extra_check.hpp"
#include "policies/fit/scheduling_state.hpp"

namespace bellows::fit {
namespace {

// One change, with what it takes to undo it.
struct Move {
  enum class Type : std::uint8_t { AddNode, RemoveNode, Close, Place, Unplace };

  Type type{};
  NodeId node = 0;
  PodClass* pod_class = nullptr;
  // These two are for Unplace only.
  std::size_t position = 0;  // Where the pod was on its node.
  PodPtr pod;
};

// What find() remembers of one class.
struct Search {
  // The last node that it found.
  NodeId found = 0;
  std::uint64_t found_serial = 0;
};

// The nodes in [from, refused_below) refuse a class for as long as `version` holds.
struct Refusals {
  NodeId from = 0;
  NodeId refused_below = 0;
  std::uint64_t version = 0;
};

// A pod as the SchedulingState and the extra check classify it.
struct Candidate {
  PodClass& pod_class;
  ExtraCheck::Sort sort = 0;
};

template <class T>
T& entry(std::vector<T>& all, ClassId id) {
  if (id >= all.size()) {
    all.resize(id + 1);
  }
  return all[id];
}

}  // namespace

struct ClusterSnapshot::State {
  explicit State(const ClusterIndex& cluster) : scheduling_state(cluster) {}

  SchedulingState scheduling_state;
  std::vector<Move> moves;
  ExtraCheck* extra = nullptr;
  // An extra check can tell apart pods that kube-scheduler's rules cannot, so each pair of class and sort is a class.
  std::map<std::pair<ClassId, ExtraCheck::Sort>, ClassId> split_classes;
  std::vector<Search> searches;    // By PodClass::id.
  std::vector<Refusals> refusals;  // By class.
  // Counts the changes that may let any node accept any pod. A placement does not, as a rule: it only takes room.
  std::uint64_t relaxations = 0;

  [[nodiscard]] const NodeInfo& node_info(NodeId id) const { return scheduling_state.node_infos()[id]; }
  [[nodiscard]] NodeId size() const { return static_cast<NodeId>(scheduling_state.node_infos().size()); }

  // Each part only grows, so the sum changes whenever one of them does.
  [[nodiscard]] std::uint64_t version(const PodClass& pod_class) const {
    std::uint64_t sum = relaxations;
    for (const Filter* filter : pod_class.filters) {
      sum += filter->version(pod_class);
    }
    return sum;
  }

  Search& search(const PodClass& pod_class) { return entry(searches, pod_class.id); }

  Candidate candidate(const Pod& pod) {
    return {scheduling_state.class_of(pod), extra == nullptr ? 0 : extra->sort_of(pod)};
  }

  ClassId class_of(const Candidate& pod) {
    if (extra == nullptr) {
      return pod.pod_class.id;
    }
    return split_classes.try_emplace({pod.pod_class.id, pod.sort}, static_cast<ClassId>(split_classes.size()))
        .first->second;
  }

  Rule check(const Candidate& pod, NodeId id) {
    const FitResult result{scheduling_state.check(pod.pod_class, id)};
    return extra == nullptr || result.refused() || extra->admits(pod.sort, id) ? result.rule : Rule::Extra;
  }

  void attach(const PodPtr& pod, PodClass& pod_class, NodeId id, std::size_t position) {
    if (extra != nullptr) {
      extra->placed(*pod, id);
    }
    scheduling_state.attach(pod, pod_class, id, position);
  }

  PodPtr detach(PodClass& pod_class, NodeId id, std::size_t position) {
    PodPtr pod = scheduling_state.detach(pod_class, id, position);
    if (extra != nullptr) {
      extra->unplaced(*pod, id);
    }
    return pod;
  }

  void unplace(NodeId id, std::size_t position) {
    PodClass& pod_class = scheduling_state.class_of(*node_info(id).occupancy->pods[position]);
    moves.push_back({Move::Type::Unplace, id, &pod_class, position, detach(pod_class, id, position)});
    for (Filter* filter : pod_class.filters) {
      filter->release(*moves.back().pod, id);
    }
    ++relaxations;
  }

  void undo(const Move& move) {
    switch (move.type) {
      case Move::Type::AddNode:
        if (extra != nullptr) {
          extra->pop_node();
        }
        return scheduling_state.pop_node();
      case Move::Type::RemoveNode:
        return scheduling_state.set_removed(move.node, false);
      case Move::Type::Close:
        return scheduling_state.set_closed(move.node, false);
      case Move::Type::Place:
        detach(*move.pod_class, move.node, node_info(move.node).occupancy->pods.size() - 1);
        break;
      case Move::Type::Unplace:
        attach(move.pod, *move.pod_class, move.node, move.position);
        break;
    }
    for (Filter* filter : move.pod_class->filters) {
      filter->undo();
    }
  }

  template <class Allowed>
  std::optional<NodeId> scan(const Candidate& pod, NodeId begin, NodeId end, const Allowed& allowed) {
    if (pod.pod_class.everywhere != Rule::None) {
      return std::nullopt;
    }
    return scheduling_state.first(pod.pod_class, begin, end, [&](NodeId id) {
      return (extra == nullptr || extra->may_admit(pod.sort, id)) && allowed(id) && check(pod, id) == Rule::None;
    });
  }

  // Where to start among the nodes from `lowest` up.
  [[nodiscard]] NodeId start(const Search& last, NodeId lowest) const {
    return last.found > lowest && last.found < size() && node_info(last.found).serial == last.found_serial ? last.found
                                                                                                           : lowest;
  }

  template <class Allowed>
  std::optional<NodeId> scan_wrapping(const Candidate& pod, NodeId lowest, NodeId first, const Allowed& allowed) {
    std::optional<NodeId> found = scan(pod, first, size(), allowed);
    if (!found) {
      found = scan(pod, lowest, first, allowed);
    }
    if (found) {
      Search& last = search(pod.pod_class);
      last.found = *found;
      last.found_serial = node_info(*found).serial;
    }
    return found;
  }
};

ClusterSnapshot::ClusterSnapshot(const Cluster& cluster) : state_(std::make_unique<State>(*cluster.index_)) {}
ClusterSnapshot::ClusterSnapshot(ClusterSnapshot&&) noexcept = default;
ClusterSnapshot& ClusterSnapshot::operator=(ClusterSnapshot&&) noexcept = default;
ClusterSnapshot::~ClusterSnapshot() = default;

void ClusterSnapshot::set_extra_check(ExtraCheck& check) {
  assert(state_->moves.empty() && "the check would miss the changes so far");
  state_->extra = &check;
}

ExtraCheck* ClusterSnapshot::extra_check() const { return state_->extra; }

NodeId ClusterSnapshot::size() const { return state_->size(); }

std::optional<NodeId> ClusterSnapshot::id_of(std::string_view name) const {
  return state_->scheduling_state.id_of(name);
}

const Node& ClusterSnapshot::node(NodeId id) const { return *state_->node_info(id).node; }

bool ClusterSnapshot::imagined(NodeId id) const { return state_->node_info(id).host == nullptr; }

bool ClusterSnapshot::removed(NodeId id) const { return state_->node_info(id).removed; }

const std::vector<PodPtr>& ClusterSnapshot::pods(NodeId id) const { return state_->node_info(id).occupancy->pods; }

const Resources& ClusterSnapshot::requested(NodeId id) const { return state_->node_info(id).occupancy->requested; }

const Resources& ClusterSnapshot::allocatable(NodeId id) const { return *state_->node_info(id).allocatable; }

std::vector<NodeDevice> ClusterSnapshot::devices(NodeId id) const {
  return state_->scheduling_state.devices().local_to(id);
}

ClassId ClusterSnapshot::class_of(const Pod& pod) const { return state_->class_of(state_->candidate(pod)); }

RulesId ClusterSnapshot::rules_of(const Pod& pod) const {
  return state_->scheduling_state.class_of(pod).traits.rules_cache->id();
}

bool ClusterSnapshot::needs_only_room(const Pod& pod) const {
  return SchedulingState::needs_only_room(state_->scheduling_state.class_of(pod));
}

const Resources& ClusterSnapshot::requests(const Pod& pod) const {
  return *state_->scheduling_state.class_of(pod).requests;
}

std::vector<std::string_view> ClusterSnapshot::device_classes(const Pod& pod) const {
  std::vector<std::string_view> names;
  if (pod.spec->resource_claims.empty()) {
    return names;
  }
  for (const Devices::Needs::Use& use : state_->scheduling_state.devices().needs_of(pod).uses) {
    for (const DeviceRequest& request : use.wanted->spec->requests) {
      for (const DeviceSubRequest& each : request.alternatives) {
        names.emplace_back(each.device_class);
      }
    }
  }
  return names;
}

NodeId ClusterSnapshot::add_node(const NodePtr& like, const std::vector<PodPtr>& overhead) {
  const NodeId id = state_->scheduling_state.push_node(like);
  state_->moves.push_back({Move::Type::AddNode, id});
  if (state_->extra != nullptr) {
    state_->extra->push_node(like);
  }
  for (const PodPtr& pod : overhead) {
    place(pod, id);
  }
  return id;
}

void ClusterSnapshot::remove_node(NodeId id) {
  if (removed(id)) {
    return;
  }
  while (!pods(id).empty()) {
    state_->unplace(id, pods(id).size() - 1);
  }
  state_->scheduling_state.set_removed(id, true);
  state_->moves.push_back({Move::Type::RemoveNode, id});
}

void ClusterSnapshot::close(NodeId id) {
  if (!state_->node_info(id).closed) {
    state_->scheduling_state.set_closed(id, true);
    state_->moves.push_back({Move::Type::Close, id});
  }
}

void ClusterSnapshot::place(const PodPtr& pod, NodeId id) {
  assert(!removed(id) && "a removed node takes no pods");
  PodClass& pod_class = state_->scheduling_state.class_of(*pod);
  state_->moves.push_back({Move::Type::Place, id, &pod_class});
  state_->attach(pod, pod_class, id, pods(id).size());
  for (Filter* filter : pod_class.filters) {
    filter->reserve(*pods(id).back(), pod_class, id);
  }
  if (pod_class.nominated) {
    ++state_->relaxations;
  }
}

bool ClusterSnapshot::unplace(const Pod& pod, NodeId id) {
  const std::vector<PodPtr>& present = pods(id);
  const auto found = std::ranges::find_if(present, [&pod](const PodPtr& each) { return each.get() == &pod; });
  if (found == present.end()) {
    return false;
  }
  state_->unplace(id, static_cast<std::size_t>(found - present.begin()));
  return true;
}

ClusterSnapshot::Mark ClusterSnapshot::mark() const { return Mark{state_->moves.size()}; }

void ClusterSnapshot::rollback(Mark mark) {
  for (std::vector<Move>& moves = state_->moves; moves.size() > static_cast<std::size_t>(mark); moves.pop_back()) {
    state_->undo(moves.back());
    ++state_->relaxations;
  }
}

FitResult ClusterSnapshot::check(const Pod& pod, NodeId id) const {
  return {state_->check(state_->candidate(pod), id)};
}

Rule ClusterSnapshot::check_rules(RulesId rules, NodeId id) const {
  return state_->scheduling_state.check_rules(rules, id);
}

std::string ClusterSnapshot::explain(const Pod& pod, NodeId id) const {
  const Candidate candidate = state_->candidate(pod);
  if (state_->extra != nullptr && state_->check(candidate, id) == Rule::Extra) {
    return state_->extra->explain(candidate.sort, id);
  }
  return state_->scheduling_state.explain(candidate.pod_class, id);
}

std::optional<NodeId> ClusterSnapshot::find(const Pod& pod, NodeId from) const {
  const Candidate candidate = state_->candidate(pod);
  const PodClass& pod_class = candidate.pod_class;
  Refusals& last = entry(state_->refusals, state_->class_of(candidate));
  const bool remembered = last.from == from && last.version == state_->version(pod_class);
  const NodeId lowest = remembered ? last.refused_below : from;
  const NodeId first = state_->start(state_->search(pod_class), lowest);
  const std::optional<NodeId> found =
      state_->scan_wrapping(candidate, lowest, first, [](NodeId /*id*/) { return true; });
  last.from = from;
  last.version = state_->version(pod_class);
  if (!found) {
    last.refused_below = std::max(size(), from);
  } else {
    last.refused_below = first == lowest || *found < first ? *found : lowest;
  }
  return found;
}

std::optional<NodeId> ClusterSnapshot::find_if(const Pod& pod, const std::function<bool(NodeId)>& allowed) const {
  const Candidate candidate = state_->candidate(pod);
  return state_->scan_wrapping(candidate, 0, state_->start(state_->search(candidate.pod_class), 0), allowed);
}

std::vector<NodeId> ClusterSnapshot::not_refused(const Pod& pod) const {
  SchedulingState& scheduling_state = state_->scheduling_state;
  PodClass& pod_class = scheduling_state.class_of(pod);
  const bool simple = SchedulingState::needs_only_room(pod_class);
  NodeRulesCache& rules_cache = *pod_class.traits.rules_cache;
  std::vector<NodeId> nodes;
  nodes.reserve(size());
  std::ignore = scheduling_state.first(pod_class, 0, size(), [&](NodeId id) {
    const NodeInfo& node_info = state_->node_info(id);
    const NodeRulesCache::Answer answer = rules_cache.at(node_info);
    const bool passes = simple && !node_info.has_nominees && answer.selected && !answer.tainted && !answer.cordoned;
    if (passes || !FitResult{scheduling_state.check(pod_class, id)}.refused()) {
      nodes.push_back(id);
    }
    return false;
  });
  return nodes;
}

}  // namespace bellows::fit
