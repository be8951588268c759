#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "api/core/constraints.hpp"
#include "api/decoding/interner.hpp"
#include "api/object.hpp"

// The kinds of dynamic resource allocation, as far as they decide where a pod can run.
namespace bellows {

struct VersionAttribute {
  std::string text;

  bool operator==(const VersionAttribute&) const = default;
};

// The first stands for a type that a later release of Kubernetes has added.
using DeviceAttribute = std::variant<std::monostate, bool, std::int64_t, std::string, VersionAttribute>;

struct Device {
  std::string name;
  // A name in the driver's own domain is kept without it, and any other as "domain/name".
  FlatMap<DeviceAttribute> attributes;
  FlatMap<Quantity> capacity;
  // A field of it that bears on allocation and is not simulated, such as "consumesCounters". It is a literal.
  std::string_view unsimulated;
};

// The key of an attribute or a capacity in a Device of this driver.
[[nodiscard]] std::string_view device_key(std::string_view qualified_name, std::string_view driver);

struct ResourceSlice : Object {
  std::string driver;
  std::string pool;
  std::int64_t pool_generation = 0;
  std::int64_t pool_slices = 1;  // How many slices the pool has in this generation.
  // With neither of these two, every node reaches its devices.
  std::string node_name;
  std::optional<NodeSelector> node_selector;
  std::vector<Device> devices;
  // It comes from a node group's description, so the real devices will have more attributes and capacities.
  bool described = false;
};

struct DeviceClass : Object {
  std::vector<std::string> selectors;  // CEL expressions.
  std::string extended_resource;       // The one that pods may request in place of a claim.
};

// A request's `exactly`, or one entry of its `firstAvailable`.
struct DeviceSubRequest {
  std::string name;  // Empty for `exactly`.
  std::string device_class;
  std::vector<std::string> selectors;
  std::optional<std::int64_t> count = 1;  // Empty for all devices that match.
  bool admin_access = false;

  auto operator<=>(const DeviceSubRequest&) const = default;
};

struct DeviceRequest {
  std::string name;
  std::vector<DeviceSubRequest> alternatives;  // In the order of preference.

  auto operator<=>(const DeviceRequest&) const = default;
};

// A matchAttribute constraint.
struct DeviceConstraint {
  std::vector<std::string> requests;  // Each "request" or "request/subrequest". Empty for all.
  std::string attribute;

  [[nodiscard]] bool covers(const DeviceRequest& request, const DeviceSubRequest& alternative) const;
  auto operator<=>(const DeviceConstraint&) const = default;
};

// A claim's spec.devices, which is stored once for all the claims of one template.
struct DeviceClaim {
  std::vector<DeviceRequest> requests;
  std::vector<DeviceConstraint> constraints;
  std::string unsimulated;  // The path of a field that bears on allocation and is not simulated.

  auto operator<=>(const DeviceClaim&) const = default;
};

struct DeviceId {
  std::string driver;
  std::string pool;
  std::string device;

  auto operator<=>(const DeviceId&) const = default;
};

struct ResourceClaim : Object {
  struct Allocation {
    std::vector<DeviceId> devices;  // Without those for admin access, which stay free for other claims.
    std::optional<NodeSelector> node_selector;
  };

  Shared<DeviceClaim> wants;
  std::string controller_uid;
  // These two can be trusted if they are there, even when the claim has a defect.
  std::optional<Allocation> allocation;
  std::vector<std::string> reserved_for;  // UIDs.
};

struct ResourceClaimTemplate : Object {
  Shared<DeviceClaim> wants;
};

void decode_resource_slice(Json json, ResourceSlice& slice);
void decode_device_class(Json json, DeviceClass& device_class);
void decode_resource_claim(Json json, ResourceClaim& claim, Interner<DeviceClaim>& specs);
void decode_resource_claim_template(Json json, ResourceClaimTemplate& claim_template, Interner<DeviceClaim>& specs);

}  // namespace bellows
