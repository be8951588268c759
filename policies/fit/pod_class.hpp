#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "policies/fit/devices.hpp"
#include "policies/fit/filter.hpp"
#include "policies/fit/topology.hpp"
#include "policies/fit/volumes.hpp"

namespace bellows::fit {

// Pods that no rule tells apart. It stays at its address.
struct PodClass {
  PodTraits traits;
  std::vector<PodClaim> claims;
  const Devices::Needs* devices = nullptr;  // Null if it has no resourceClaims.
  Shared<std::string> defect;
  std::string individual;  // The name and UID of its one pod, when that is nominated or owns a claim.

  ClassId id = 0;
  const Resources* requests = nullptr;
  boost::container::small_vector<Filter*, 5> filters;  // Those that apply to it.
  Volumes::Needs volumes;
  Topology::ClassState class_state{traits};
  Rule everywhere = Rule::None;  // The verdict on every node, if there is one.
  std::string why_everywhere;
  bool has_ports = false;
  bool nominated = false;
  bool preemptible = false;  // It is bound and expendable, so it takes no room.
  std::int32_t placements = 0;

  // The first such verdict stands.
  void judge_everywhere(Rule rule, std::string why) {
    if (everywhere == Rule::None) {
      everywhere = rule;
      why_everywhere = std::move(why);
    }
  }
};

}  // namespace bellows::fit
