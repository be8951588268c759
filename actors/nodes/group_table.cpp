#include "actors/nodes/group_table.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "policies/nodes/replace/cost_report.hpp"
#include "runtime/admin/admin.hpp"
#include "runtime/admin/json_response.hpp"

namespace bellows::nodes {
namespace {

boost::json::object encode_group(const GroupRow& group) {
  return {{"id", group.id},
          {"kind", resource_of(group.subject.kind).kind},
          {"namespace", group.subject.ns},
          {"name", group.subject.name},
          {"min", group.min},
          {"max", group.max},
          {"target", group.target},
          {"ready", group.ready},
          {"upcoming", group.upcoming},
          {"hourlyPrice", group.hourly_price ? boost::json::value(*group.hourly_price) : boost::json::value()},
          {"hold", group.hold ? boost::json::value{{"reason", group.hold->reason}, {"message", group.hold->message}}
                              : boost::json::value()},
          {"backedOffUntil",
           group.backed_off_until ? boost::json::value(format_time(*group.backed_off_until)) : boost::json::value()}};
}

// `decisions` are newest first.
ServerResponse show_nodes(const GroupRow& group, const std::vector<Decision>& decisions) {
  std::map<std::string_view, const Decision*> latest;
  for (const Decision& each : decisions) {
    latest.try_emplace(each.subject.name, &each);
  }
  boost::json::array nodes;
  for (const NodePtr& node : group.nodes) {
    const auto found = latest.find(node->name);
    nodes.push_back({{"name", node->name},
                     {"reason", found == latest.end() ? "" : found->second->reason},
                     {"message", found == latest.end() ? "" : found->second->message}});
  }
  return json_response({{"nodeGroups", boost::json::array{encode_group(group)}}, {"nodes", std::move(nodes)}});
}

}  // namespace

void add_admin_routes(AdminSources& sources, const std::shared_ptr<const GroupTable>& table) {
  const auto list = [table, gate = sources.gate, journal = sources.journal](const ServerRequest& request,
                                                                            const HttpServer::Respond& respond) {
    if (const Result<DecisionFilter> known = parse_filter(request, {"id"}); !known) {
      return respond(error_response(400, known.error()));
    }
    const std::vector<GroupRow> groups = gate->snapshot().leading ? table->copy().rows : std::vector<GroupRow>{};
    const std::string id = request.parameter("id");
    if (const auto chosen = std::ranges::find(groups, id, &GroupRow::id); chosen != groups.end()) {
      return journal.send(
          {{.kind = resource_of(Kind::Node).kind, .limit = SIZE_MAX},
           [respond, group = *chosen](const auto& decisions) { respond(show_nodes(group, decisions)); }});
    }
    boost::json::array rows;
    for (const GroupRow& each : id.empty() ? std::span(groups) : std::span<const GroupRow>()) {
      rows.emplace_back(encode_group(each));
    }
    respond(json_response({{"nodeGroups", std::move(rows)}}));
  };
  sources.routes.push_back(
      {"/nodegroups", "Each node group's size, bounds and back-off; with ?id=, one group and what keeps each node",
       list});
  const auto cost = [table, gate = sources.gate](const ServerRequest& /*request*/, const HttpServer::Respond& respond) {
    const std::shared_ptr<const CostReport> report = gate->snapshot().leading ? table->copy().cost : nullptr;
    respond(json_response({{"cost", report ? report->encode() : boost::json::value()}}));
  };
  sources.routes.push_back(
      {"/cost", "What the nodes cost, what replacing some would save, and what blocks more", cost});
}

}  // namespace bellows::nodes
