#include "informers/wire_reader.hpp"

#include "api/text.hpp"
#include "informers/watch_framer.hpp"
#include "runtime/log.hpp"

namespace bellows {
namespace {

tl::unexpected<ApiError> unreadable(std::string_view what, std::string_view cause) {
  return failure(ApiError{ApiError::Kind::Invalid, 200, fmt::format("{} cannot be read: {}", what, cause)});
}

// Without a version a watch would start from anywhere, and a proxy's `{}` would pass for an empty list.
std::string version_of(Json json) {
  const Json version = json.required("metadata").required("resourceVersion");
  if (version.text().empty()) {
    version.fail("is empty");
  }
  return version.string();
}

}  // namespace

Result<ListPage, ApiError> WireReader::page(const std::string& body) {
  // A parser of its own, whose buffers go with it.
  Result<ListPage> page = decode_json(body, [this](Json list) {
    ListPage read{.resource_version = version_of(list), .continue_token = list["metadata"]["continue"].string()};
    for (const Json item : list["items"].items()) {
      if (ObjectPtr decoded = object(item)) {
        read.objects.push_back(std::move(decoded));
      }
    }
    return read;
  });
  if (!page) {
    return unreadable("a page", page.error());
  }
  return std::move(*page);
}

Result<WatchEvent, ApiError> WireReader::event(std::string_view line) {
  Result<WatchEvent, ApiError> event;
  try {
    event = parse_event(line);
  } catch (const DecodeError& error) {
    event = unreadable("an event", error.what());
  }
  if (line.size() > WatchFramer::ordinary_bytes) {
    event_parser_ = JsonParser();
  }
  return event;
}

Result<WatchEvent, ApiError> WireReader::parse_event(std::string_view line) {
  const Result<Json> root = event_parser_.parse_padded(line);
  if (!root) {
    return unreadable("an event", root.error());
  }
  const std::string_view type = root->required("type").text();
  const Json body = root->required("object");
  if (type == "ERROR") {
    return failure(ApiError::from_status(body));
  }
  if (type == "BOOKMARK") {
    return WatchEvent{.resource_version = version_of(body)};
  }
  if (type != "ADDED" && type != "MODIFIED" && type != "DELETED") {
    return unreadable("an event", fmt::format("its type is \"{}\"", printable(type, 64)));
  }
  return WatchEvent{.object = object(body), .deleted = type == "DELETED", .resource_version = version_of(body)};
}

ObjectPtr WireReader::object(Json json) {
  try {
    return decoder_.decode(kind_, json);
  } catch (const DecodeError& error) {
    if (!std::exchange(nameless_reported_, true)) {
      log::warn("ignoring {} that cannot be identified: {}", resource_of(kind_).qualified_name(), error.what());
    }
    return nullptr;
  }
}

}  // namespace bellows
