#include "model/write.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

namespace bellows {

Write Write::scale(const Scale& scale, std::int32_t replicas) {
  return {.verb = Verb::Replace,
          .urgency = Urgency::Scale,
          .path = scale.path,
          .body = scale.encode(replicas),
          .guarded = true};
}

Write Write::status(const Object& object, boost::json::value status) {
  boost::json::object patch;
  patch["metadata"].emplace_object()["resourceVersion"] = object.resource_version;
  patch["status"] = std::move(status);
  return {.verb = Verb::MergePatch,
          .urgency = Urgency::Status,
          .path = object.path("status"),
          .body = boost::json::serialize(patch),
          .guarded = true};
}

}  // namespace bellows
