#pragma once

#include <optional>
#include <string>

#include <fmt/core.h>

#include "policies/load/args.hpp"
#include "tests/policies/fit/builders.hpp"

// Arguments and NodeMetrics for tests, from JSON in which ' stands for ".
namespace bellows::load::test {

// 2026-01-01T00:00:00Z
inline constexpr WallTime noon{1'767'225'600s};

inline std::string ago(Duration age) { return "'" + format_time(noon - age) + "'"; }

inline Result<Args> try_args(const std::string& members) {
  std::string json = "{" + members + "}";
  std::ranges::replace(json, '\'', '"');
  return decode_json(json, Args::decode).value();
}

inline Args args(const std::string& members = {}) { return try_args(members).value(); }

inline std::string resources(const std::string& cpu) { return "{'resources':{'cpu':'" + cpu + "'}}"; }

inline std::string row(const std::string& pod, const std::string& cpu, const std::string& priority = "koord-prod") {
  return fmt::format("{{'namespace':'default','name':'{}','priority':'{}','podUsage':{}}}", pod, priority,
                     resources(cpu));
}

struct ReportText {
  std::string node = "node";
  std::string cpu;  // Empty for no status.nodeMetric.
  std::optional<Duration> age = 0s;
  std::string more;  // Members of status.nodeMetric.
  std::string rows;
};

inline ObjectPtr report(const ReportText& text) {
  const std::string figures =
      text.cpu.empty() ? "null" : "{" + fit::test::before_more(text.more) + "'nodeUsage':" + resources(text.cpu) + "}";
  return fit::test::decoded(
      Kind::NodeMetric,
      fmt::format("{{'metadata':{{'name':'{}'}},'status':{{'updateTime':{},'nodeMetric':{},'podsMetric':[{}]}}}}",
                  text.node, text.age ? ago(*text.age) : "null", figures, text.rows));
}

// The member of a pod's status that says when it was bound.
inline std::string scheduled(Duration age) {
  return "'conditions':[{'type':'PodScheduled','status':'True','lastTransitionTime':" + ago(age) + "}]";
}

// A member of an object's annotations whose value is JSON.
inline std::string annotation(const std::string& key, const std::string& json) {
  std::string escaped;
  for (const char each : json) {
    escaped += each == '\'' ? "\\'" : std::string(1, each);
  }
  return "'" + key + "':'" + escaped + "'";
}

inline std::string thresholds(const std::string& json) {
  return annotation("scheduling.koordinator.sh/usage-thresholds", json);
}

}  // namespace bellows::load::test
