#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/simulation/check_results.hpp"
#include "tests/simulation/cloud_provider.hpp"
#include "tests/simulation/demand.hpp"
#include "tests/simulation/wire.hpp"

namespace bellows::test {

// The checks that hold at every moment. They go by what crosses the wire and what the server stores, and never ask
// Bellows what it believes.
class InvariantChecker {
 public:
  InvariantChecker(const Clock& clock, CheckResults& results, Provider provider, bool replacing);

  // A process hands a write to its transport, having seen this much.
  void decided(const std::string& client, const HttpRequest& write, const ObservedResources& observed_resources,
               Duration waking_time);
  void departed(const ApiRequest& request);
  void lease_stored(Json lease, const ApiRequest& cause);
  // Any change, Bellows' or not. `cause` is null if not.
  void changed(const FakeStore::Event& event, const StoredObjects& before, const StoredObjects& after,
               const ApiRequest* cause);
  // A write of Bellows has lowered a Deployment.
  void app_shrunk(const std::string& name, const Demand::App& app, int from, int to);

  // To be called often once the faults have stopped.
  void check_failover(const StoredObjects& facts);

  [[nodiscard]] const std::string& leader() const { return holder_; }

 private:
  struct Outlook {
    ObservedResources observed_resources;
    Duration waking_time;
    Instant at;
  };

  struct Moment {
    std::string plural;
    std::uint64_t version;
    Instant at;
    int pods;
    int closed_nodes;
    int nodes;
    int replicas;
  };

  void check_shrinks(const StoredObjects& before, const StoredObjects& after, const ApiRequest& cause);
  void check_watches(const ApiRequest& cause, std::string_view act, const std::vector<std::string>& resources);
  void check_room(const StoredObjects& before, const ApiRequest& cause);
  void check_lost_nodes(const StoredObjects& before, const StoredObjects& after);
  void check_placements(const StoredObjects& before, const StoredObjects& after);
  // `ordered` is the number of nodes on order from the groups that boot, or else from the one that does not.
  void check_expansion(int ordered, int Moment::* leaving, const ApiRequest& cause);
  [[nodiscard]] const Outlook& outlook_of(const ApiRequest& write) const;

  const Clock& clock_;
  CheckResults& results_;
  bool replacing_;                                           // Whether --replace-nodes is on.
  std::vector<std::string> seen_by_nodes_{"pods", "nodes"};  // What the node autoscaler watches.
  std::string holder_;
  Instant renewal_sent_{};
  Instant renewal_stored_{};
  std::map<std::string, Outlook> outlooks_;  // At each write's first try: a resend is no new decision.
  std::vector<Moment> moments_;
  std::map<std::string, Instant> pending_since_;  // By pod.
};

}  // namespace bellows::test
