#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "policies/nodes/surveyor.hpp"

namespace bellows::nodes {

// The two tests by which both the cluster and a group become unhealthy.
[[nodiscard]] bool too_many_unready(std::int64_t unready, std::int64_t of, const HealthSettings& settings);

// What has been asked of one group and what came of it: its open scale-up, its back-off, and its overdue machines.
class GroupHistory {
 public:
  struct Failure {
    std::string event;  // ScaleUpFailed or ScaleUpTimedOut.
    Step cause;         // Its reason is the error code.
  };

  struct Findings {
    std::optional<Failure> failure;
    std::optional<Repair> repair;    // Without its group.
    std::vector<Instant> deadlines;  // The moments after which the findings change, some of them past.
  };

  explicit GroupHistory(const HealthSettings& settings) : settings_(settings) {}

  // Completes a group whose Nodes have been counted. `staying` are its instances, less those that are on their way out.
  [[nodiscard]] Findings update(SurveyedGroup& group, const std::vector<const Instance*>& staying, bool cluster_healthy,
                                Now now);

  void scaled_up(std::int32_t count, Instant now);
  void failed(Step cause, Now now);

 private:
  struct ScaleUp {
    std::int64_t asked = 0;
    Instant last_raised{};
  };

  struct Shortfall {
    std::int32_t target = 0;
    std::int32_t instances = 0;
    Instant since{};
  };

  // The instances that have no Node, and little hope of one.
  struct Casualties {
    std::vector<const Instance*> overdue;
    std::vector<const Instance*> failed;
    std::vector<const Instance*> newly_failed;
    std::int32_t never_created = 0;

    [[nodiscard]] std::int32_t count() const {
      return static_cast<std::int32_t>(overdue.size() + failed.size()) + never_created;
    }
  };

  [[nodiscard]] Casualties find_casualties(const NodeGroup& group, const std::vector<const Instance*>& staying,
                                           Instant now);
  [[nodiscard]] std::optional<Failure> follow_scale_up(const SurveyedGroup& group, const Casualties& casualties,
                                                       Instant now);
  [[nodiscard]] bool healthy(const SurveyedGroup& group, const Casualties& casualties) const;
  [[nodiscard]] static std::optional<Repair> repair(const NodeGroup& group, const Casualties& casualties,
                                                    bool cluster_healthy);
  [[nodiscard]] std::vector<Instant> deadlines(const NodeGroup& group) const;

  HealthSettings settings_;
  std::optional<std::int64_t> known_target_;
  std::optional<ScaleUp> scale_up_;
  std::optional<Shortfall> shortfall_;
  std::map<std::string, Instant> unregistered_since_;  // By instance id.
  std::set<std::string> failed_;
  std::optional<GroupBackoff> backoff_;  // The last one, which may be over.
  std::optional<Now> last_failure_;
};

}  // namespace bellows::nodes
