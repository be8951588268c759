#include "runtime/kube/api_error.hpp"

#include <fmt/core.h>

#include "api/text.hpp"

namespace bellows {
namespace {

using enum ApiError::Kind;

ApiError::Kind classify(std::string_view reason, int code) {
  using Name = std::pair<std::string_view, ApiError::Kind>;
  for (const auto& [name, kind] : {Name{"AlreadyExists", AlreadyExists}, {"Expired", Expired}, {"Gone", Expired}}) {
    if (reason == name) {
      return kind;
    }
  }
  switch (code) {
    case 401:
      return Unauthorized;
    case 403:
      return Forbidden;
    case 404:
      return NotFound;
    case 409:
      return Conflict;
    case 410:
      return Expired;
    case 429:
      return TooManyRequests;
    default:
      return code >= 500 ? Server : Invalid;
  }
}

}  // namespace

ApiError ApiError::from(const TransportError& error) {
  switch (error.kind) {
    case TransportError::Kind::NotSent:
      return {Unreachable, 0, error.message};
    case TransportError::Kind::Withheld:
      return {NotLeading, 0, "this process does not hold the lease"};
    case TransportError::Kind::Interrupted:
      break;
  }
  return {Interrupted, 0, error.message};
}

ApiError ApiError::from(const HttpResponse& response) {
  const Result<ApiError> status = decode_json(response.body, from_status);
  if (status && status->code == response.status && !status->message.empty()) {
    return *status;
  }
  return {classify({}, response.status), response.status,
          fmt::format("HTTP {}: {}", response.status, printable(trimmed(response.body)))};
}

ApiError ApiError::from_status(Json status) {
  const int code = status["code"].int32().value_or(0);
  return {classify(status["reason"].text(), code), code, printable(status["message"].text())};
}

ApiResult to_api_result(HttpResult result) {
  if (!result) {
    return failure(ApiError::from(result.error()));
  }
  if (result->status / 100 != 2) {
    return failure(ApiError::from(*result));
  }
  return std::move(result->body);
}

}  // namespace bellows
