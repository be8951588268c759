#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/condition.hpp"
#include "api/object.hpp"

namespace bellows {

// The bound on spec.replicas, here and in the CRD.
inline constexpr std::int32_t max_set_replicas = 10'000;

struct Placement {
  std::string pod_name;
  std::int32_t vreplicas = 0;

  bool operator==(const Placement&) const = default;
};

// Counts below 1 add nothing.
[[nodiscard]] std::int64_t total(const std::vector<Placement>& placements);

struct SetStatus {
  std::int64_t observed_generation = 0;
  std::int64_t replicas = 0;  // Placed.
  std::int64_t pending = 0;
  std::string selector;
  std::vector<Placement> placements;
  Conditions conditions;

  [[nodiscard]] boost::json::value encode() const;
  bool operator==(const SetStatus&) const = default;
};

// A workload that runs as virtual replicas on the pods of a pool.
struct VirtualReplicaSet : Object {
  ObjectKey pool;
  std::int32_t replicas = 0;
  SetStatus status;

  // None while it is being deleted. What it has, if its spec cannot be read.
  [[nodiscard]] std::int64_t asked() const;
};

using SetPtr = std::shared_ptr<const VirtualReplicaSet>;

// Fills in what VirtualReplicaSet adds to Object. Throws DecodeError.
void decode_virtual_replica_set(Json json, VirtualReplicaSet& set);

}  // namespace bellows
