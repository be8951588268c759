#pragma once

#include <functional>
#include <map>
#include <vector>

#include "policies/hpa/needs.hpp"
#include "runtime/kube/discovery.hpp"

namespace bellows::hpa {

// Reads the metrics APIs with as few requests as it can: equal queries share one, and the pod metrics that several
// autoscalers of a namespace ask for together are read all at once, where that is cheaper.
class MetricsReader {
 public:
  // Equal answers have equal digests, and others all but never.
  using Digest = std::size_t;
  using Handler = std::function<void(const Fetched&, Digest)>;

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
  void answer(const Query& query, const Fetched& fetched, Digest digest = 0);

  Context& context_;
  Api api_;
  Discovery& discovery_;
  const View& view_;
  std::vector<Wish> wishes_;
  Timer send_;
  std::map<Query, std::vector<Handler>> in_flight_;
};

}  // namespace bellows::hpa
