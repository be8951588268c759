#include "cli/plan/file_source.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "policies/nodes/cluster_api/provider.hpp"

namespace bellows::cli {
namespace {

std::string group_of(std::string_view api_version) {
  const std::size_t slash = api_version.find('/');
  return std::string(slash == std::string_view::npos ? "" : api_version.substr(0, slash));
}

std::string selector_of(Json json) {
  if (const Json reported = json["status"]["selector"]; reported.is_text()) {
    return reported.string();
  }
  const Json selector = json["spec"]["selector"];
  if (selector["matchLabels"] || selector["matchExpressions"]) {
    return Selector::decode(selector).text();
  }
  std::vector<Requirement> plain;  // As a ReplicationController has it.
  for (const auto& [key, value] : selector.fields()) {
    plain.push_back({.key = std::string(key), .values = {value.string()}});
  }
  return Selector(std::move(plain)).text();
}

// A file does not say where a kind's scale subresource looks, so this looks where nearly all of them do.
Result<Scale> usual_scale(Json json) {
  try {
    return Scale{.replicas = json["spec"].required("replicas").int32().value_or(0),
                 .observed = json["status"]["replicas"].int32().value_or(0),
                 .selector = selector_of(json)};
  } catch (const DecodeError& error) {
    return failure(error.what());
  }
}

}  // namespace

FileSource::FileSource(const RunOptions& options)
    : namespaces_(options.watch_namespaces.begin(), options.watch_namespaces.end()) {
  const std::vector<Kind> of_cluster_api = nodes::ClusterApiProvider::kinds();
  for (int index = 0; index <= static_cast<int>(Kind::NodeMetric); ++index) {
    const auto kind = static_cast<Kind>(index);
    const Resource& resource = resource_of(kind);
    const bool moved = std::ranges::count(of_cluster_api, kind) > 0;
    kinds_.emplace(GroupKind{moved ? options.nodes.cluster_api.group : resource.group, resource.kind}, kind);
  }
}

void FileSource::add(std::string_view api_version, std::string_view kind, Json json) {
  GroupKind type{group_of(api_version), kind};
  if (metrics_.add(type.first, kind, json)) {
    return;
  }
  const auto cached = kinds_.find(type);
  if (cached == kinds_.end()) {
    // Only a workload or an infrastructure template can be asked for, and neither is in the core group.
    const Json metadata = json["metadata"];
    if (!type.first.empty() && metadata.is_object() && metadata["name"].is_text()) {
      const std::string ns = metadata["namespace"] ? metadata["namespace"].string() : "default";
      const Key key{std::move(type), {ns, metadata["name"].string()}};
      others_.insert_or_assign(key, json.dump());
      scales_.insert_or_assign(key, usual_scale(json));
    }
    return;
  }
  const ObjectPtr object = decoder_.decode(cached->second, json);
  if (!namespaces_.empty() && !object->ns.empty() && !namespaces_.contains(object->ns)) {
    return;
  }
  added_[object->kind].insert_or_assign(object->key(), object);
  if (json["spec"].is_object() && json["spec"]["replicas"]) {
    scales_.insert_or_assign({std::move(type), object->key()}, usual_scale(json));
  }
}

const Changes& FileSource::objects(Kind kind) {
  const auto [entry, fresh] = listed_.try_emplace(kind);
  Changes& changes = entry->second;
  if (fresh) {
    changes = {.kind = kind, .state = added_.contains(kind) ? CacheState::Live : CacheState::Absent, .synced = true};
    for (const auto& [key, object] : added_[kind]) {
      changes.items.push_back({.after = object});
    }
    added_.erase(kind);
  }
  return changes;
}

FileSource::Key FileSource::key_of(const std::string& ns, const ObjectReference& reference) {
  return {{group_of(reference.api_version), reference.kind}, {ns, reference.name}};
}

Result<std::string> FileSource::object(const std::string& ns, const ObjectReference& reference) {
  const auto found = others_.find(key_of(ns, reference));
  if (found == others_.end()) {
    return failure(fmt::format("the files hold no {} {}/{}", reference.kind, ns, reference.name));
  }
  return found->second;
}

Result<Scale> FileSource::scale(const hpa::View& view, const Autoscaler& autoscaler) {
  const ObjectReference& target = autoscaler.spec->target;
  const std::optional<Kind> kind = hpa::View::cached_kind(target);
  if (const WorkloadPtr workload = kind ? view.workload(*kind, {autoscaler.ns, target.name}) : nullptr) {
    return workload->usable() ? Result<Scale>(workload->scale()) : failure(*workload->defect);
  }
  const auto found = scales_.find(key_of(autoscaler.ns, target));
  return found == scales_.end() ? failure("the files do not hold it") : found->second;
}

std::vector<Result<Scale>> FileSource::scales(const std::shared_ptr<const hpa::View>& view,
                                              const std::vector<AutoscalerPtr>& autoscalers) {
  std::vector<Result<Scale>> answers;
  answers.reserve(autoscalers.size());
  for (const AutoscalerPtr& autoscaler : autoscalers) {
    answers.push_back(scale(*view, *autoscaler));
  }
  return answers;
}

std::vector<hpa::Fetched> FileSource::readings(const std::shared_ptr<const hpa::View>& view,
                                               const std::vector<MetricWish>& wishes) {
  std::vector<hpa::Fetched> answers;
  answers.reserve(wishes.size());
  for (const MetricWish& wish : wishes) {
    answers.push_back(metrics_.read(*view, wish.query));
  }
  return answers;
}

}  // namespace bellows::cli
