#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

namespace bellows::test {

// A temporary directory that is removed with everything in it.
class ScratchDirectory {
 public:
  ScratchDirectory() : root_(std::filesystem::temp_directory_path() / "bellows-XXXXXX") {
    if (mkdtemp(root_.data()) == nullptr) {
      throw std::runtime_error("cannot make " + root_);
    }
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  [[nodiscard]] std::string path(const std::string& name) const { return root_ + "/" + name; }

  // Returns the path.
  std::string write(const std::string& name, const std::string& content) {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

 private:
  std::string root_;
};

}  // namespace bellows::test
