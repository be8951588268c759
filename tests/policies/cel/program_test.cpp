#include "policies/cel/program.hpp"

#include <gmock/gmock.h>

#include "policies/cel/semver.hpp"
#include "tests/policies/fit/device_builders.hpp"

namespace bellows::cel {
namespace {

using testing::HasSubstr;

ResourceSlicePtr a100() {
  return fit::test::slice({.devices = 1,
                           .attributes =
                               "'productName':{'string':'NVIDIA A100-SXM4-80GB'},'healthy':{'bool':true},"
                               "'gpu.nvidia.com/cudaComputeCapability':{'version':'8.0.1'},'later':{'ints':[]},"
                               "'resource.kubernetes.io/pcieRoot':{'string':'pci0000:00'}"});
}

// "true", "false", or why there is no answer. `gpu` stands for the attributes in the driver's domain.
std::string answer(const std::string& expression, const ResourceSlicePtr& slice = a100()) {
  const Result<Program> program =
      Program::compile("cel.bind(gpu, device.attributes['gpu.nvidia.com'], " + expression + ")");
  if (!program) {
    return "refused: " + program.error();
  }
  std::int64_t work = 0;
  const Result<bool, EvaluationError> result = program->matches(*slice, slice->devices.front(), work);
  if (!result) {
    return (result.error().undescribed ? "undescribed: " : "failed: ") + result.error().cause;
  }
  return *result ? "true" : "false";
}

std::string repeated(const std::string& text, std::size_t times) {
  return fmt::format("{}", fmt::join(std::vector(times, text), ""));
}

TEST(DeviceSelectors, GiveTheAnswersOfCel) {
  for (const std::string holds : {
           "device.driver == 'gpu.nvidia.com' && gpu.type == \"gpu\"",
           "gpu['index'] == 0 && gpu.healthy",
           "gpu.productName.lowerAscii().matches('^.*a100.*$') && !gpu.productName.matches(r'^A\\d')",
           "gpu.productName.startsWith('NVIDIA') && gpu.productName.endsWith('GB') && gpu.productName.contains('SXM')",
           "gpu.type.upperAscii() in ['MIG', 'GPU',] && !(gpu.index in [1, 2])",
           "device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('40Gi')) == 1",
           "device.capacity['gpu.nvidia.com'].memory.isLessThan(quantity('86G'))",
           "device.capacity['gpu.nvidia.com'].memory == quantity('81920Mi')",
           "gpu.cudaComputeCapability.isGreaterThan(semver('8.0.1-rc.1')) && gpu.cudaComputeCapability.major() == 8",
           "gpu.cudaComputeCapability.minor() < gpu.cudaComputeCapability.patch()",
           "device.attributes['resource.kubernetes.io'].pcieRoot == 'pci0000:00' && !has(gpu.pcieRoot)",
           "has(gpu.uuid) && 'uuid' in gpu && !('x' in gpu) && !has(device.attributes['other.example.com'].type)",
           "'resource.kubernetes.io' in device.attributes && !('other.example.com' in device.attributes)",
           "gpu.?profile.orValue('none') == 'none' && gpu[?'type'].value() == 'gpu' && !gpu.?profile.hasValue()",
           "device.attributes[?'other.example.com'].model.orValue(7) == 7",
           "['H100', 'A100'].exists(x, gpu.productName.contains(x)) && [1, 2].all(x, x > 0)",
           "[1, 2, 3].exists_one(x, x % 2 == 0) && ![1, 3].exists_one(x, x % 2 == 1) && gpu.exists(key, key == 'numa')",
           "1 + 2 * 3 - -4 == 0xB && 7 / 2 == 3 && -7 % 3 == -1",
           "size('é') == 1 && [1, 2].size() == 2 && size(device.attributes) == 2 && [4, 5][1] == 5",
           "int('12') >= 12 && string(12) + 'a' == '12a' && 'a' < 'b' && '''it's''' == 'it\\'s'",
           "gpu.index != 'zero' // Values of different types are unequal.\n",
           "gpu.healthy ? true : gpu.missing",
           "(gpu.missing == 1 || true) && !(gpu.missing == 1 && false)",
           "[1].all(gpu, gpu == 1) && gpu.healthy",
       }) {
    EXPECT_EQ(answer(holds), "true") << holds;
    EXPECT_EQ(answer("!(" + holds + ")"), "false") << holds;
  }
}

TEST(DeviceSelectors, SayWhyTheyHaveNoAnswer) {
  for (const auto& [expression, why] : std::vector<std::pair<std::string, std::string>>{
           {"gpu.profile == '1g.10gb'", "failed: no such key: profile"},
           {"gpu.missing || false", "failed: no such key: missing"},
           {"gpu.index", "failed: its value is neither true nor false"},
           {"gpu.type > 1", "failed: an operation is not supported"},
           {"gpu.cudaComputeCapability != '8.0.1'", "failed: an operation is not supported"},
           {"gpu.later == 1", "failed: an attribute's type is not known"},
           {"1 / gpu.index == 1", "failed: division by zero"},
           {"9223372036854775807 + 1 > 0", "failed: integer overflow"},
           {"[1][1] == 1", "failed: an index is out of range"},
           {"quantity('lots') == quantity('1')", "failed: \"lots\" is not a quantity"},
           {"semver('8.0').major() == 8", "failed: \"8.0\" is not a version"},
           {"device.allowMultipleAllocations", "failed: device.allowMultipleAllocations is not supported"},
           {"true || gpu.type.split('-')[0] == 'a'", "refused: split() with 1 argument is not supported"},
           {"gpu.index > 1.5", "refused: a number that is not"},
           {"{'a': 1}.a == 1", "refused: \"{\" is not supported"},
           {"node.name == 'a'", "refused: the name node is not supported"},
           {"gpu.type.matches(gpu.type)", "refused: matches() is supported only"},
           {"gpu.type.matches('(')", "refused: its pattern cannot be used"},
           {"gpu.type == '\\u0041'", "refused: the escape \\u is not supported"},
           {"gpu.type == 'gpu", "refused: a string does not end"},
       }) {
    EXPECT_THAT(answer(expression), testing::StartsWith(why)) << expression;
  }
}

TEST(DeviceSelectors, HaveLimitsOnLengthNestingAndCost) {
  EXPECT_EQ(answer(repeated("false || ", 1000) + "true"), "true");
  EXPECT_THAT(answer(repeated("false || ", 1200) + "true"), HasSubstr("longer than 10240 bytes"));
  EXPECT_EQ(answer(repeated("(", 90) + "true" + repeated(")", 90)), "true");
  for (const std::string& deep : {repeated("(", 5000), repeated("[", 5000), repeated("!", 5000) + "true",
                                  repeated("1+", 4000) + "1", "gpu" + repeated(".a", 4000)}) {
    EXPECT_THAT(answer(deep), HasSubstr("nested more than 100 deep"));
  }
  const auto loops = [](std::size_t depth) {
    return repeated("[0,1,2,3,4,5,6,7,8,9].all(x, ", depth) + "true" + repeated(")", depth);
  };
  EXPECT_EQ(answer(loops(3)), "true");
  EXPECT_THAT(answer(loops(30) + " || true"), HasSubstr("costs more than the limit"));
  EXPECT_THAT(answer("cel.bind(x, 'x', " + repeated("cel.bind(x, x + x, ", 60) + "x == ''" + repeated(")", 61)),
              HasSubstr("costs more than the limit"));
  EXPECT_THAT(answer("cel.bind(v, semver('1.0.0-a" + repeated(".a", 2000) + "'), [0,1,2,3,4].all(x, v == v))"),
              HasSubstr("costs more than the limit"));
  EXPECT_THAT(answer(repeated("'a'.matches('a{999}') || ", 20) + "true"), HasSubstr("patterns are too large"));
}

TEST(DeviceSelectors, DoNotTakeWhatADescriptionLeavesOutToBeAbsent) {
  const ResourceSlicePtr described = fit::test::edited(a100(), [](ResourceSlice& copy) { copy.described = true; });
  EXPECT_EQ(answer("gpu.type == 'gpu'", described), "true");
  EXPECT_EQ(answer("gpu.brand == 'Tesla' && gpu.type == 'mig'", described), "false");
  for (const std::string expression : {"gpu.brand == 'Tesla'", "!has(gpu.brand)", "gpu.?brand.orValue('') == ''",
                                       "!('brand' in gpu)", "size(gpu) > 0"}) {
    EXPECT_THAT(answer(expression, described), testing::StartsWith("undescribed: ")) << expression;
  }
}

TEST(Versions, AreOrderedByPrecedence) {
  const std::vector<std::string_view> ascending{"1.0.0-2",       "1.0.0-11",   "1.0.0-alpha", "1.0.0-alpha.1",
                                                "1.0.0-alpha.b", "1.0.0-beta", "1.0.0",       "1.9.0",
                                                "1.10.0",        "2.0.0"};
  for (std::size_t left = 0; left < ascending.size(); ++left) {
    for (std::size_t right = 0; right < ascending.size(); ++right) {
      EXPECT_EQ(Semver::parse(ascending[left]).value() <=> Semver::parse(ascending[right]).value(), left <=> right)
          << ascending[left] << " " << ascending[right];
    }
  }
  EXPECT_EQ(Semver::parse("1.0.0+build-1").value(), Semver::parse("1.0.0").value());
  for (const std::string_view bad :
       {"", "1.0", "v1.0.0", "01.0.0", "1.0.0.0", "1..0", "1.0.0-", "1.0.0-01", "1.0.0+"}) {
    EXPECT_FALSE(Semver::parse(bad)) << bad;
  }
}

}  // namespace
}  // namespace bellows::cel
