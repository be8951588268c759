#pragma once

#include <cstdint>
#include <vector>

#include "api/result.hpp"

namespace bellows::fit {

// What the claims of one pod ask of one node. Devices, claims and constraints are numbered from 0.
struct DeviceProblem {
  static constexpr std::size_t max_claims = 64;
  static constexpr std::int32_t max_steps = 50'000;
  static constexpr std::int32_t no_value = -1;

  struct Alternative {
    std::vector<std::uint32_t> devices;  // Those that its selectors accept, in ascending order.
    std::size_t count = 0;
    bool all = false;
    bool admin_access = false;
    std::vector<std::uint32_t> constraints;
  };

  struct Request {
    std::uint32_t claim = 0;
    std::vector<Alternative> alternatives;
  };

  std::vector<Request> requests;
  std::vector<bool> taken;  // By device.
  // By constraint and device: a number that stands for the attribute's value.
  std::vector<std::vector<std::int32_t>> values;
};

struct DevicePick {
  std::uint32_t claim = 0;
  std::uint32_t device = 0;
  bool admin_access = false;
};

enum class SearchFailure : std::uint8_t {
  NoSolution,
  TooManySteps,
  ConstraintOnAll,  // A request for all devices breaks a constraint, which kube-scheduler takes for an error.
  // Only an alternative for all devices that is not its request's first might do. kube-scheduler 1.34 takes one device
  // of it, and then goes on with the first alternative.
  LaterAll,
};

// Like kube-scheduler, it takes the first solution in the order of requests, alternatives and devices. Its steps are
// added to `work`.
[[nodiscard]] Result<std::vector<DevicePick>, SearchFailure> search_devices(const DeviceProblem& problem,
                                                                            std::int64_t& work);

}  // namespace bellows::fit
