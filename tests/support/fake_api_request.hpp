#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "runtime/net/transport.hpp"

namespace bellows::test {

// A request as the fake API server sees it.
struct ApiRequest {
  std::string client;
  Method method = Method::Get;
  std::string target;
  std::string path;                          // Decoded, without the query.
  std::map<std::string, std::string> query;  // Decoded.
  std::string content_type;
  std::string body;
  Instant at{};    // When it left the client.
  int status = 0;  // What the server answered, whether or not the client heard. 0 if it has not.

  [[nodiscard]] static ApiRequest from(std::string client, const HttpRequest& request, Instant at);

  // Empty when absent.
  [[nodiscard]] std::string parameter(const std::string& name) const;
  // Whether its field selector, which can only be by metadata.name, admits the object with this key or path.
  [[nodiscard]] bool selects(std::string_view key) const;
  [[nodiscard]] bool is_watch() const { return parameter("watch") == "true"; }
};

// Picks requests. A field that is left out matches them all: `{.client = "a", .verb = Match::Verb::Write}`.
struct Match {
  enum class Verb { Any, Read, Watch, Write };  // Read is a get or a list.

  std::string client;
  Verb verb = Verb::Any;
  std::string path_has;
  std::function<bool(const ApiRequest&)> where;

  [[nodiscard]] bool operator()(const ApiRequest& request) const;
};

[[nodiscard]] HttpResponse json_response(std::string body, int status = 200);
// A failure, with a Status as its body.
[[nodiscard]] HttpResponse status_response(int status, std::string_view reason, std::string_view message);

}  // namespace bellows::test
