#include "policies/nodes/up/placement.hpp"

#include <fmt/core.h>

namespace bellows::nodes {

NodeNames::NodeNames(const Survey& survey, const fit::Simulation& simulation) : simulation_(simulation) {
  fit::NodeId id = simulation.size();
  while (id > 0 && simulation.imagined(id - 1)) {
    --id;
  }
  for (const SurveyedGroup& group : survey.groups) {
    for (std::int32_t left = group.upcoming; group.node_template && left > 0 && id < simulation.size(); --left) {
      add(id++, group, group.target - left);
    }
  }
}

void NodeNames::add(fit::NodeId id, const NodeGroup& group, std::int32_t ordinal) {
  ids_[names_[id] = fmt::format("{}#{}", group.id, ordinal)] = id;
}

const std::string& NodeNames::of(fit::NodeId id) const {
  const auto found = names_.find(id);
  return found == names_.end() ? simulation_.node(id).name : found->second;
}

std::optional<fit::NodeId> NodeNames::find(const std::string& name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? simulation_.id_of(name) : found->second;
}

}  // namespace bellows::nodes
