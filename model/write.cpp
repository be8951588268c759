#include "model/write.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

namespace bellows {
namespace {

boost::json::object& metadata_of(boost::json::value& body) {
  boost::json::value& metadata = body.as_object()["metadata"];
  return metadata.is_object() ? metadata.get_object() : metadata.emplace_object();
}

}  // namespace

Write Write::scale(const Scale& scale, std::int32_t replicas) {
  return {.verb = Verb::Replace,
          .urgency = Urgency::Scale,
          .path = scale.path,
          .body = scale.encode(replicas),
          .guarded = true};
}

Write Write::status(const Object& object, boost::json::value status) {
  boost::json::object body;
  body["status"] = std::move(status);
  Write write = patch(object, std::move(body));
  write.path = object.path("status");
  return write;
}

Write Write::patch(const Object& object, boost::json::value patch) {
  metadata_of(patch)["resourceVersion"] = object.resource_version;
  return {.verb = Verb::MergePatch, .path = object.path(), .body = boost::json::serialize(patch), .guarded = true};
}

Write Write::create(Kind kind, const ObjectKey& key, boost::json::value body) {
  const Resource& resource = resource_of(kind);
  body.as_object()["apiVersion"] = resource.api_version();
  body.as_object()["kind"] = resource.kind;
  metadata_of(body)["name"] = key.name;
  return {.verb = Verb::Create, .path = resource.path(key.ns), .body = boost::json::serialize(body), .guarded = true};
}

Write Write::remove(const Object& object) {
  const boost::json::object options{{"preconditions", boost::json::object{{"uid", object.uid}}}};
  return {.verb = Verb::Delete, .path = object.path(), .body = boost::json::serialize(options), .guarded = true};
}

}  // namespace bellows
