#include <filesystem>
#include <fstream>
#include <sstream>

#include <gtest/gtest.h>

#include "tests/fuzz/targets.hpp"

namespace bellows::fuzz {
namespace {

TEST(FuzzTargets, HoldForTheSeedsAndForEveryInputThatOnceFoundAFault) {
  for (const Target& target : targets) {
    const std::filesystem::directory_iterator files(std::filesystem::path(BELLOWS_FUZZ_INPUTS) / target.name);
    EXPECT_NE(files, end(files)) << target.name << " has no inputs";
    for (const std::filesystem::directory_entry& file : files) {
      std::ostringstream input;
      input << std::ifstream(file.path(), std::ios::binary).rdbuf();
      EXPECT_NO_THROW(target.check(input.str())) << file.path();
    }
  }
}

}  // namespace
}  // namespace bellows::fuzz
