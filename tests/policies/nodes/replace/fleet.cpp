#include "tests/policies/nodes/replace/fleet.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "policies/nodes/down/removal.hpp"
#include "policies/nodes/taints.hpp"

namespace bellows::nodes::test {
namespace {

using fit::test::edited;

std::string zone_label_of(const Node& node) { return *node.labels->find("topology.kubernetes.io/zone"); }

}  // namespace

Fleet::Fleet(std::uint32_t seed) : random_(seed) {
  for (const Kind kind : View::kinds(settings, {})) {
    view_.apply({kind, CacheState::Live, true}, now_);
  }
}

void Fleet::change(const ObjectPtr& before, const ObjectPtr& after) {
  const Object& object = after ? *after : *before;
  view_.apply({object.kind, CacheState::Live, true, {{before, after}}}, now_);
  const auto keep = [&](auto& all, const auto& typed) {
    if (const std::string name = object.name; typed) {
      all[name] = typed;
    } else {
      all.erase(name);
    }
  };
  if (object.kind == Kind::Pod) {
    keep(pods_, as<Pod>(after));
  } else if (object.kind == Kind::Node) {
    keep(nodes_, as<Node>(after));
  }
}

void Fleet::add_group(const GroupText& text) {
  const NodePtr node = fit::test::node({.name = text.id,
                                        .cpu = std::to_string(text.cores),
                                        .memory = fmt::format("{}Gi", text.gib),
                                        .labels = fmt::format("'topology.kubernetes.io/zone':'{}'", text.zone)});
  groups_.push_back({.id = text.id, .min = text.min, .max = text.max, .described = node, .hourly_price = text.price});
  std::ranges::sort(groups_, {}, &NodeGroup::id);
}

NodeGroup& Fleet::group(const std::string& id) { return *std::ranges::find(groups_, id, &NodeGroup::id); }

std::string Fleet::add_node(const std::string& group_id) {
  NodeGroup& owner = group(group_id);
  ++owner.target;
  register_node(owner, owner.instances.emplace_back(Instance{fmt::format("{}-{}", owner.id, names_made_++)}),
                now_.wall - 24h);
  return owner.instances.back().node;
}

void Fleet::register_node(NodeGroup& group, Instance& instance, WallTime created) {
  instance.node = instance.id;
  instance.state = Instance::State::Running;
  change(nullptr, edited(group.described, [&](Node& node) {
           node.uid = node.name = instance.id;
           node.created = node.ready.value().since = created;
           Labels labels = *node.labels;
           labels[hostname_label] = instance.id;
           node.labels = std::move(labels);
         }));
}

void Fleet::add_workload(fit::test::PodText text, int replicas) {
  const std::string node = std::exchange(text.node, {});
  text.labels = fmt::format("'app':'{}'", text.name);
  text.metadata =
      fmt::format("'ownerReferences':[{{'kind':'ReplicaSet','name':'{0}','uid':'{0}','controller':true}}]", text.name);
  change(nullptr, fit::test::decoded(
                      Kind::ReplicaSet,
                      fmt::format("{{'metadata':{{'name':'{0}','uid':'{0}','namespace':'default'}}}}", text.name)));
  workloads_[text.name] = {fit::test::pod(text), replicas};
  for (int made = 0; made < replicas; ++made) {
    create_pod(text.name, node);
  }
}

PodPtr Fleet::create_pod(const std::string& workload, const std::string& node) {
  PodPtr pod = edited(workloads_.at(workload).pod, [&](Pod& made) {
    made.uid = made.name = fmt::format("{}-{}", workload, names_made_++);
    made.created = node.empty() ? now_.wall : now_.wall - 1h;
    made.node_name = node;
    made.phase = node.empty() ? PodPhase::Pending : PodPhase::Running;
  });
  change(nullptr, pod);
  return pod;
}

// As the ReplicaSet controller does, it deletes pending pods first, and then those that have most siblings beside them.
void Fleet::scale(const std::string& workload, int replicas) {
  std::vector<PodPtr> own;
  std::map<std::string, int> on_node;
  for (const auto& [name, pod] : pods_) {
    if (pod->controller->name == workload) {
      own.push_back(pod);
      ++on_node[pod->node_name];
    }
  }
  std::ranges::shuffle(own, random_);
  std::ranges::stable_sort(
      own, {}, [&](const PodPtr& pod) { return std::pair(pod->node_name.empty(), on_node[pod->node_name]); });
  for (; std::ssize(own) > replicas; own.pop_back()) {
    change(own.back(), nullptr);
  }
  for (auto count = std::ssize(own); count < replicas; ++count) {
    create_pod(workload);
  }
  workloads_.at(workload).replicas = replicas;
}

std::optional<std::string> Fleet::best_node(const Pod& pod) {
  const fit::ClusterSnapshot snapshot(view_.cluster());
  std::vector<fit::NodeId> feasible;
  std::map<std::string, double> in_zone;
  std::vector<double> on_node;
  std::set<std::string> zones;
  for (fit::NodeId id = 0; id < snapshot.size(); ++id) {
    const Node& node = snapshot.node(id);
    on_node.push_back(static_cast<double>(std::ranges::count(
        snapshot.pods(id), pod.controller->name, [](const PodPtr& each) { return each->controller->name; })));
    in_zone[zone_label_of(node)] += on_node.back();
    if (snapshot.check(pod, id).fits() && !shunned.contains(node.name.substr(0, node.name.rfind('-')))) {
      feasible.push_back(id);
      zones.insert(zone_label_of(node));
    }
  }
  if (feasible.empty()) {
    return std::nullopt;
  }
  // The default constraints have a maxSkew of 3 for hosts and 5 for zones. A pod with its own has none of them.
  const auto crowding = [&](fit::NodeId id) {
    return std::round(on_node[id] * std::log(static_cast<double>(feasible.size()) + 2) + 2 +
                      in_zone[zone_label_of(snapshot.node(id))] * std::log(static_cast<double>(zones.size()) + 2) + 4);
  };
  const auto [least, most] = std::ranges::minmax(feasible, {}, crowding);
  const auto score = [&](fit::NodeId id) {
    const fit::Resources& need = snapshot.requests(pod);
    const fit::Resources& used = snapshot.requested(id);
    const fit::Resources& all = snapshot.allocatable(id);
    const double cpu = static_cast<double>(used.cpu + need.cpu) / static_cast<double>(all.cpu);
    const double memory = static_cast<double>(used.memory + need.memory) / static_cast<double>(all.memory);
    const double spread =
        pod.spec->spread.empty() ? (crowding(most) + crowding(least) - crowding(id)) / crowding(most) : 0;
    return std::floor(100 - 50 * (cpu + memory)) + std::floor(100 - 50 * std::abs(cpu - memory)) +
           2 * std::floor(100 * spread) + (has_taint(snapshot.node(id), candidate_taint) ? 0 : 300);
  };
  std::vector<fit::NodeId> shuffled = feasible;
  std::ranges::shuffle(shuffled, random_);
  return snapshot.node(std::ranges::max(shuffled, {}, score)).name;
}

void Fleet::run_scheduler() {
  std::vector<PodPtr> queue = view_.cluster().unbound();
  std::ranges::shuffle(queue, random_);
  const auto bind = [this](const PodPtr& pod) {
    const std::optional<std::string> node = best_node(*pod);
    if (node) {
      change(pod, edited(pod, [&node](Pod& bound) {
               bound.node_name = *node;
               bound.phase = PodPhase::Running;
               bound.scheduled.reset();
             }));
    }
    return node.has_value();
  };
  while (std::erase_if(queue, bind) > 0) {
  }
  for (const PodPtr& pod : queue) {
    if (!pod->scheduled) {
      change(pod, edited(pod, [this](Pod& refused) {
               refused.scheduled = {ConditionStatus::False, PodScheduling::Reason::Unschedulable, now_.wall};
             }));
    }
  }
}

void Fleet::run_machines() {
  for (NodeGroup& each : groups_) {
    while (std::ssize(each.instances) < each.target) {
      const Instance& made = each.instances.emplace_back(Instance{fmt::format("{}-{}", each.id, names_made_++)});
      booting_[made.id] = never_boot.contains(each.id) ? Instant::max() : now_.boot + boot_time;
    }
    for (Instance& instance : each.instances) {
      if (instance.node.empty() && booting_.at(instance.id) <= now_.boot) {
        register_node(each, instance, now_.wall);
        // The scheduler may fill one node before it sees the next.
        if (random_() % 3 != 0) {
          run_scheduler();
        }
      }
    }
  }
}

void Fleet::set_taint(const std::string& node, std::string_view key, std::optional<Taint::Effect> effect) {
  const NodePtr before = nodes_.at(node);
  change(before, edited(before, [&](Node& after) {
           std::erase_if(after.taints, [key](const Taint& taint) { return taint.key == key; });
           if (effect) {
             after.taints.push_back({std::string(key), "1", *effect});
           }
         }));
}

void Fleet::remove_instance(const std::string& group_id, const std::string& id) {
  NodeGroup& owner = group(group_id);
  owner.target -=
      static_cast<std::int32_t>(std::erase_if(owner.instances, [&id](const Instance& each) { return each.id == id; }));
  if (nodes_.contains(id)) {
    change(NodePtr(nodes_.at(id)), nullptr);
    removed.push_back(id);
  }
  resized_at_ = now_.boot;
}

void Fleet::evict_all(Drain& drain) {
  std::vector<PodPtr> pods = view_.cluster().pods_on(drain.removal.node->name);
  const auto rank = [&drain](const PodPtr& pod) {
    return drain.removal.replaced ? eviction_rank(*pod, fit::effective_requests(*pod->spec)) : EvictionRank{};
  };
  std::ranges::stable_sort(pods, std::greater{}, rank);
  std::vector<std::string> successors;
  for (std::size_t at = 0; at < pods.size(); ++at) {
    change(pods[at], nullptr);
    successors.push_back(create_pod(pods[at]->controller->name)->name);
    ++evictions;
    if (at + 1 == pods.size() || rank(pods[at + 1]) != rank(pods[at])) {
      run_scheduler();
    }
  }
  for (const std::string& name : successors) {
    displaced += drain.removal.replaced && pods_.at(name)->node_name.empty() ? 1 : 0;
  }
  drain.evicted_at = now_.boot;
}

void Fleet::run_drains() {
  std::vector<std::string> ended;
  for (auto& [name, drain] : drains_) {
    if (!drain.evicted_at && now_.boot >= drain.evict_at) {
      evict_all(drain);
    }
    if (!drain.evicted_at || (drain.removal.replaced && now_.boot < *drain.evicted_at + 2s)) {
      continue;
    }
    const auto is_successor = [&drain](const PodPtr& pod) { return pod->created >= drain.removal.decision.time; };
    if (!drain.removal.replaced || std::ranges::none_of(view_.cluster().unbound(), is_successor)) {
      remove_instance(drain.group, name);
      ended.push_back(name);
    } else if (now_.boot >= *drain.evicted_at + settings.drain.max_eviction_time) {
      set_taint(name, deletion_taint, std::nullopt);
      ended.push_back(name);
    }
  }
  for (const std::string& name : ended) {
    drains_.erase(name);
  }
}

void Fleet::carry_out(const Iteration& iteration) {
  const auto raise = [&](const std::vector<Increase>& increases, auto tell) {
    for (const Increase& increase : increases) {
      groups_[increase.group].target = increase.to;
      bought += increase.to - increase.from;
      resized_at_ = now_.boot;
      last_decision.insert_or_assign(groups_[increase.group].id, increase.decision);
      (planner_.value().*tell)(groups_[increase.group].id, increase.to - increase.from, now_);
    }
  };
  for (const Expansion& expansion : iteration.scale_up.expansions) {
    raise(expansion.increases, &Planner::scaled_up);
  }
  raise(iteration.replacement.increases, &Planner::scaled_up_for_replacement);
  for (const NodePtr& node : iteration.scale_down.soft_taint) {
    set_taint(node->name, candidate_taint, Taint::Effect::PreferNoSchedule);
  }
  for (const NodePtr& node : iteration.scale_down.soft_untaint) {
    set_taint(node->name, candidate_taint, std::nullopt);
  }
  for (const CancelledDrain& cancelled : iteration.cancelled_drains) {
    if (drains_.erase(cancelled.node) > 0) {
      set_taint(cancelled.node, deletion_taint, std::nullopt);
    }
  }
  for (const Removal& removal : iteration.scale_down.removals) {
    drains_.emplace(removal.node->name,
                    Drain{removal, groups_[removal.group].id, now_.boot + settings.drain.delay_after_taint});
    set_taint(removal.node->name, deletion_taint, Taint::Effect::NoSchedule);
    last_decision.insert_or_assign(removal.node->name, removal.decision);
  }
  for (const Repair& repair : iteration.observed.repairs) {
    if (const auto* deletion = std::get_if<Repair::DeleteInstances>(&repair.action)) {
      for (const Instance& instance : deletion->instances) {
        remove_instance(groups_[repair.group].id, instance.id);
      }
    }
  }
  completed += iteration.replacement.completed;
  given_up += iteration.replacement.given_up;
}

void Fleet::iterate() {
  if (!planner_) {
    planner_.emplace(settings, "kube-system", now_);
  }
  for (NodeGroup& each : groups_) {
    each.options = settings.group_defaults;
  }
  view_.set_node_groups(std::make_shared<const NodeGroups>(NodeGroups{groups_}));
  IterationInputs inputs{.view = view_,
                         .now = now_,
                         .random = [this](std::size_t count) { return random_() % count; },
                         .dry_run = dry_run};
  for (const auto& [name, drain] : drains_) {
    inputs.under_way.push_back({name, drain.group, drain.removal.needs_drain});
  }
  last_ = planner_->iterate(inputs);
  const IterationReport report = dry_run ? planner_->dry_run(last_, now_.boot) : last_.report();
  for (const auto* decisions : {&report.changes, &report.standing}) {
    for (const Decision& decision : *decisions) {
      last_decision.insert_or_assign(decision.subject.name, decision);
    }
  }
  if (!dry_run) {
    carry_out(last_);
  }
}

void Fleet::step() {
  now_ = {now_.boot + tick, now_.wall + tick};
  run_machines();
  run_drains();
  run_scheduler();
  iterate();
}

void Fleet::run_for(Duration time) {
  std::ignore = run_until([] { return false; }, time);
}

bool Fleet::run_until(const std::function<bool()>& condition, Duration limit) {
  for (const Instant end = now_.boot + limit; !condition(); step()) {
    if (now_.boot >= end) {
      return false;
    }
  }
  return true;
}

bool Fleet::run_to_rest(Duration quiet, Duration limit) {
  resized_at_ = now_.boot;
  return run_until([&] { return now_.boot >= resized_at_ + quiet && drains_.empty(); }, limit);
}

void Fleet::change_leader() {
  for (const auto& [name, drain] : std::exchange(drains_, {})) {
    set_taint(name, deletion_taint, std::nullopt);
  }
  planner_.reset();
}

double Fleet::cost() const {
  double sum = 0;
  for (const NodeGroup& each : groups_) {
    sum += each.target * each.hourly_price.value_or(0).value_or(0);
  }
  return sum;
}

int Fleet::pending() const { return static_cast<int>(view_.cluster().unbound().size()); }

std::string Fleet::sizes() const {
  std::vector<std::string> parts;
  for (const NodeGroup& each : groups_) {
    if (each.target > 0) {
      parts.push_back(fmt::format("{}:{}", each.id, each.target));
    }
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

std::set<std::string> Fleet::tainted(std::string_view key) const {
  std::set<std::string> names;
  for (const auto& [name, node] : nodes_) {
    if (has_taint(*node, key)) {
      names.insert(name);
    }
  }
  return names;
}

}  // namespace bellows::nodes::test
