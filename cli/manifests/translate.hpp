#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/fwd.hpp>

#include "api/json.hpp"

namespace bellows::cli {

enum class ConvertTo : std::uint8_t { Other, PodAutoscaler, Hpa };

// Turns HPAs into PodAutoscalers and back.
class Translator {
 public:
  explicit Translator(ConvertTo to) : to_(to) {}

  // Rewrites the object, or the items of a list. False if it holds nothing to convert. Throws DecodeError, whose text
  // names the object, if the result would be invalid or would mean something else.
  bool translate(Json written, boost::json::value& copy);

  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  bool translate_items(Json list, boost::json::object& copy);
  bool translate_object(std::string_view api_version, std::string_view kind, Json written, boost::json::value& copy);

  ConvertTo to_;
  std::vector<std::string> warnings_;
};

}  // namespace bellows::cli
