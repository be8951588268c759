#include "policies/nodes/templates.hpp"

#include <algorithm>
#include <array>

#include "policies/fit/resources.hpp"
#include "policies/nodes/roles.hpp"
#include "policies/nodes/taints.hpp"

namespace bellows::nodes {
namespace {

constexpr Duration settling_time = 1min;

constexpr auto passing_taints = std::to_array<std::string_view>(
    {deletion_taint, candidate_taint, "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable",
     "node.kubernetes.io/unschedulable", "node.kubernetes.io/memory-pressure", "node.kubernetes.io/disk-pressure",
     "node.kubernetes.io/network-unavailable", "node.kubernetes.io/pid-pressure",
     "node.cloudprovider.kubernetes.io/uninitialized", "node.cloudprovider.kubernetes.io/shutdown",
     "cloud.google.com/impending-node-termination", "NodeWithImpairedVolumes"});

// What any Node of the group knows better than its provider does.
constexpr auto observed_labels = std::to_array<std::string_view>(
    {"kubernetes.io/arch", "beta.kubernetes.io/arch", "kubernetes.io/os", "beta.kubernetes.io/os",
     "node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type", "topology.kubernetes.io/region",
     "failure-domain.beta.kubernetes.io/region", "failure-domain.beta.kubernetes.io/zone"});

bool passes(const Taint& taint, const TemplateSettings& settings) {
  return std::ranges::count(passing_taints, taint.key) > 0 || is_startup_taint(taint, settings) ||
         taint.key.starts_with("status-taint.cluster-autoscaler.kubernetes.io/") ||
         std::ranges::count(settings.status_taints, taint.key) > 0;
}

bool serving(const SurveyedNode& each) {
  return each.state == NodeState::Ready && each.node->usable() && !each.node->cordoned;
}

bool settled(const Node& node, WallTime now) {
  const auto steady = [now](const std::optional<NodeCondition>& condition) {
    return !condition || now - condition->since > settling_time;
  };
  return steady(node.ready) && steady(node.disk_pressure) && steady(node.network_unavailable) &&
         !has_taint(node, deletion_taint);
}

// The newest is the most like the next. Null if none is eligible.
template <class Eligible>
NodePtr newest(const std::vector<SurveyedNode>& nodes, Eligible eligible) {
  const SurveyedNode* best = nullptr;
  for (const SurveyedNode& each : nodes) {
    if ((best == nullptr || each.node->created > best->node->created) && eligible(each)) {
      best = &each;
    }
  }
  return best == nullptr ? nullptr : best->node;
}

Labels observed_on(const std::vector<SurveyedNode>& nodes) {
  Labels labels;
  if (const NodePtr node = newest(nodes, [](const SurveyedNode& /*any*/) { return true; })) {
    for (const std::string_view key : observed_labels) {
      if (const std::string* value = node->labels->find(key)) {
        labels[key] = *value;
      }
    }
  }
  return labels;
}

bool is_overhead(const Pod& pod) { return !pod.terminating && (belongs_to_daemon_set(pod) || is_mirror_pod(pod)); }

// Nothing in the API tells what static pods a new node will run, so allow for the usual one.
PodPtr pretend_kube_proxy() {
  auto pod = std::make_shared<Pod>();
  pod->kind = Kind::Pod;
  pod->ns = "kube-system";
  pod->name = "kube-proxy";
  pod->annotations = Labels{{std::string(mirror_annotation), "pretend"}};
  PodSpec spec;
  spec.containers.push_back({.name = "kube-proxy", .requests = {{"cpu", Quantity::from_milli(100)}}});
  pod->spec = std::move(spec);
  return pod;
}

// It keeps its name, by which a simulation finds the volume limits of a real node.
NodePtr sanitised(const Node& source, const Labels& overlay, const TemplateSettings& settings) {
  auto node = std::make_shared<Node>(source);
  Labels labels = *source.labels;
  for (const auto& [key, value] : overlay) {
    labels[key] = value;
  }
  labels[hostname_label] = "template-for-" + source.name;
  node->labels = std::move(labels);
  node->annotations = {};
  for (const auto& [key, value] : source.annotations) {
    // These say how much load it takes.
    if (key.find(".koordinator.sh/") != std::string::npos) {
      node->annotations[key] = value;
    }
  }
  node->provider_id.clear();
  node->terminating = false;
  std::erase_if(node->taints, [&settings](const Taint& taint) { return passes(taint, settings); });
  return node;
}

// A DaemonSet whose pod has found no room on a real node will find none on the next, unless it makes room.
bool must_be_added(const DaemonSet& set, const std::vector<PodPtr>& running, const TemplateSettings& settings) {
  const PodSpec& spec = *set.pod->spec;
  return (settings.force_daemon_sets || (spec.priority_class == "system-node-critical" && spec.may_preempt)) &&
         std::ranges::none_of(running, [&set](const PodPtr& pod) {
           return pod->ns == set.ns && pod->controller->kind == "DaemonSet" && pod->controller->name == set.name;
         });
}

}  // namespace

bool is_startup_taint(const Taint& taint, const TemplateSettings& settings) {
  return taint.key.starts_with("startup-taint.cluster-autoscaler.kubernetes.io/") ||
         taint.key.starts_with("ignore-taint.cluster-autoscaler.kubernetes.io/") ||
         std::ranges::count(settings.startup_taints, taint.key) > 0;
}

std::optional<NodeTemplate> TemplateCache::update(const Sources& sources, WallTime now) {
  if (version_ && *version_ != sources.group.template_version) {
    remembered_.reset();
    version_since_ = std::chrono::floor<std::chrono::seconds>(now);
  }
  version_ = sources.group.template_version;

  if (const NodePtr node = newest(
          sources.nodes, [now](const SurveyedNode& each) { return serving(each) && settled(*each.node, now); })) {
    Recipe recipe = copy_of(node, sources);
    // A node from before the change speaks for its group only while it lasts.
    if (node->created >= version_since_) {
      remembered_ = recipe;
    }
    return build(std::move(recipe), sources);
  }
  if (remembered_) {
    return build(*remembered_, sources);
  }
  if (sources.group.described) {
    return build({.node = sources.group.described, .labels = observed_on(sources.nodes)}, sources);
  }
  if (const NodePtr node = newest(sources.nodes, serving)) {
    return build(copy_of(node, sources), sources);
  }
  return std::nullopt;
}

TemplateCache::Recipe TemplateCache::copy_of(const NodePtr& node, const Sources& sources) {
  std::vector<PodPtr> pods;
  std::ranges::copy_if(sources.cluster.pods_on(node->name), std::back_inserter(pods),
                       [](const PodPtr& pod) { return is_overhead(*pod); });
  return {.node = node, .pods = std::move(pods)};
}

const NodeTemplate& TemplateCache::build(Recipe recipe, const Sources& sources) {
  recipe.daemon_sets = sources.daemon_sets;
  if (recipe == recipe_) {
    return built_;
  }
  built_ = {.node = sanitised(*recipe.node, recipe.labels, sources.settings),
            .overhead = recipe.pods ? *recipe.pods : std::vector{pretend_kube_proxy()}};
  for (const DaemonSetPtr& set : recipe.daemon_sets) {
    if (set->pod && !set->terminating && (!recipe.pods || must_be_added(*set, *recipe.pods, sources.settings)) &&
        fit::admits(*set->pod, *built_.node)) {
      built_.overhead.push_back(set->pod);
    }
  }
  recipe_ = std::move(recipe);
  return built_;
}

}  // namespace bellows::nodes
