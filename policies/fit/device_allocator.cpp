#include "policies/fit/device_allocator.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "api/text.hpp"

namespace bellows::fit {
namespace {

constexpr std::size_t max_quoted_bytes = 200;

// On one line, and with one space for each run of them.
std::string quoted_expression(std::string_view expression) {
  std::string text = printable(trimmed(expression), cel::max_expression_bytes);
  text.erase(std::unique(text.begin(), text.end(), [](char left, char right) { return left == ' ' && right == ' '; }),
             text.end());
  return fmt::format("`{}{}`", printable(text, max_quoted_bytes), text.size() > max_quoted_bytes ? "..." : "");
}

}  // namespace

// Turns claims and a node's devices into numbers, and notes what it has had to leave out.
class DeviceAllocator::ProblemBuilder {
 public:
  ProblemBuilder(DeviceAllocator& allocator, const DevicePools::Reachable& node, std::int64_t work_limit)
      : error(node.invalid), doubt(node.unreadable), allocator_(allocator), node_(node), work_limit_(work_limit) {
    for (const DevicePools::Offer& offer : node.offers) {
      problem.taken.push_back(*offer.claims > 0);
    }
  }

  void add_claim(std::uint32_t number, const Wanted& wanted) {
    const auto first_constraint = static_cast<std::uint32_t>(problem.values.size());
    for (const DeviceConstraint& constraint : wanted.spec->constraints) {
      problem.values.push_back(values_of(constraint));
      allocator_.work_ += std::ssize(node_.offers);
    }
    auto matcher = wanted.matchers.begin();
    for (const DeviceRequest& request : wanted.spec->requests) {
      problem.requests.push_back({number});
      for (const DeviceSubRequest& each : request.alternatives) {
        DeviceProblem::Alternative alternative = alternative_of(each, **matcher++);
        for (std::uint32_t at = 0; at < wanted.spec->constraints.size(); ++at) {
          if (wanted.spec->constraints[at].covers(request, each)) {
            alternative.constraints.push_back(first_constraint + at);
            note_undescribed(wanted.spec->constraints[at], problem.values[first_constraint + at], alternative);
          }
        }
        problem.requests.back().alternatives.push_back(std::move(alternative));
      }
    }
  }

  DeviceProblem problem;
  std::string_view error;  // Why even a solution cannot be trusted.
  std::string_view doubt;  // Why there may be a solution that the search does not find.

 private:
  [[nodiscard]] std::vector<std::int32_t> values_of(const DeviceConstraint& constraint) const {
    std::vector<const DeviceAttribute*> distinct;
    std::vector<std::int32_t> values;
    for (const DevicePools::Offer& offer : node_.offers) {
      const DeviceAttribute* value =
          offer.device->attributes.find(device_key(constraint.attribute, offer.slice->driver));
      if (value == nullptr || std::holds_alternative<std::monostate>(*value)) {
        values.push_back(DeviceProblem::no_value);
        continue;
      }
      const auto found =
          std::ranges::find_if(distinct, [value](const DeviceAttribute* each) { return *each == *value; });
      values.push_back(static_cast<std::int32_t>(found - distinct.begin()));
      if (found == distinct.end()) {
        distinct.push_back(value);
      }
    }
    return values;
  }

  void note_undescribed(const DeviceConstraint& constraint, const std::vector<std::int32_t>& values,
                        const DeviceProblem::Alternative& alternative) {
    const auto undescribed = [&](std::uint32_t device) {
      return values[device] == DeviceProblem::no_value && node_.offers[device].slice->described;
    };
    if (doubt.empty() && std::ranges::any_of(alternative.devices, undescribed)) {
      doubt = allocator_.keep(fmt::format("the group's description does not give the attribute {} of matchAttribute",
                                          printable(constraint.attribute, 100)));
    }
  }

  DeviceProblem::Alternative alternative_of(const DeviceSubRequest& request, Matcher& matcher) {
    DeviceProblem::Alternative alternative{.all = !request.count, .admin_access = request.admin_access};
    bool certain = true;
    for (std::uint32_t device = 0; device < node_.offers.size() && error.empty(); ++device) {
      if (++allocator_.work_ > work_limit_) {
        error = too_much_work;
        break;
      }
      const DevicePools::Offer& offer = node_.offers[device];
      const bool passed_over = problem.taken[device] && !alternative.all && !alternative.admin_access;
      if (passed_over && offer.device->unsimulated != "allowMultipleAllocations") {
        continue;
      }
      const Match found = allocator_.match(matcher, offer);
      if (found.type == Match::Type::Yes) {
        alternative.devices.push_back(device);
      } else if (found.type != Match::Type::No) {
        (found.type == Match::Type::Error ? error : doubt) = found.why;
        certain = false;
      }
    }
    if (request.count) {
      alternative.count = static_cast<std::size_t>(*request.count);
    } else if (!node_.incomplete.empty() || !node_.unreadable.empty()) {
      error = node_.unreadable.empty() ? node_.incomplete : node_.unreadable;
    } else if (certain) {
      alternative.count = alternative.devices.size();
    }
    return alternative;
  }

  DeviceAllocator& allocator_;
  const DevicePools::Reachable& node_;
  std::int64_t work_limit_;
};

const DeviceAllocator::Wanted& DeviceAllocator::wanted(const Shared<DeviceClaim>& spec) {
  const Wanted*& known = wanted_by_address_[&*spec];
  if (known == nullptr) {
    const auto [entry, added] = wanted_.try_emplace(*spec, Wanted{spec});
    if (added) {
      resolve(entry->second);
    }
    known = &entry->second;
  }
  return *known;
}

void DeviceAllocator::resolve(Wanted& wanted) {
  if (!wanted.spec->unsimulated.empty()) {
    wanted.doubt = fmt::format("a claim's spec.devices.{} is not simulated", wanted.spec->unsimulated);
  }
  for (const DeviceRequest& request : wanted.spec->requests) {
    for (const DeviceSubRequest& each : request.alternatives) {
      wanted.takes_devices = wanted.takes_devices || !each.admin_access;
      const auto device_class = cluster_.objects.find<DeviceClass>(Kind::DeviceClass, {"", each.device_class});
      if (device_class && device_class->usable()) {
        wanted.matchers.push_back(&matcher_of(*device_class, each));
      } else if (device_class) {
        wanted.doubt = fmt::format("DeviceClass {} cannot be read: {}", device_class->name, *device_class->defect);
      } else if (wanted.refusal.empty()) {
        wanted.refusal = fmt::format("request {}{}{}: device class {} does not exist", request.name,
                                     each.name.empty() ? "" : "/", each.name, each.device_class);
      }
    }
  }
}

DeviceAllocator::Matcher& DeviceAllocator::matcher_of(const DeviceClass& device_class,
                                                      const DeviceSubRequest& request) {
  const auto [entry, added] = matchers_.try_emplace({&device_class, request.selectors});
  Matcher& matcher = entry->second;
  const auto add_all = [&](const std::vector<std::string>& expressions, const std::string& owner) {
    for (const std::string& expression : expressions) {
      auto program = programs_.find(expression);
      if (program == programs_.end()) {
        program = programs_.emplace(expression, cel::Program::compile(expression)).first;
      }
      matcher.selectors.push_back(
          {fmt::format("the selector {} of {}", quoted_expression(expression), owner), &program->second});
    }
  };
  if (added) {
    add_all(device_class.selectors, "DeviceClass " + device_class.name);
    add_all(request.selectors, "the claim");
  }
  return matcher;
}

DeviceAllocator::Match DeviceAllocator::evaluate(const Matcher& matcher, const DevicePools::Offer& offer) {
  Match result;
  for (const auto& [name, program] : matcher.selectors) {
    if (!*program) {
      return {Match::Type::Error, keep(fmt::format("{} cannot be evaluated: {}", name, program->error()))};
    }
    const Result<bool, cel::EvaluationError> matches = (*program)->matches(*offer.slice, *offer.device, work_);
    if (!matches && !matches.error().undescribed) {
      return {Match::Type::Error,
              keep(fmt::format("{} fails on a device of {}: {}", name, offer.slice->driver, matches.error().cause))};
    }
    if (!matches) {
      result = {Match::Type::Maybe, keep(fmt::format("{} cannot be evaluated: {}", name, matches.error().cause))};
    } else if (!*matches) {
      return {Match::Type::No};
    }
  }
  if (!offer.device->unsimulated.empty()) {
    return {Match::Type::Maybe, keep(fmt::format("a device of {} has {}, which is not simulated", offer.slice->driver,
                                                 offer.device->unsimulated))};
  }
  return result;
}

DeviceAllocator::Match DeviceAllocator::match(Matcher& matcher, const DevicePools::Offer& offer) {
  const auto [entry, added] = matcher.matches.try_emplace(offer.device);
  if (added) {
    entry->second = evaluate(matcher, offer);
  }
  return entry->second;
}

DeviceAllocator::Outcome DeviceAllocator::allocate(std::span<const Wanted* const> claims,
                                                   const DevicePools::Reachable& node, std::int64_t work_limit) {
  for (const Wanted* each : claims) {
    if (!each->refusal.empty()) {
      return {Rule::Devices, each->refusal};
    }
    if (!each->doubt.empty()) {
      return {Rule::Unknown, each->doubt};
    }
  }
  if (claims.size() > DeviceProblem::max_claims) {
    return {Rule::Unknown, keep(fmt::format("the pod has more than {} claims", DeviceProblem::max_claims))};
  }
  ProblemBuilder builder(*this, node, work_limit);
  for (std::uint32_t number = 0; number < claims.size() && builder.error.empty(); ++number) {
    builder.add_claim(number, *claims[number]);
  }
  if (!builder.error.empty()) {
    return {Rule::Unknown, builder.error};
  }
  Result<std::vector<DevicePick>, SearchFailure> picks = search_devices(builder.problem, work_);
  if (picks) {
    return {.picks = *std::move(picks)};
  }
  if (!builder.doubt.empty()) {
    return {Rule::Unknown, builder.doubt};
  }
  switch (picks.error()) {
    case SearchFailure::TooManySteps:
      return {Rule::Unknown, keep(fmt::format("the search for devices takes over {} steps", DeviceProblem::max_steps))};
    case SearchFailure::ConstraintOnAll:
      return {Rule::Unknown, "a request is for all devices, and they break a matchAttribute constraint"};
    case SearchFailure::LaterAll:
      return {Rule::Unknown, "allocationMode All is simulated only in the first entry of firstAvailable"};
    default:
      return {Rule::Devices, "cannot allocate all claims"};
  }
}

}  // namespace bellows::fit
