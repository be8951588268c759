#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/net/transport.hpp"

namespace bellows {

// Assembles one HTTP response from bytes that may be split anywhere. It does no I/O. A response that is malformed,
// cut short or over a limit throws std::runtime_error.
class ResponseReader {
 public:
  static constexpr std::size_t max_header_bytes = std::size_t{256} << 10;

  // The limit counts the part of the body that has not been taken.
  explicit ResponseReader(std::size_t max_body_bytes);
  ResponseReader(const ResponseReader&) = delete;
  ResponseReader& operator=(const ResponseReader&) = delete;
  ~ResponseReader();

  void feed(std::string_view bytes);
  void feed_end();

  [[nodiscard]] bool has_header() const;
  [[nodiscard]] bool complete() const;
  // The response is complete, and its connection can carry another request.
  [[nodiscard]] bool reusable() const;

  // The body can be moved out at any time. It has JsonParser::padding bytes of spare capacity.
  [[nodiscard]] HttpResponse& response();

 private:
  class Parser;

  std::size_t max_body_bytes_;
  std::unique_ptr<Parser> parser_;
  std::string unparsed_;
};

}  // namespace bellows
