#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include "api/core/devices.hpp"
#include "tests/policies/fit/builders.hpp"

// The objects of dynamic resource allocation, written as in builders.hpp.
namespace bellows::fit::test {

inline constexpr std::string_view gpu_driver = "gpu.nvidia.com";

// The member `selectors`, with one expression in which ' is a quote of CEL.
inline std::string selecting(std::string_view expression) {
  std::string escaped;
  for (const char each : expression) {
    escaped += each == '\'' ? std::string("\\'") : std::string(1, each);
  }
  return "'selectors':[{'cel':{'expression':'" + escaped + "'}}]";
}

// Without arguments, the one that NVIDIA's chart installs.
inline ObjectPtr device_class(
    std::string_view name = gpu_driver,
    const std::string& spec =
        selecting("device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'")) {
  return decoded(Kind::DeviceClass, fmt::format("{{'metadata':{{'name':'{}'}},'spec':{{{}}}}}", name, spec));
}

// Its devices are gpu-`first` and those that follow. `attributes`, `device` and `spec` are more members.
struct SliceText {
  std::string node = "a";  // With none, `spec` must say which nodes reach it.
  int devices = 2;
  int first = 0;
  std::string driver{gpu_driver};
  int generation = 1;
  int slices = 1;
  std::string attributes;
  std::string device;
  std::string spec;
};

inline ResourceSlicePtr slice(const SliceText& text) {
  std::vector<std::string> devices;
  for (int index = text.first; index < text.first + text.devices; ++index) {
    devices.push_back(fmt::format(
        "{{{0}'name':'gpu-{1}','attributes':{{'type':{{'string':'gpu'}},'index':{{'int':{1}}},'numa':{{'int':{2}}},"
        "'uuid':{{'string':'GPU-{3}-{1}'}}{4}{5}}},'capacity':{{'memory':{{'value':'80Gi'}}}}}}",
        before_more(text.device), index, index / 2, text.node, text.attributes.empty() ? "" : ",", text.attributes));
  }
  return decoded<ResourceSlice>(
      Kind::ResourceSlice,
      fmt::format("{{'metadata':{{'name':'{0}-{1}-{2}-{3}'}},'spec':{{{4}'nodeName':'{0}','driver':'{1}','pool':{{"
                  "'name':'pool-{0}','generation':{2},'resourceSliceCount':{5}}},'devices':[{6}]}}}}",
                  text.node, text.driver, text.generation, text.first, before_more(text.spec), text.slices,
                  fmt::join(devices, ",")));
}

// An entry of `requests`. `more` are members of its `exactly`.
inline std::string gpus(int count = 1, const std::string& more = "", std::string_view name = "gpu") {
  return fmt::format("{{'name':'{}','exactly':{{{}'deviceClassName':'{}','count':{}}}}}", name, before_more(more),
                     gpu_driver, count);
}

// The status of a claim that has these devices of the node, and is reserved for these pods.
inline std::string allocated(const std::string& node, const std::vector<int>& devices,
                             const std::vector<std::string>& pods) {
  std::string results;
  for (const int index : devices) {
    results = before_more(results) +
              fmt::format("{{'driver':'{}','pool':'pool-{}','device':'gpu-{}'}}", gpu_driver, node, index);
  }
  std::string consumers;
  for (const std::string& name : pods) {
    consumers = before_more(consumers) + fmt::format("{{'uid':'default/{}'}}", name);
  }
  return "'allocation':{'devices':{'results':[" + results +
         "]},'nodeSelector':{'nodeSelectorTerms':[{'matchFields':[{'key':'metadata.name','operator':'In','values':['" +
         node + "']}]}]}},'reservedFor':[" + consumers + "]";
}

struct ClaimText {
  std::string name = "claim";
  std::string requests = gpus();
  std::string constraints;
  std::string owner;  // The pod that it was made for.
  std::string status;
  std::string metadata;
};

inline ObjectPtr resource_claim(const ClaimText& text) {
  return decoded(Kind::ResourceClaim, "{'metadata':{" + before_more(text.metadata) + "'namespace':'default','name':'" +
                                          text.name + "','ownerReferences':[{'controller':true,'uid':'default/" +
                                          text.owner + "'}]},'spec':{'devices':{'requests':[" + text.requests +
                                          "],'constraints':[" + text.constraints + "]}},'status':{" + text.status +
                                          "}}");
}

inline ObjectPtr claim_template(const std::string& requests = gpus(), const std::string& name = "template") {
  return decoded(Kind::ResourceClaimTemplate, "{'metadata':{'namespace':'default','name':'" + name +
                                                  "'},'spec':{'spec':{'devices':{'requests':[" + requests + "]}}}}");
}

// Members of a pod's spec.
inline std::string claiming(const std::string& claim = "claim") {
  return "'resourceClaims':[{'name':'gpu','resourceClaimName':'" + claim + "'}]";
}

inline std::string from_template(const std::string& name = "template") {
  return "'resourceClaims':[{'name':'gpu','resourceClaimTemplateName':'" + name + "'}]";
}

// A pod whose claim has been made from the template, and that claim. On a node, it has that device.
inline std::vector<ObjectPtr> pod_with_own_claim(PodText text, int device = 0) {
  text.spec = before_more(text.spec) + from_template();
  text.status = "'resourceClaimStatuses':[{'name':'gpu','resourceClaimName':'" + text.name + "-gpu'}]";
  return {pod(text), resource_claim({.name = text.name + "-gpu",
                                     .owner = text.name,
                                     .status = text.node.empty() ? "" : allocated(text.node, {device}, {text.name})})};
}

// Tells the cluster that the four kinds have been listed.
inline void serve_dra(Cluster& cluster) {
  for (const Kind kind : Cluster::kinds()) {
    if (is_dra(kind)) {
      cluster.apply({kind, CacheState::Live, true});
    }
  }
}

// With NVIDIA's DeviceClass, unless the objects have another of its name.
inline void add_with_dra(Cluster& cluster, const std::vector<ObjectPtr>& objects) {
  serve_dra(cluster);
  change(cluster, nullptr, device_class());
  for (const ObjectPtr& object : objects) {
    change(cluster, nullptr, object);
  }
}

}  // namespace bellows::fit::test
