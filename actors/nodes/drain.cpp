#include "actors/nodes/drain.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "api/overloaded.hpp"
#include "model/reason.hpp"
#include "policies/nodes/down/removal.hpp"
#include "policies/nodes/down/review.hpp"
#include "policies/nodes/taints.hpp"
#include "runtime/kube/decode_answer.hpp"

namespace bellows::nodes {
namespace {

constexpr Duration taint_timeout = 30s;
constexpr Duration conflict_pause = 200ms;
constexpr Duration failure_pause = 5s;
// Looking for the successors of evicted pods goes through all pods.
constexpr Duration successor_pause = 1s;
// A pod that tolerates every taint can keep coming back.
constexpr int max_eviction_rounds = 3;

}  // namespace

template <class State, class... Arguments>
State& Drain::enter(Duration pause, Arguments&&... arguments) {
  not_before_ = shared_.session.now() + pause;
  context_.wake();
  return stage_.emplace<State>(std::forward<Arguments>(arguments)...);
}

Drain::Drain(RemovalContext& context, const Removal& removal, std::string group)
    : Drain(context, removal.node, std::move(group), nullptr) {
  removal_ = removal;
  stage_.emplace<Tainting>(Tainting{shared_.session.now() + taint_timeout});
}

Drain::Drain(RemovalContext& context, const NodePtr& node, std::string group, const Instance* instance)
    : context_(context), shared_(context.shared), node_(node), group_(std::move(group)), stage_(Untainting{}) {
  isolate();
  if (instance != nullptr && instance->marked) {
    stage_.emplace<Deleting>().deletion.emplace(context_, group_, *instance, true);
  }
}

void Drain::isolate() {
  lifetime_.emplace(shared_.session.isolate(Controller::Nodes, Subject::of(*node_), [this] { recover(); }));
}

// The provider may be deleting the instance, and then the node must stay tainted.
void Drain::recover() {
  isolate();
  waiting_ = false;
  if (!in<Untainting>() && !in<Finished>() && (deletion() == nullptr || deletion()->can_cancel())) {
    lifetime_.value().run([this] { fail("Bellows met an internal error"); });
  }
}

const InstanceDeletion* Drain::deletion() const {
  const auto* deleting = std::get_if<Deleting>(&stage_);
  return deleting != nullptr && deleting->deletion ? &*deleting->deletion : nullptr;
}

RemovalUnderWay Drain::under_way() const {
  return {.node = node_->name,
          .group = group_,
          .needs_drain = removal_ && removal_->needs_drain,
          .target_lowered = deletion() != nullptr && deletion()->target_lowered()};
}

bool Drain::removes(const Instance& instance) const {
  return deletion() != nullptr && deletion()->instance().key() == instance.key();
}

std::optional<std::string> Drain::reason_to_stop() const {
  if (scale_down_disabled(*node_)) {
    return "it has been annotated scale-down-disabled";
  }
  if (stale_since_ && shared_.session.now() - *stale_since_ > long_gap) {
    return shared_.view.freshness().problem() + ", so Bellows may not know what runs on it";
  }
  if (shared_.view.freshness().watched_since > began_) {
    return "a watch has had a long gap, so the room for its pods may have gone";
  }
  if (!in<Tainting>() && !has_taint(*node_, deletion_taint)) {
    return "somebody has removed its taint";
  }
  return cancelled_ ? cancelled_ : reason_not_to_shrink(group_, shared_.view.published().find(group_));
}

void Drain::advance() {
  if (!waiting_ && !in<Finished>() && shared_.session.now() >= not_before_) {
    lifetime_.value().run([this] { step(); });
  }
}

void Drain::step() {
  const Instant now = shared_.session.now();
  const NodePtr watched = shared_.view.cluster().node(node_->name);
  const bool node_gone = !watched || watched->uid != node_->uid;
  if (!node_gone && watched != std::exchange(watched_, watched)) {
    node_.watched(watched);
  }
  if (auto* deleting = std::get_if<Deleting>(&stage_);
      deleting != nullptr && deleting->deletion && !deleting->deletion->can_cancel()) {
    return follow(*deleting->deletion);
  }
  if (node_gone) {
    enter<Finished>(0s);
    return;
  }
  if (in<Untainting>()) {
    return untaint();
  }
  stale_since_ = shared_.view.live() ? std::nullopt : std::optional(stale_since_.value_or(now));
  if (const std::optional<std::string> why = reason_to_stop()) {
    return fail(*why);
  }
  if (stale_since_) {
    return;
  }
  std::visit(Overloaded{[this](Tainting& tainting) { taint(tainting.give_up_at); },
                        [this](ListingPods& listing) { list_pods(listing.may_delay); },
                        [this](Evictions& evictions) {
                          if (const Result<bool> done = evictions.advance(); !done) {
                            fail(done.error());
                          } else if (*done) {
                            evicted();
                          }
                        },
                        [this](AwaitingPods& awaiting) { await_pods(awaiting.until); },
                        [this, now](Delaying& delaying) {
                          if (!deletion_delayed(*node_) || now >= delaying.until) {
                            enter<ListingPods>(0s, ListingPods{.may_delay = false});
                          }
                        },
                        [this](Deleting& deleting) { delete_instance(deleting); }, [](auto& /*handled_above*/) {}},
             stage_);
}

void Drain::taint(Instant give_up_at) {
  const DrainSettings& settings = shared_.options.settings.drain;
  write(begin_removal(*node_, settings, shared_.now().wall), [this, &settings, give_up_at](const WriteResult& result) {
    if (result.applied()) {
      Decision decision = removal_->decision;
      decision.applied = true;
      decision.events = {{Event::Type::Normal, reason::ScaleDown, decision.message}};
      shared_.recorder.record(std::move(decision));
      shared_.recorder.record_status_event({Event::Type::Normal,
                                            removal_->needs_drain ? reason::ScaleDown : reason::ScaleDownEmpty,
                                            fmt::format("Removing node {} of {}.", node_->name, group_)});
      enter<ListingPods>(settings.delay_after_taint, ListingPods{.may_delay = true});
    } else if (result.outcome == WriteOutcome::Conflict && shared_.session.now() < give_up_at) {
      not_before_ = shared_.session.now() + conflict_pause;
    } else {
      fail("it could not be tainted: " + result.answer.error().message);
    }
  });
}

void Drain::evicted() {
  if (removal_->replaced) {
    enter<AwaitingPods>(0s, AwaitingPods{shared_.session.now() + shared_.options.settings.drain.max_eviction_time});
  } else {
    enter<ListingPods>(0s, ListingPods{.may_delay = true});
  }
}

// The node was needed, so it is given back rather than deleted if one of its pods finds no other. A successor that
// is not created in time may never be, as when its workload has shrunk, and does not keep the node.
void Drain::await_pods(Instant until) {
  const std::vector<PodPtr> unbound = shared_.view.cluster().unbound();
  const auto waiting = std::ranges::find_if(unbound, [this](const PodPtr& pod) {
    return evicted_.succeeded_by(*pod) && !pod->terminating && !pod->spec->gated;
  });
  const bool overdue = shared_.session.now() >= until;
  if (waiting == unbound.end() && (overdue || evicted_.all_succeeded(shared_.view.cluster()))) {
    enter<ListingPods>(0s, ListingPods{.may_delay = true});
  } else if (overdue) {
    fail(fmt::format("pod {} has found no other node", (*waiting)->key().text()));
  } else {
    not_before_ = shared_.session.now() + successor_pause;
  }
}

// The scheduler may have bound a pod just before it saw the taint, and our own watch may lag. So ask the server.
void Drain::list_pods(bool may_delay) {
  waiting_ = true;
  std::set<std::string> cached;
  for (const PodPtr& pod : shared_.view.cluster().pods_on(node_->name)) {
    cached.insert(pod->uid);
  }
  const std::string target =
      with_query(resource_of(Kind::Pod).path(), {{"fieldSelector", "spec.nodeName=" + node_->name}});
  shared_.session.api().owned_by(lifetime_.value()).get(target, [this, may_delay, cached](const ApiResult& answer) {
    waiting_ = false;
    const auto decode = [this](Json list) {
      std::vector<PodPtr> pods;
      for (const Json item : list["items"].items()) {
        pods.push_back(as<Pod>(shared_.decoder.decode(Kind::Pod, item)));
      }
      return pods;
    };
    Result<std::vector<PodPtr>> pods = answer ? decode_json(*answer, decode) : failure(answer.error().message);
    if (!pods) {
      return fail("its pods could not be listed: " + pods.error());
    }
    std::erase_if(*pods, [this](const PodPtr& pod) {
      return pod->usable() &&
             (pod->finished() || pod->spec->priority < shared_.options.settings.expendable_priority_cutoff);
    });
    listed(*pods, may_delay, cached);
  });
}

void Drain::listed(const std::vector<PodPtr>& pods, bool may_delay, std::set<std::string> cached) {
  const Settings& settings = shared_.options.settings;
  const ObjectStore& objects = shared_.view.objects();
  const DrainReview review = review_pods(pods, objects, Budgets(objects), settings.scale_down, shared_.now().wall);
  if (review.blocker) {
    return fail(review.blocker->message);
  }
  if (!review.moving.empty()) {
    if (!removal_->needs_drain || ++eviction_rounds_ > max_eviction_rounds) {
      return fail(fmt::format("pod {} has arrived on it", review.moving.front()->key().text()));
    }
    if (removal_->replaced) {
      evicted_.add(review.moving, shared_.view.cluster());
    }
    enter<Evictions>(0s, shared_, lifetime_.value(), node_->name, review.moving, removal_->replaced);
    return;
  }
  if (may_delay && deletion_delayed(*node_)) {
    enter<Delaying>(0s, Delaying{shared_.session.now() + settings.drain.deletion_delay_timeout});
    return;
  }
  // These go last, since the other pods may need them to the end. They are not waited for.
  for (const PodPtr& pod : review.daemon_set_pods) {
    if (evicts_daemon_set_pod(*pod, !removal_->needs_drain, settings.drain)) {
      shared_.session.write(evict(*pod, settings.drain), [](const ApiResult& /*answer*/) {});
    }
  }
  enter<Deleting>(0s).listed = std::move(cached);
}

void Drain::delete_instance(Deleting& deleting) {
  // The provider can postpone a deletion for minutes, and a pod can come by its nodeName or by a toleration.
  if (std::ranges::any_of(shared_.view.cluster().pods_on(node_->name), [&](const PodPtr& pod) {
        return !deleting.listed.contains(pod->uid) && needs_new_place(*pod, shared_.now().wall);
      })) {
    enter<ListingPods>(0s, ListingPods{.may_delay = false});
    return;
  }
  if (!deleting.deletion) {
    const NodeGroup* group = shared_.view.published().find(group_);
    const Instance* instance = group == nullptr ? nullptr : group->instance_of(node_->name);
    if (instance == nullptr) {
      return fail("it is no longer a node of " + group_);
    }
    deleting.deletion.emplace(context_, group_, *instance, false);
  }
  deleting.deletion->advance();
}

void Drain::follow(InstanceDeletion& deletion) {
  deletion.advance();
  if (deletion.failed()) {
    fail(deletion.failure());
  } else if (deletion.deleted()) {
    const std::string message = fmt::format("Node {} is removed: {} is deleting its machine.", node_->name, group_);
    enter<Finished>(0s);
    const Now now = shared_.now();
    shared_.planner.scale_down().deleted(group_, now);
    if (removal_) {
      shared_.telemetry.scaled_down(*node_, shared_.view.published().gpu_label, removal_->metric_reason, now.wall);
    }
    shared_.recorder.record_removal(*node_, {Event::Type::Normal, reason::ScaleDown, message}, 0);
  }
}

void Drain::fail(std::string why) {
  if (why.ends_with('.')) {
    why.pop_back();
  }
  const bool write_refused = in<Tainting>() || (deletion() != nullptr && deletion()->failed());
  if (write_refused) {
    shared_.telemetry.removal_refused(!in<Tainting>());
  }
  enter<Untainting>(0s);
  if (!removal_) {
    return;
  }
  if (write_refused) {
    shared_.planner.scale_down().failed(group_, node_->name, shared_.now());
  } else {
    shared_.planner.scale_down().given_back(node_->name, shared_.now());
  }
  shared_.recorder.record_removal(
      *node_,
      {Event::Type::Warning, reason::ScaleDownFailed, fmt::format("Node {} stays after all: {}.", node_->name, why)},
      1);
}

// A taint whose write was lost on its way may land after this. The next iteration finds it, as a new leader would.
void Drain::untaint() {
  if (!has_taint(*node_, deletion_taint) && !drained_by_bellows(*node_)) {
    enter<Finished>(0s);
    return;
  }
  write(undo_removal(*node_, shared_.options.settings.drain), [this](const WriteResult& result) {
    if (!result.applied()) {
      not_before_ = shared_.session.now() + (result.outcome == WriteOutcome::Conflict ? conflict_pause : failure_pause);
      return;
    }
    enter<Finished>(0s);
    if (!removal_) {
      shared_.recorder.record_removal(*node_,
                                      {Event::Type::Normal, reason::ClusterAutoscalerCleanup,
                                       "A removal was left unfinished, and the node is given back."},
                                      1);
    }
  });
}

void Drain::write(const Write& write, WriteHandler handler) {
  waiting_ = true;
  shared_.session.write(lifetime_.value(), write,
                        [this, base = node_->resource_version, then = std::move(handler)](const WriteResult& result) {
                          waiting_ = false;
                          if (const auto stored = decode_answer<Node>(shared_.decoder, Kind::Node, result.answer)) {
                            node_.wrote(base, *stored);
                          }
                          then(result);
                        });
}

}  // namespace bellows::nodes
