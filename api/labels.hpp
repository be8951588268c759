#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/flat_map.hpp"
#include "api/json.hpp"
#include "api/result.hpp"

namespace bellows {

using Labels = FlatMap<std::string>;

[[nodiscard]] Labels decode_labels(Json json);

struct Requirement {
  enum class Operator { In, NotIn, Exists, DoesNotExist, GreaterThan, LessThan };

  std::string key;
  Operator op = Operator::In;
  std::vector<std::string> values;  // Sorted.

  [[nodiscard]] bool matches(const Labels& labels) const;
  auto operator<=>(const Requirement&) const = default;
};

// Requirements that must all hold. With none it matches everything; where Kubernetes gives a null selector another
// meaning, hold a std::optional<Selector>.
class Selector {
 public:
  Selector() = default;
  explicit Selector(std::vector<Requirement> requirements);

  // The string form: "app=web,tier in (a,b),!canary".
  [[nodiscard]] static Result<Selector> parse(std::string_view text);
  // A LabelSelector: matchLabels and matchExpressions. Throws DecodeError.
  [[nodiscard]] static Selector decode(Json json);

  [[nodiscard]] bool matches(const Labels& labels) const;
  [[nodiscard]] bool empty() const { return requirements_.empty(); }
  [[nodiscard]] const std::vector<Requirement>& requirements() const { return requirements_; }
  [[nodiscard]] std::string text() const;

  auto operator<=>(const Selector&) const = default;

 private:
  std::vector<Requirement> requirements_;  // Sorted.
};

}  // namespace bellows
