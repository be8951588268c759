#include "cli/plan/release.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "cli/run_options.hpp"

namespace bellows::cli {
namespace {

std::string first_name(const Flag& flag) { return flag.names.substr(0, flag.names.find(',')); }

// As the kubelet does, for the variables whose values the Deployment itself tells.
std::string with_variables(std::string argument, Json container, const std::string& ns) {
  for (const Json variable : container["env"].items()) {
    const bool is_namespace = variable["valueFrom"]["fieldRef"]["fieldPath"].text() == "metadata.namespace";
    if (is_namespace || variable["value"]) {
      boost::replace_all(argument, "$(" + variable["name"].string() + ")",
                         is_namespace ? ns : variable["value"].string());
    }
  }
  return argument;
}

// `run` has no positional arguments, so a word that is no flag is the value of the flag before it.
std::vector<Release::Argument> pair_up(const std::vector<std::string>& words) {
  std::vector<Release::Argument> arguments;
  bool awaits_value = false;
  for (const std::string& word : words) {
    if (word.starts_with("--") || word.starts_with("-v")) {
      const std::size_t equals = word.find('=');
      awaits_value = equals == std::string::npos;
      arguments.push_back({word.substr(0, equals), awaits_value ? "true" : word.substr(equals + 1)});
    } else if (std::exchange(awaits_value, false)) {
      arguments.back().value = word;
    }
  }
  return arguments;
}

// Whoever can edit a Deployment chooses these values, and they are meant for a pod. So only types that cannot lead to a
// file or a server are taken, and a new type is not until it is listed here.
bool is_plain_setting(const Flag& flag) {
  static constexpr std::array<std::string_view, 16> types{"",
                                                          "BUDGET",
                                                          "INTEGER",
                                                          "NUMBER",
                                                          "DURATION",
                                                          "NAME",
                                                          "NAME,...",
                                                          "PRIORITY:SECONDS,...",
                                                          "KEY",
                                                          "PREFIX",
                                                          "MIN:MAX",
                                                          "TYPE:MIN:MAX",
                                                          "TEXT",
                                                          "KEY=VALUE",
                                                          "clusterapi:KEY=VALUE,...",
                                                          "NAME=NAMESPACE,..."};
  const std::string& type = flag.value.type;
  const bool choice = std::ranges::none_of(type, [](char each) { return each >= 'A' && each <= 'Z'; });
  return (choice || std::ranges::count(types, type) > 0) && flag.names != "--context" &&
         flag.names != "--clusterapi-cloud-config-authoritative";
}

// The rate limits are those of the release's own client.
bool bears_on_no_decision(const Flag& flag) {
  return flag.names.starts_with("--kube-api-") || flag.help.starts_with("No effect");
}

// A policy's setting may be a secret.
std::string shown(const std::string& flag, const std::string& value) {
  return flag + "=" + (flag == "--policy-setting" ? value.substr(0, value.find('=')) + "=..." : value);
}

}  // namespace

std::optional<Release> Release::decode(Json deployment) {
  const ObjectKey key{deployment["metadata"]["namespace"].string(), deployment["metadata"]["name"].string()};
  for (const Json container : deployment["spec"]["template"]["spec"]["containers"].items()) {
    std::vector<std::string> words = container["command"].strings();
    std::ranges::move(container["args"].strings(), std::back_inserter(words));
    const auto run = std::ranges::find(words, "run");
    if (container["name"].text() != "bellows" || run == words.end()) {
      continue;
    }
    words.erase(words.begin(), run + 1);
    for (std::string& word : words) {
      word = with_variables(word, container, key.ns);
    }
    Release release{key, pair_up(words)};
    if (std::ranges::count(release.arguments, "--namespace", &Argument::flag) == 0) {
      release.arguments.push_back({"--namespace", key.ns});
    }
    return release;
  }
  return std::nullopt;
}

bool Release::covers(const std::vector<std::string>& namespaces) const {
  std::set<std::string_view> watched;
  for (const auto& [flag, value] : arguments) {
    if (flag == "--kubeconfig" && !value.empty()) {
      return false;
    }
    if (flag == "--watch-namespaces") {
      std::ranges::copy(split_list(value), std::inserter(watched, watched.end()));
    }
  }
  return watched.empty() ||
         std::ranges::all_of(namespaces, [&watched](const std::string& ns) { return watched.contains(ns); });
}

Result<void> ReleaseFlags::set_release(std::string_view text) {
  wanted_ = text != "none";
  named_.reset();
  if (text == "none" || text == "auto") {
    return {};
  }
  ObjectKey key;
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos || !object_name(key.ns).set(text.substr(0, slash)) ||
      !object_name(key.name).set(text.substr(slash + 1))) {
    return failure(fmt::format("\"{}\" is not auto, none or the NAMESPACE/NAME of a Deployment", text));
  }
  named_ = std::move(key);
  return {};
}

std::vector<FlagGroup> ReleaseFlags::attach(std::vector<FlagGroup> groups) {
  for (FlagGroup& group : groups) {
    for (Flag& flag : group.flags) {
      flags_.push_back(flag);
      flag.value.set = [this, name = first_name(flag), set = std::move(flag.value.set)](std::string_view value) {
        given_.insert(name);
        return set(value);
      };
    }
  }
  groups.front().flags.push_back(
      {"--release",
       {"NAMESPACE/NAME", "auto", [this](std::string_view text) { return set_release(text); }},
       "The Deployment of the installed Bellows whose flags apply to a live cluster, or auto to find it, or none"});
  return groups;
}

std::vector<std::string> ReleaseFlags::take(const Release& release, bool with_namespaces) {
  // A value is tried on these first, because a setter that refuses one may have changed its setting already.
  RunOptions trial;
  std::map<std::string, Flag> of_run;
  for (const FlagGroup& group : trial.flags()) {
    for (const Flag& flag : group.flags) {
      for (const std::string_view name : split_list(flag.names)) {
        of_run.emplace(name, flag);
      }
    }
  }
  std::vector<std::string> taken;
  std::map<std::string_view, std::set<std::string>> left;  // By the cause.
  for (const auto& [spelling, value] : release.arguments) {
    const auto known = of_run.find(spelling);
    if (known == of_run.end()) {
      left["this version does not have them"].insert(spelling);
      continue;
    }
    const Flag& flag = known->second;
    const std::string name = spelling == "--namespace" ? "--lease-namespace" : first_name(flag);
    const auto own = std::ranges::find(flags_, name, first_name);
    if (own == flags_.end() || bears_on_no_decision(flag) || (!with_namespaces && name == "--watch-namespaces")) {
      continue;
    }
    if (given(name)) {
      left["you gave your own"].insert(name);
    } else if (!is_plain_setting(flag)) {
      left["they name files, servers or credentials"].insert(name);
    } else if (value.find("$(") != std::string::npos || !flag.value.set(value) || !own->value.set(value)) {
      left["their values cannot be used here"].insert(name);
    } else {
      taken.push_back(shown(name, value));
    }
  }
  const std::string whose = "the installed release " + release.deployment.text();
  std::vector<std::string> notes{
      taken.empty() ? fmt::format("No flag was taken from {}.", whose)
                    : fmt::format("These flags were taken from {}: {}. To take none, add --release=none.", whose,
                                  fmt::join(taken, " "))};
  for (const auto& [cause, names] : left) {
    notes.push_back(fmt::format("Not taken, because {}: {}.", cause, fmt::join(names, ", ")));
  }
  return notes;
}

}  // namespace bellows::cli
