#include "actors/hpa/status_writer.hpp"

#include <boost/json/value.hpp>

#include "policies/hpa/status.hpp"
#include "runtime/random.hpp"

namespace bellows::hpa {

StatusWriter::StatusWriter(Mandate& mandate, Decoder& decoder, AutoscalerPtr watched, Duration interval, Failed failed)
    : mandate_(mandate),
      decoder_(decoder),
      interval_(interval),
      failed_(std::move(failed)),
      object_(std::move(watched)),
      readings_due_(mandate.now() + mandate.context().random().between(0s, interval)) {}

void StatusWriter::watched(AutoscalerPtr object) {
  object_.watched(std::move(object));
  write_if_due();
}

void StatusWriter::write(AutoscalerStatus status) {
  wanted_ = std::move(status);
  state_ = State::Unwritten;
  write_if_due();
}

void StatusWriter::remember(AutoscalerStatus status) {
  wanted_ = std::move(status);
  state_ = State::NotOurs;
}

void StatusWriter::forget() {
  wanted_.reset();
  state_ = State::NotOurs;
}

void StatusWriter::write_if_due() {
  if (state_ != State::Unwritten || in_flight_ || retry_.pending() || object_->resource_version == refused_version_) {
    return;
  }
  state_ = State::Handled;
  const StatusChange change = compare(object_->status, *wanted_);
  if (change == StatusChange::None || (change == StatusChange::Readings && mandate_.now() < readings_due_)) {
    return;
  }
  in_flight_ = true;
  mandate_.api().owned_by(alive_).write(
      mandate_.term(), Write::status(*object_, wanted_->encode()),
      [this, base = object_->resource_version](const ApiResult& answer) { answered(base, answer); });
}

void StatusWriter::answered(const std::string& base, const ApiResult& answer) {
  using enum ApiError::Kind;
  in_flight_ = false;
  if (answer) {
    backoff_.reset();
    // Spread out, so that autoscalers that were first written together do not stay together.
    readings_due_ = mandate_.now() + mandate_.context().random().between(interval_, interval_ * 3 / 2);
    if (const auto stored = decode_json(*answer, [this](Json json) { return decoder_.decode(object_->kind, json); })) {
      object_.wrote(base, as<Autoscaler>(*stored));
    }
  } else if (answer.error().kind == Conflict) {
    refused_version_ = base;
  } else if (answer.error().kind != NotFound && answer.error().kind != NotLeading) {
    failed_(answer.error());
    retry_ = mandate_.context().after(backoff_.next(), [this] { write_if_due(); });
  }
  if (state_ == State::Handled && (retry_.pending() || refused_version_ == base)) {
    state_ = State::Unwritten;
  }
  write_if_due();
}

}  // namespace bellows::hpa
