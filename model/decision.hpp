#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/object.hpp"
#include "api/time.hpp"

namespace boost::json {
class value;
}

namespace bellows {

enum class Controller : std::uint8_t { Hpa, Replicas, Nodes, LoadAware };

// As --controllers spells it.
[[nodiscard]] std::string_view to_string(Controller controller);

// The object that a Decision or an Event is about.
struct Subject {
  Kind kind{};
  std::string ns;
  std::string name;
  std::string uid;

  [[nodiscard]] static Subject of(const Object& object) { return {object.kind, object.ns, object.name, object.uid}; }
  auto operator<=>(const Subject&) const = default;
};

// One input that was seen, or one rule that changed or held the result.
struct Step {
  std::string reason;  // A stable CamelCase code.
  std::string message;

  bool operator==(const Step&) const = default;
};

// A Kubernetes Event that a Decision raises on its subject.
struct Event {
  enum class Type : std::uint8_t { Normal, Warning };

  Type type = Type::Normal;
  std::string reason;
  std::string message;

  bool operator==(const Event&) const = default;
};

// What a controller chose for one object, and why. Events, logs and the admin endpoint are all written from it.
struct Decision {
  WallTime time{};
  Controller controller{};
  Subject subject;
  std::int64_t current = 0;
  std::int64_t desired = 0;  // Equal to `current` when the evaluation failed.
  bool applied = false;      // Whether a write carried it out.
  std::string reason;        // A stable CamelCase code.
  std::string message;       // One sentence.
  std::vector<Step> steps;
  std::vector<Event> events;
  // Nothing is wanted and nothing is wrong. Going from one such reason to another is no news.
  bool at_rest = false;

  // The public JSON form. It leaves the Events out.
  [[nodiscard]] boost::json::value encode() const;
};

}  // namespace bellows
