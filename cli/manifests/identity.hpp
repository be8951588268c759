#pragma once

#include <string>
#include <string_view>

#include "api/json.hpp"

namespace bellows::cli {

// Empty for the core group.
[[nodiscard]] inline std::string_view group_of(std::string_view api_version) {
  const std::size_t slash = api_version.find('/');
  return api_version.substr(0, slash == std::string_view::npos ? 0 : slash);
}

// "Pod shop/web-0: spec.priority: expected an integer", with as much of the name as the object has.
[[nodiscard]] inline std::string about(std::string_view kind, Json object, std::string_view fault) {
  std::string text(kind);
  if (object.is_object() && object["metadata"].is_object() && object["metadata"]["name"].is_text()) {
    const Json ns = object["metadata"]["namespace"];
    text += " " + (ns.is_text() ? ns.string() + "/" : "") + object["metadata"]["name"].string();
  }
  return text.append(text.empty() ? "" : ": ").append(fault);
}

}  // namespace bellows::cli
