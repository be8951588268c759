
#include <iostream>

#include <fmt/core.h>

#include "api/text.hpp"
#include "cli/command_line.hpp"
#include "cli/session.hpp"
#include "cli/why/answer.hpp"
#include "cli/why/cluster_reader.hpp"
#include "cli/why/inquiry.hpp"
#include "cli/why/leader.hpp"
#include "cli/why/port_forward.hpp"
#include "runtime/config/kubeconfig.hpp"
#include "runtime/config/urls.hpp"

namespace bellows::cli {
namespace why {
namespace {

struct Options {
  std::optional<std::string> object;
  std::optional<std::string> name;
  std::string ns;
  std::optional<ServerUrl> admin_url;
  ConfigRequest cluster;
  LeaseName lease;
  std::int32_t admin_port = 8080;
  Period period;
  bool json = false;
};

WallTime now() { return std::chrono::system_clock::now(); }

FlagValue url(std::optional<ServerUrl>& setting) {
  return parsed_flag(setting, "URL", "", [](std::string_view given) { return parse_server_url(given, "http"); });
}

std::vector<FlagGroup> flags(Options& options) {
  return {
      {"The object",
       {{"object", text(options.object, "KIND/NAME"),
         "An autoscaler, workload, pod, node, node group, pool or set, spelt as for kubectl; or cost, for what the "
         "nodes cost"},
        {"name", text(options.name, "NAME"), "Its name, if the kind stands alone"},
        {"-n,--namespace", object_name(options.ns), "Its namespace (default the context's, as for kubectl)"}}},
      {"The answer",
       {{"--since", parsed_flag(options.period.since, "DURATION", "", parse_age),
         "How far back the timeline goes, such as 90m or 2d (default 1h)"},
        {"--at",
         parsed_flag(options.period.at, "TIME", "", [](std::string_view given) { return parse_moment(given, now()); }),
         "Show the hour around this time instead: \"yesterday 09:05\" in your zone, or RFC 3339"},
        {"-o,--output", choice(options.json, {{"text", false}, {"json", true}}), "The form of the answer"}}},
      {"Reaching Bellows",
       {{"--admin-url", url(options.admin_url),
         "The leader's admin address (default that of the Lease's holder, through kubectl port-forward)"},
        {"--kubeconfig", text(options.cluster.kubeconfig, "FILE"),
         "The kubeconfig to use (default $KUBECONFIG, else the pod's service account, else ~/.kube/config)"},
        {"--context", text(options.cluster.context, "NAME"), "The kubeconfig's context to use"},
        {"--lease-namespace", object_name(options.lease.ns),
         "Where Bellows is installed (default kube-system, else the one namespace that has it)"},
        {"--lease-name", object_name(options.lease.name), "The name of its Lease, and of the chart's Deployment"},
        {"--admin-port", integer(options.admin_port, 1, 65535), "The port of its --admin-address"}}}};
}

Exit fail(Exit status, std::string_view message) {
  std::cerr << "bellows: " << printable(message) << "\n";
  return status;
}

Exit write_answer(const std::string& text) {
  return std::cout << text << std::flush ? Exit::Success : fail(Exit::Failure, "cannot write to the standard output");
}

Result<ObjectQuery> question_of(const Options& options) {
  Result<ObjectQuery> question = ObjectQuery::parse(options.object.value_or(""), options.name.value_or(""));
  if (!question || !question->namespaced) {
    return question;
  }
  const Result<std::string> ns = options.ns.empty() ? default_namespace(options.cluster) : options.ns;
  if (!ns) {
    return failure(ns.error());
  }
  question->ns = *ns;
  return question;
}

// What to ask the leader's admin endpoint.
template <class Told>
using Inquiry = std::function<Result<Told>(Transport& admin)>;

template <class Told>
Result<Told> inquire_at(const ServerUrl& admin, const Inquiry<Told>& question) {
  return transport_to({.url = admin}).and_then([&question](const auto& transport) { return question(*transport); });
}

template <class Told>
Result<Told> inquire_through_kubectl(const Leader& leader, const Options& options, const Inquiry<Told>& question,
                                     bool may_prompt) {
  std::vector<std::string> arguments{"--namespace=" + leader.ns, "--address=127.0.0.1"};
  if (options.cluster.kubeconfig) {
    arguments.push_back("--kubeconfig=" + *options.cluster.kubeconfig);
  }
  if (options.cluster.context) {
    arguments.push_back("--context=" + *options.cluster.context);
  }
  arguments.insert(arguments.end(), {leader.object, fmt::format(":{}", options.admin_port)});
  std::optional<PortForward> forward(std::in_place, arguments);
  Result<std::uint16_t> opened = forward->await_port(30s);
  // kubectl runs the exec plugin again. Most answer from their cache by now, and the others need the terminal. That is
  // the second choice, because in the foreground a wrapper script's children cannot be ended with it.
  if (!opened && may_prompt) {
    opened = forward.emplace(arguments, PortForward::Mode::Foreground).await_port(3min);
  }
  return opened.and_then([&](std::uint16_t port) {
    return inquire_at({.secure = false, .address = {"127.0.0.1", port}}, question)
        .map_error([&forward](const std::string& error) {
          const std::string said = forward->complaints();
          return said.empty() ? error : fmt::format("{}; kubectl said: {}", error, said);
        });
  });
}

std::string_view why_nothing_is_known(ReasonSubject family) {
  switch (family) {
    case ReasonSubject::Any:
      return "no autoscaler or pool that it has evaluated targets it";
    case ReasonSubject::Autoscaler:
      return "it needs the hpa controller, and for an HPA a --native-hpa other than off";
    case ReasonSubject::Replicas:
      return "it needs the replicas controller";
    case ReasonSubject::Pod:
      return "the nodes and load-aware controllers decide only about pods that are unschedulable, refused or evicted";
    case ReasonSubject::Group:
      return "the nodes controller decides about a group or a Machine only when it changes or fails";
    case ReasonSubject::Node:
    case ReasonSubject::Request:
      return "it needs the nodes controller";
  }
  return {};
}

// What the leader said, or why it could not be asked.
template <class Told>
struct LeaderAnswer {
  std::string source;
  Result<Told> told;

  // A failure to connect names the server itself.
  [[nodiscard]] std::string error() const {
    const std::string prefix = source.empty() ? "" : source + ": ";
    return (told.error().starts_with(prefix) ? "" : prefix) + told.error();
  }
};

using LiveAnswer = LeaderAnswer<std::vector<DecisionHistory>>;

// Without --admin-url, there must be a cluster and its transport.
template <class Told>
LeaderAnswer<Told> ask_leader(const Result<Cluster>& cluster, Transport* api, const Options& options,
                              const Inquiry<Told>& question) {
  if (options.admin_url) {
    return {format_server_url(*options.admin_url), inquire_at(*options.admin_url, question)};
  }
  const Result<Leader> leader = find_leader(*api, options.lease, now());
  if (!leader) {
    return {{}, failure(leader.error())};
  }
  const bool may_prompt = cluster->config.credentials.exec && cluster->config.terminal != Terminal::None;
  return {fmt::format("{} in {}", leader->object, leader->ns),
          inquire_through_kubectl(*leader, options, question, may_prompt)};
}

// A stored Wait can be a minute old, or much older if Bellows is down, so the pods themselves have the last word.
void check_pods(Answer& answer, ClusterReader& reader, const ObjectQuery& question) {
  ObjectReference workload{question.group + "/v1", question.kind, question.name};
  if (!question.may_be_scaled()) {
    workload = answer.histories.empty() ? ObjectReference{} : answer.histories.front().target;
  }
  if (workload.name.empty()) {
    return;
  }
  const WallTime scaled = answer.wait ? answer.wait->start : now() - Period::usual_length;
  if (Result<std::optional<Episode>> present = reader.present_wait(question.ns, workload, scaled, now())) {
    if (*present && answer.wait) {
      (*present)->start = answer.wait->start;
      (*present)->steps = answer.wait->steps;
    }
    answer.wait = *std::move(present);
  }
}

Exit print(Answer answer, const LiveAnswer& live, const ObjectQuery& question, const Options& options) {
  const std::string object = object_text(question.kind, question.ns, question.name);
  const bool found = !answer.histories.empty() || answer.wait;
  if (!live.told && found) {
    answer.notes.push_back("The last minute may be missing, since the leader was not asked: " + live.error());
  }
  for (const std::string& note : found&& options.json ? std::vector<std::string>{} : answer.notes) {
    fail(Exit::Success, note);
  }
  if (found) {
    return write_answer(options.json ? answer.json(question, options.period, now())
                                     : answer.text(options.period, now()));
  }
  if (!live.told) {
    const bool may_have_history = !options.admin_url && (question.has_timeline() || question.may_be_scaled());
    return fail(Exit::Failure, may_have_history && answer.notes.empty()
                                   ? fmt::format("no history of {} is stored, and {}", object, live.error())
                                   : live.error());
  }
  if (!question.known) {
    return fail(Exit::BadUsage, fmt::format("no autoscaler targets {}, and its kind is none of {}, or their full names",
                                            object, known_kinds()));
  }
  return fail(Exit::Failure, fmt::format("Bellows at {} knows nothing about {}. Check the name{}; {}", live.source,
                                         object, question.namespaced ? " and the namespace (-n)" : "",
                                         why_nothing_is_known(family_of(question.kind))));
}

Exit tell_cost(const Options& options) {
  if (options.period.at || options.period.since) {
    return fail(Exit::BadUsage, "the cost has no timeline, so --since and --at do not apply");
  }
  const Result<Cluster> cluster = options.admin_url ? Result<Cluster>(failure("")) : find_cluster(options.cluster);
  if (!cluster && !options.admin_url) {
    return fail(Exit::BadUsage, cluster.error());
  }
  const std::shared_ptr<Transport> api = cluster ? cluster->connector.transport() : nullptr;
  const LeaderAnswer<std::string> answer = ask_leader<std::string>(
      cluster, api.get(), options, [&options](Transport& admin) { return inquire_cost(admin, options.json); });
  return answer.told ? write_answer(*answer.told) : fail(Exit::Failure, answer.error());
}

Exit run(const Options& options) {
  if (options.object == "cost" && !options.name) {
    return tell_cost(options);
  }
  Result<ObjectQuery> question = question_of(options);
  if (!question) {
    return fail(Exit::BadUsage, question.error());
  }
  if (options.period.at && (options.period.since || *options.period.at > now() + 1min)) {
    return fail(Exit::BadUsage, options.period.since
                                    ? "give --since or --at, not both"
                                    : fmt::format("--at: {} has not come yet", format_time(*options.period.at)));
  }
  // With --admin-url, the cluster is needed only to learn what a short name stands for.
  const bool needs_cluster = !options.admin_url || !question->known;
  const Result<Cluster> cluster = needs_cluster ? find_cluster(options.cluster) : Result<Cluster>(failure(""));
  if (!cluster && !options.admin_url) {
    return fail(Exit::BadUsage, cluster.error());
  }
  const std::shared_ptr<Transport> api = cluster ? cluster->connector.transport() : nullptr;
  std::optional<ClusterReader> reader;
  if (api) {
    reader.emplace(*api).resolve(*question);
  }
  Answer answer;
  if (!options.admin_url) {
    answer.histories =
        reader->stored(*question, options.lease.ns.empty() ? options.ns : options.lease.ns, answer.notes);
  }
  const LiveAnswer live = ask_leader<std::vector<DecisionHistory>>(
      cluster, api.get(), options, [&question](Transport& admin) { return inquire(admin, *question); });
  if (live.told) {
    answer.add_live(*live.told);
  }
  if (const Episode* wait = answer.open_wait()) {
    answer.wait = *wait;
  }
  if (!options.admin_url) {
    check_pods(answer, *reader, *question);
  }
  return print(std::move(answer), live, *question, options);
}

}  // namespace
}  // namespace why

Command why_command() {
  const auto options = std::make_shared<why::Options>();
  return {"why", "Tell what happened to an object, what it is waiting for, and what would make it move",
          why::flags(*options), [options] { return why::run(*options); }};
}

}  // namespace bellows::cli
