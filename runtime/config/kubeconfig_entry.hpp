#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "api/json.hpp"
#include "runtime/config/cluster_config.hpp"

namespace bellows {

class KubeconfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A mapping in a kubeconfig that knows where it stands, so that each KubeconfigError it throws names the file, the
// entry and the field. No error quotes a value.
class KubeconfigEntry {
 public:
  KubeconfigEntry(const std::string& file, Json root);

  [[nodiscard]] bool has(std::string_view field) const { return static_cast<bool>(fields_[field]); }
  [[nodiscard]] Json raw(std::string_view field) const { return fields_[field]; }

  // An absent field is empty or false.
  [[nodiscard]] std::string text(std::string_view field) const;
  [[nodiscard]] std::string required_text(std::string_view field) const;
  [[nodiscard]] bool flag(std::string_view field) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view field) const;
  // Relative to the directory of the file.
  [[nodiscard]] std::string path(std::string_view field) const;
  // From the file that `field` names, or from the base64 of `field`-data.
  [[nodiscard]] PemSource pem(const std::string& field) const;

  [[nodiscard]] KubeconfigEntry child(std::string_view field) const;
  [[nodiscard]] std::vector<KubeconfigEntry> children(std::string_view field) const;
  // What an item of `clusters`, `users` or `contexts` defines. Its errors go by its name.
  [[nodiscard]] KubeconfigEntry definition(std::string_view kind) const;
  [[nodiscard]] std::vector<std::string> keys() const;

  [[noreturn]] void fail(std::string_view field, std::string_view cause) const;

 private:
  [[nodiscard]] KubeconfigEntry nested(Json fields, std::string_view field) const;
  [[nodiscard]] Json::Range<Json> list(std::string_view field) const;
  [[nodiscard]] std::string scalar(Json value, std::string_view field) const;

  std::filesystem::path file_;
  std::string place_;  // What goes in front of a field's name: `user "admin": exec.`
  Json fields_;
};

}  // namespace bellows
