#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <variant>

#include "api/time.hpp"

namespace bellows {

// Counts an actor's starts. A message addressed to an earlier start is dropped.
enum class Incarnation : std::uint64_t { Any = 0 };

template <class Message>
class Inlet {
 public:
  virtual ~Inlet() = default;
  virtual void deliver(Incarnation to, Message message) = 0;
};

class Port;

// What the runtime itself tells an actor's cell.
namespace signal {
struct Start {};
struct Wake {
  Instant at;
};
struct Resume {
  std::function<void()> action;
};
struct AddDependent {
  std::shared_ptr<Port> dependent;
};
struct NeedStopped {};
struct NeedStarted {};
}  // namespace signal

using Signal = std::variant<signal::Start, signal::Wake, signal::Resume, signal::AddDependent, signal::NeedStopped,
                            signal::NeedStarted>;

// The side of a mailbox that every actor has, whatever its protocol.
class Port : public Inlet<Signal> {
 public:
  virtual void deliver_after(Duration delay, Signal signal) = 0;
  // Ends the actor for good, once it has handled what is ahead in its mailbox.
  virtual void exit() = 0;
};

template <class... Messages>
class Mailbox : public Port, public Inlet<Messages>... {
 public:
  using Port::deliver;
  using Inlet<Messages>::deliver...;
};

// Somewhere to send one type of message, from any thread.
template <class Message>
class Recipient {
 public:
  Recipient(std::shared_ptr<Inlet<Message>> inlet, Incarnation to) : inlet_(std::move(inlet)), to_(to) {}

  void send(Message message) const { inlet_->deliver(to_, std::move(message)); }

 private:
  std::shared_ptr<Inlet<Message>> inlet_;
  Incarnation to_;
};

// An actor, as others see it: sending it anything outside its protocol does not compile.
//
// The address that spawn() returns outlives restarts. The one an actor is given for itself does not, so what was on
// its way to a crashed actor never reaches its successor.
template <class... Messages>
class Address {
 public:
  Address(std::shared_ptr<Mailbox<Messages...>> mailbox, Incarnation to) : mailbox_(std::move(mailbox)), to_(to) {}

  template <class Message>
    requires(std::is_same_v<Message, Messages> || ...)
  void send(Message message) const {
    static_cast<Inlet<Message>&>(*mailbox_).deliver(to_, std::move(message));
  }

  template <class Message>
    requires(std::is_same_v<Message, Messages> || ...)
  operator Recipient<Message>() const {
    return {mailbox_, to_};
  }

  [[nodiscard]] std::shared_ptr<Port> port() const { return mailbox_; }

 private:
  std::shared_ptr<Mailbox<Messages...>> mailbox_;
  Incarnation to_;
};

// Where the answer to a request goes. Any thread may call it; make one with Context::bind.
template <class Answer>
using Reply = std::function<void(Answer)>;

}  // namespace bellows
