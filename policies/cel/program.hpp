#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "api/core/devices.hpp"
#include "api/result.hpp"

// The part of the Common Expression Language that device selectors commonly use.
namespace bellows::cel {

inline constexpr std::size_t max_expression_bytes = std::size_t{10} * 1024;  // As in the API server.
inline constexpr std::size_t max_nesting = 100;
// Each operation costs 1, and more for the text that it reads.
inline constexpr std::int64_t max_cost = 10'000;

struct Expression;

// Why a selector gives no answer for a device.
struct EvaluationError {
  std::string cause;
  // It reads what a described device does not say, so it may well work on the real one.
  bool undescribed = false;
};

class Program {
 public:
  // The error is a clause, such as "the function split() is not supported".
  [[nodiscard]] static Result<Program> compile(std::string_view text);

  // What it costs is added to `work`.
  [[nodiscard]] Result<bool, EvaluationError> matches(const ResourceSlice& slice, const Device& device,
                                                      std::int64_t& work) const;

 private:
  explicit Program(std::shared_ptr<const Expression> root) : root_(std::move(root)) {}

  std::shared_ptr<const Expression> root_;
};

}  // namespace bellows::cel
