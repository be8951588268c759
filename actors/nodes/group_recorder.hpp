#pragma once

#include <map>

#include "actors/leader_session.hpp"
#include "actors/nodes/group_table.hpp"
#include "policies/history/episode_tracker.hpp"
#include "policies/nodes/cluster_state.hpp"

namespace bellows::nodes {

// Records what happens to each node group during one term, in its history and in the table behind /nodegroups and
// /cost.
class GroupRecorder {
 public:
  GroupRecorder(LeaderSession& session, GroupTable& table) : session_(session), table_(table) {}
  GroupRecorder(const GroupRecorder&) = delete;
  GroupRecorder& operator=(const GroupRecorder&) = delete;
  ~GroupRecorder();

  // Call at each iteration. `owned` is false while Bellows may not write.
  void observe(const ClusterState& cluster_state, std::shared_ptr<const CostReport> cost, bool owned);
  // Keeps the Decision if it resized a group, or says that one failed.
  void decided(const Decision& decision);
  // Says that the group's target is about to fall for this node or instance, or that it will not after all.
  void removing(const std::string& group, const std::string& name) { removing_[group].push_back(name); }
  void not_removing(const std::string& group, const std::string& name) { std::erase(removing_[group], name); }

 private:
  struct Group {
    std::string api_version;
    history::EpisodeTracker tracker;
  };

  [[nodiscard]] std::optional<Step> why_lowered(const std::string& group, std::int64_t by);
  void send(const Subject& subject, Group& group);

  LeaderSession& session_;
  GroupTable& table_;
  std::map<Subject, Group> groups_;
  std::map<std::string, std::vector<std::string>> removing_;  // By the group's id.
  bool owned_ = false;
};

}  // namespace bellows::nodes
