#pragma once

#include <cstdint>

namespace bellows::fit {

// The first rule that keeps a pod off a node, in the order in which they are tried.
enum class Rule : std::uint8_t {
  None,
  NodeRemoved,
  // No node fits.
  Gated,
  ClaimUnusable,
  // The node alone decides.
  Cordoned,
  Taint,
  NodeAffinity,
  // These depend on the pods that are on the node too.
  HostPort,
  TooManyPods,
  Resources,
  DiskConflict,
  ClaimInUse,
  AttachLimit,
  VolumeAffinity,
  NoVolume,
  StorageCapacity,
  VolumeZone,
  SpreadLabel,
  Spread,
  HostnameSpread,  // A spread over kubernetes.io/hostname, which one more node may satisfy.
  PodAffinity,
  PodAntiAffinity,
  ExistingAntiAffinity,
  ResourceClaimFull,      // It is reserved for as many pods as it can be.
  ResourceClaimAffinity,  // It is allocated, and the node does not reach its devices.
  Devices,
  Extra,  // The simulation's ExtraCheck.
  // No rule refuses, but the answer also depends on something that is not simulated.
  Unknown,
};

struct FitResult {
  Rule rule = Rule::None;

  [[nodiscard]] bool fits() const { return rule == Rule::None; }
  [[nodiscard]] bool unknown() const { return rule == Rule::Unknown; }
  [[nodiscard]] bool refused() const { return !fits() && !unknown(); }
  [[nodiscard]] bool hostname_spread() const { return rule == Rule::HostnameSpread; }
  bool operator==(const FitResult&) const = default;
};

}  // namespace bellows::fit
