#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/config_map.hpp"

namespace re2 {
class RE2;
}

namespace bellows::nodes {

inline constexpr std::string_view priority_config_map_name = "cluster-autoscaler-priority-expander";

// The priority expander's ConfigMap, parsed. Keep one, and update() it before each decision.
class Priorities {
 public:
  // Null says that there is no ConfigMap. It is parsed only if its data has changed.
  void update(const ConfigMapPtr& config_map);

  [[nodiscard]] bool present() const { return source_ != nullptr; }
  // Why the ConfigMap cannot be used. Empty if it can.
  [[nodiscard]] const std::string& defect() const { return defect_; }
  // The highest priority that has a pattern found in the id.
  [[nodiscard]] std::optional<std::int64_t> of(std::string_view group_id) const;

  struct Rule {
    std::int64_t priority = 0;
    std::shared_ptr<const re2::RE2> pattern;
  };

 private:
  ConfigMapPtr source_;
  std::string defect_;
  std::vector<Rule> rules_;  // Highest first.
};

}  // namespace bellows::nodes
