#include "policies/hpa/needs.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "api/lower_case.hpp"
#include "api/text.hpp"
#include "policies/hpa/gate.hpp"

namespace bellows::hpa {
namespace {

using Source = Query::Source;

std::optional<Query> query_for(const MetricSpec& metric, const std::string& ns, const std::string& pods) {
  const MetricSource& source = *metric.source;
  if (!metric.fault->empty()) {
    return std::nullopt;
  }
  if (source.is_resource()) {
    return Query{.source = Source::Resource, .ns = ns, .pod_selector = pods};
  }
  Query query{
      .ns = ns, .metric = source.name, .metric_selector = source.selector.text(), .described = source.described};
  if (source.type == MetricType::Pods) {
    query.source = Source::Pods;
    query.pod_selector = pods;
  } else {
    query.source = source.type == MetricType::Object ? Source::Object : Source::External;
  }
  return query;
}

tl::unexpected<std::string> refuse(std::string_view name) {
  return failure(fmt::format("\"{}\" cannot be part of an API path", printable(name, 64)));
}

// What stands between the namespace and the metric's name in the custom metrics API.
Result<std::string> subject_of(const Query& query, const Resource* described) {
  if (query.source == Source::Pods) {
    return "pods/*";
  }
  if (!query.needs_described_resource()) {
    return "metrics";
  }
  if (described == nullptr) {
    return failure(fmt::format("the cluster has no kind \"{}\"", printable(query.described.kind, 64)));
  }
  if (!valid_path_segment(query.described.name)) {
    return refuse(query.described.name);
  }
  return percent_encode(described->qualified_name()) + "/" + percent_encode(query.described.name);
}

Reading index_samples(std::vector<PodSample> samples, bool whole_namespace) {
  if (!std::ranges::is_sorted(samples, {}, &PodSample::pod)) {
    std::ranges::sort(samples, {}, &PodSample::pod);
  }
  samples.erase(std::ranges::unique(samples, {}, &PodSample::pod).begin(), samples.end());
  Reading reading{.samples = std::move(samples)};
  if (whole_namespace) {
    reading.by_labels.emplace();
    for (std::uint32_t at = 0; at < reading.samples.size(); ++at) {
      reading.by_labels->add(reading.samples[at].labels, at);
    }
  }
  return reading;
}

Reading read(const Query& query, Json list) {
  if (query.source == Source::Resource) {
    return index_samples(decode_pod_metrics(list), query.pod_selector.empty());
  }
  if (query.source == Source::Pods) {
    return index_samples(decode_pod_values(list), false);
  }
  return {.values = decode_metric_values(list)};
}

}  // namespace

bool Query::needs_described_resource() const {
  return source == Source::Object && (described.kind != "Namespace" || described.group() != "");
}

const PodSample* Reading::find(std::string_view pod) const {
  const auto found = std::ranges::lower_bound(samples, pod, {}, &PodSample::pod);
  return found != samples.end() && found->pod == pod ? &*found : nullptr;
}

std::vector<std::optional<Query>> needs(const View& view, const Autoscaler& autoscaler, const Scale& scale) {
  std::vector<std::optional<Query>> queries;
  if (reaches_selector(view, autoscaler, scale) && select_pods(view, autoscaler, scale)) {
    for (const MetricSpec& metric : autoscaler.spec->metrics) {
      queries.push_back(query_for(metric, autoscaler.ns, scale.selector));
    }
  }
  return queries;
}

Result<std::string> path_of(const Query& query, std::string_view custom_metrics_version, const Resource* described) {
  if (!valid_path_segment(query.ns)) {
    return refuse(query.ns);
  }
  const std::string ns = percent_encode(query.ns);
  if (query.source == Source::Resource) {
    return with_query(fmt::format("/apis/metrics.k8s.io/v1beta1/namespaces/{}/pods", ns),
                      {{"labelSelector", query.pod_selector}});
  }
  if (!valid_path_segment(query.metric)) {
    return refuse(query.metric);
  }
  if (query.source == Source::External) {
    return with_query(fmt::format("/apis/external.metrics.k8s.io/v1beta1/namespaces/{}/{}", ns,
                                  percent_encode(lower_case(query.metric))),
                      {{"labelSelector", query.metric_selector}});
  }
  const Result<std::string> subject = subject_of(query, described);
  if (!subject) {
    return failure(subject.error());
  }
  return with_query(fmt::format("/apis/custom.metrics.k8s.io/{}/namespaces/{}/{}/{}", custom_metrics_version, ns,
                                *subject, percent_encode(query.metric)),
                    {{"labelSelector", query.pod_selector}, {"metricLabelSelector", query.metric_selector}});
}

Result<Reading> decode_reading(const Query& query, const std::string& body) {
  Result<Reading> reading = decode_json(body, [&query](Json list) { return read(query, list); });
  if (!reading) {
    return failure("the metrics API's answer cannot be read: " + reading.error());
  }
  const std::size_t count = reading->values.size();
  if (query.source == Source::Object && count != 1) {
    return failure(fmt::format("the metrics API returned {} values instead of one", count));
  }
  if (query.source == Source::External && count == 0) {
    return failure("the metrics API returned no values");
  }
  return reading;
}

}  // namespace bellows::hpa
