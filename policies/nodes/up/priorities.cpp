#include "policies/nodes/up/priorities.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include <fmt/core.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include "api/text.hpp"

namespace bellows::nodes {
namespace {

constexpr std::size_t max_bytes = std::size_t{64} * 1024;
constexpr std::size_t max_patterns = 1000;
constexpr std::int64_t max_memory_per_pattern = std::int64_t{256} * 1024;

using Patterns = std::map<std::int64_t, std::vector<std::string>, std::greater<>>;

// An alias is a reference until it is walked, so counting on the way bounds what aliases can expand to.
Result<Patterns> read_patterns(const YAML::Node& document) {
  if (document.IsNull()) {
    return failure("it is empty");
  }
  if (!document.IsMap()) {
    return failure("it must map whole numbers to lists of patterns");
  }
  Patterns patterns;
  std::size_t count = 0;
  std::size_t bytes = 0;
  for (const auto& entry : document) {
    const int line = entry.first.Mark().line + 1;
    std::int64_t priority = 0;
    if (!YAML::convert<std::int64_t>::decode(entry.first, priority)) {
      return failure(fmt::format("line {}: \"{}\" is not a whole number", line, printable(entry.first.Scalar(), 100)));
    }
    if (!entry.second.IsSequence() && !entry.second.IsNull()) {
      return failure(fmt::format("line {}: priority {} must have a list of patterns", line, priority));
    }
    std::vector<std::string> listed;
    for (const YAML::Node& item : entry.second) {
      if (!item.IsScalar()) {
        return failure(fmt::format("line {}: each pattern of priority {} must be text", line, priority));
      }
      bytes += item.Scalar().size();
      if (++count > max_patterns || bytes > max_bytes) {
        return failure(
            fmt::format("with aliases expanded, it has more than {} patterns or {} bytes", max_patterns, max_bytes));
      }
      listed.push_back(item.Scalar());
    }
    patterns[priority] = std::move(listed);
  }
  return patterns;
}

Result<Patterns> read_yaml(const std::string& text) {
  if (text.size() > max_bytes) {
    return failure(fmt::format("it is larger than {} bytes", max_bytes));
  }
  try {
    return read_patterns(YAML::Load(text));
  } catch (const YAML::Exception& error) {
    return failure(fmt::format("line {}: {}", error.mark.line + 1, printable(error.msg, 100)));
  }
}

Result<std::vector<Priorities::Rule>> compile(const Patterns& patterns) {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(max_memory_per_pattern);
  std::vector<Priorities::Rule> rules;
  for (const auto& [priority, listed] : patterns) {
    for (const std::string& text : listed) {
      auto pattern = std::make_shared<const RE2>(text, options);
      if (!pattern->ok()) {
        return failure(fmt::format("the pattern \"{}\" of priority {} does not compile: {}", printable(text, 100),
                                   priority, printable(pattern->error(), 100)));
      }
      rules.push_back({priority, std::move(pattern)});
    }
  }
  return rules;
}

Result<std::vector<Priorities::Rule>> parse(const ConfigMap& config_map) {
  if (!config_map.usable()) {
    return failure(*config_map.defect);
  }
  const auto found = config_map.data.find("priorities");
  if (found == config_map.data.end()) {
    return failure("data.priorities is missing");
  }
  return read_yaml(found->second).and_then(compile).map_error([](const std::string& cause) {
    return "data.priorities: " + cause;
  });
}

}  // namespace

void Priorities::update(const ConfigMapPtr& config_map) {
  if (config_map == source_ ||
      (config_map && source_ && config_map->data == source_->data && config_map->defect == source_->defect)) {
    return;
  }
  *this = {};
  source_ = config_map;
  if (!source_) {
    return;
  }
  if (Result<std::vector<Rule>> rules = parse(*source_)) {
    rules_ = std::move(*rules);
  } else {
    defect_ = std::move(rules.error());
  }
}

std::optional<std::int64_t> Priorities::of(std::string_view group_id) const {
  const re2::StringPiece text(group_id.data(), group_id.size());
  const auto found =
      std::ranges::find_if(rules_, [&](const Rule& rule) { return RE2::PartialMatch(text, *rule.pattern); });
  return found == rules_.end() ? std::nullopt : std::optional(found->priority);
}

}  // namespace bellows::nodes
