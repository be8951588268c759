#pragma once

#include <cstdint>
#include <string>

#include "api/json.hpp"
#include "runtime/net/transport.hpp"

namespace bellows {

struct ApiError {
  enum class Kind : std::uint8_t {
    Unreachable,  // Nothing was sent.
    NotLeading,   // Nothing was sent: the write's term is over, or this is a dry run.
    Interrupted,  // A reset or a timeout. A write may have been applied.
    Server,       // 5xx. A write may have been applied.
    Invalid,      // The same bytes will fail again.
    Unauthorized,
    Forbidden,
    NotFound,  // The object, or its whole resource.
    Conflict,
    AlreadyExists,
    Expired,
    TooManyRequests,
  };

  Kind kind;
  int code = 0;  // 0 if no answer came.
  std::string message;

  [[nodiscard]] bool outcome_unknown() const { return kind == Kind::Interrupted || kind == Kind::Server; }
  // The object has changed or gone since the version that a write was made on.
  [[nodiscard]] bool outdated() const { return kind == Kind::Conflict || kind == Kind::NotFound; }
  // A 404 also comes while a resource is not served for a moment, and then no next version of the object follows.
  [[nodiscard]] bool next_version_follows() const { return kind == Kind::Conflict; }

  [[nodiscard]] static ApiError from(const TransportError& error);
  // From an answer that is not 2xx, whether its body is a Status or a proxy's HTML.
  [[nodiscard]] static ApiError from(const HttpResponse& response);
  // From a Status object, as a watch's ERROR event carries. Throws DecodeError.
  [[nodiscard]] static ApiError from_status(Json status);
};

// The body of a 2xx answer.
using ApiResult = Result<std::string, ApiError>;

[[nodiscard]] ApiResult to_api_result(HttpResult result);

}  // namespace bellows
