#pragma once

#include <memory>

#include "api/time.hpp"

namespace bellows {

class Random;

// The threads that actors run on. Destroy every Supervisor first.
class Scheduler {
 public:
  enum class Mode {
    Threads,  // Two shared workers, and a thread for each actor that asks for one.
    Manual,   // No thread and no real time: nothing happens but in step() and jump_to_next_timer().
  };

  explicit Scheduler(Mode mode);
  ~Scheduler();

  [[nodiscard]] Mode mode() const { return mode_; }

  // The rest is for Mode::Manual.

  // Lets one actor, chosen by `random`, handle one message. False if all are idle.
  bool step(Random& random);
  // Moves time on to the next timer and fires it. If that lies beyond `limit`, moves to `limit` and returns false.
  bool jump_to_next_timer(Duration limit);
  // The time since construction.
  [[nodiscard]] Duration elapsed() const;

  struct System;
  [[nodiscard]] System& system() { return *system_; }

 private:
  Mode mode_;
  std::unique_ptr<System> system_;
};

}  // namespace bellows
