#include "policies/nodes/replace/replacement.hpp"

#include <fmt/format.h>

#include "api/text.hpp"
#include "policies/nodes/cost/prices.hpp"
#include "policies/nodes/up/wording.hpp"

namespace bellows::nodes {

std::string Replacement::describe() const {
  std::vector<std::string_view> names;
  names.reserve(old_nodes.size());
  for (const NodePtr& node : old_nodes) {
    names.emplace_back(node->name);
  }
  std::vector<std::string> added;
  added.reserve(new_nodes.size());
  for (const NewNodes& each : new_nodes) {
    added.push_back(fmt::format("{} of {}", counted(each.count, "node"), each.group));
  }
  const std::string what = added.empty() ? fmt::format("removing {} saves", listed(names, 200))
                                         : fmt::format("replacing {} with {} saves {} of", listed(names, 200),
                                                       fmt::join(added, " and "), format_price(saving()));
  return fmt::format("{} {} an hour, for {}", what, format_price(old_price), counted(evictions, "eviction"));
}

}  // namespace bellows::nodes
