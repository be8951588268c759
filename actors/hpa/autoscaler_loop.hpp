#pragma once

#include <memory>

#include "actors/hpa/metrics_reader.hpp"
#include "actors/hpa/options.hpp"
#include "actors/hpa/other_writers.hpp"
#include "actors/hpa/target.hpp"
#include "actors/hpa/telemetry.hpp"
#include "actors/status_writer.hpp"

namespace bellows::hpa {

// What the loops of one term share.
struct Workshop {
  Mandate& mandate;
  View& view;
  const OtherWriters& other_writers;
  const Options& options;
  Telemetry& telemetry;
  Discovery discovery{mandate.context(), mandate.api()};
  MetricsReader metrics{mandate, discovery, view};
  Decoder decoder{};
};

// One autoscaler during one term. An evaluation reads the scale and the metrics, decides, and writes; it waits for
// nothing but its own requests, so no autoscaler can delay another.
class AutoscalerLoop {
 public:
  AutoscalerLoop(Workshop& workshop, AutoscalerPtr autoscaler);
  AutoscalerLoop(const AutoscalerLoop&) = delete;
  AutoscalerLoop& operator=(const AutoscalerLoop&) = delete;
  ~AutoscalerLoop();

  [[nodiscard]] const Autoscaler& autoscaler() const { return *status_.object(); }

  // The watch has brought another version of the same object.
  void changed(const Autoscaler& before, AutoscalerPtr after);
  // Evaluates, unless the last evaluation is still waiting for an answer. `tick` is when the poll was due.
  void poll(Instant tick);
  // Evaluates behind the messages now waiting, in place of an evaluation that is still reading.
  void evaluate_soon();

 private:
  struct Evaluation {
    AutoscalerPtr autoscaler;
    Instant tick;
    Instant began;
    int conflicts = 0;
    Result<Scale> scale = failure("");
    std::vector<Fetched> readings;
    std::vector<Duration> reading_times;
    std::size_t awaited = 0;
    bool writing = false;
    bool outdated = false;  // The spec was edited while the scale was being written.
  };

  void begin(Instant tick, int conflicts = 0);
  void read_metrics();
  void decide_now();
  void write_scale(Outcome outcome, Now now);
  void finish(Outcome outcome);
  [[nodiscard]] bool refresh_scale();
  [[nodiscard]] Now moment();
  // Why this evaluation must write nothing, if it must not.
  [[nodiscard]] std::optional<Step> restraint() const;
  void count_difference(bool differs);

  Workshop& workshop_;
  Target target_;
  StatusWriter<Autoscaler> status_;
  History history_;
  std::shared_ptr<Evaluation> evaluation_;  // Handlers hold it weakly: replacing it drops their answers.
  Instant last_decided_{};
  bool differs_ = false;
  Timer extra_evaluation_;
};

}  // namespace bellows::hpa
