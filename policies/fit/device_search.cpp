#include "policies/fit/device_search.hpp"

#include <algorithm>
#include <map>

namespace bellows::fit {
namespace {

// A claim's status holds no more.
constexpr std::size_t max_devices_of_claim = 32;

class DeviceSearch {
  using Alternative = DeviceProblem::Alternative;

 public:
  explicit DeviceSearch(const DeviceProblem& problem)
      : problem_(problem), claims_with_(problem.taken.size()), agreed_(problem.values.size()) {}

  Result<std::vector<DevicePick>, SearchFailure> run() {
    if (serve(0)) {
      return std::move(picks_);
    }
    return failure(!stopped() && skipped_later_all_ ? SearchFailure::LaterAll : failure_);
  }

  [[nodiscard]] std::int32_t steps() const { return steps_; }

 private:
  // The value that the devices picked under one constraint share.
  struct Agreement {
    std::int32_t value = DeviceProblem::no_value;
    std::int32_t devices = 0;
  };

  [[nodiscard]] bool stopped() const { return failure_ != SearchFailure::NoSolution; }

  bool step() {
    if (++steps_ > DeviceProblem::max_steps) {
      failure_ = SearchFailure::TooManySteps;
    }
    return !stopped();
  }

  // Serves this request and all that follow it.
  bool serve(std::size_t request) {
    if (request == problem_.requests.size()) {
      return true;
    }
    const std::uint32_t claim = problem_.requests[request].claim;
    const auto others =
        std::find_if(picks_.rbegin(), picks_.rend(), [claim](const DevicePick& each) { return each.claim != claim; });
    const auto room = max_devices_of_claim - static_cast<std::size_t>(others - picks_.rbegin());
    const std::vector<Alternative>& alternatives = problem_.requests[request].alternatives;
    for (const Alternative& each : alternatives) {
      if (!step() || each.count == 0 || each.count > room) {
        continue;
      }
      if (each.all && &each != alternatives.data()) {
        skipped_later_all_ = true;
      } else if (each.all ? take_all(request, each) : take(request, each, 0, each.count)) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool is_free(std::uint32_t device, std::uint32_t claim, const Alternative& alternative) const {
    return alternative.admin_access ? (claims_with_[device] >> claim & 1U) == 0
                                    : claims_with_[device] == 0 && !problem_.taken[device];
  }

  [[nodiscard]] bool agrees(std::uint32_t device, const Alternative& alternative) const {
    return std::ranges::all_of(alternative.constraints, [&](std::uint32_t constraint) {
      const std::int32_t value = problem_.values[constraint][device];
      return value != DeviceProblem::no_value &&
             (agreed_[constraint].devices == 0 || agreed_[constraint].value == value);
    });
  }

  void pick(std::uint32_t device, std::uint32_t claim, const Alternative& alternative) {
    picks_.push_back({claim, device, alternative.admin_access});
    claims_with_[device] ^= std::uint64_t{1} << claim;
    for (const std::uint32_t constraint : alternative.constraints) {
      agreed_[constraint] = {problem_.values[constraint][device], agreed_[constraint].devices + 1};
    }
  }

  void unpick(const Alternative& alternative) {
    claims_with_[picks_.back().device] ^= std::uint64_t{1} << picks_.back().claim;
    picks_.pop_back();
    for (const std::uint32_t constraint : alternative.constraints) {
      --agreed_[constraint].devices;
    }
  }

  bool take_all(std::size_t request, const Alternative& alternative) {
    const std::uint32_t claim = problem_.requests[request].claim;
    const std::size_t before = picks_.size();
    bool free = true;
    for (const std::uint32_t device : alternative.devices) {
      if (!agrees(device, alternative)) {
        failure_ = SearchFailure::ConstraintOnAll;
      }
      if (!step()) {
        return false;
      }
      free = free && is_free(device, claim, alternative);
      pick(device, claim, alternative);
    }
    if (free && serve(request + 1)) {
      return true;
    }
    while (picks_.size() > before) {
      unpick(alternative);
    }
    return false;
  }

  // Picks `left` more of the alternative's devices, from the position `from` on.
  bool take(std::size_t request, const Alternative& alternative, std::size_t from, std::size_t left) {
    if (left == 0) {
      return serve(request + 1);
    }
    const std::uint32_t claim = problem_.requests[request].claim;
    std::vector<std::uint32_t> failed;
    for (std::size_t at = from; at + left <= alternative.devices.size() && step(); ++at) {
      const std::uint32_t device = alternative.devices[at];
      const auto is_like = [&](std::uint32_t other) { return interchangeable(device, other); };
      if (!is_free(device, claim, alternative) || !agrees(device, alternative) ||
          std::ranges::any_of(failed, is_like)) {
        continue;
      }
      pick(device, claim, alternative);
      if (take(request, alternative, at + 1, left - 1)) {
        return true;
      }
      unpick(alternative);
      failed.push_back(device);
    }
    return false;
  }

  // Whether no request and no constraint tells two devices apart. Where one has failed, so would the other.
  bool interchangeable(std::uint32_t one, std::uint32_t other) {
    if (kinds_.empty()) {
      find_kinds();
    }
    return kinds_[one] == kinds_[other] && claims_with_[one] == claims_with_[other];
  }

  void find_kinds() {
    std::vector<std::vector<std::int32_t>> traits(problem_.taken.size());
    for (std::size_t device = 0; device < traits.size(); ++device) {
      traits[device].push_back(problem_.taken[device] ? 1 : 0);
      for (const std::vector<std::int32_t>& values : problem_.values) {
        traits[device].push_back(values[device]);
      }
    }
    std::int32_t number = 0;
    for (const DeviceProblem::Request& request : problem_.requests) {
      for (const Alternative& alternative : request.alternatives) {
        for (const std::uint32_t device : alternative.devices) {
          traits[device].push_back(number);
        }
        ++number;
      }
    }
    std::map<std::vector<std::int32_t>, std::size_t> known;
    for (std::vector<std::int32_t>& each : traits) {
      kinds_.push_back(known.try_emplace(std::move(each), known.size()).first->second);
    }
  }

  const DeviceProblem& problem_;
  std::vector<DevicePick> picks_;
  std::vector<std::uint64_t> claims_with_;  // By device: a bit for each claim that has picked it.
  std::vector<Agreement> agreed_;           // By constraint.
  std::vector<std::size_t> kinds_;          // By device. Found when the search first turns back.
  std::int32_t steps_ = 0;
  bool skipped_later_all_ = false;
  SearchFailure failure_ = SearchFailure::NoSolution;
};

}  // namespace

Result<std::vector<DevicePick>, SearchFailure> search_devices(const DeviceProblem& problem, std::int64_t& work) {
  DeviceSearch search(problem);
  Result<std::vector<DevicePick>, SearchFailure> picks = search.run();
  work += search.steps();
  return picks;
}

}  // namespace bellows::fit
