#include "actors/hpa/metrics_reader.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "actors/hpa/find_resources.hpp"
#include "actors/metrics_api.hpp"

namespace bellows::hpa {
namespace {

constexpr Duration read_timeout = 15s;
// Roughly how many more pods an answer can hold before it costs as much as another request.
constexpr std::size_t pods_per_request = 50;

Lane lane_of(Query::Source source) {
  switch (source) {
    case Query::Source::Resource:
      return Lane::ResourceMetrics;
    case Query::Source::External:
      return Lane::ExternalMetrics;
    case Query::Source::Pods:
    case Query::Source::Object:
      break;
  }
  return Lane::CustomMetrics;
}

MetricsApi api_of(Query::Source source) {
  if (source == Query::Source::Resource) {
    return resource_metrics;
  }
  return source == Query::Source::External ? external_metrics : custom_metrics;
}

}  // namespace

Answer::Answer(Query query, std::string body)
    : digest_(std::hash<std::string>()(body)), content_(Text{std::move(query), std::move(body)}) {}

const Fetched& Answer::reading() {
  if (const Text* text = std::get_if<Text>(&content_)) {
    const auto share = [](Reading reading) { return std::make_shared<const Reading>(std::move(reading)); };
    content_ = decode_reading(text->query, text->body).map(share);
  }
  return std::get<Fetched>(content_);
}

MetricsReader::MetricsReader(Context& context, Api api, Discovery& discovery, const View& view)
    : context_(context), api_(std::move(api)), discovery_(discovery), view_(view) {}

void MetricsReader::read(Query query, std::size_t pods, Handler handler) {
  wishes_.push_back({std::move(query), pods, std::move(handler)});
  if (!send_.pending()) {
    send_ = context_.after(0s, [this] { send_wishes(); });
  }
}

void MetricsReader::send_wishes() {
  std::vector<Wish> wishes = std::exchange(wishes_, {});
  std::map<std::string, std::map<std::string, std::size_t>> selectors;  // By namespace, with the pods of each.
  for (const Wish& wish : wishes) {
    if (wish.query.source == Query::Source::Resource) {
      selectors[wish.query.ns][wish.query.pod_selector] = wish.pods;
    }
  }
  std::erase_if(selectors, [this](const auto& entry) {
    std::size_t cost_apart = 0;
    for (const auto& [selector, pods] : entry.second) {
      cost_apart += pods + pods_per_request;
    }
    return entry.second.size() == 1 || cost_apart <= view_.pod_count(entry.first) + pods_per_request;
  });

  for (Wish& wish : wishes) {
    if (wish.query.source == Query::Source::Resource && selectors.contains(wish.query.ns)) {
      wish.query.pod_selector.clear();
    }
    const auto [entry, first] = in_flight_.try_emplace(wish.query);
    entry->second.push_back(std::move(wish.handler));
    if (first) {
      locate(wish.query);
    }
  }
}

void MetricsReader::locate(const Query& query) {
  if (lane_of(query.source) != Lane::CustomMetrics) {
    return fetch(query, path_of(query, {}, nullptr));
  }
  discovery_.versions(custom_metrics.group, [this, query](const Result<std::vector<std::string>>& versions) {
    if (!versions) {
      return fail(query, versions.error());
    }
    if (versions->empty()) {
      return fail(query, api_of(query.source).unserved());
    }
    const auto known = std::ranges::find_if(
        *versions, [](const std::string& version) { return version == "v1beta2" || version == "v1beta1"; });
    if (known == versions->end()) {
      return fail(query, fmt::format("no adapter serves {} v1beta2 or v1beta1", custom_metrics.group));
    }
    if (query.needs_described_resource()) {
      locate_described(query, *known);
    } else {
      fetch(query, path_of(query, *known, nullptr));
    }
  });
}

void MetricsReader::locate_described(const Query& query, const std::string& version) {
  find_resources(discovery_, query.described, [this, query, version](const Result<std::vector<Mapping>>& mappings) {
    fetch(query, mappings.and_then([&](const std::vector<Mapping>& found) {
      return path_of(query, version, &found.front().resource);
    }));
  });
}

void MetricsReader::fetch(const Query& query, const Result<std::string>& path) {
  if (!path) {
    return fail(query, path.error());
  }
  const auto answered = [this, query](ApiResult body) {
    if (body) {
      return hand_out(query, Answer(query, *std::move(body)));
    }
    if (body.error().kind != ApiError::Kind::NotFound) {
      return fail(query, body.error().message);
    }
    // It may be the whole API, or the adapter's version of it, that is missing, and not the metric.
    const MetricsApi asked = api_of(query.source);
    discovery_.invalidate(asked.group);
    discovery_.versions(asked.group, [this, query, asked,
                                      said = body.error().message](const Result<std::vector<std::string>>& versions) {
      fail(query, versions && versions->empty() ? asked.unserved() : said);
    });
  };
  api_.get(*path, answered, lane_of(query.source), read_timeout);
}

void MetricsReader::hand_out(const Query& query, Answer answer) {
  const auto shared = std::make_shared<Answer>(std::move(answer));
  const auto waiting = in_flight_.extract(query);
  for (const Handler& handler : waiting.mapped()) {
    handler(shared);
  }
}

}  // namespace bellows::hpa
