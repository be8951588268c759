#include "policies/hpa/gate.hpp"

#include <fmt/core.h>

#include "policies/hpa/status.hpp"

namespace bellows::hpa {

std::optional<ShortCut> short_cut(const Autoscaler& autoscaler, std::int32_t current) {
  const AutoscalerSpec& spec = *autoscaler.spec;
  // Somebody who sets a workload to 0 means to pause it. A PodAutoscaler wakes only what it put to sleep itself.
  const bool may_wake = autoscaler.kind == Kind::PodAutoscaler ? autoscaler.status.conditions.is_true(scaled_to_zero)
                                                               : spec.min_replicas == 0;
  if (current == 0 && !may_wake) {
    return ShortCut::Disabled;
  }
  if (current > spec.max_replicas) {
    return ShortCut::AboveMaximum;
  }
  return current < spec.min_replicas ? std::optional(ShortCut::BelowMinimum) : std::nullopt;
}

bool reaches_selector(const View& view, const Autoscaler& autoscaler, const Scale& scale) {
  return autoscaler.usable() && view.yields_to(autoscaler) == nullptr && !short_cut(autoscaler, scale.replicas);
}

Result<Selection, SelectorFault> select_pods(const View& view, const Autoscaler& autoscaler, const Scale& scale) {
  Result<Selector> selector = Selector::parse(scale.selector);
  if (!selector) {
    return failure(SelectorFault{"InvalidSelector", "InvalidSelector",
                                 fmt::format("The target's pod selector is not valid: {}.", selector.error())});
  }
  if (selector->empty()) {
    return failure(SelectorFault{"InvalidSelector", "SelectorRequired", "The target's scale has no pod selector."});
  }
  std::vector<const Pod*> pods = view.pods().select(autoscaler.ns, *selector);
  if (const AutoscalerName* rival = view.rival(autoscaler, pods)) {
    return failure(SelectorFault{"AmbiguousSelector", "AmbiguousSelector",
                                 fmt::format("The target's pods are also those of {}.", rival->text())});
  }
  return Selection{*std::move(selector), std::move(pods)};
}

}  // namespace bellows::hpa
