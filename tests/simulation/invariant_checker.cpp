#include "tests/simulation/invariant_checker.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace bellows::test {
namespace {

// The promises of the manual, with the default flags.
constexpr Duration renew_deadline = 10s;
constexpr Duration lease_duration = 15s;
constexpr Duration silence_noticed_within = 150s;
constexpr Duration missing_watch_noticed_within = 5s;

// For a decision to cross the mailboxes and the rate limiter.
constexpr Duration passage = 100ms;
// The raises of one iteration are sent one after the other, each waiting for an answer.
constexpr Duration longest_iteration = 30s;
// For a leader to be back in touch, the dead group to time out, and a node of another to boot.
constexpr Duration longest_failover = 8min;

const std::vector<std::string> seen_by_hpa{"pods", "deployments", "horizontalpodautoscalers"};
const std::vector<std::string> seen_by_pod_autoscaler{"pods", "deployments", "horizontalpodautoscalers",
                                                      "podautoscalers"};
const std::vector<std::string> seen_by_pool{"pods", "statefulsets", "replicapools", "virtualreplicasets"};

std::string identity_of(const std::string& client, const std::string& target, const std::string& body) {
  return client + target.substr(0, target.find('?')) + body;
}

std::string rounded(Duration duration) {
  return format_duration(std::chrono::floor<std::chrono::milliseconds>(duration));
}

}  // namespace

InvariantChecker::InvariantChecker(const Clock& clock, CheckResults& results, Provider provider, bool replacing)
    : clock_(clock), results_(results), replacing_(replacing) {
  if (provider == Provider::ClusterApi) {
    seen_by_nodes_.insert(seen_by_nodes_.end(), {"machines", "machinedeployments"});
  }
}

void InvariantChecker::decided(const std::string& client, const HttpRequest& write,
                               const ObservedResources& observed_resources, Duration waking_time) {
  if (write.target.find("/events") == std::string::npos && write.target.find("/status") == std::string::npos) {
    outlooks_.try_emplace(identity_of(client, write.target, write.body),
                          Outlook{observed_resources, waking_time, clock_.boot()});
  }
}

const InvariantChecker::Outlook& InvariantChecker::outlook_of(const ApiRequest& write) const {
  return outlooks_.at(identity_of(write.client, write.target, write.body));
}

void InvariantChecker::departed(const ApiRequest& request) {
  if (request.method == Method::Get || request.path.find("/leases") != std::string::npos) {
    return;
  }
  results_.count("writes");
  if (request.path.find("/namespaces/" + foreign_namespace + "/") != std::string::npos) {
    results_.fail(Check::Foreign, fmt::format("{} writes {}", request.client, request.path));
  }
  if (request.client != holder_) {
    results_.fail(Check::Lease,
                  fmt::format("{} writes {} while the Lease names \"{}\"", request.client, request.path, holder_));
  } else if (request.at - renewal_sent_ > renew_deadline) {
    results_.fail(Check::Lease, fmt::format("{} writes {} {} after it sent its last renewal", request.client,
                                            request.path, rounded(request.at - renewal_sent_)));
  }
}

void InvariantChecker::lease_stored(Json lease, const ApiRequest& cause) {
  const std::string before = std::exchange(holder_, lease["spec"]["holderIdentity"].string());
  const Duration age = clock_.boot() - std::exchange(renewal_stored_, clock_.boot());
  renewal_sent_ = cause.at;
  if (!before.empty() && cause.client != before) {
    results_.count("takeovers");
    if (age < lease_duration) {
      results_.fail(Check::Lease,
                    fmt::format("{} takes the Lease {} after {} renewed it", cause.client, rounded(age), before));
    }
  }
}

void InvariantChecker::changed(const FakeStore::Event& event, const StoredObjects& before, const StoredObjects& after,
                               const ApiRequest* cause) {
  moments_.push_back({plural_of(event), event.version, clock_.boot(), static_cast<int>(after.pods.size()),
                      after.closed_nodes(), static_cast<int>(after.nodes.size()), after.replicas()});
  check_lost_nodes(before, after);
  if (cause == nullptr) {
    return;
  }
  check_shrinks(before, after, *cause);
  check_placements(before, after);
  if (after.dead_nodes_ordered() > before.dead_nodes_ordered()) {
    check_expansion(after.dead_nodes_ordered(), &Moment::closed_nodes, *cause);
  } else if (after.nodes_ordered() > before.nodes_ordered()) {
    // Any node may be about to be replaced.
    check_expansion(after.nodes_ordered() - after.dead_nodes_ordered(),
                    replacing_ ? &Moment::nodes : &Moment::closed_nodes, *cause);
  }
  if (after.dead_nodes_ordered() < before.dead_nodes_ordered()) {
    results_.count("raises taken back");
  }
}

void InvariantChecker::check_failover(const StoredObjects& facts) {
  const std::map<std::string, Instant> before = std::exchange(pending_since_, {});
  for (const auto& [name, pod] : facts.pods) {
    if (!pod.node.empty()) {
      continue;
    }
    const Instant since = pending_since_[name] = before.contains(name) ? before.at(name) : clock_.boot();
    if (facts.dead_nodes_ordered() > 0 && clock_.boot() - since > longest_failover) {
      results_.fail(Check::Failover,
                    fmt::format("pod {} has been pending for {}, and {} nodes are ordered from {}", name,
                                rounded(clock_.boot() - since), facts.dead_nodes_ordered(), dead_group));
    }
  }
}

void InvariantChecker::check_shrinks(const StoredObjects& before, const StoredObjects& after, const ApiRequest& cause) {
  for (const auto& [name, replicas] : after.deployments) {
    if (replicas < before.deployments.at(name)) {
      check_watches(cause, "scale-downs", name == Demand::pod_autoscalers_app ? seen_by_pod_autoscaler : seen_by_hpa);
    }
  }
  if (after.pool_size < before.pool_size) {
    check_watches(cause, "pool shrinks", seen_by_pool);
  }
  for (int ordinal = after.pool_size; ordinal < before.pool_size; ++ordinal) {
    if (after.placed_on(ordinal) > 0) {
      results_.fail(Check::Stale, fmt::format("pod {} of the pool is removed with {} virtual replicas on it", ordinal,
                                              after.placed_on(ordinal)));
    }
  }
  if (after.closed_nodes() > before.closed_nodes()) {
    check_watches(cause, "drains", seen_by_nodes_);
  }
  if (after.pods.size() < before.pods.size()) {
    check_watches(cause, "evictions", seen_by_nodes_);
    check_room(before, cause);
  }
  if (after.nodes_ordered() < before.nodes_ordered()) {
    check_watches(cause, "node removals", seen_by_nodes_);
  }
}

// A watch that merely lags cannot be told from a quiet cluster. One that is gone or has fallen silent can.
void InvariantChecker::check_watches(const ApiRequest& cause, std::string_view act,
                                     const std::vector<std::string>& resources) {
  results_.count(act);
  const Outlook& outlook = outlook_of(cause);
  for (const std::string& plural : resources) {
    const ObservedResource& observed = outlook.observed_resources.at(plural);
    const Duration blind = outlook.waking_time - observed.heard;
    if (blind > (observed.watching ? silence_noticed_within : missing_watch_noticed_within) + passage) {
      results_.fail(Check::Stale,
                    fmt::format("{} shrinks by {} though its watch of {} has been {} for {}", cause.client, cause.path,
                                plural, observed.watching ? "silent" : "gone", rounded(blind)));
    }
  }
}

// A window that outlasts any unnoticed silence has seen the true load, so the result must do for that.
void InvariantChecker::app_shrunk(const std::string& name, const Demand::App& app, int from, int to) {
  const int lightest = app.lightest_since(clock_.boot() - app.window - 1min);
  // A utilisation is cut to a whole percent, which hides up to 10m of each pod, and has a tolerance of a tenth.
  const int served = to * Demand::target_millicores * 11 / 10 + 10 * from;
  if (app.window > silence_noticed_within && lightest > served) {
    results_.fail(Check::Stale,
                  fmt::format("{} shrinks to {} pods though its load has not been below {}m", name, to, lightest));
  }
}

// Bellows cannot be blamed for pods that came after it decided, or that a silent watch has kept from it.
void InvariantChecker::check_room(const StoredObjects& before, const ApiRequest& cause) {
  const Instant since = clock_.boot() - silence_noticed_within - 1min;
  for (auto moment = moments_.rbegin(); moment != moments_.rend() && moment->at >= since; ++moment) {
    if (moment->replicas < before.replicas()) {
      return;
    }
  }
  results_.count(replacing_ ? "evictions with room, while replacing" : "evictions with room");
  if (const auto open = std::ssize(before.nodes) - before.closed_nodes(); open * pods_per_node < before.replicas()) {
    results_.fail(Check::Room, fmt::format("{} evicts by {}, with {} open nodes for {} pods", cause.client, cause.path,
                                           open, before.replicas()));
  }
}

void InvariantChecker::check_lost_nodes(const StoredObjects& before, const StoredObjects& after) {
  for (const auto& [name, node] : before.nodes) {
    if (!after.nodes.contains(name) && (!node.closed || after.pods_on(name) > 0)) {
      results_.fail(Check::Stale,
                    fmt::format("node {} is deleted {}, with {} pods on it", name,
                                node.closed ? "after its drain" : "while in service", after.pods_on(name)));
    }
  }
}

void InvariantChecker::check_placements(const StoredObjects& before, const StoredObjects& after) {
  for (const auto& [name, set] : after.sets) {
    for (const auto& [ordinal, share] : set.shares) {
      const int placed = after.placed_on(ordinal);
      if (placed <= before.placed_on(ordinal)) {
        continue;
      }
      results_.count("placements");
      if (const int capacity = ordinal < after.pool_size ? pod_capacity : 0; placed > capacity) {
        results_.fail(Check::Capacity, fmt::format("pod {} of a pool of {} carries {} virtual replicas", ordinal,
                                                   after.pool_size, placed));
      }
    }
  }
}

// The node autoscaler may go by any state of the cluster that it has not been told is over. But no such state may leave
// a whole node of those on order without a use.
void InvariantChecker::check_expansion(int ordered, int Moment::* leaving, const ApiRequest& cause) {
  results_.count("expansions");
  const Outlook& outlook = outlook_of(cause);
  const auto unseen = std::ranges::find_if(moments_, [&](const Moment& each) {
    return std::ranges::count(seen_by_nodes_, each.plural) > 0 &&
           each.version > outlook.observed_resources.at(each.plural).version;
  });
  const Instant since = (unseen == moments_.end() ? outlook.at : std::min(outlook.at, unseen->at)) - longest_iteration;
  int pods = 0;
  int closed = 0;
  for (auto moment = moments_.rbegin(); moment != moments_.rend(); ++moment) {
    pods = std::max(pods, moment->pods);
    closed = std::max(closed, (*moment).*leaving);
    if (moment->at < since) {
      break;
    }
  }
  if ((ordered - closed - 1) * pods_per_node >= pods) {
    results_.fail(Check::Expansion,
                  fmt::format("{} brings the order to {} nodes, for at most {} pods and {} nodes that may be leaving",
                              cause.client, ordered, pods, closed));
  }
}

}  // namespace bellows::test
