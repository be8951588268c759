#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "api/result.hpp"

namespace bellows {

// Looks one host up, for any thread. getaddrinfo() cannot be interrupted, so it runs on a thread that nobody joins:
// a mute name server holds up neither a deadline nor the shutdown. Callers that overlap share one lookup.
class Resolver {
 public:
  using Addresses = Result<std::vector<std::string>>;
  using Callback = std::function<void(const Addresses&)>;

  explicit Resolver(std::string host);

  // Calls back inside the call for an IP address, and otherwise from another thread.
  void resolve(Callback callback) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Blocks. The addresses are numeric text, best first.
[[nodiscard]] Resolver::Addresses look_up(const std::string& host);

}  // namespace bellows
