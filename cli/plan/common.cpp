#include "cli/plan/common.hpp"

#include <fmt/format.h>

namespace bellows::cli {
namespace {

template <class Item>
Result<std::vector<Item>> decode_list(const Result<std::string>& text, std::vector<Item> (*decode)(Json)) {
  return text.and_then([decode](const std::string& json) { return decode_json(json, decode); });
}

}  // namespace

Decision& add_decision(Plan& plan, Decision decision) {
  decision.applied = false;
  decision.events.clear();
  return plan.decisions.emplace_back(std::move(decision));
}

Step after_timer(const Decision& later) {
  const std::string change =
      later.desired == later.current ? "" : fmt::format(", from {} to {}", later.current, later.desired);
  return {reason::AfterTimer,
          fmt::format("After the wait, if nothing changes, {}{}: {}", later.reason, change, later.message)};
}

void note_unlisted(Plan& plan, Source& source, Controller controller, const std::vector<Kind>& kinds) {
  std::vector<std::string> names;
  for (const Kind kind : kinds) {
    // A pod that has resourceClaims says in its own Decision that they cannot be read.
    if (const CacheState state = source.objects(kind).state;
        !up_to_date(state) && !(is_dra(kind) && state == CacheState::Forbidden)) {
      names.push_back(resource_of(kind).qualified_name());
    }
  }
  if (!names.empty()) {
    plan.unknowns.push_back(
        fmt::format("{} needs {}, which could not be listed. This plan is made as if there were none.",
                    to_string(controller), fmt::join(names, ", ")));
  }
}

load::Poll read_load(Plan& plan, Source& source, const load::View& loads) {
  load::Poll poll;
  if (loads.has_node_metric_crd()) {
    return poll;
  }
  auto nodes = decode_list(source.node_metrics(), decode_node_samples);
  if (!nodes || nodes->empty()) {
    plan.unknowns.push_back(fmt::format("The nodes' real load is not known, so none is refused for it: {}.",
                                        nodes ? "there are no node metrics" : nodes.error()));
    return poll;
  }
  poll.nodes = std::move(*nodes);
  auto pods = decode_list(source.pod_metrics({}), decode_pod_usages);
  if (pods && !pods->empty()) {
    poll.pods = std::move(*pods);
  } else {
    plan.unknowns.push_back(
        fmt::format("The pods' real load is not known, so estimates stand in, and `nodes` moves no pod: {}.",
                    pods ? "there are no pod metrics" : pods.error()));
  }
  if (loads.args().thresholds.statistic) {
    plan.unknowns.emplace_back("Earlier node metrics are not known, so aggregated usage is that of one sample.");
  }
  return poll;
}

}  // namespace bellows::cli
