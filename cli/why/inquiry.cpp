#include "cli/why/inquiry.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "api/yaml/writer.hpp"
#include "cli/why/ask.hpp"
#include "policies/nodes/replace/cost_report.hpp"
#include "policies/replicas/sizing.hpp"

namespace bellows::cli::why {
namespace {

constexpr std::string_view highest_limit = "10000";

Result<void> check_leading(Transport& admin) {
  const auto standby_for = ask(admin, "/leader", [](Json leader) {
    return *leader.required("leading").boolean() ? std::nullopt : std::optional(leader["holder"].string());
  });
  if (!standby_for) {
    const bool wrong_server = standby_for.error().status != 0;
    return failure(standby_for.error().message + (wrong_server ? ". Is this Bellows' --admin-address?" : ""));
  }
  if (!*standby_for) {
    return {};
  }
  const std::string& holder = **standby_for;
  return failure(fmt::format("this replica is a standby, and decides nothing: {}",
                             holder.empty() ? "nobody holds the Lease just now" : "the Lease is held by " + holder));
}

// With no Decisions yet.
Result<std::vector<DecisionHistory>, Unanswered> autoscalers_of(Transport& admin, const ObjectQuery& question) {
  const std::string route = with_query("/autoscalers", {{"namespace", question.ns}, {"limit", highest_limit}});
  return ask(admin, route, [&question](Json answer) {
    std::vector<DecisionHistory> scalers;
    for (const Json row : answer["autoscalers"].items()) {
      const Json target = row["target"];
      if (question.is(target["kind"].text(), target["name"].text())) {
        scalers.push_back({row["kind"].string(), question.ns, row["name"].string(),
                           object_text(target["kind"].text(), "", question.name)});
      }
    }
    return scalers;
  });
}

Result<std::vector<DecisionHistory>, Unanswered> pools_of(Transport& admin, const ObjectQuery& question) {
  if (question.kind != resource_of(Kind::StatefulSet).kind) {
    return {};
  }
  const std::string& kind = resource_of(Kind::ReplicaPool).kind;
  const std::string route =
      with_query("/decisions", {{"kind", kind}, {"namespace", question.ns}, {"limit", highest_limit}});
  return ask(admin, route, [&](Json answer) {
    std::vector<DecisionHistory> pools;
    for (const Json decision : answer["decisions"].items()) {
      const std::string name = decision["name"].string();
      if (std::ranges::count(RecordedDecision::decode(decision).steps, replicas::target_step(question.name)) > 0 &&
          std::ranges::count(pools, name, &DecisionHistory::name) == 0) {
        pools.push_back({kind, question.ns, name, object_text(question.kind, "", question.name)});
      }
    }
    return pools;
  });
}

Result<std::vector<RecordedDecision>, Unanswered> decisions_of(Transport& admin, const DecisionHistory& history) {
  return ask(admin,
             with_query("/decisions", {{"kind", history.kind}, {"namespace", history.ns}, {"name", history.name}}),
             [](Json answer) {
               std::vector<RecordedDecision> decisions;
               for (const Json decision : answer["decisions"].items()) {
                 decisions.push_back(RecordedDecision::decode(decision));
               }
               std::ranges::reverse(decisions);
               return decisions;
             });
}

// A leader of the first release has no such route, and then no Episodes.
void add_timeline(Transport& admin, DecisionHistory& history) {
  const std::string route =
      with_query("/timeline", {{"kind", history.kind}, {"namespace", history.ns}, {"name", history.name}});
  const auto read = ask(admin, route, [&history](Json answer) {
    history.notes = answer["notes"].strings();
    std::vector<Episode> episodes;
    for (const Json each : answer["episodes"].items()) {
      episodes.push_back(Episode::decode(each));
    }
    return episodes;
  });
  if (read) {
    history.episodes = *read;
  } else if (read.error().status != 404) {
    history.notes.push_back("The leader's timeline cannot be read: " + read.error().message);
  }
}

}  // namespace

Result<std::vector<DecisionHistory>> inquire(Transport& admin, const ObjectQuery& question) {
  if (const Result<void> leading = check_leading(admin); !leading) {
    return failure(leading.error());
  }
  std::vector<DecisionHistory> histories;
  if (question.known && family_of(question.kind) != ReasonSubject::Any) {
    histories.push_back({question.kind, question.ns, question.name});
  }
  if (question.may_be_scaled()) {
    for (const auto& scalers : {autoscalers_of(admin, question), pools_of(admin, question)}) {
      if (!scalers) {
        return failure(scalers.error().message);
      }
      histories.insert(histories.end(), scalers->begin(), scalers->end());
    }
  }
  for (DecisionHistory& history : histories) {
    auto decisions = decisions_of(admin, history);
    if (!decisions) {
      return failure(decisions.error().message);
    }
    history.decisions = *std::move(decisions);
    if (ObjectQuery{.kind = history.kind}.has_timeline()) {
      add_timeline(admin, history);
    }
  }
  std::erase_if(histories,
                [](const DecisionHistory& history) { return history.decisions.empty() && history.episodes.empty(); });
  return histories;
}

Result<std::string> inquire_cost(Transport& admin, bool json) {
  if (const Result<void> leading = check_leading(admin); !leading) {
    return failure(leading.error());
  }
  const auto report = ask(admin, "/cost", [json](Json answer) {
    return !answer["cost"] ? std::string() : json ? write_json(answer) : nodes::cost_report_text(answer["cost"]);
  });
  if (report ? report->empty() : report.error().status == 404) {
    return failure(
        "it has no report on cost, which needs the nodes controller and live caches. bellows plan gives one for any "
        "cluster");
  }
  return report.map_error([](const Unanswered& error) { return error.message; });
}

}  // namespace bellows::cli::why
