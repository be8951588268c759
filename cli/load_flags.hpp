#pragma once

#include <optional>
#include <string>

#include "actors/load/protocol.hpp"
#include "cli/flags.hpp"

namespace bellows::cli {

struct LoadOptions : load::Options {
  ListenAddress address{"127.0.0.1", 8888};
  std::optional<std::string> certificate_file;
  std::optional<std::string> key_file;
  std::optional<std::string> client_authority_file;
  bool insecure = false;
  std::string leader_pod;

  // The rules that span several flags, and whether the TLS files can be used.
  [[nodiscard]] Result<void> check() const;
  [[nodiscard]] ServerOptions server() const;
};

[[nodiscard]] FlagGroup load_flags(LoadOptions& options);

}  // namespace bellows::cli
