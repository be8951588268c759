#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/result.hpp"
#include "model/decision.hpp"
#include "model/registry.hpp"
#include "policies/nodes/up/priorities.hpp"

namespace bellows::nodes {

// Given n, a number below n, each as likely as the others.
using RandomChoice = std::function<std::size_t(std::size_t)>;

// Doubles, because a sum over many nodes may not fit an integer.
struct CpuAndMemory {
  double millicores = 0;
  double bytes = 0;
};

// One way to help pending pods: so many more nodes of one group.
struct Option {
  std::string_view group;  // Its id.
  std::int32_t nodes = 0;
  std::size_t pods = 0;
  CpuAndMemory capacity;         // Of all those nodes.
  CpuAndMemory requested;        // By all those pods.
  double idle_accelerators = 0;  // The GPUs and like devices of those nodes that none of those pods asks for.
};

// What one expander made of the options.
struct Narrowing {
  std::vector<const Option*> kept;  // Never empty.
  Step step;
  std::vector<Event> events;  // For the priority ConfigMap.
};

struct ExpanderInputs {
  const Priorities& priorities;
  const RandomChoice& random;
  // For the built-in expander `grpc`. It is empty if there is no server to ask.
  std::function<Narrowing(std::span<const Option* const>)> ask_server{};
  // For the built-in expander `price`, which needs the pods themselves. It is empty outside a scale-up.
  std::function<Narrowing(std::span<const Option* const>)> find_cheapest{};
};

// Chooses among the groups that could grow. A Registration makes one known to --expander.
class Expander {
 public:
  virtual ~Expander() = default;

  // `options` is not empty. If this throws, or keeps nothing or something else, the next expander gets them all.
  [[nodiscard]] virtual Narrowing narrow(std::span<const Option* const> options,
                                         const ExpanderInputs& inputs) const = 0;

  using Extension = Expander;
  static constexpr std::string_view noun = "expander";
  using Factory = const Expander& (*)();

  template <class T>
  [[nodiscard]] static Factory factory() {
    return shared_instance<Expander, T>;
  }
};

// Refuses an empty chain, an unknown name, a name given twice, and any name after "random".
[[nodiscard]] Result<void> check_expanders(const std::vector<std::string>& names);

struct Choice {
  std::size_t option = 0;
  std::vector<Step> steps;
  std::vector<Event> events;  // For the priority ConfigMap.
};

// Lets each expander of a checked chain narrow what the one before it left, until one option is. `options` is not
// empty.
[[nodiscard]] Choice choose(std::span<const Option> options, const std::vector<std::string>& chain,
                            const ExpanderInputs& inputs);

}  // namespace bellows::nodes
