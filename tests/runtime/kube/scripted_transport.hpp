#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "runtime/net/transport.hpp"
#include "tests/support/simulation.hpp"

namespace bellows::test {

[[nodiscard]] inline HttpResult status(int code, std::string body = "{}",
                                       std::optional<std::chrono::seconds> retry_after = {}) {
  return HttpResponse{.status = code, .retry_after = retry_after, .body = std::move(body)};
}

[[nodiscard]] inline HttpResult broken(TransportError::Kind kind) {
  return failure(TransportError{kind, "the wire broke"});
}

// Answers requests as a test tells it to, and remembers them.
class ScriptedTransport final : public Transport {
 public:
  struct Sent {
    HttpRequest request;
    Instant at;
  };

  explicit ScriptedTransport(Simulation& simulation) : simulation_(simulation) {}

  std::deque<HttpResult> script;  // The next answers; after them, `otherwise`.
  HttpResult otherwise = status(200);
  Duration connecting{};                          // The time before a request's bytes leave.
  std::function<bool(const HttpRequest&)> hangs;  // These get no answer but their timeout.
  std::vector<Sent> sent;
  std::vector<StreamEvent> stream;  // What each stream gives.

  void send(HttpRequest request, std::function<void(HttpResult)> done) override {
    simulation_.after(connecting, [this, held = std::move(request), reply = std::move(done)] { answer(held, reply); });
  }

  std::unique_ptr<Stream> open(HttpRequest /*request*/, std::function<void(StreamEvent)> on_event) override {
    for (const StreamEvent& event : stream) {
      simulation_.after(0s, [on_event, event] { on_event(event); });
    }
    return nullptr;
  }

 private:
  void answer(const HttpRequest& request, const std::function<void(HttpResult)>& done) {
    if (request.may_send && !request.may_send()) {
      done(broken(TransportError::Kind::Withheld));
      return;
    }
    sent.push_back({request, simulation_.boot()});
    sent.back().request.target = request.target_now();
    if (hangs && hangs(request)) {
      simulation_.after(request.timeout, [done] { done(broken(TransportError::Kind::Interrupted)); });
    } else if (script.empty()) {
      done(otherwise);
    } else {
      done(script.front());
      script.pop_front();
    }
  }

  Simulation& simulation_;
};

}  // namespace bellows::test
