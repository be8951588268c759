#include "cli/plan/report.hpp"

#include <algorithm>
#include <array>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "api/text.hpp"
#include "api/yaml/writer.hpp"
#include "model/reason.hpp"
#include "policies/nodes/replace/cost_report.hpp"

namespace bellows::cli {
namespace {

using Row = std::array<std::string, 6>;

std::string as_json(const Plan& plan) {
  boost::json::array decisions;
  for (const Decision& decision : plan.decisions) {
    decisions.push_back(decision.encode());
  }
  const auto sentences = [](const std::vector<std::string>& all) {
    boost::json::array list;
    for (const std::string& each : all) {
      list.emplace_back(printable(each));
    }
    return list;
  };
  return with_controls_escaped(
             serialize(boost::json::object{{"decisions", std::move(decisions)},
                                           {"unknowns", sentences(plan.unknowns)},
                                           {"notes", sentences(plan.notes)},
                                           {"cost", plan.cost ? plan.cost->encode() : boost::json::value()}})) +
         "\n";
}

Row row_of(const Decision& decision) {
  const Subject& subject = decision.subject;
  return {std::string(to_string(decision.controller)),
          resource_of(subject.kind).kind,
          printable(ObjectKey{subject.ns, subject.name}.text()),
          std::to_string(decision.current),
          std::to_string(decision.desired),
          printable(decision.reason)};
}

std::string table_of(const std::vector<Decision>& decisions, bool all_steps) {
  std::vector<Row> rows{{"CONTROLLER", "KIND", "NAME", "CURRENT", "DESIRED", "REASON"}};
  std::ranges::transform(decisions, std::back_inserter(rows), row_of);
  std::array<std::size_t, 5> widths{};
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      widths.at(column) = std::max(widths.at(column), row.at(column).size());
    }
  }
  std::string text;
  const auto add = [&](const Row& row) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      text += fmt::format("{:{}}  ", row.at(column), widths.at(column));
    }
    text += row.back() + "\n";
  };
  add(rows.front());
  for (std::size_t index = 0; index < decisions.size(); ++index) {
    add(rows[index + 1]);
    text += fmt::format("    {}\n", printable(decisions[index].message));
    for (const Step& step : decisions[index].steps) {
      if (all_steps) {
        text += fmt::format("    - {}: {}\n", printable(step.reason), printable(step.message));
      } else if (step.reason == reason::AfterTimer ||
                 (step.reason == reason::Shadow && decisions[index].desired != decisions[index].current)) {
        text += fmt::format("    {}\n", printable(step.message));
      }
    }
  }
  return text;
}

}  // namespace

std::string report(const Plan& plan, PlanFormat format) {
  if (format == PlanFormat::Json) {
    return as_json(plan);
  }
  std::string text = plan.complete ? "Found nothing to decide about.\n" : "Could not read enough to decide anything.\n";
  if (!plan.decisions.empty()) {
    text = table_of(plan.decisions, format == PlanFormat::Wide);
  }
  if (plan.cost) {
    text += "\n" + decode_json(serialize(plan.cost->encode()), nodes::cost_report_text).value();
  }
  text += plan.notes.empty() ? "" : "\n";
  for (const std::string& note : plan.notes) {
    text += printable(note) + "\n";
  }
  if (!plan.unknowns.empty()) {
    text += "\nWhat this plan cannot know:\n";
  }
  for (const std::string& unknown : plan.unknowns) {
    text += fmt::format("- {}\n", printable(unknown));
  }
  return text;
}

}  // namespace bellows::cli
