#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/json.hpp"
#include "informers/managed_fields.hpp"

namespace bellows {

// Parses a list a few items at a time. In one piece its parse would take several times its size in fresh memory.
//
// Where an item ends is a guess, which the parser then proves: text that begins with an item and parses as whole items
// also ends with one. What cannot be proved stays in the rest, so nothing depends on how the list is laid out.
class PageSlicer {
 public:
  static constexpr std::size_t slice_bytes = std::size_t{24} << 10;

  // The list and the parser must outlive it.
  PageSlicer(const std::string& list, JsonParser& parser, ManagedFields managed_fields);

  // The next items, valid until the next call. Nothing once only the rest is left.
  [[nodiscard]] std::optional<Json::Range<Json>> next();
  // The list without the items that next() has given. It is valid JSON exactly if the whole is, emptied parts aside.
  [[nodiscard]] Result<Json> rest();
  // The size of the longest text that the parser was given.
  [[nodiscard]] std::size_t longest() const { return longest_; }

 private:
  [[nodiscard]] Result<Json> parse(std::string_view start, std::string_view middle, std::string_view end);

  const std::string& list_;
  JsonParser& parser_;
  ManagedFields managed_fields_;
  std::string_view head_;     // Up to the first item.
  std::string_view opening_;  // How the first item begins, and so presumably the others.
  std::string_view unread_;   // Empty if the items were not found.
  std::string buffer_;
  std::size_t longest_ = 0;
};

}  // namespace bellows
