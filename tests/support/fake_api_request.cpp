#include "tests/support/fake_api_request.hpp"

#include <boost/json/serialize.hpp>
#include <boost/url/parse.hpp>

namespace bellows::test {
namespace {

Match::Verb verb_of(const ApiRequest& request) {
  if (request.method != Method::Get) {
    return Match::Verb::Write;
  }
  return request.is_watch() ? Match::Verb::Watch : Match::Verb::Read;
}

}  // namespace

ApiRequest ApiRequest::from(std::string client, const HttpRequest& request, Instant at) {
  const std::string target = request.target_now();
  const boost::urls::url_view url = boost::urls::parse_origin_form(target).value();
  ApiRequest seen{.client = std::move(client),
                  .method = request.method,
                  .target = target,
                  .path = url.path(),
                  .content_type = request.content_type,
                  .body = request.body,
                  .at = at};
  for (const boost::urls::param& parameter : url.params()) {
    seen.query[parameter.key] = parameter.value;
  }
  return seen;
}

std::string ApiRequest::parameter(const std::string& name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

bool ApiRequest::selects(std::string_view key) const {
  const std::string selector = parameter("fieldSelector");
  return selector.empty() || selector == "metadata.name=" + std::string(key.substr(key.rfind('/') + 1));
}

bool Match::operator()(const ApiRequest& request) const {
  return (client.empty() || client == request.client) && (verb == Verb::Any || verb == verb_of(request)) &&
         request.path.find(path_has) != std::string::npos && (!where || where(request));
}

HttpResponse json_response(std::string body, int status) {
  return {.status = status, .content_type = "application/json", .body = std::move(body)};
}

HttpResponse status_response(int status, std::string_view reason, std::string_view message) {
  return json_response(boost::json::serialize(boost::json::object{{"kind", "Status"},
                                                                  {"apiVersion", "v1"},
                                                                  {"status", "Failure"},
                                                                  {"message", message},
                                                                  {"reason", reason},
                                                                  {"code", status}}),
                       status);
}

}  // namespace bellows::test
