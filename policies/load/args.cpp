#include "policies/load/args.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "api/text.hpp"

namespace bellows::load {
namespace {

constexpr std::size_t max_name_bytes = 100;

// An object that refuses the fields that nobody has asked it for.
class Fields {
 public:
  explicit Fields(Json json) : json_(json) {}

  Json operator[](std::string_view name) {
    known_.insert(name);
    return json_[name];
  }

  void refuse_others() const {
    for (const auto& [name, value] : json_.fields()) {
      if (!known_.contains(name)) {
        const std::string parent = json_.path();
        throw DecodeError(parent + (parent.empty() ? "" : ".") + printable(name, max_name_bytes), "unknown field");
      }
    }
  }

 private:
  Json json_;
  std::set<std::string_view> known_;
};

Usage decode_percentages(Json json, std::int32_t min, std::int32_t max = 100) {
  Usage percentages;
  for (const auto& [resource, value] : json.fields()) {
    percentages[resource] = json.required(resource).int32_in(min, max).value_or(0);
  }
  return percentages;
}

Duration decode_seconds(Json json, std::int32_t min, Duration fallback = {}) {
  const std::optional<std::int32_t> seconds = json.int32_in(min);
  return seconds ? std::chrono::seconds(*seconds) : fallback;
}

std::optional<Statistic> decode_statistic(Json type, Json duration) {
  // YAML makes a number of a bare 0.
  const Result<Duration> length = !duration || duration.dump() == "0" ? Duration{} : parse_duration(duration.text());
  if (!length || *length < 0s) {
    duration.fail(length ? "must not be negative" : length.error());
  }
  if (type.text().empty()) {
    return std::nullopt;
  }
  const std::optional<Aggregation> aggregation = parse_aggregation(type.text());
  if (!aggregation) {
    type.fail(fmt::format("must be one of {}", fmt::join(aggregation_names, ", ")));
  }
  return Statistic{*aggregation, *length};
}

// One source of thresholds: the arguments, or a node's annotation.
struct ThresholdParts {
  Usage usage;
  Usage prod;
  Usage aggregated;
  std::optional<Statistic> statistic;

  ThresholdParts(Fields& top, Fields& block, std::int32_t max)
      : usage(decode_percentages(top["usageThresholds"], 0, max)),
        prod(decode_percentages(top["prodUsageThresholds"], 0, max)),
        aggregated(decode_percentages(block["usageThresholds"], 0, max)),
        statistic(decode_statistic(block["usageAggregationType"], block["usageAggregatedDuration"])) {}

  // Each part that is given replaces the whole of its counterpart.
  [[nodiscard]] Thresholds over(Thresholds base, const Args& args) const {
    if (statistic && !aggregated.empty()) {
      base.usage = args.amounts(aggregated);
      base.statistic = statistic;
    } else if (!base.statistic && !usage.empty()) {
      base.usage = args.amounts(usage);
    }
    if (!prod.empty()) {
      base.prod = args.amounts(prod);
    }
    return base;
  }
};

const Usage& default_thresholds() {
  static const Usage percentages{{"cpu", 65}, {"memory", 95}};
  return percentages;
}

const Usage& default_weights() {
  static const Usage weights{{"cpu", 1}, {"memory", 1}};
  return weights;
}

Usage with_default_factors(const Usage& given) {
  Usage factors{{"cpu", 85}, {"memory", 70}};
  for (const auto& [resource, factor] : given) {
    factors[resource] = factor;
  }
  return factors;
}

std::vector<std::string> tracked(Json supported, std::initializer_list<const Usage*> maps) {
  std::set<std::string> names;
  for (const Json name : supported.items()) {
    names.insert(name.string());
  }
  for (const Usage* map : maps) {
    for (const auto& [name, value] : *map) {
      names.insert(name);
    }
  }
  if (names.size() > max_resources) {
    throw DecodeError("supportedResources", fmt::format("with the thresholds, weights and factors this names {} "
                                                        "resources, and at most {} can be tracked",
                                                        names.size(), max_resources));
  }
  return {names.begin(), names.end()};
}

Args decode_args(Json json) {
  Fields top(json);
  Fields aggregated(top["aggregated"]);
  // There is one estimator, and Koordinator takes any other name to mean it.
  for (const std::string_view ignored : {"apiVersion", "kind", "estimator"}) {
    std::ignore = top[ignored].text();
  }
  Args args;
  args.filter_expired = top["filterExpiredNodeMetrics"].boolean().value_or(args.filter_expired);
  args.schedule_when_expired = top["enableScheduleWhenNodeMetricsExpired"].boolean().value_or(false);
  args.expiration = decode_seconds(top["nodeMetricExpirationSeconds"], 1, args.expiration);
  args.prod_includes_system = top["prodUsageIncludeSys"].boolean().value_or(false);
  args.score_by_prod_usage = top["scoreAccordingProdUsage"].boolean().value_or(false);
  args.score_statistic = decode_statistic(aggregated["scoreAggregationType"], aggregated["scoreAggregatedDuration"]);
  args.dominant_weight = top["dominantResourceWeight"].int32_in(0, 100).value_or(0);
  args.pods_may_customize = top["allowCustomizeEstimation"].boolean().value_or(false);
  args.estimated_after_scheduled = decode_seconds(top["estimatedSecondsAfterPodScheduled"], 0);
  args.estimated_after_initialized = decode_seconds(top["estimatedSecondsAfterInitialized"], 0);
  for (const Json name : top["schedulerNames"].items()) {
    if (name.text().empty()) {
      name.fail("must not be empty");
    }
    args.scheduler_names.push_back(name.string());
  }

  const ThresholdParts thresholds(top, aggregated, 100);
  const Usage weights = decode_percentages(top["resourceWeights"], 1);
  const Usage factors = with_default_factors(decode_percentages(top["estimatedScalingFactors"], 1));
  args.resources = tracked(top["supportedResources"],
                           {&thresholds.usage, &thresholds.prod, &thresholds.aggregated, &weights, &factors});
  top.refuse_others();
  aggregated.refuse_others();
  for (const auto& [resource, weight] : weights) {
    if (factors.find(resource) == nullptr) {
      top["resourceWeights"][resource].fail("needs an entry in estimatedScalingFactors");
    }
  }
  args.thresholds = thresholds.over({.usage = args.amounts(default_thresholds())}, args);
  args.weights = args.amounts(weights.empty() && args.dominant_weight == 0 ? default_weights() : weights);
  args.factors = args.amounts(factors);
  return args;
}

}  // namespace

Args::Args()
    : thresholds{.usage = amounts(default_thresholds())},
      weights(amounts(default_weights())),
      factors(amounts(with_default_factors({}))) {}

Result<Args> Args::decode(Json json) {
  try {
    return decode_args(json);
  } catch (const DecodeError& error) {
    return failure(error.what());
  }
}

Amounts Args::amounts(const Usage& usage) const {
  Amounts result;
  for (std::size_t at = 0; at < resources.size(); ++at) {
    if (const std::int64_t* amount = usage.find(resources[at])) {
      result[at] = std::clamp<std::int64_t>(*amount, 0, max_amount);
    }
  }
  return result;
}

Result<Thresholds> Args::thresholds_under(const std::string& annotation) const {
  return decode_json(annotation, [this](Json json) {
    Fields top(json);
    Fields aggregated(top["aggregatedUsage"]);
    return ThresholdParts(top, aggregated, INT32_MAX).over(thresholds, *this);
  });
}

}  // namespace bellows::load
