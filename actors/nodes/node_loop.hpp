#pragma once

#include <optional>

#include "actors/nodes/errands.hpp"
#include "actors/nodes/infrastructure_reader.hpp"
#include "actors/nodes/removals.hpp"
#include "informers/feed.hpp"
#include "runtime/backoff.hpp"

namespace bellows::nodes {

// The node autoscaler during one term: it decides, carries out, and rests until there is reason to look again.
class NodeLoop {
 public:
  // The view must have synced.
  NodeLoop(Context& context, const Surroundings& surroundings, const ApiClient::Address& management, Term term,
           View& view, Feed& feed, const Options& options);

  // Call once the view has applied them.
  void changed(const Changes& changes);

 private:
  void schedule();
  void look_by(Instant time);
  void iterate();
  void await_lost_raise();
  [[nodiscard]] std::optional<Step> restraint() const;
  void explain(const Iteration& iteration);
  void explain_only(const Iteration& iteration);
  void write_soft_taints(const ScaleDownPlan& plan);
  void finish(Errands::Outcome outcome);

  Mandate mandate_;
  Feed& feed_;
  std::shared_ptr<void> alive_ = std::make_shared<int>();
  Planner planner_;
  Announcer announcer_;
  Telemetry telemetry_;
  Workshop workshop_;
  InfrastructureReader infrastructure_;
  Removals removals_;
  Pace pace_;
  std::optional<Errands> errands_;  // Set during an iteration.
  bool began_removal_ = false;
  Timer doubt_;  // Pending while a raise whose answer was lost may yet land.
  Backoff retries_{100ms, 10s};
  Timer next_;
};

}  // namespace bellows::nodes
