#pragma once

#include <functional>
#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "policies/hpa/needs.hpp"
#include "runtime/kube/discovery.hpp"

namespace bellows::hpa {

// What came back for a Query. It is decoded when first asked for, which for an unchanged answer may be never.
class Answer {
 public:
  // Equal answers have equal digests, and others all but never.
  using Digest = std::size_t;

  explicit Answer(tl::unexpected<std::string> error) : content_(Fetched(std::move(error))) {}
  Answer(Query query, std::string body);

  [[nodiscard]] Digest digest() const { return digest_; }
  [[nodiscard]] const Fetched& reading();

 private:
  struct Text {
    Query query;
    std::string body;
  };

  Digest digest_ = 0;
  std::variant<Text, Fetched> content_;
};

// Reads the metrics APIs with as few requests as it can: equal queries share one, and the pod metrics that several
// autoscalers of a namespace ask for together are read all at once, where that is cheaper.
class MetricsReader {
 public:
  using Handler = std::function<void(const std::shared_ptr<Answer>&)>;

  MetricsReader(Context& context, Api api, Discovery& discovery, const View& view);

  // `pods` is about how many the query selects. The handler never runs inside the call.
  void read(Query query, std::size_t pods, Handler handler);

 private:
  struct Wish {
    Query query;
    std::size_t pods;
    Handler handler;
  };

  void send_wishes();
  void locate(const Query& query);
  void locate_described(const Query& query, const std::string& version);
  void fetch(const Query& query, const Result<std::string>& path);
  void fail(const Query& query, const std::string& cause) { hand_out(query, Answer(failure(cause))); }
  void hand_out(const Query& query, Answer answer);

  Context& context_;
  Api api_;
  Discovery& discovery_;
  const View& view_;
  std::vector<Wish> wishes_;
  Timer send_;
  std::map<Query, std::vector<Handler>> in_flight_;
};

}  // namespace bellows::hpa
