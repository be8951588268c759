#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <utility>

#include "runtime/net/connection.hpp"

namespace bellows {

// Idle connections to one server. The newest is taken first, so that those left over from a burst expire.
class ConnectionPool : public std::enable_shared_from_this<ConnectionPool> {
 public:
  ConnectionPool(boost::asio::io_context& io, std::size_t capacity, Duration idle_timeout)
      : capacity_(capacity), idle_timeout_(idle_timeout), timer_(io) {}

  [[nodiscard]] bool empty() const { return idle_.empty(); }

  void put(std::shared_ptr<Connection> connection) {
    idle_.push_back({std::move(connection), std::chrono::steady_clock::now() + idle_timeout_});
    if (idle_.size() > capacity_) {
      idle_.pop_front();
    }
    watch_oldest();
  }

  // Null if there is none that still looks alive.
  [[nodiscard]] std::shared_ptr<Connection> take() {
    drop_expired();
    while (!idle_.empty()) {
      std::shared_ptr<Connection> connection = std::move(idle_.back().connection);
      idle_.pop_back();
      if (connection->quiet()) {
        return connection;
      }
    }
    return nullptr;
  }

  void clear() {
    idle_.clear();
    timer_.cancel();
  }

 private:
  struct Idle {
    std::shared_ptr<Connection> connection;
    std::chrono::steady_clock::time_point expires;
  };

  void drop_expired() {
    while (!idle_.empty() && idle_.front().expires <= std::chrono::steady_clock::now()) {
      idle_.pop_front();
    }
  }

  void watch_oldest() {
    if (watching_ || idle_.empty()) {
      return;
    }
    watching_ = true;
    timer_.expires_at(idle_.front().expires);
    timer_.async_wait([this, self = shared_from_this()](boost::system::error_code /*cancelled*/) {
      watching_ = false;
      drop_expired();
      watch_oldest();
    });
  }

  std::size_t capacity_;
  Duration idle_timeout_;
  std::deque<Idle> idle_;
  boost::asio::steady_timer timer_;
  bool watching_ = false;
};

}  // namespace bellows
