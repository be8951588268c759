#include "policies/nodes/up/expanders.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "api/text.hpp"
#include "model/reason.hpp"
#include "policies/nodes/up/wording.hpp"

namespace bellows::nodes {
namespace {

using Options = std::span<const Option* const>;

std::string names_of(Options options) {
  std::vector<std::string_view> names;
  for (const Option* option : options) {
    names.push_back(option->group);
  }
  return listed(names);
}

template <class Score>
std::vector<const Option*> highest(Options options, const Score& score) {
  std::vector<const Option*> kept;
  decltype(score(*options.front())) best{};
  for (const Option* option : options) {
    const auto scored = score(*option);
    if (kept.empty() || scored > best) {
      kept.clear();
      best = scored;
    }
    if (scored == best) {
      kept.push_back(option);
    }
  }
  return kept;
}

Narrowing keep(const std::vector<const Option*>& kept, Options of, std::string_view reason, std::string_view why) {
  return {kept,
          {std::string(reason),
           fmt::format("kept {} of {}, {}: {}", kept.size(), counted(std::ssize(of), "option"), why, names_of(kept))}};
}

double unused_share(double capacity, double requested) { return capacity > 0 ? (capacity - requested) / capacity : 0; }

Narrowing least_waste(Options options, const ExpanderInputs& /*inputs*/) {
  const auto cpu = [](const Option& each) { return unused_share(each.capacity.millicores, each.requested.millicores); };
  const auto memory = [](const Option& each) { return unused_share(each.capacity.bytes, each.requested.bytes); };
  // An accelerator costs more than the rest of its node, so those count first.
  const auto kept = highest(
      options, [&](const Option& each) { return std::pair(-each.idle_accelerators, -(cpu(each) + memory(each))); });
  const Option& best = *kept.front();
  const bool any_idle = std::ranges::any_of(options, [](const Option* each) { return each->idle_accelerators > 0; });
  return keep(
      kept, options, reason::LeastWaste,
      fmt::format(
          "for the least waste ({}{:.0f}% of cpu and {:.0f}% of memory)",
          any_idle ? fmt::format("idle accelerators: {:g}, then ", std::round(10 * best.idle_accelerators) / 10) : "",
          100 * cpu(best), 100 * memory(best)));
}

Narrowing most_pods(Options options, const ExpanderInputs& /*inputs*/) {
  const auto kept = highest(options, [](const Option& each) { return each.pods; });
  return keep(kept, options, reason::MostPods, fmt::format("for the most pods ({})", kept.front()->pods));
}

Narrowing least_nodes(Options options, const ExpanderInputs& /*inputs*/) {
  const auto kept = highest(options, [](const Option& each) { return std::pair(each.nodes > 0, -each.nodes); });
  return keep(kept, options, reason::LeastNodes, fmt::format("for the fewest nodes ({})", kept.front()->nodes));
}

Narrowing at_random(Options options, const ExpanderInputs& inputs) {
  return keep({options[inputs.random(options.size())]}, options, reason::Random, "at random");
}

// A configuration that is missing or broken never stops a scale-up: the next expander decides.
Narrowing pass_on(Options options, std::string_view reason, std::string_view why) {
  return {{options.begin(), options.end()},
          {std::string(reason), fmt::format("the priority expander passed on {}, because the ConfigMap {} {}",
                                            counted(std::ssize(options), "option"), priority_config_map_name, why)}};
}

Narrowing by_priority(Options options, const ExpanderInputs& inputs) {
  const Priorities& priorities = inputs.priorities;
  if (!priorities.present()) {
    return pass_on(options, reason::PriorityConfigMapMissing, "does not exist");
  }
  if (!priorities.defect().empty()) {
    Narrowing result = pass_on(options, reason::PriorityConfigMapInvalid, "is invalid: " + priorities.defect());
    result.events.push_back(
        {Event::Type::Warning, result.step.reason, "priorities are ignored: " + priorities.defect()});
    return result;
  }
  std::vector<Event> events;
  const auto kept = highest(options, [&](const Option& each) {
    const std::optional<std::int64_t> priority = priorities.of(each.group);
    if (!priority) {
      events.push_back({Event::Type::Warning, reason::PriorityConfigMapNotMatchedGroup,
                        fmt::format("no pattern matches the node group {}", each.group)});
    }
    return priority;
  });
  const std::optional<std::int64_t> best = priorities.of(kept.front()->group);
  Narrowing result = best
                         ? keep(kept, options, reason::Priority, fmt::format("for the highest priority ({})", *best))
                         : pass_on(options, reason::PriorityConfigMapNoGroupMatched, "has no pattern that matches any");
  if (!best) {
    events.push_back({Event::Type::Warning, result.step.reason,
                      "no pattern matches any node group that could grow, so priorities play no part"});
  }
  result.events = std::move(events);
  return result;
}

Narrowing by_server(Options options, const ExpanderInputs& inputs) {
  if (inputs.ask_server) {
    return inputs.ask_server(options);
  }
  return {{options.begin(), options.end()},
          {reason::ExpanderFailed, "the expander grpc was passed over, because --grpc-expander-url is not given"}};
}

Narrowing by_price(Options options, const ExpanderInputs& inputs) {
  if (inputs.find_cheapest) {
    return inputs.find_cheapest(options);
  }
  return {{options.begin(), options.end()},
          {reason::ExpanderFailed, "the expander price was passed over, because no prices are known"}};
}

template <auto function>
struct Plain final : Expander {
  [[nodiscard]] Narrowing narrow(Options options, const ExpanderInputs& inputs) const override {
    return function(options, inputs);
  }
};

const Registration<Plain<by_server>> grpc_entry{"grpc", "Asks the server of --grpc-expander-url", Replaceable{}};
const Registration<Plain<least_nodes>> least_nodes_entry{"least-nodes", "Adds the fewest nodes"};
const Registration<Plain<least_waste>> least_waste_entry{
    "least-waste", "Leaves the fewest GPUs, then the least cpu and memory, unused"};
const Registration<Plain<most_pods>> most_pods_entry{"most-pods", "Helps the most pods"};
const Registration<Plain<by_price>> price_entry{"price", "Adds the cheapest mix of groups", Replaceable{}};
const Registration<Plain<by_priority>> priority_entry{"priority", "Follows the priorities in a ConfigMap"};
const Registration<Plain<at_random>> random_entry{"random", "Picks any group"};

// A broken expander never stops a scale-up either.
Narrowing narrow_or_pass_on(const Registry<Expander>::Entry& expander, Options options, const ExpanderInputs& inputs) {
  std::string fault = "it kept no option, or one that it was not given";
  try {
    Narrowing narrowing = expander.make().narrow(options, inputs);
    std::vector<const Option*> sorted(options.begin(), options.end());
    std::ranges::sort(sorted);
    const auto given = [&sorted](const Option* kept) { return std::ranges::binary_search(sorted, kept); };
    if (!narrowing.kept.empty() && std::ranges::all_of(narrowing.kept, given)) {
      return narrowing;
    }
  } catch (const std::exception& error) {
    fault = "it threw: " + printable(error.what(), 200);
  }
  return {{options.begin(), options.end()},
          {reason::ExpanderFailed, fmt::format("the expander {} was passed over, because {}", expander.name, fault)}};
}

}  // namespace

Result<void> check_expanders(const std::vector<std::string>& names) {
  const Registry<Expander>& known = Registry<Expander>::global();
  if (names.empty()) {
    return failure("at least one expander is needed, of " + known.names());
  }
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (known.find(*name) == nullptr) {
      return failure(fmt::format("there is no expander \"{}\"; there are {}", printable(*name, 100), known.names()));
    }
    if (std::find(names.begin(), name, *name) != name) {
      return failure(fmt::format("the expander \"{}\" is given twice", *name));
    }
    if (name != names.begin() && *std::prev(name) == "random") {
      return failure(fmt::format(R"(the expander "{}" comes after "random", which leaves nothing to choose)", *name));
    }
  }
  return {};
}

Choice choose(std::span<const Option> options, const std::vector<std::string>& chain, const ExpanderInputs& inputs) {
  std::vector<const Option*> left;
  for (const Option& option : options) {
    left.push_back(&option);
  }
  Choice choice;
  const auto follow = [&](Narrowing narrowing) {
    left = std::move(narrowing.kept);
    choice.steps.push_back(std::move(narrowing.step));
    std::ranges::move(narrowing.events, std::back_inserter(choice.events));
  };
  for (const std::string& name : chain) {
    if (const auto* expander = Registry<Expander>::global().find(name)) {
      follow(narrow_or_pass_on(*expander, left, inputs));
    }
    if (left.size() == 1) {
      break;
    }
  }
  // The scheduler does not pack as the estimate did, and the gaps that it leaves cost least on few, large nodes. After
  // other expanders alone, the groups that are left may differ widely in what they waste.
  const bool equally_cheap =
      std::ranges::any_of(chain, [](const std::string& name) { return name == "least-waste" || name == "price"; });
  if (equally_cheap &&
      std::ranges::any_of(left, [&left](const Option* each) { return each->nodes != left.front()->nodes; })) {
    follow(least_nodes(left, inputs));
  }
  if (left.size() > 1) {
    follow(at_random(left, inputs));
  }
  choice.option = static_cast<std::size_t>(left.front() - options.data());
  return choice;
}

}  // namespace bellows::nodes
