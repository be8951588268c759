#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "api/core/node.hpp"
#include "model/decision.hpp"
#include "runtime/admin/published.hpp"

namespace bellows {
struct AdminSources;
}

namespace bellows::nodes {

// A node group as the latest iteration found it.
struct GroupRow {
  std::string id;
  Subject subject;
  std::int32_t min = 0;
  std::int32_t max = 0;
  std::int32_t target = 0;
  std::int32_t ready = 0;
  std::int32_t upcoming = 0;
  std::optional<Step> hold;  // Why it cannot grow.
  std::optional<WallTime> backed_off_until;
  std::vector<NodePtr> nodes;
  std::optional<double> hourly_price;  // Of one node.
};

struct CostReport;

struct PublishedGroups {
  std::vector<GroupRow> rows;
  std::shared_ptr<const CostReport> cost;  // Null until there is one.
};

using GroupTable = Published<PublishedGroups>;

// Serves the table as /nodegroups and /cost.
void add_admin_routes(AdminSources& sources, const std::shared_ptr<const GroupTable>& table);

}  // namespace bellows::nodes
