#include "runtime/net/resolver.hpp"

#include <array>
#include <mutex>
#include <thread>
#include <utility>

#include <netdb.h>

#include "runtime/config/urls.hpp"

namespace bellows {

struct Resolver::State {
  std::string host;
  std::mutex mutex;
  std::vector<Callback> waiting;

  void answer() {
    const Addresses addresses = look_up(host);
    std::unique_lock lock(mutex);
    const std::vector<Callback> callbacks = std::exchange(waiting, {});
    lock.unlock();
    for (const Callback& callback : callbacks) {
      callback(addresses);
    }
  }
};

Resolver::Resolver(std::string host) : state_(std::make_shared<State>()) { state_->host = std::move(host); }

void Resolver::resolve(Callback callback) const {
  if (is_ip_address(state_->host)) {
    return callback(std::vector{state_->host});
  }
  const std::lock_guard lock(state_->mutex);
  if (state_->waiting.empty()) {
    std::thread([state = state_] { state->answer(); }).detach();
  }
  state_->waiting.push_back(std::move(callback));
}

Resolver::Addresses look_up(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
    return failure(gai_strerror(error));
  }
  std::vector<std::string> addresses;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    addresses.emplace_back(text.data());
  }
  freeaddrinfo(found);
  return addresses;
}

}  // namespace bellows
