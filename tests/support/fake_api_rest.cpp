#include <algorithm>
#include <limits>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "api/labels.hpp"
#include "tests/support/fake_api_store.hpp"

namespace bellows::test {
namespace {

namespace json = boost::json;

json::value at(const json::value& value, std::string_view pointer) {
  json::error_code absent;
  const json::value* found = value.find_pointer(pointer, absent);
  return found == nullptr ? json::value() : *found;
}

std::string text_at(const json::value& value, std::string_view pointer) {
  const json::value found = at(value, pointer);
  return found.is_string() ? std::string(found.get_string()) : "";
}

std::string path_of(const ApiRoute& route) { return route.served.resource.path(route.ns, route.name); }

std::string subject_of(const ApiRoute& route) {
  return fmt::format("{} \"{}\"", route.served.resource.qualified_name(), route.name);
}

json::value with_status_of(json::value object, const json::value& source) {
  object.as_object().erase("status");
  if (const json::value status = at(source, "/status"); !status.is_null()) {
    object.as_object()["status"] = status;
  }
  return object;
}

std::string selector_of(const json::value& object) {
  const json::value labels = at(object, "/spec/selector/matchLabels");
  if (!labels.is_object()) {
    return text_at(object, "/status/selector");
  }
  std::string selector;
  for (const json::key_value_pair& label : labels.get_object()) {
    selector += fmt::format("{}{}={}", selector.empty() ? "" : ",", label.key_c_str(), text_at(label.value(), ""));
  }
  return selector;
}

json::value scale_of(const json::value& object) {
  json::object spec;
  if (const json::value wanted = at(object, "/spec/replicas"); !wanted.is_null() && wanted != 0) {
    spec["replicas"] = wanted;
  }
  const json::value running = at(object, "/status/replicas");
  json::object status{{"replicas", running.is_null() ? json::value(0) : running}};
  if (const std::string selector = selector_of(object); !selector.empty()) {
    status["selector"] = selector;
  }
  json::object metadata = object.at("metadata").as_object();
  metadata.erase("generation");
  metadata.erase("labels");
  return {
      {"kind", "Scale"}, {"apiVersion", "autoscaling/v1"}, {"metadata", metadata}, {"spec", spec}, {"status", status}};
}

// The stored object as this route shows it.
std::string view_of(const FakeStore& store, const ApiRoute& route) {
  const std::string stored = store.get(path_of(route)).value();
  return route.subresource == "scale" ? json::serialize(scale_of(json::parse(stored))) : stored;
}

std::optional<HttpResponse> conflict(const ApiRoute& route, const json::value& stored, const json::value& expected) {
  for (const std::string field : {"/uid", "/resourceVersion"}) {
    const std::string wanted = text_at(expected, field);
    if (!wanted.empty() && wanted != text_at(stored, "/metadata" + field)) {
      return status_response(409, "Conflict",
                             fmt::format("Operation cannot be fulfilled on {}: its {} is not {}", subject_of(route),
                                         field.substr(1), wanted));
    }
  }
  return std::nullopt;
}

// A continue token is the list's version, a space, and the last key given.
HttpResponse list(const FakeStore& store, const ApiRoute& route, const ApiRequest& request) {
  const std::string field = request.parameter("fieldSelector");
  const bool by_node = field.starts_with("spec.nodeName=");
  if (!field.empty() && !by_node && !field.starts_with("metadata.name=")) {
    return status_response(400, "BadRequest",
                           "the fake API server selects by no field but metadata.name and spec.nodeName");
  }
  const auto has_field = [&](const std::string& key, const std::string& object) {
    return by_node ? field == "spec.nodeName=" + text_at(json::parse(object), "/spec/nodeName") : request.selects(key);
  };
  const std::string token = request.parameter("continue");
  const std::uint64_t version = token.empty() ? store.version() : std::stoull(token);
  if (store.compacted(version)) {
    return status_response(410, "Expired", "the continue token is too old");
  }
  const std::size_t limit = request.query.contains("limit") ? std::stoull(request.parameter("limit"))
                                                            : std::numeric_limits<std::size_t>::max();

  const Selector selector = Selector::parse(request.parameter("labelSelector")).value();
  const auto selected = [&selector](Json object) {
    return selector.matches(decode_labels(object["metadata"]["labels"]));
  };

  std::string last_key = token.substr(token.find(' ') + 1);
  std::string items;
  std::size_t count = 0;
  json::object metadata{{"resourceVersion", std::to_string(version)}};
  for (const auto& [key, object] : store.objects_at(version, route.prefix())) {
    if (key <= last_key || !has_field(key, object) || (!selector.empty() && !decode_json(object, selected).value())) {
      continue;
    }
    if (count++ == limit) {
      metadata["continue"] = fmt::format("{} {}", version, last_key);
      break;
    }
    items += (items.empty() ? "" : ",") + object;
    last_key = key;
  }
  const Resource& resource = route.served.resource;
  return json_response(fmt::format(R"({{"kind":"{}List","apiVersion":"{}","metadata":{},"items":[{}]}})", resource.kind,
                                   resource.api_version(), json::serialize(metadata), items));
}

HttpResponse create(FakeStore& store, ApiRoute route, const json::value& body) {
  route.name = text_at(body, "/metadata/name");
  if (!valid_path_segment(route.name)) {
    return status_response(422, "Invalid", "metadata.name: a valid name is required");
  }
  if (store.get(path_of(route))) {
    return status_response(409, "AlreadyExists", subject_of(route) + " already exists");
  }
  store.put(path_of(route), merge_patch(json::serialize(route.served.has_status ? with_status_of(body, {}) : body),
                                        R"({"metadata":{"uid":null,"creationTimestamp":null}})"));
  return json_response(view_of(store, route), 201);
}

HttpResponse update(FakeStore& store, const ApiRoute& route, const json::value& proposed) {
  if (text_at(proposed, "/metadata/name") != route.name) {
    return status_response(400, "BadRequest", "the name of the object does not match the name on the URL");
  }
  const std::string path = path_of(route);
  const json::value stored = json::parse(store.get(path).value());
  if (const std::optional<HttpResponse> refusal = conflict(route, stored, proposed.at("metadata"))) {
    return *refusal;
  }
  if (route.subresource == "scale") {
    const json::value replicas = at(proposed, "/spec/replicas");
    store.patch(path, fmt::format(R"({{"spec":{{"replicas":{}}}}})", replicas.is_null() ? 0 : replicas.as_int64()));
  } else if (route.subresource == "status") {
    store.put(path, json::serialize(with_status_of(stored, proposed)));
  } else {
    store.put(path, json::serialize(route.served.has_status ? with_status_of(proposed, stored) : proposed));
  }
  return json_response(view_of(store, route));
}

HttpResponse remove(FakeStore& store, const ApiRoute& route, const json::value& options) {
  const std::string stored = view_of(store, route);
  if (const std::optional<HttpResponse> refusal = conflict(route, json::parse(stored), at(options, "/preconditions"))) {
    return *refusal;
  }
  store.remove(path_of(route));
  return json_response(stored);
}

bool has_subresource(const ApiRoute& route) {
  return route.subresource.empty() || (route.subresource == "status" && route.served.has_status) ||
         (route.subresource == "scale" && route.served.has_scale);
}

HttpResponse method_not_allowed() {
  return status_response(405, "MethodNotAllowed", "the server does not allow this method on the requested resource");
}

void describe(const ServedResource& served, json::array& resources) {
  const auto add = [&](const std::string& suffix, const std::string& kind) {
    resources.push_back(json::object{
        {"name", served.resource.plural + suffix}, {"namespaced", served.resource.namespaced}, {"kind", kind}});
  };
  add("", served.resource.kind);
  if (served.has_scale) {
    add("/scale", "Scale");
  }
  if (served.has_status) {
    add("/status", served.resource.kind);
  }
}

}  // namespace

HttpResponse no_such_resource() {
  return status_response(404, "NotFound", "the server could not find the requested resource");
}

HttpResponse answer_rest(FakeStore& store, const ApiRoute& route, const ApiRequest& request) {
  json::error_code error;
  const json::value body = json::parse(request.body.empty() ? "{}" : request.body, error);
  if (!body.is_object()) {
    return status_response(400, "BadRequest", "the body is not a JSON object");
  }
  if (route.name.empty()) {
    if (request.method == Method::Post) {
      return create(store, route, body);
    }
    return request.method == Method::Get ? list(store, route, request) : method_not_allowed();
  }
  if (!has_subresource(route)) {
    return no_such_resource();
  }
  if (!store.get(path_of(route))) {
    return status_response(404, "NotFound", subject_of(route) + " not found");
  }
  switch (request.method) {
    case Method::Get:
      return json_response(view_of(store, route));
    case Method::Put:
      return update(store, route, body);
    case Method::Patch:
      return request.content_type == "application/merge-patch+json"
                 ? update(store, route, json::parse(merge_patch(view_of(store, route), request.body)))
                 : status_response(415, "UnsupportedMediaType", "the fake API server takes merge patches only");
    case Method::Delete:
      return route.subresource.empty() ? remove(store, route, body) : method_not_allowed();
    case Method::Post:
      break;
  }
  return method_not_allowed();
}

std::optional<HttpResponse> answer_discovery(const FakeStore& store, const std::string& path) {
  json::array versions;
  json::array resources;
  for (const ServedResource& served : store.served()) {
    const Resource& resource = served.resource;
    const json::value version{{"groupVersion", resource.api_version()}, {"version", resource.version}};
    if (path == "/apis/" + resource.group && std::ranges::count(versions, version) == 0) {
      versions.push_back(version);
    } else if (path == Resource{resource.group, resource.version}.path()) {
      describe(served, resources);
    }
  }
  if (!versions.empty()) {
    return json_response(json::serialize(
        json::object{{"kind", "APIGroup"}, {"versions", versions}, {"preferredVersion", versions.front()}}));
  }
  if (!resources.empty()) {
    return json_response(json::serialize(json::object{{"kind", "APIResourceList"}, {"resources", resources}}));
  }
  return std::nullopt;
}

}  // namespace bellows::test
