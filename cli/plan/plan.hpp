#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/decision.hpp"
#include "model/reason.hpp"

namespace bellows::nodes {
struct CostReport;
}

namespace bellows::cli {

// What the controllers would do now.
struct Plan {
  std::vector<Decision> decisions;
  // Sentences on what could not be known, and bears on more than one decision.
  std::vector<std::string> unknowns;
  std::vector<std::string> notes;                 // Sentences on where the flags come from.
  std::shared_ptr<const nodes::CostReport> cost;  // Null if the nodes and their pods are not known.
  bool complete = true;                           // Everything that it needs could be listed.
};

}  // namespace bellows::cli
