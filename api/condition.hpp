#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/json.hpp"
#include "api/time.hpp"

namespace boost::json {
class value;
}

namespace bellows {

enum class ConditionStatus : std::uint8_t { False, True, Unknown };

[[nodiscard]] ConditionStatus decode_condition_status(Json json);

struct Condition {
  std::string type;
  ConditionStatus status = ConditionStatus::Unknown;
  std::string reason;
  std::string message;
  WallTime last_transition{};

  bool operator==(const Condition&) const = default;
};

// The `conditions` of a status, in their stored order.
class Conditions {
 public:
  [[nodiscard]] static Conditions decode(Json json);
  [[nodiscard]] boost::json::value encode() const;

  // Null when there is none of the type.
  [[nodiscard]] const Condition* find(std::string_view type) const;
  [[nodiscard]] bool is_true(std::string_view type) const;

  // Adds or replaces the condition. Its transition time moves only when its status does.
  void set(std::string_view type, bool holds, std::string_view reason, std::string message, WallTime now);

  void erase(std::string_view type);

  [[nodiscard]] auto begin() const { return conditions_.begin(); }
  [[nodiscard]] auto end() const { return conditions_.end(); }

  bool operator==(const Conditions&) const = default;

 private:
  std::vector<Condition> conditions_;
};

}  // namespace bellows
