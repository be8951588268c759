#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "policies/cel/program.hpp"
#include "policies/fit/device_pools.hpp"
#include "policies/fit/device_search.hpp"

namespace bellows::fit {

inline constexpr std::string_view too_much_work =
    "the claims of the pod, or of its namespace, take too much work to judge";

// Finds devices for claims that have none. It compiles each selector once, and runs it once on each device.
class DeviceAllocator {
  struct Matcher;

 public:
  // A claim's spec with its DeviceClasses looked up. Equal specs have the same one.
  struct Wanted {
    Shared<DeviceClaim> spec;
    std::vector<Matcher*> matchers;  // For each alternative of each request.
    std::string refusal;             // Why it can be allocated on no node, if so.
    std::string doubt;               // What cannot be judged, if anything.
    bool takes_devices = false;      // Some request is not for admin access.
  };

  struct Outcome {
    Rule rule = Rule::None;
    std::string_view why;  // Good for as long as the allocator and the node's Reachable are.
    std::vector<DevicePick> picks;
  };

  explicit DeviceAllocator(const ClusterIndex& cluster) : cluster_(cluster) {}

  // The spec must outlive this object.
  [[nodiscard]] const Wanted& wanted(const Shared<DeviceClaim>& spec);
  // The picks are positions in `claims` and in the node's offers. It gives up once work() has passed `work_limit`.
  [[nodiscard]] Outcome allocate(std::span<const Wanted* const> claims, const DevicePools::Reachable& node,
                                 std::int64_t work_limit);
  // The operations of all selectors so far, and the steps of all searches.
  [[nodiscard]] std::int64_t work() const { return work_; }

 private:
  class ProblemBuilder;

  struct Match {
    enum class Type : std::uint8_t {
      Yes,
      No,
      Maybe,  // The search does without the device.
      Error,  // kube-scheduler may stop at the device, whatever others there are.
    };

    Type type = Type::Yes;
    std::string_view why;
  };

  // The selectors of a DeviceClass and of a request.
  struct Matcher {
    struct Selector {
      std::string name;  // For messages.
      const Result<cel::Program>* program = nullptr;
    };

    std::vector<Selector> selectors;
    std::unordered_map<const Device*, Match> matches;
  };

  void resolve(Wanted& wanted);
  [[nodiscard]] Matcher& matcher_of(const DeviceClass& device_class, const DeviceSubRequest& request);
  [[nodiscard]] Match match(Matcher& matcher, const DevicePools::Offer& offer);
  [[nodiscard]] Match evaluate(const Matcher& matcher, const DevicePools::Offer& offer);
  [[nodiscard]] std::string_view keep(std::string text) { return *messages_.insert(std::move(text)).first; }

  const ClusterIndex& cluster_;
  std::map<DeviceClaim, Wanted> wanted_;
  std::unordered_map<const DeviceClaim*, const Wanted*> wanted_by_address_;
  std::map<std::pair<const DeviceClass*, std::vector<std::string>>, Matcher> matchers_;
  std::map<std::string, Result<cel::Program>> programs_;
  std::set<std::string> messages_;
  std::int64_t work_ = 0;
};

}  // namespace bellows::fit
