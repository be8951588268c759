#pragma once

#include <functional>
#include <memory>

#include "actors/mandate.hpp"
#include "api/autoscaler.hpp"
#include "api/decoder.hpp"
#include "model/latest.hpp"
#include "runtime/backoff.hpp"

namespace bellows::hpa {

// Brings one autoscaler's stored status to the last one computed: at once if a count or a condition differs, and for
// a mere change of readings at most once an interval.
class StatusWriter {
 public:
  using Failed = std::function<void(const ApiError&)>;

  StatusWriter(Mandate& mandate, Decoder& decoder, AutoscalerPtr watched, Duration interval, Failed failed);

  // The newest known version of the autoscaler.
  [[nodiscard]] const AutoscalerPtr& object() const { return object_.get(); }
  // The last status computed, else the stored one.
  [[nodiscard]] const AutoscalerStatus& latest() const { return wanted_ ? *wanted_ : object_->status; }

  void watched(AutoscalerPtr object);
  void write(AutoscalerStatus status);
  // Makes it latest(), but writes nothing.
  void remember(AutoscalerStatus status);
  // Goes back to the stored status.
  void forget();

 private:
  // What is left to do with `wanted_`.
  enum class State : std::uint8_t { NotOurs, Unwritten, Handled };

  void write_if_due();
  void answered(const std::string& base, const ApiResult& answer);

  Mandate& mandate_;
  Decoder& decoder_;
  Duration interval_;
  Failed failed_;
  std::shared_ptr<void> alive_ = std::make_shared<int>();

  Latest<Autoscaler> object_;
  std::optional<AutoscalerStatus> wanted_;
  State state_ = State::NotOurs;
  bool in_flight_ = false;
  std::string refused_version_;  // A write on it conflicted: wait for the watch.
  Instant readings_due_;
  Backoff backoff_{500ms, 1min};
  Timer retry_;
};

}  // namespace bellows::hpa
