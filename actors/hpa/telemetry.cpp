#include "actors/hpa/telemetry.hpp"

#include <map>
#include <tuple>

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

namespace bellows::hpa {
namespace {

constexpr const char* prefix = "horizontal_pod_autoscaler_controller_";

// A count and a histogram of durations with the same labels.
class Timed {
 public:
  Timed(prometheus::Registry& registry, const std::string& counter, const std::string& histogram,
        const std::string& what)
      : counters_(prometheus::BuildCounter().Name(prefix + counter).Help("Number of " + what).Register(registry)),
        histograms_(
            prometheus::BuildHistogram().Name(prefix + histogram).Help("Time taken by " + what).Register(registry)) {}

  void observe(Action action, ErrorKind error, std::optional<MetricType> type, Duration took) {
    auto& [counter, histogram] = series_[{action, error, type}];
    if (counter == nullptr) {
      prometheus::Labels labels{{"action", std::string(to_string(action))}, {"error", std::string(to_string(error))}};
      if (type) {
        labels["metric_type"] = to_string(*type);
      }
      counter = &counters_.Add(labels);
      histogram = &histograms_.Add(labels, buckets());
    }
    counter->Increment();
    histogram->Observe(to_seconds(took));
  }

 private:
  static prometheus::Histogram::BucketBoundaries buckets() {
    prometheus::Histogram::BucketBoundaries bounds{0.001};
    while (bounds.size() < 15) {
      bounds.push_back(2 * bounds.back());
    }
    return bounds;
  }

  prometheus::Family<prometheus::Counter>& counters_;
  prometheus::Family<prometheus::Histogram>& histograms_;
  std::map<std::tuple<Action, ErrorKind, std::optional<MetricType>>,
           std::pair<prometheus::Counter*, prometheus::Histogram*>>
      series_;
};

}  // namespace

struct Telemetry::Series {
  Timed evaluations;
  Timed metrics;
  prometheus::Gauge& shadow_differences;
};

Telemetry::Telemetry(prometheus::Registry& registry)
    : series_(new Series{
          {registry, "reconciliations_total", "reconciliation_duration_seconds", "evaluations of autoscalers"},
          {registry, "metric_computation_total", "metric_computation_duration_seconds", "computations of a metric"},
          prometheus::BuildGauge()
              .Name("bellows_hpa_shadow_differences")
              .Help("Shadowed HPAs whose stored desiredReplicas is not what Bellows would choose now")
              .Register(registry)
              .Add({})}) {}

Telemetry::~Telemetry() = default;

void Telemetry::evaluated(const Outcome& outcome, Duration took, const std::vector<Duration>& metric_times) {
  series_->evaluations.observe(outcome.action, outcome.error, std::nullopt, took);
  for (std::size_t index = 0; index < std::min(outcome.metrics.size(), metric_times.size()); ++index) {
    const MetricOutcome& metric = outcome.metrics[index];
    series_->metrics.observe(metric.action, metric.error, metric.type, metric_times[index]);
  }
}

void Telemetry::add_shadow_differences(int change) { series_->shadow_differences.Increment(change); }

}  // namespace bellows::hpa
