#include "actors/replicas/pool_sizer.hpp"

#include <fmt/core.h>

#include "model/reason.hpp"
#include "runtime/random.hpp"

namespace bellows::replicas {

PoolSizer::PoolSizer(const Shared& shared, Lifetime lifetime, ObjectKey pool)
    : shared_(shared), pool_(std::move(pool)), lifetime_(std::move(lifetime)) {}

PoolSizer::~PoolSizer() { reopen(); }

void PoolSizer::review_soon() {
  review_ = shared_.session.context().after(0s, lifetime_.guard([this] { review(); }));
}

void PoolSizer::vacated(std::uint64_t ticket) {
  if (vacating_ && vacating_->ticket == ticket) {
    vacating_->done = true;
    review_soon();
  }
}

void PoolSizer::review() {
  LeaderSession& session = shared_.session;
  const std::shared_ptr<const PoolState> pool_state = shared_.view.pool_state(pool_);
  const WallTime now = session.context().clock().wall();

  recorder_.observe(*pool_state, !writing_ && !(pool_state->stateful_set &&
                                                pool_state->stateful_set->resource_version == outdated_version_));
  const std::string sized = pool_state->problem ? "" : pool_state->pool->uid + pool_state->stateful_set->uid;
  if (sized != std::exchange(sized_, sized)) {
    reopen();
    sizer_.emplace(session.now());
  }
  if (pool_state->problem) {
    Decision decision = pool_decision(*pool_state, *pool_state->problem, now);
    decision.events = {{Event::Type::Warning, decision.reason, decision.message}};
    return explain(std::move(decision));
  }

  const SizeDecision verdict =
      sizer_->judge({*pool_state, shared_.view.demand(*pool_state->pool), shared_.view.freshness(),
                     sees_all_sets(*pool_state->pool, shared_.watched_namespaces)},
                    session.now());
  if (verdict.recheck_at) {
    review_ = session.context().at(*verdict.recheck_at, lifetime_.guard([this] { review(); }));
  }
  if (!writing_ && session.lasts()) {
    carry_out(*pool_state, verdict, pool_decision(*pool_state, verdict, now));
  }
}

void PoolSizer::carry_out(const PoolState& pool_state, const SizeDecision& verdict, Decision decision) {
  const Workload& stateful_set = *pool_state.stateful_set;
  const bool shrink = verdict.desired < stateful_set.replicas;
  const bool regardless = verdict.reason == reason::AboveMaxReplicas;
  if (vacating_ && (!shrink || vacating_->from != verdict.desired || vacating_->regardless != regardless)) {
    reopen();
  }
  if (stateful_set.resource_version == outdated_version_) {
    return;
  }
  if (verdict.reason == reason::MaxReplicasReached) {
    decision.events = {{Event::Type::Warning, decision.reason, decision.message}};
  }
  if (verdict.desired == stateful_set.replicas) {
    return explain(std::move(decision));
  }
  if (shared_.session.dry_run()) {
    decision.steps.push_back(dry_run_step());
    return explain(std::move(decision));
  }
  if (shrink && !vacating_) {
    vacating_ = {verdict.desired, regardless, shared_.session.context().random().next()};
    shared_.scheduler.send(
        Vacate{shared_.session.term(), pool_, vacating_->from, regardless, vacating_->ticket, shared_.self});
    decision.reason = reason::Compacting;
    decision.message = fmt::format("Moving virtual replicas off the pods from {} up, before removing them.",
                                   PodName{stateful_set.name, verdict.desired}.text());
    return explain(std::move(decision));
  }
  if ((!shrink || vacating_->done) && !retry_.pending()) {
    resize(stateful_set, std::move(decision));
  }
}

void PoolSizer::resize(const Workload& stateful_set, Decision decision) {
  const auto size = static_cast<std::int32_t>(decision.desired);
  if (vacating_) {
    vacating_->sent = {size, stateful_set.uid, stateful_set.generation, false};
  }
  writing_ = true;
  shared_.session.write(lifetime_, Write::scale(stateful_set.scale(), size),
                        [this, version = stateful_set.resource_version,
                         made = std::move(decision)](const WriteResult& result) { resized(version, made, result); });
}

void PoolSizer::resized(const std::string& version, Decision decision, const WriteResult& result) {
  writing_ = false;
  review_soon();
  if (result.applied()) {
    outdated_version_ = version;
    backoff_.reset();
    if (vacating_) {
      vacating_->sent->certain = true;
      reopen();
    }
    decision.applied = true;
    decision.events = {{Event::Type::Normal, decision.reason, decision.message}};
    return explain(std::move(decision));
  }
  if (vacating_) {
    vacating_->in_doubt = vacating_->in_doubt || result.outcome == WriteOutcome::Unknown;
    vacating_->sent = vacating_->in_doubt ? vacating_->sent : std::nullopt;
  }
  if (result.answer.error().next_version_follows()) {
    outdated_version_ = version;
    return;
  }
  retry_ = shared_.session.context().after(backoff_.next(), lifetime_.guard([this] { review(); }));
  decision.steps.push_back({decision.reason, decision.message});
  decision.reason = reason::FailedResize;
  decision.message = fmt::format("The StatefulSet could not be resized: {}", result.answer.error().message);
  decision.events = {{Event::Type::Warning, decision.reason, decision.message}};
  explain(std::move(decision));
}

void PoolSizer::reopen() {
  if (vacating_) {
    shared_.scheduler.send(Reopen{shared_.session.term(), pool_, std::exchange(vacating_, {})->sent});
  }
}

void PoolSizer::explain(Decision decision) {
  recorder_.decided(decision);
  const std::tuple outcome(decision.reason, decision.current, decision.desired);
  if (outcome != std::exchange(explained_, outcome) || decision.applied) {
    shared_.session.record(std::move(decision));
  }
}

}  // namespace bellows::replicas
