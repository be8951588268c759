#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include <boost/json/value.hpp>

#include "actors/leader_session.hpp"
#include "model/latest.hpp"
#include "model/status_change.hpp"
#include "runtime/backoff.hpp"
#include "runtime/kube/decode_answer.hpp"
#include "runtime/random.hpp"

namespace bellows {

// Brings one object's stored status to the last one computed: a material change as soon as it has its turn, and a mere
// change of readings at most once an interval.
template <class T>
class StatusWriter {
 public:
  using Ptr = std::shared_ptr<const T>;
  using Status = decltype(T::status);

  struct Rules {
    Controller controller;
    Duration interval;
    StatusChange (*compare)(const Status& stored, const Status& next);
    std::int32_t Status::* replicas;  // For the Decision about a write that failed.
    boost::json::value (*encode)(const T& object, const Status& status) = [](const T&, const Status& status) {
      return status.encode();
    };
  };

  StatusWriter(LeaderSession& session, const Lifetime& owner, Decoder& decoder, Ptr watched, const Rules& rules)
      : session_(session),
        decoder_(decoder),
        rules_(rules),
        lifetime_(owner.child()),
        object_(std::move(watched)),
        readings_due_(session.now() + session.context().random().between(0s, rules.interval)) {}

  // The newest known version of the object.
  [[nodiscard]] const Ptr& object() const { return object_.get(); }
  // The last status computed, else the stored one.
  [[nodiscard]] const Status& latest() const { return wanted_ ? *wanted_ : object_->status; }

  void watched(Ptr object) {
    object_.watched(std::move(object));
    write_if_due();
    tell_if_settled();
  }

  void write(Status status) {
    wanted_ = std::move(status);
    state_ = State::Unwritten;
    write_if_due();
  }

  // Brings the next write of mere readings forward, to no sooner than `pause` after the last write.
  void hasten(Duration pause) { readings_due_ = std::min(readings_due_, last_written_ + pause); }

  // Makes it latest(), but writes nothing. With no status, latest() is the stored one again.
  void remember(std::optional<Status> status) {
    wanted_ = std::move(status);
    state_ = State::NotOurs;
  }

  // Whether no write is waiting, under way or in doubt, so that object() shows what is stored.
  [[nodiscard]] bool settled() const { return may_write() && queued_as_ == StatusChange::None; }
  // Calls `action` once, when it next becomes settled.
  void when_settled(std::function<void()> action) { when_settled_ = std::move(action); }

 private:
  // What is left to do with `wanted_`.
  enum class State : std::uint8_t { NotOurs, Unwritten, Handled };

  [[nodiscard]] bool may_write() const {
    return !in_flight_ && !retry_.pending() && object_->resource_version != outdated_version_;
  }

  // None if there is nothing to write, or not yet.
  [[nodiscard]] StatusChange due() {
    if (state_ != State::Unwritten || !may_write()) {
      return StatusChange::None;
    }
    const StatusChange change = rules_.compare(object_->status, *wanted_);
    if (change == StatusChange::None) {
      state_ = State::Handled;
    } else if (change == StatusChange::Readings && session_.now() < readings_due_) {
      if (!deferred_.pending() || deferred_.deadline() != readings_due_) {
        deferred_ = session_.context().at(readings_due_, lifetime_.guard([this] { write_if_due(); }));
      }
      return StatusChange::None;
    }
    return change;
  }

  void write_if_due() {
    if (const StatusChange change = due(); change > queued_as_) {
      queued_as_ = change;
      session_.statuses().await_turn(object_->ns, change, lifetime_, [this] { take_turn(); });
    }
  }

  void take_turn() {
    queued_as_ = StatusChange::None;
    if (due() == StatusChange::None) {
      return tell_if_settled();
    }
    state_ = State::Handled;
    in_flight_ = true;
    session_.statuses().write(
        Write::status(*object_, rules_.encode(*object_, *wanted_)), lifetime_,
        [this, base = object_->resource_version](const WriteResult& result) { answered(base, result.answer); });
  }

  void answered(const std::string& base, const ApiResult& answer) {
    in_flight_ = false;
    if (const Result<Ptr, ApiError> stored = decode_answer<T>(decoder_, object_->kind, answer)) {
      object_.wrote(base, *stored);
      last_written_ = session_.now();
      backoff_.reset();
      failing_.reset();
      // Spread out, so that objects that were first written together do not stay together.
      readings_due_ = session_.now() + session_.context().random().between(rules_.interval, rules_.interval * 3 / 2);
    } else {
      refused(base, stored.error());
    }
    write_if_due();
    tell_if_settled();
  }

  void tell_if_settled() {
    if (when_settled_ && settled()) {
      std::exchange(when_settled_, {})();
    }
  }

  void refused(const std::string& base, const ApiError& error) {
    if (state_ == State::Handled) {
      state_ = State::Unwritten;
    }
    if (error.next_version_follows()) {
      outdated_version_ = base;
    } else {
      if (!error.outdated() && error.kind != std::exchange(failing_, error.kind)) {
        session_.record_failed_status(rules_.controller, *object_, latest().*rules_.replicas, error);
      }
      retry_ = session_.context().after(backoff_.next(), lifetime_.guard([this] { write_if_due(); }));
    }
  }

  LeaderSession& session_;
  Decoder& decoder_;
  Rules rules_;
  Lifetime lifetime_;

  Latest<T> object_;
  std::optional<Status> wanted_;
  State state_ = State::NotOurs;
  StatusChange queued_as_ = StatusChange::None;
  bool in_flight_ = false;
  std::string outdated_version_;  // A write on it was refused: wait for the watch.
  std::optional<ApiError::Kind> failing_;
  Instant readings_due_;
  Instant last_written_{};
  Backoff backoff_{500ms, 1min};
  Timer deferred_;
  Timer retry_;
  std::function<void()> when_settled_;
};

}  // namespace bellows
