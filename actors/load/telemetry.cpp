#include "actors/load/telemetry.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

namespace bellows::load {
namespace {

template <class Builder>
auto& family(Builder builder, prometheus::Registry& registry, const std::string& name, const std::string& help) {
  return builder.Name("bellows_load_aware_" + name).Help(help).Register(registry);
}

}  // namespace

struct Telemetry::Series {
  prometheus::Family<prometheus::Counter>& requests;
  prometheus::Family<prometheus::Histogram>& durations;
  prometheus::Family<prometheus::Counter>& refusals;
  prometheus::Counter& refused_pods;
  prometheus::Counter& wake_ups;
  prometheus::Gauge& in_flight;
};

Telemetry::Telemetry(prometheus::Registry& registry) {
  using prometheus::BuildCounter;
  series_ = std::make_unique<Series>(Series{
      family(BuildCounter(), registry, "requests_total", "Calls of the scheduler's, by verb and status code."),
      family(prometheus::BuildHistogram(), registry, "request_duration_seconds",
             "Time from a call's arrival to its answer, waiting included."),
      family(BuildCounter(), registry, "refusals_total", "Nodes refused by filter calls, by reason."),
      family(BuildCounter(), registry, "refused_pods_total", "Filter calls that left the pod no node.").Add({}),
      family(BuildCounter(), registry, "wake_ups_total", "Refused pods that were annotated to be tried again.").Add({}),
      family(prometheus::BuildGauge(), registry, "in_flight_pods", "Admitted pods that are not yet seen bound.")
          .Add({})});
  set_in_flight(0);
}

Telemetry::~Telemetry() = default;

void Telemetry::answered(Verb verb, int status, Duration took) {
  static const prometheus::Histogram::BucketBoundaries buckets{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                                               0.05,   0.1,   0.25,   0.5,   1,    2.5};
  const std::string name(verb_names.at(static_cast<std::size_t>(verb)));
  series_->requests.Add({{"verb", name}, {"code", std::to_string(status)}}).Increment();
  series_->durations.Add({{"verb", name}}, buckets).Observe(to_seconds(took));
}

void Telemetry::nodes_refused(std::string_view reason, std::size_t nodes) {
  series_->refusals.Add({{"reason", std::string(reason)}}).Increment(static_cast<double>(nodes));
}

void Telemetry::pod_refused() { series_->refused_pods.Increment(); }

void Telemetry::woke() { series_->wake_ups.Increment(); }

void Telemetry::set_in_flight(std::size_t pods) { series_->in_flight.Set(static_cast<double>(pods)); }

}  // namespace bellows::load
