#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/condition.hpp"
#include "api/object.hpp"
#include "api/quantity.hpp"

namespace bellows {

using ResourceList = FlatMap<Quantity>;

[[nodiscard]] ResourceList decode_resource_list(Json json);

struct Container {
  // A sidecar is an init container whose restartPolicy is Always.
  enum class Role : std::uint8_t { App, Init, Sidecar };

  std::string name;
  Role role = Role::App;
  ResourceList requests;

  auto operator<=>(const Container&) const = default;
};

// The part of a pod's spec that its siblings have too.
struct PodSpec {
  std::vector<Container> containers;  // Init containers and sidecars in their order, then app containers.
  ResourceList pod_requests;          // spec.resources.requests
  ResourceList overhead;

  [[nodiscard]] static PodSpec decode(Json spec);
  auto operator<=>(const PodSpec&) const = default;
};

enum class PodPhase : std::uint8_t { Pending, Running, Succeeded, Failed, Unknown };

struct PodReadiness {
  ConditionStatus status = ConditionStatus::Unknown;
  WallTime since{};
};

inline constexpr std::string_view unschedulable_annotation = "eventing.knative.dev/unschedulable";

struct Pod : Object {
  Shared<Labels> annotations;  // Only those that Bellows reads.
  std::string node_name;
  Shared<PodSpec> spec;
  PodPhase phase = PodPhase::Pending;
  std::optional<WallTime> started;
  std::optional<PodReadiness> ready;  // The Ready condition.
};

using PodPtr = std::shared_ptr<const Pod>;

// Fills in what Pod adds to Object. Throws DecodeError.
void decode_pod(Json json, Pod& pod, Interner<PodSpec>& specs, Interner<Labels>& annotations);

}  // namespace bellows
