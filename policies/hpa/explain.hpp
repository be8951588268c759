#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/decision.hpp"
#include "policies/hpa/assess.hpp"
#include "policies/hpa/limits.hpp"

// Puts an evaluation's figures into words.
namespace bellows::hpa {

// "cpu", "memory of container app", "hits of Service web".
[[nodiscard]] std::string name_of(const MetricSource& source);
// "1 replica", "3 replicas".
[[nodiscard]] std::string replicas_text(std::int64_t count);
// "cpu is at 84% against a target of 80%".
[[nodiscard]] std::string reading_text(const Assessment& valid);

// The reading, the proposal and where the next steps lie; or why the metric failed, under upstream's reason.
[[nodiscard]] Step explain_metric(const Assessment& assessment, const Position& at);
// Which metrics tolerance holds, and the field to change. It has no clock time, so that it can stand in a status.
[[nodiscard]] std::string explain_tolerance(std::span<const Assessment> metrics, std::int32_t without_tolerance,
                                            const Position& at);
[[nodiscard]] std::string_view explain_difference(std::string_view reason);

}  // namespace bellows::hpa
