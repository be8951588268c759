#include "policies/nodes/templates.hpp"

#include <algorithm>
#include <tuple>

#include "policies/fit/resources.hpp"
#include "policies/fit/slices.hpp"
#include "policies/nodes/accelerators.hpp"
#include "policies/nodes/dra_devices.hpp"
#include "policies/nodes/roles.hpp"
#include "policies/nodes/template_labels.hpp"
#include "policies/nodes/transient_taints.hpp"

namespace bellows::nodes {
namespace {

// The newest is the most like the next, unless its device plugin or DRA driver has failed. Null if none is eligible.
template <class Eligible>
const NodeState* best_of(const TemplateCache::Sources& sources, Eligible eligible) {
  const NodeState* best = nullptr;
  std::tuple<bool, bool, bool, WallTime> best_rank;
  for (const NodeState& each : sources.nodes) {
    if (!eligible(each)) {
      continue;
    }
    const std::vector<ResourceSlicePtr> slices = sources.cluster.slices_on(each.node->name);
    const std::tuple rank(
        each.state == Readiness::Ready,
        offers_accelerator(*each.node) || offers_accelerator(slices, sources.group.declared->dra_driver),
        std::ranges::all_of(fit::pools_of(slices), fit::is_complete), each.node->created);
    if (best == nullptr || rank > best_rank) {
      best = &each;
      best_rank = rank;
    }
  }
  return best;
}

// The kubelet has said what the node offers, whatever has been done to it since.
bool reports_ready(const NodeState& each) {
  return each.node->usable() && each.node->ready && each.node->ready->status == ConditionStatus::True;
}

// Null if there is none.
const Node* newest_of(const std::vector<NodeState>& nodes) {
  const auto newest = std::ranges::max_element(nodes, {}, [](const NodeState& each) { return each.node->created; });
  return newest == nodes.end() ? nullptr : newest->node.get();
}

std::vector<ResourceSlicePtr> described_slices(const TemplateCache::Sources& sources) {
  return sources.group.described && sources.cluster.knows_devices() ? sources.group.described->slices
                                                                    : std::vector<ResourceSlicePtr>{};
}

void add_missing_drivers(std::vector<ResourceSlicePtr>& slices, std::vector<ResourceSlicePtr> expected) {
  std::erase_if(expected, [&slices](const ResourceSlicePtr& each) { return offers_devices_of(slices, each->driver); });
  std::erase_if(slices, [&expected](const ResourceSlicePtr& each) {
    return std::ranges::count(expected, each->driver, &ResourceSlice::driver) > 0;
  });
  slices.insert(slices.end(), expected.begin(), expected.end());
}

// An expendable pod takes no room once it is bound, because the pods that trigger a scale-up would preempt it.
PodPtr as_overhead(const PodPtr& pod, const Node& node) {
  if (pod->spec->priority >= 0) {
    return pod;
  }
  auto copy = std::make_shared<Pod>(*pod);
  copy->node_name = node.name;
  return copy;
}

// Nothing in the API tells what static pods a new node will run, so allow for the usual one.
PodPtr pretend_kube_proxy() {
  static const PodPtr pretended = [] {
    auto pod = std::make_shared<Pod>();
    pod->kind = Kind::Pod;
    pod->ns = "kube-system";
    pod->name = "kube-proxy";
    pod->annotations = Labels{{std::string(mirror_annotation), "pretend"}};
    PodSpec spec;
    spec.containers.push_back({.name = "kube-proxy", .requests = {{"cpu", Quantity::from_milli(100)}}});
    pod->spec = std::move(spec);
    return pod;
  }();
  return pretended;
}

bool runs(const DaemonSet& set, const std::vector<PodPtr>& pods) {
  return std::ranges::any_of(pods, [&set](const PodPtr& pod) {
    return pod->ns == set.ns && pod->controller->name == set.name && controlled_by(*pod, Kind::DaemonSet);
  });
}

// A DaemonSet whose pod has found no room on a real node will find none on the next, unless it makes room.
bool makes_room(const DaemonSet& set) {
  return set.pod->spec->priority_class == "system-node-critical" && set.pod->spec->may_preempt;
}

}  // namespace

std::optional<TemplateNode> TemplateCache::update(const Sources& sources, WallTime now) {
  if (version_ && *version_ != sources.group.template_version) {
    remembered_.reset();
    version_since_ = std::chrono::floor<std::chrono::seconds>(now);
  }
  version_ = sources.group.template_version;
  taints_.observe(sources.nodes, now);
  const auto taints_of = [&](const NodeState& source) {
    return taints_.of(*source.node, sources.group, sources.nodes, sources.cluster, sources.settings);
  };

  if (const NodeState* source = best_of(sources, [now](const NodeState& each) { return settled(each, now); })) {
    TemplateTaints::Taints taints = taints_of(*source);
    TemplateInputs inputs = copy_of(*source, std::move(taints.likely), sources);
    // A node from before the template changed is not remembered once it has gone.
    if (source->node->created >= version_since_) {
      remembered_ = inputs;
      remembered_->taints = std::move(taints.confirmed);
    }
    return build(std::move(inputs), sources);
  }
  if (remembered_) {
    return build(*remembered_, sources);
  }
  if (sources.group.described) {
    const auto only_cordoned = [&](const NodeState& each) {
      return each.state == Readiness::Ready && each.node->cordoned && reports_ready(each) &&
             each.node->created >= version_since_ && !sources.group.rolling_out;
    };
    // It knows more than the annotations do, but whoever cordoned it may have tainted it too.
    if (const NodeState* source = best_of(sources, only_cordoned)) {
      TemplateInputs inputs = copy_of(*source, description_of(sources).taints, sources);
      for (const auto& [key, value] : sources.group.declared->labels) {
        if (inputs.labels.find(key) == nullptr) {
          inputs.labels[key] = value;
        }
      }
      return build(std::move(inputs), sources);
    }
    return build(description_of(sources), sources);
  }
  if (const NodeState* source = best_of(sources, reports_ready)) {
    return build(copy_of(*source, taints_of(*source).likely, sources), sources);
  }
  return std::nullopt;
}

TemplateCache::TemplateInputs TemplateCache::copy_of(const NodeState& source, std::vector<Taint> taints,
                                                     const Sources& sources) const {
  const Node& node = *source.node;
  TemplateInputs inputs{.origin = source.state == Readiness::NotStarted ? Origin::StartingNode : Origin::Node,
                        .node = source.node,
                        .labels = labels_like(node, sources.group, sources.nodes, sources.cluster, version_since_),
                        .taints = std::move(taints)};
  std::ranges::copy_if(sources.cluster.pods_on(node.name), std::back_inserter(inputs.pods),
                       [](const PodPtr& pod) { return !pod->terminating && is_node_overhead(*pod); });
  inputs.slices = sources.cluster.slices_on(node.name);
  // One node without the expected devices may be broken. Two show what the group's nodes are like.
  if (std::ranges::count(sources.nodes, Readiness::Ready, &NodeState::state) >= 2) {
    return inputs;
  }
  if (remembered_) {
    add_missing_drivers(inputs.slices, remembered_->slices);
  }
  if (!offers_accelerator(node)) {
    if (!offers_accelerator(inputs.slices, sources.group.declared->dra_driver)) {
      inputs.devices = sources.group.declared->devices;
    }
    add_missing_drivers(inputs.slices, described_slices(sources));
  }
  return inputs;
}

TemplateCache::TemplateInputs TemplateCache::description_of(const Sources& sources) {
  TemplateInputs inputs{.node = sources.group.described,
                        .labels = labels_described(*sources.group.described, newest_of(sources.nodes)),
                        .pods = {pretend_kube_proxy()},
                        .slices = described_slices(sources)};
  std::ranges::copy_if(inputs.node->taints, std::back_inserter(inputs.taints),
                       [&sources](const Taint& taint) { return !is_transient(taint, sources.settings); });
  return inputs;
}

// It keeps its name, by which a snapshot finds the volume limits of a real node.
NodePtr TemplateCache::node_of(const TemplateInputs& inputs) {
  const Node& source = *inputs.node;
  auto node = std::make_shared<Node>(source);
  Labels labels = inputs.labels;
  labels[hostname_label] = "template-for-" + source.name;
  labels[template_node_label] = "true";
  node->labels = std::move(labels);
  node->annotations = {};
  for (const auto& [key, value] : source.annotations) {
    // These say how much load it takes.
    if (key.find(".koordinator.sh/") != std::string::npos) {
      node->annotations[key] = value;
    }
  }
  for (const auto& [name, amount] : inputs.devices) {
    if (node->allocatable[name] <= Quantity()) {
      node->allocatable[name] = node->capacity[name] = amount;
    }
  }
  node->slices.clear();
  for (const ResourceSlicePtr& slice : inputs.slices) {
    node->slices.push_back(on_another_node(*slice));
  }
  node->provider_id.clear();
  node->terminating = false;
  node->cordoned = false;
  node->taints = inputs.taints;
  return node;
}

const TemplateNode& TemplateCache::build(TemplateInputs inputs, const Sources& sources) {
  inputs.daemon_sets = sources.daemon_sets;
  if (inputs == inputs_) {
    return built_;
  }
  built_ = {.node = node_of(inputs), .overhead = inputs.pods};
  // A node that is starting, or has a taint that the next will not, may lack DaemonSets for that reason alone.
  const bool add_all = inputs.origin != Origin::Node || sources.settings.force_daemon_sets;
  for (const DaemonSetPtr& set : inputs.daemon_sets) {
    if (set->pod && !set->terminating && fit::admits(*set->pod, *built_.node) && !runs(*set, inputs.pods) &&
        (add_all || makes_room(*set) || set->pod->spec->node_rules.barred_by(*inputs.node) != nullptr)) {
      built_.overhead.push_back(as_overhead(set->pod, *built_.node));
    }
  }
  inputs_ = std::move(inputs);
  return built_;
}

}  // namespace bellows::nodes
