#include "api/text.hpp"
#include "policies/cel/program.hpp"
#include "tests/fuzz/targets.hpp"

namespace bellows::fuzz {
namespace {

ResourceSlice sample_slice(bool described) {
  ResourceSlice slice;
  slice.driver = "gpu.nvidia.com";
  slice.described = described;
  Device& device = slice.devices.emplace_back(Device{.attributes = {{"type", std::string("gpu")}}});
  if (!described) {
    device.attributes["productName"] = std::string("NVIDIA A100-SXM4-80GB");
    device.attributes["index"] = std::int64_t{3};
    device.attributes["healthy"] = true;
    device.attributes["driverVersion"] = VersionAttribute{"570.86.15-rc.1"};
    device.attributes["resource.kubernetes.io/pcieRoot"] = std::string("pci0000:00");
    device.capacity["memory"] = Quantity::from_value(std::int64_t{80} << 30);
  }
  return slice;
}

void require_plain(const std::string& cause) {
  require(!cause.empty() && printable(cause) == cause, "a cause is one short line of plain text");
}

// Empty if it has no answer.
std::optional<bool> answer_of(const std::string& expression, const ResourceSlice& slice) {
  const Result<cel::Program> program = cel::Program::compile(expression);
  if (!program) {
    require_plain(program.error());
    return std::nullopt;
  }
  std::int64_t work = 0;
  const Result<bool, cel::EvaluationError> result = program->matches(slice, slice.devices.front(), work);
  if (!result) {
    require_plain(result.error().cause);
    require(slice.described || !result.error().undescribed, "only a described device leaves something out");
    return std::nullopt;
  }
  return *result;
}

}  // namespace

void device_selector(const std::string& input) {
  static const ResourceSlice real = sample_slice(false);
  static const ResourceSlice described = sample_slice(true);
  const std::optional<bool> answer = answer_of(input, real);
  const std::optional<bool> foretold = answer_of(input, described);
  if (answer) {
    require(foretold.value_or(*answer) == *answer, "a description never gives another answer than the real device");
    // The longer expression may be past a limit.
    require(answer_of("!(" + input + "\n)", real) != answer, "negating an expression changes its answer");
  }
}

}  // namespace bellows::fuzz
