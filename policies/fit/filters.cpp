#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "policies/fit/pod_class.hpp"

namespace bellows::fit {
namespace {

std::string scheduler_message(Rule rule) {
  static const std::map<Rule, std::string_view> words{
      {Rule::Cordoned, "node(s) were unschedulable"},
      {Rule::NodeAffinity, "node(s) didn't match Pod's node affinity/selector"},
      {Rule::HostPort, "node(s) didn't have free ports for the requested pod ports"},
      {Rule::TooManyPods, "Too many pods"},
      {Rule::DiskConflict, "node(s) had no available disk"},
      {Rule::ClaimInUse,
       "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another "
       "pod"},
      {Rule::AttachLimit, "node(s) exceed max volume count"},
      {Rule::VolumeAffinity, "node(s) didn't match PersistentVolume's node affinity"},
      {Rule::NoVolume, "node(s) didn't find available persistent volumes to bind"},
      {Rule::StorageCapacity, "node(s) did not have enough free storage"},
      {Rule::VolumeZone, "node(s) had no available volume zone"},
      {Rule::SpreadLabel, "node(s) didn't match pod topology spread constraints (missing required label)"},
      {Rule::Spread, "node(s) didn't match pod topology spread constraints"},
      {Rule::HostnameSpread, "node(s) didn't match pod topology spread constraints"},
      {Rule::PodAffinity, "node(s) didn't match pod affinity rules"},
      {Rule::PodAntiAffinity, "node(s) didn't match pod anti-affinity rules"},
      {Rule::ExistingAntiAffinity, "node(s) didn't satisfy existing pods anti-affinity rules"},
  };
  const auto found = words.find(rule);
  return std::string(found == words.end() ? "" : found->second);
}

// Cordons, taints, the node selector and node affinity.
class NodeRulesFilter final : public Filter {
 public:
  explicit NodeRulesFilter(const NodeInfos& node_infos) : node_infos_(node_infos) {}

  Rule check(PodClass& pod_class, NodeId id) override {
    const PodTraits& pod = pod_class.traits;
    const NodeRulesCache::Answer answer = pod.rules_cache->at(node_infos_[id]);
    if (answer.rule() != Rule::None) {
      return answer.rule();
    }
    if (pod.pinned && *pod.pinned_node != node_infos_[id].node->name) {
      return Rule::NodeAffinity;
    }
    return answer.maybe_tainted ? Rule::Unknown : Rule::None;
  }

  std::string explain(Rule rule, PodClass& pod_class, NodeId id) override {
    const NodeRules& rules = pod_class.traits.spec->node_rules;
    const Node& node = *node_infos_[id].node;
    if (rule == Rule::Unknown) {
      return fmt::format("the pod's toleration of the taint {} has an operator that is not known",
                         rules.may_be_barred_by(node)->key);
    }
    if (rule == Rule::Taint) {
      const Taint& taint = *rules.barred_by(node);
      return fmt::format("node(s) had untolerated taint {{{}: {}}}", taint.key, taint.value);
    }
    return scheduler_message(rule);
  }

  bool needs_only_room(PodClass& pod_class) override { return !pod_class.traits.pinned; }

 private:
  const NodeInfos& node_infos_;
};

// Host ports, the number of pods, and requests.
class ResourcesFilter final : public Filter {
 public:
  ResourcesFilter(const NodeInfos& node_infos, Devices& devices) : node_infos_(node_infos), devices_(devices) {}

  Rule check(PodClass& pod_class, NodeId id) override {
    const NodeInfo& node_info = node_infos_[id];
    const std::vector<HostPort>& ports = pod_class.traits.spec->host_ports;
    if (pod_class.has_ports &&
        std::ranges::find_first_of(ports, node_info.occupancy->ports, &HostPort::clashes) != ports.end()) {
      return Rule::HostPort;
    }
    if (node_info.occupancy->requested.pods >= node_info.allocatable->pods) {
      return Rule::TooManyPods;
    }
    bool lacking = false;
    const std::string* doubted =
        find_shortages(*pod_class.requests, id, [&lacking](std::string_view /*name*/) { lacking = true; });
    if (lacking) {
      return Rule::Resources;
    }
    return doubted != nullptr || node_info.occupancy->unreadable > 0 ? Rule::Unknown : Rule::None;
  }

  std::string explain(Rule rule, PodClass& pod_class, NodeId id) override {
    std::string text = scheduler_message(rule);
    if (rule == Rule::HostPort) {
      return text;
    }
    const std::string* doubted = find_shortages(*pod_class.requests, id, [&text](std::string_view name) {
      text.append(text.empty() ? "" : ", ").append("Insufficient ").append(name);
    });
    if (rule != Rule::Unknown) {
      return text;
    }
    if (doubted != nullptr) {
      return fmt::format("a DeviceClass may provide {}, and extended resources by DRA are not simulated", *doubted);
    }
    const Pod& other = **std::ranges::find(node_infos_[id].occupancy->pods, false, &Pod::usable);
    return fmt::format("pod {} on the node cannot be read: {}", other.key().text(), *other.defect);
  }

  bool needs_only_room(PodClass& pod_class) override {
    return !pod_class.has_ports && pod_class.requests->others.empty();
  }

 private:
  // Calls `lacks(name)` for each resource of which the node has too little left. Returns one that the node does not
  // offer and its devices may stand in for, or null.
  template <class Lacks>
  const std::string* find_shortages(const Resources& requests, NodeId id, const Lacks& lacks) {
    const Resources& offered = *node_infos_[id].allocatable;
    const Resources& taken = node_infos_[id].occupancy->requested;
    if (requests.cpu > 0 && requests.cpu > offered.cpu - taken.cpu) {
      lacks("cpu");
    }
    if (requests.memory > 0 && requests.memory > offered.memory - taken.memory) {
      lacks("memory");
    }
    const std::string* doubted = nullptr;
    for (const auto& [name, amount] : requests.others) {
      if (amount <= offered.of(name) - taken.of(name)) {
        continue;
      }
      if (offered.of(name) == 0 && devices_.may_provide(name, id)) {
        doubted = &name;
      } else {
        lacks(name);
      }
    }
    return doubted;
  }

  const NodeInfos& node_infos_;
  Devices& devices_;
};

class VolumesFilter final : public Filter {
 public:
  VolumesFilter(const ClusterIndex& cluster, const NodeInfos& node_infos) : volumes_(cluster, node_infos) {}

  bool prepare(const Pod& pod, PodClass& pod_class) override {
    pod_class.volumes = volumes_.needs_of(pod);
    if (!pod_class.volumes.refusal.empty()) {
      pod_class.judge_everywhere(Rule::ClaimUnusable, pod_class.volumes.refusal);
    }
    return !pod.claims.empty() || !pod.spec->inline_disks.empty();
  }

  Rule check(PodClass& pod_class, NodeId id) override {
    const Rule rule = volumes_.check(pod_class.volumes, id);
    return rule == Rule::None && !pod_class.volumes.doubt.empty() ? Rule::Unknown : rule;
  }

  std::string explain(Rule rule, PodClass& pod_class, NodeId /*id*/) override {
    if (rule != Rule::Unknown) {
      return scheduler_message(rule);
    }
    return pod_class.volumes.doubt.empty()
               ? "the node's attach limit or the volumes that count against it are not known"
               : pod_class.volumes.doubt;
  }

  // A volume that is attached already takes no further slot.
  [[nodiscard]] std::uint64_t version(const PodClass& /*pod_class*/) const override { return placements_; }

  void pop_node(NodeId id) override { volumes_.forget_node(id); }

  void count_pod(PodClass& pod_class, NodeId id, std::int32_t sign) override {
    volumes_.count_pod(pod_class.volumes, id, sign);
  }

  void reserve(const Pod& /*pod*/, PodClass& pod_class, NodeId id) override {
    reserved_before_.push_back(volumes_.reserved());
    volumes_.reserve(pod_class.volumes, id);
    ++placements_;
  }

  // A claim keeps its volume when the pod goes.
  void release(const Pod& /*pod*/, NodeId /*id*/) override { reserved_before_.push_back(volumes_.reserved()); }

  void undo() override {
    volumes_.release(reserved_before_.back());
    reserved_before_.pop_back();
  }

 private:
  Volumes volumes_;
  std::vector<std::size_t> reserved_before_;
  std::uint64_t placements_ = 0;
};

class TopologyFilter final : public Filter {
 public:
  TopologyFilter(const ClusterIndex& cluster, const NodeInfos& node_infos) : topology_(cluster, node_infos) {}

  Rule check(PodClass& pod_class, NodeId id) override { return topology_.check(pod_class.class_state, id); }
  std::string explain(Rule rule, PodClass& /*pod_class*/, NodeId /*id*/) override { return scheduler_message(rule); }
  bool needs_only_room(PodClass& pod_class) override { return topology_.unconstrained(pod_class.class_state); }

  [[nodiscard]] std::uint64_t version(const PodClass& pod_class) const override {
    return Topology::version(pod_class.class_state);
  }

  void push_node(NodeId id) override {
    topology_.learn_node(id);
    topology_.count_node(id, 1);
  }

  void pop_node(NodeId id) override { topology_.count_node(id, -1); }
  void count_node(NodeId id, std::int32_t sign) override { topology_.count_node(id, sign); }

  void count_pod(PodClass& pod_class, NodeId id, std::int32_t sign) override {
    topology_.count_pod(pod_class.class_state, id, sign);
  }

 private:
  Topology topology_;
};

class DevicesFilter final : public Filter {
 public:
  explicit DevicesFilter(Devices& devices) : devices_(devices) {}

  bool prepare(const Pod& /*pod*/, PodClass& pod_class) override {
    if (pod_class.devices != nullptr && !pod_class.devices->refusal.empty()) {
      pod_class.judge_everywhere(Rule::ClaimUnusable, pod_class.devices->refusal);
    }
    return pod_class.devices != nullptr;
  }

  Rule check(PodClass& pod_class, NodeId id) override { return devices_.judge(*pod_class.devices, id).rule; }

  std::string explain(Rule /*rule*/, PodClass& pod_class, NodeId id) override {
    return std::string(devices_.judge(*pod_class.devices, id).why);
  }

  [[nodiscard]] std::uint64_t version(const PodClass& /*pod_class*/) const override { return devices_.version(); }
  void pop_node(NodeId id) override { devices_.forget_node(id); }
  void reserve(const Pod& pod, PodClass& pod_class, NodeId id) override {
    devices_.reserve(pod, *pod_class.devices, id);
  }
  void release(const Pod& pod, NodeId id) override { devices_.release(pod, id); }
  void undo() override { devices_.undo(); }

 private:
  Devices& devices_;
};

}  // namespace

std::vector<std::unique_ptr<Filter>> make_filters(const ClusterIndex& cluster, const NodeInfos& node_infos,
                                                  Devices& devices) {
  std::vector<std::unique_ptr<Filter>> filters;
  filters.push_back(std::make_unique<NodeRulesFilter>(node_infos));
  filters.push_back(std::make_unique<ResourcesFilter>(node_infos, devices));
  filters.push_back(std::make_unique<VolumesFilter>(cluster, node_infos));
  filters.push_back(std::make_unique<TopologyFilter>(cluster, node_infos));
  filters.push_back(std::make_unique<DevicesFilter>(devices));
  return filters;
}

}  // namespace bellows::fit
