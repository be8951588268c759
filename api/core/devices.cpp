#include "api/core/devices.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace bellows {
namespace {

// The API server's own limits, which a file may pass.
constexpr std::size_t max_slice_devices = 128;
constexpr std::size_t max_list_entries = 32;
constexpr std::size_t max_subrequests = 8;

Json::Range<Json> at_most(std::size_t limit, Json list) {
  if (list.items().count() > limit) {
    list.fail(fmt::format("may have at most {} entries", limit));
  }
  return list.items();
}

DeviceAttribute decode_attribute(Json json) {
  if (const std::optional<std::int64_t> number = json["int"].int64()) {
    return *number;
  }
  if (const std::optional<bool> flag = json["bool"].boolean()) {
    return *flag;
  }
  if (const Json text = json["string"]) {
    return text.string();
  }
  if (const Json version = json["version"]) {
    return VersionAttribute{version.string()};
  }
  return {};
}

std::string_view unsimulated_field(Json device) {
  for (const std::string_view field : {"consumesCounters", "bindingConditions"}) {
    if (!device[field].items().empty()) {
      return field;
    }
  }
  for (const std::string_view field : {"allowMultipleAllocations", "bindsToNode"}) {
    if (device[field].boolean().value_or(false)) {
      return field;
    }
  }
  for (const Json taint : device["taints"].items()) {
    if (taint["effect"].text() != "None") {
      return "taints";
    }
  }
  for (const std::string_view field : {"nodeAllocatableResourceMappings", "nodeAllocatableResources"}) {
    if (device[field]) {
      return field;
    }
  }
  return {};
}

Device decode_device(Json json, std::string_view driver) {
  const Json body = json["basic"] ? json["basic"] : json;  // The first is v1beta1's.
  Device device{.name = json.required("name").string(), .unsimulated = unsimulated_field(body)};
  device.attributes.reserve(body["attributes"].fields().count());
  for (const auto& [name, value] : body["attributes"].fields()) {
    device.attributes[device_key(name, driver)] = decode_attribute(value);
  }
  for (const auto& [name, amount] : body["capacity"].fields()) {
    device.capacity[device_key(name, driver)] = Quantity::decode(amount.required("value"));
  }
  return device;
}

std::vector<std::string> decode_device_selectors(Json list) {
  std::vector<std::string> expressions;
  for (const Json selector : at_most(max_list_entries, list)) {
    expressions.push_back(selector.required("cel").required("expression").string());
  }
  return expressions;
}

// `path` is that of `json` in spec.devices.
DeviceSubRequest decode_subrequest(Json json, const std::string& path, DeviceClaim& claim) {
  DeviceSubRequest request{.device_class = json.required("deviceClassName").string(),
                           .selectors = decode_device_selectors(json["selectors"]),
                           .count = json["count"].int64().value_or(1),
                           .admin_access = json["adminAccess"].boolean().value_or(false)};
  const std::string_view mode = json["allocationMode"].text();
  if (mode == "All") {
    request.count.reset();
  } else if (!mode.empty() && mode != "ExactCount") {
    claim.unsimulated = path + ".allocationMode";
  } else if (*request.count < 1) {
    json["count"].fail("must be 1 or more");
  }
  if (json["capacity"]) {
    claim.unsimulated = path + ".capacity";
  }
  return request;
}

DeviceClaim decode_device_claim(Json devices) {
  DeviceClaim claim;
  for (const Json each : at_most(max_list_entries, devices["requests"])) {
    const std::string path = fmt::format("requests[{}]", claim.requests.size());
    DeviceRequest request{.name = each.required("name").string()};
    for (const Json alternative : at_most(max_subrequests, each["firstAvailable"])) {
      const std::string inner = fmt::format("{}.firstAvailable[{}]", path, request.alternatives.size());
      request.alternatives.push_back(decode_subrequest(alternative, inner, claim));
      request.alternatives.back().name = alternative.required("name").string();
    }
    if (request.alternatives.empty()) {
      const bool v1beta1 = static_cast<bool>(each["deviceClassName"]);
      request.alternatives.push_back(
          decode_subrequest(v1beta1 ? each : each.required("exactly"), v1beta1 ? path : path + ".exactly", claim));
    }
    claim.requests.push_back(std::move(request));
  }
  std::size_t position = 0;
  for (const Json each : at_most(max_list_entries, devices["constraints"])) {
    if (const Json attribute = each["matchAttribute"]) {
      claim.constraints.push_back({each["requests"].strings(), attribute.string()});
    } else {
      claim.unsimulated =
          fmt::format("constraints[{}]{}", position, each["distinctAttribute"] ? ".distinctAttribute" : "");
    }
    ++position;
  }
  return claim;
}

ResourceClaim::Allocation decode_allocation(Json json) {
  ResourceClaim::Allocation allocation{.node_selector = NodeSelector::decode(json["nodeSelector"])};
  for (const Json result : json["devices"]["results"].items()) {
    if (!result["adminAccess"].boolean().value_or(false)) {
      allocation.devices.push_back(
          {result.required("driver").string(), result.required("pool").string(), result.required("device").string()});
    }
  }
  return allocation;
}

}  // namespace

std::string_view device_key(std::string_view qualified_name, std::string_view driver) {
  const std::size_t slash = qualified_name.find('/');
  return slash != std::string_view::npos && qualified_name.substr(0, slash) == driver ? qualified_name.substr(slash + 1)
                                                                                      : qualified_name;
}

bool DeviceConstraint::covers(const DeviceRequest& request, const DeviceSubRequest& alternative) const {
  return requests.empty() || std::ranges::any_of(requests, [&](const std::string& each) {
           return each == request.name || each == request.name + "/" + alternative.name;
         });
}

void decode_resource_slice(Json json, ResourceSlice& slice) {
  const Json spec = json.required("spec");
  // These come first, so that a defect casts doubt on no node that the slice does not serve.
  slice.node_name = spec["nodeName"].string();
  slice.node_selector = NodeSelector::decode(spec["nodeSelector"]);
  const bool per_device = spec["perDeviceNodeSelection"].boolean().value_or(false);
  if (slice.node_name.empty() && !slice.node_selector && !per_device && !spec["allNodes"].boolean().value_or(false)) {
    spec.fail("one of nodeName, nodeSelector, allNodes and perDeviceNodeSelection must be set");
  }
  slice.driver = spec.required("driver").string();
  const Json pool = spec.required("pool");
  slice.pool = pool.required("name").string();
  slice.pool_generation = pool["generation"].int64().value_or(0);
  slice.pool_slices = pool["resourceSliceCount"].int64().value_or(1);
  slice.devices.reserve(spec["devices"].items().count());
  for (const Json each : at_most(max_slice_devices, spec["devices"])) {
    Device& device = slice.devices.emplace_back(decode_device(each, slice.driver));
    if (per_device) {
      device.unsimulated = "perDeviceNodeSelection";
    }
  }
}

void decode_device_class(Json json, DeviceClass& device_class) {
  device_class.extended_resource = json["spec"]["extendedResourceName"].string();
  device_class.selectors = decode_device_selectors(json["spec"]["selectors"]);
}

void decode_resource_claim(Json json, ResourceClaim& claim, Interner<DeviceClaim>& specs) {
  const Json status = json["status"];
  if (const Json allocation = status["allocation"]) {
    claim.allocation = decode_allocation(allocation);
  }
  for (const Json consumer : status["reservedFor"].items()) {
    claim.reserved_for.push_back(consumer["uid"].string());
  }
  claim.controller_uid = controller_of(json)["uid"].string();
  claim.wants = specs.share(decode_device_claim(json["spec"]["devices"]));
}

void decode_resource_claim_template(Json json, ResourceClaimTemplate& claim_template, Interner<DeviceClaim>& specs) {
  claim_template.wants = specs.share(decode_device_claim(json.required("spec").required("spec")["devices"]));
}

}  // namespace bellows
