#include "tests/support/fake_api_exchange.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace bellows::test {

Duration FakeExchange::latency() const {
  return simulation_.random().between(settings_.min_latency, settings_.max_latency);
}

void FakeExchange::respond(HttpResponse response) {
  if (response.status == 200 && client_ && std::holds_alternative<OnEvent>(*client_)) {
    transmit(StreamOpened{});
    transmit(StreamData{std::move(response.body)});
    transmit(StreamEnded{});
  } else {
    // A whole response travels as a refusal does, whatever its status.
    transmit(StreamRefused{std::move(response)});
  }
}

void FakeExchange::fail(TransportError::Kind kind, std::string message) {
  transmit(StreamEnded{TransportError{kind, std::move(message)}});
}

void FakeExchange::transmit(StreamEvent event) {
  if (muted_ || closed()) {
    return;
  }
  last_arrival_ = std::max(last_arrival_, simulation_.boot() + latency());
  simulation_.after(last_arrival_ - simulation_.boot(), [self = shared_from_this(), sent = std::move(event)] {
    if (const auto* data = std::get_if<StreamData>(&sent)) {
      for (std::size_t at = 0; at < data->bytes.size(); at += self->settings_.max_chunk_bytes) {
        self->arrived_.emplace_back(StreamData{data->bytes.substr(at, self->settings_.max_chunk_bytes)});
      }
    } else {
      self->arrived_.push_back(sent);
    }
    self->pump();
  });
}

void FakeExchange::time_out() {
  if (!closed()) {
    deliver(StreamEnded{TransportError{departed_ ? TransportError::Kind::Interrupted : TransportError::Kind::NotSent,
                                       "the fake API server did not answer in time"}});
  }
}

void FakeExchange::read_more() {
  simulation_.after(0s, [self = shared_from_this()] {
    self->paused_ = false;
    self->pump();
  });
}

void FakeExchange::pump() {
  while (!closed() && !paused_ && !arrived_.empty()) {
    StreamEvent event = std::move(arrived_.front());
    arrived_.pop_front();
    paused_ = std::holds_alternative<StreamData>(event);
    deliver(std::move(event));
  }
}

void FakeExchange::deliver(StreamEvent event) {
  const std::variant<Done, OnEvent> client = *client_;
  auto* response = std::get_if<StreamRefused>(&event);
  const auto* ended = std::get_if<StreamEnded>(&event);
  if (response != nullptr || ended != nullptr) {
    close();
  }
  if (const auto* on_event = std::get_if<OnEvent>(&client)) {
    (*on_event)(std::move(event));
  } else if (response != nullptr) {
    std::get<Done>(client)(std::move(response->response));
  } else if (ended != nullptr) {
    std::get<Done>(client)(failure(ended->error.value_or(
        TransportError{TransportError::Kind::Interrupted, "a watch was sent as a plain request"})));
  }
}

FakeWatch::FakeWatch(const FakeStore& store, ApiRoute route, ApiRequest request, std::shared_ptr<FakeExchange> exchange)
    : store_(store),
      route_(std::move(route)),
      prefix_(route_.prefix()),
      request_(std::move(request)),
      exchange_(std::move(exchange)),
      version_(std::stoull("0" + request_.parameter("resourceVersion"))) {
  exchange_->transmit(StreamOpened{});
  if (version_ == 0) {
    version_ = store_.version();
    for (const auto& [key, object] : store_.objects_at(version_, prefix_)) {
      if (request_.selects(key)) {
        send("ADDED", object);
      }
    }
  } else if (store_.compacted(version_)) {
    send("ERROR", status_response(410, "Expired", fmt::format("too old resource version: {}", version_)).body);
    end();
  } else {
    for (const FakeStore::Event& event : store_.history()) {
      offer(event);
    }
  }
}

void FakeWatch::offer(const FakeStore::Event& event) {
  if (event.version <= version_) {
    return;
  }
  version_ = event.version;
  if (event.key.starts_with(prefix_) && request_.selects(event.key)) {
    send(event.type, event.object);
  }
}

// A server that has not reached the watch's version has nothing to say.
void FakeWatch::bookmark() {
  if (request_.parameter("allowWatchBookmarks") == "true" && store_.version() >= version_) {
    send("BOOKMARK", fmt::format(R"({{"kind":"{}","metadata":{{"resourceVersion":"{}"}}}})",
                                 route_.served.resource.kind, store_.version()));
  }
}

void FakeWatch::end() {
  ended_ = true;
  exchange_->transmit(StreamEnded{});
}

void FakeWatch::drop() {
  ended_ = true;
  exchange_->fail(TransportError::Kind::Interrupted, "the fake API server reset the connection");
}

void FakeWatch::send(std::string_view type, std::string_view object) {
  exchange_->transmit(StreamData{fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object)});
}

}  // namespace bellows::test
