#pragma once

#include <map>
#include <memory>
#include <string>

#include "model/policy.hpp"
#include "runtime/net/transport.hpp"

namespace bellows {

// What the operator gives the policies.
struct PolicyEnvironment {
  std::map<std::string, std::shared_ptr<Transport>> endpoints{};
  std::map<std::string, std::string> settings{};
  // The policies to run. A test may supply its own.
  const Registry<ReplicaPolicy>* registry = &Registry<ReplicaPolicy>::global();
};

}  // namespace bellows
