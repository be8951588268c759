#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "api/time.hpp"
#include "runtime/net/tls.hpp"

namespace bellows::test {

// Hands values from any thread to the test.
template <class Value>
class Inbox {
 public:
  void put(Value value) {
    const std::lock_guard lock(mutex_);
    values_.push_back(std::move(value));
    arrived_.notify_all();
  }

  Value take() {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait_for(lock, 20s, [this] { return !values_.empty(); })) {
      throw std::runtime_error("nothing arrived");
    }
    Value value = std::move(values_.front());
    values_.pop_front();
    return value;
  }

  bool empty() {
    const std::lock_guard lock(mutex_);
    return values_.empty();
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Value> values_;
};

// A certificate and its key, in PEM.
struct Identity {
  std::string certificate;
  std::string key;
};

// Without an issuer it is an authority. `names` is a subjectAltName, such as "DNS:a.test,IP:127.0.0.1".
[[nodiscard]] Identity issue(const std::string& common_name, const Identity* issuer = nullptr,
                             const std::string& names = "");

// One end of a blocking loopback connection. Reads return less than was asked for once the other end has gone.
class Peer {
 public:
  explicit Peer(int socket);
  [[nodiscard]] static Peer connect(std::uint16_t port);

  // False if the handshake fails. A client certificate is asked for, and taken on trust.
  bool accept_tls(const Identity& identity);
  // False if the handshake fails. Under TLS 1.3 a refused client certificate shows only at the next read.
  bool connect_tls(const TlsSettings& settings);
  [[nodiscard]] std::string server_name() const;
  [[nodiscard]] std::string client_name() const;

  std::string read(std::size_t size);
  std::string read_head();
  // The head, and as much body as its Content-Length says.
  std::string read_message();
  void write(std::string_view bytes);
  void respond(int status, const std::string& body, const std::string& headers = "");
  void stop_writing() const;
  // Discards what arrives until the other end closes. False if it does not.
  bool await_close();

 private:
  int socket_;
  BioChain chain_;
};

// Runs the script on a thread of its own for each connection.
class LoopbackServer {
 public:
  using Script = std::function<void(Peer&)>;

  // Throws if the machine has no such address.
  explicit LoopbackServer(Script script, bool ipv6 = false);
  ~LoopbackServer();

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] int connections() const { return connections_; }

 private:
  void accept_all();

  Script script_;
  int listener_;
  std::uint16_t port_ = 0;
  std::atomic<int> connections_ = 0;
  std::thread thread_;
};

}  // namespace bellows::test
