#include "policies/nodes/startup.hpp"

#include <algorithm>
#include <span>

#include "api/core/in_tree.hpp"
#include "policies/fit/slices.hpp"
#include "policies/nodes/accelerators.hpp"
#include "policies/nodes/dra_devices.hpp"
#include "policies/nodes/roles.hpp"
#include "policies/nodes/template_labels.hpp"
#include "policies/nodes/transient_taints.hpp"

namespace bellows::nodes {
namespace {

// How sure it is that what a node lacks is on its way.
enum class Sign : std::uint8_t { None, Likely, Expected };

bool offers(const Node& node, std::string_view resource) {
  const Quantity* amount = node.allocatable.find(resource);
  return amount != nullptr && *amount > Quantity();
}

bool runs_device_claims(const Node& node, const fit::Cluster& cluster) {
  return std::ranges::any_of(cluster.pods_on(node.name),
                             [](const PodPtr& pod) { return !pod->spec->resource_claims.empty(); });
}

// The ways in which one ready node falls short of its group's template.
struct Comparison {
  const Node& node;
  const Node* model;                 // The template. Null if there is none.
  std::span<const PodPtr> overhead;  // The template's.
  bool model_is_real;
  const TemplateCache::Sources& sources;

  [[nodiscard]] Sign strongest() const {
    Sign sign = std::max({of_devices(), of_slices(),
                          lacks_label() || lacks_storage() || lacks_awaited_pod() ? Sign::Likely : Sign::None});
    for (const Taint& taint : node.taints) {
      sign = std::max(sign, of_taint(taint));
    }
    return sign;
  }

  [[nodiscard]] Sign of_taint(const Taint& taint) const {
    if (!taint.bars() || contains(sources.group.declared->taints, taint) ||
        (model != nullptr && contains(model->taints, taint))) {
      return Sign::None;
    }
    if (is_agent_taint(taint) || contains(sources.group.declared->initialization_taints, taint)) {
      return Sign::Expected;
    }
    // A pod that does not tolerate the taint shows that the node has been without it.
    const bool came_later = std::ranges::any_of(sources.cluster.pods_on(node.name), [&taint](const PodPtr& pod) {
      return !is_mirror_pod(*pod) && !pod->spec->node_rules.tolerates(taint);
    });
    return model == nullptr || came_later || is_transient(taint, sources.settings) ? Sign::None : Sign::Likely;
  }

  [[nodiscard]] Sign of_devices() const {
    // A description names whole GPUs, which a node may offer as slices, or through a DRA driver.
    if (runs_device_claims(node, sources.cluster) ||
        (!model_is_real && (offers_accelerator(node) || offers_accelerator(sources.cluster.slices_on(node.name),
                                                                           sources.group.declared->dra_driver)))) {
      return Sign::None;
    }
    Sign sign =
        !model_is_real && lacks_gpus(node, sources.cluster, sources.group.gpu_label) ? Sign::Expected : Sign::None;
    const ResourceList& declared = sources.group.declared->devices;
    for (const auto& [name, amount] : model != nullptr ? model->allocatable : declared) {
      if (is_extended_resource(name) && amount > Quantity() && !offers(node, name)) {
        sign = std::max(sign, is_accelerator(name) || declared.find(name) != nullptr ? Sign::Expected : Sign::Likely);
      }
    }
    return sign;
  }

  // A DRA driver publishes a node's devices some time after it has started there, one slice at a time.
  [[nodiscard]] Sign of_slices() const {
    if (!sources.cluster.knows_devices()) {
      return Sign::None;
    }
    const std::string& declared = sources.group.declared->dra_driver;
    const std::vector<ResourceSlicePtr> published = sources.cluster.slices_on(node.name);
    Sign sign = Sign::None;
    const auto await = [&](const std::string& driver) {
      sign = std::max(sign, is_accelerator_driver(driver, declared) ? Sign::Expected : Sign::Likely);
    };
    if (model != nullptr) {
      for (const ResourceSlicePtr& slice : model->slices) {
        if (!slice->devices.empty() && !offers_devices_of(published, slice->driver)) {
          await(slice->driver);
        }
      }
    } else if (!declared.empty() && !offers_devices_of(published, declared)) {
      await(declared);
    }
    for (const std::span<const ResourceSlicePtr> pool : fit::pools_of(published)) {
      if (!fit::is_complete(pool)) {
        await(pool.front()->driver);
      }
    }
    return sign;
  }

  [[nodiscard]] bool lacks_label() const {
    return model != nullptr && std::ranges::any_of(*model->labels, [this](const Labels::Entry& label) {
             return node.labels->find(label.first) == nullptr && is_due(label.first);
           });
  }

  // A driver publishes a node's storage some time after it has started there.
  [[nodiscard]] bool lacks_storage() const {
    if (model == nullptr) {
      return false;
    }
    const fit::Cluster& cluster = sources.cluster;
    std::set<std::string_view> expected = cluster.classes_with_capacity(*model->labels);
    if (const NodePtr copied = cluster.node(model->name)) {
      expected.merge(cluster.classes_with_capacity(*copied->labels));
    }
    return !std::ranges::includes(cluster.classes_with_capacity(*node.labels), expected);
  }

  // A DaemonSet's pod may never come, so its absence counts only while a pending pod needs it.
  [[nodiscard]] bool lacks_awaited_pod() const {
    return std::ranges::any_of(overhead,
                               [this](const PodPtr& pod) { return sources.cluster.is_awaited_on(*pod, node.name); });
  }

  [[nodiscard]] bool is_due(const std::string& key) const {
    // The kubelet registers with its own labels, so none of those comes late.
    if (key == template_node_label || key.starts_with("kubernetes.io/")) {
      return false;
    }
    if (!model_is_real && is_derived_label(key) && sources.group.declared->labels.find(key) == nullptr) {
      const auto* type = std::ranges::find(in_tree_types, key, &InTreeType::zone_label);
      return type != in_tree_types.end() && sources.cluster.has_csi_driver(type->driver);
    }
    return std::ranges::all_of(sources.nodes, [&key](const NodeState& each) {
      return each.state != Readiness::Ready || each.node->labels->find(key) != nullptr;
    });
  }
};

// Both waits leave a node that booted in good time able to arrive within its group's provision time.
WallTime end_of_wait(const Node& node, Sign sign, const NodeGroup& group, Duration startup_time) {
  const WallTime ready = node.ready && node.ready->since != WallTime{} ? node.ready->since : node.created;
  const Duration third = group.options.max_node_provision_time / 3;
  return std::min(node.created + startup_time, ready + (sign == Sign::Expected ? 2 * third : third));
}

}  // namespace

bool lacks_gpus(const Node& node, const fit::Cluster& cluster, std::string_view gpu_label,
                std::string_view dra_driver) {
  const auto is_device = [](const ResourceList::Entry& each) {
    return is_extended_resource(each.first) && each.second > Quantity();
  };
  return (node.labels->find(gpu_label) != nullptr || (!dra_driver.empty() && cluster.knows_devices())) &&
         std::ranges::none_of(node.allocatable, is_device) && !runs_device_claims(node, cluster) &&
         !offers_accelerator(cluster.slices_on(node.name), dra_driver);
}

bool should_offer_gpus(const Node& node, const NodeGroup* group, const std::vector<NodeState>& nodes,
                       const fit::Cluster& cluster) {
  const bool declared = group != nullptr && (!group->declared->devices.empty() ||
                                             (!group->declared->dra_driver.empty() && cluster.knows_devices()));
  return declared || std::ranges::any_of(node.allocatable, is_accelerator, &ResourceList::Entry::first) ||
         std::ranges::any_of(nodes, [&cluster](const NodeState& each) {
           return offers_accelerator(*each.node) || offers_accelerator(cluster.slices_on(each.node->name));
         });
}

Startup::Result Startup::judge(std::vector<NodeState>& nodes, TemplateCache& templates,
                               const TemplateCache::Sources& sources, Duration startup_time, WallTime now) {
  auto before = std::exchange(started_, {});
  std::vector<NodeState*> unproven;
  for (NodeState& each : nodes) {
    if (now >= each.node->created + startup_time) {
      continue;
    }
    if (auto known = before.extract({each.node->name, each.node->uid})) {
      started_.insert(std::move(known));
    } else if (each.state == Readiness::Ready &&
               now < end_of_wait(*each.node, Sign::Expected, sources.group, startup_time)) {
      each.state = Readiness::NotStarted;  // So that it is not compared with itself.
      unproven.push_back(&each);
    }
  }

  Result result{templates.update(sources, now)};
  const TemplateCache::Origin origin = templates.origin();
  const Node* model = result.node_template && origin != TemplateCache::Origin::StartingNode
                          ? result.node_template->node.get()
                          : nullptr;
  std::span<const PodPtr> overhead;
  if (result.node_template) {
    overhead = result.node_template->overhead;
  }
  std::vector<NodeState*> started;
  for (NodeState* each : unproven) {
    const Node& node = *each->node;
    const Sign sign = Comparison{node, model, overhead, origin == TemplateCache::Origin::Node, sources}.strongest();
    const Duration left = end_of_wait(node, sign, sources.group, startup_time) - now;
    if (sign == Sign::None || left <= 0s) {
      started.push_back(each);
    } else {
      result.recheck_after = std::min(result.recheck_after.value_or(left), left);
    }
  }
  for (NodeState* each : started) {
    each->state = Readiness::Ready;
    started_.emplace(each->node->name, each->node->uid);
  }
  if (!started.empty()) {
    result.node_template = templates.update(sources, now);
  }
  return result;
}

}  // namespace bellows::nodes
