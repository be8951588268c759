#include "cli/command_line.hpp"

#include <algorithm>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "api/text.hpp"

namespace bellows::cli {
namespace {

void add_flag(CLI::App& command, const std::string& group, const Flag& flag) {
  const auto apply = [&flag](const CLI::results_t& values) {
    for (const std::string& value : values) {
      if (const Result<void> set = flag.value.set(value); !set) {
        throw CLI::ValidationError(flag.names.substr(0, flag.names.find(',')), set.error());
      }
    }
    return true;
  };
  const std::string& shown = flag.value.shown_default;
  const std::string help = flag.help + (shown.empty() ? "" : " (default " + shown + ")");
  CLI::Option* option = command.add_option(flag.names, apply, help)->group(group)->take_all();
  if (flag.value.type.empty()) {
    option->expected(0);
  } else {
    // As for "-f *.yaml". A type such as "NAME,..." is one argument, with commas.
    option->type_name(flag.value.type)->allow_extra_args(flag.value.type == "FILE...");
  }
}

// CLI11 reads "--flag=" as "--flag", which would swallow the next argument as the value.
std::vector<std::string> with_empty_values_apart(std::vector<std::string> arguments) {
  for (auto at = arguments.begin(); at != arguments.end(); ++at) {
    if (at->starts_with("--") && at->find('=') == at->size() - 1) {
      at->pop_back();
      at = arguments.insert(at + 1, "");
    }
  }
  return arguments;
}

// Sets the flags, and gives the command to run, or else the status to exit with.
Result<const Command*, Exit> parse(const std::vector<Command>& commands, std::vector<std::string> arguments,
                                   std::ostream& out, std::ostream& errors) {
  CLI::App app("Bellows does a Kubernetes cluster's scaling, and explains every decision.", "bellows");
  app.require_subcommand(0, 1);
  for (const Command& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.help);
    for (const FlagGroup& group : command.flags) {
      for (const Flag& flag : group.flags) {
        add_flag(*parser, group.title, flag);
      }
    }
  }
  arguments = with_empty_values_apart(std::move(arguments));
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    out << app.help();
    return failure(Exit::Success);
  } catch (const CLI::ParseError& error) {
    errors << "bellows: " << printable(error.what()) << " (see --help)\n";
    return failure(Exit::BadUsage);
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) {
      return &command;
    }
  }
  errors << app.help();
  return failure(Exit::BadUsage);
}

}  // namespace

Exit dispatch(const std::vector<Command>& commands, std::vector<std::string> arguments, std::ostream& out,
              std::ostream& errors) {
  const Result<const Command*, Exit> chosen = parse(commands, std::move(arguments), out, errors);
  return chosen ? (*chosen)->run() : chosen.error();
}

}  // namespace bellows::cli
