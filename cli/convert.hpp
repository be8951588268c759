#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "cli/command_line.hpp"
#include "cli/manifests/translate.hpp"

namespace bellows::cli {

struct ConvertOptions {
  enum class Format : std::uint8_t { Yaml, Json };

  std::vector<std::string> paths;  // Standard input if there are none.
  Format format = Format::Yaml;
  ConvertTo to = ConvertTo::Other;
};

// Prints all documents or none, because the output is often piped into `kubectl apply`.
[[nodiscard]] Exit convert(const ConvertOptions& options, std::ostream& out, std::ostream& errors);

[[nodiscard]] Command convert_command();

}  // namespace bellows::cli
