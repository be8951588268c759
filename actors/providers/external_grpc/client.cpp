#include "actors/providers/external_grpc/client.hpp"

#include <cmath>

#include <fmt/core.h>

#include "actors/providers/node_messages.hpp"
#include "api/protos/cloud_provider.pb.h"
#include "api/text.hpp"

namespace bellows::nodes {
namespace {

namespace cloud = protos::cloud;

constexpr std::string_view cloud_service = "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/";
constexpr int max_groups = 2000;
constexpr Duration longest_option = std::chrono::years{100};

// A provider that lacks an optional method says so in either way. Upstream's wrapper passes most on as plain errors.
bool declines(const GrpcError& error) {
  return error.kind == GrpcError::Kind::Unimplemented || error.kind == GrpcError::Kind::Failed ||
         error.status == "Internal";
}

cloud::GroupId id_message(const std::string& group) {
  cloud::GroupId message;
  message.set_id(group);
  return message;
}

void copy_reference(const NodeReference& node, cloud::NodeReference& message) {
  message.set_provider_id(node.provider_id);
  message.set_name(node.name);
  copy_labels(node.labels, *message.mutable_labels());
  copy_labels(node.annotations, *message.mutable_annotations());
}

CloudInstance instance_from(const cloud::Instances::Instance& message) {
  CloudInstance instance{.id = message.id()};
  switch (message.status().state()) {
    case cloud::Instances::RUNNING:
      instance.state = Instance::State::Running;
      break;
    case cloud::Instances::CREATING:
      instance.state = Instance::State::Creating;
      break;
    case cloud::Instances::DELETING:
      instance.state = Instance::State::Deleting;
      break;
    default:
      break;
  }
  if (const cloud::Instances::Error& error = message.status().error(); !error.code().empty()) {
    // The reason becomes a metric's label, so it is the class and not the cloud's own code.
    instance.error = {error.error_class() == 1 ? "outOfResources" : "cloudProviderError",
                      printable(fmt::format("{}: {}", error.code(), error.message()), 500)};
  }
  return instance;
}

cloud::Options options_message(const GroupOptions& options) {
  cloud::Options message;
  message.set_utilization_threshold(options.utilization_threshold);
  message.set_gpu_utilization_threshold(options.gpu_utilization_threshold);
  message.set_ignore_daemon_sets_utilization(options.ignore_daemon_sets_utilization.value_or(false));
  message.mutable_unneeded_time_v134()->set_nanoseconds(options.unneeded_time.count());
  message.mutable_unready_time_v134()->set_nanoseconds(options.unready_time.count());
  message.mutable_max_node_provision_time_v134()->set_nanoseconds(options.max_node_provision_time.count());
  *message.mutable_unneeded_time() = to_seconds_message(options.unneeded_time);
  *message.mutable_unready_time() = to_seconds_message(options.unready_time);
  *message.mutable_max_node_provision_time() = to_seconds_message(options.max_node_provision_time);
  return message;
}

Duration duration_from(const protos::Seconds& given, const protos::Nanoseconds& given_v134, bool present,
                       Duration otherwise) {
  if (!present) {
    return otherwise;
  }
  const auto seconds = std::clamp<std::int64_t>(given.seconds(), -1, longest_option / 1s);
  return seconds == 0 && given.nanos() == 0 ? std::min(Duration(given_v134.nanoseconds()), longest_option)
                                            : seconds * 1s + Duration(given.nanos());
}

void apply_options(const cloud::Options& given, const GroupOptions& defaults, GroupDetails& details) {
  GroupOptions options{
      given.utilization_threshold(),
      given.gpu_utilization_threshold(),
      duration_from(given.unneeded_time(), given.unneeded_time_v134(),
                    given.has_unneeded_time() || given.has_unneeded_time_v134(), defaults.unneeded_time),
      duration_from(given.unready_time(), given.unready_time_v134(),
                    given.has_unready_time() || given.has_unready_time_v134(), defaults.unready_time),
      duration_from(given.max_node_provision_time(), given.max_node_provision_time_v134(), true, {}),
      given.ignore_daemon_sets_utilization()};
  if (options.max_node_provision_time == 0s) {
    options.max_node_provision_time = defaults.max_node_provision_time;
  }
  // Upstream's wrapper hands its cloud our GPU threshold as the default of the other one, and our unneeded time as
  // the default unready time. Getting those back means that the group has none of its own.
  if (options.utilization_threshold == defaults.gpu_utilization_threshold) {
    options.utilization_threshold = std::min(options.utilization_threshold, defaults.utilization_threshold);
  }
  if (options.unready_time == defaults.unneeded_time) {
    options.unready_time = std::max(options.unready_time, defaults.unready_time);
  }
  const auto is_share = [](double value) { return std::isfinite(value) && value >= 0; };
  if (!is_share(options.utilization_threshold) || !is_share(options.gpu_utilization_threshold)) {
    details.defect = fmt::format("gives utilization thresholds of {} and {}", options.utilization_threshold,
                                 options.gpu_utilization_threshold);
  } else if (std::min({options.unneeded_time, options.unready_time, options.max_node_provision_time}) < 0s) {
    details.defect = "gives a negative duration among the group's options";
  } else {
    details.options = options;
    details.zero_or_max = given.zero_or_max();
  }
}

bool same_template(const Node& left, const Node& right) {
  return left.labels == right.labels && left.taints == right.taints && left.capacity == right.capacity &&
         left.allocatable == right.allocatable;
}

}  // namespace

template <class Answer, class Request>
void ExternalGrpcClient::call(const char* method, const Request& request, Handler<Answer> done, Access access) {
  send_({std::string(cloud_service) + method, request.SerializeAsString(), timeout_}, access,
        [this, method, then = std::move(done)](const GrpcResult<std::string>& bytes) {
          GrpcResult<Answer> answer = parse_message<Answer>(bytes);
          const bool silent = !bytes && (bytes.error().status.empty() || bytes.error().status == "DeadlineExceeded");
          unanswered_ = silent ? unanswered_ + 1 : 0;
          if (!answer) {
            answer.error().message = fmt::format("{}: {}", method, answer.error().message);
          }
          then(answer);
        });
}

void ExternalGrpcClient::refresh(Handler<void> done) {
  call<cloud::Empty>("Refresh", cloud::Empty(), [then = std::move(done)](const GrpcResult<cloud::Empty>& answer) {
    then(answer || answer.error().kind == GrpcError::Kind::Unimplemented ? GrpcResult<void>()
                                                                         : failure(answer.error()));
  });
}

void ExternalGrpcClient::groups(Handler<std::vector<ListedGroup>> done) {
  call<cloud::Groups>("NodeGroups", cloud::Empty(), [then = std::move(done)](const GrpcResult<cloud::Groups>& answer) {
    then(answer.and_then([](const cloud::Groups& given) -> GrpcResult<std::vector<ListedGroup>> {
      if (given.groups_size() > max_groups) {
        return failure(GrpcError{
            GrpcError::Kind::Failed,
            fmt::format("NodeGroups: it lists {} groups, and Bellows takes {}", given.groups_size(), max_groups)});
      }
      std::vector<ListedGroup> listed;
      for (const cloud::Group& each : given.groups()) {
        listed.push_back({each.id(), each.min_size(), each.max_size()});
      }
      return listed;
    }));
  });
}

void ExternalGrpcClient::gpu_label(Handler<std::string> done) {
  call<cloud::GpuLabel>("GPULabel", cloud::Empty(),
                        [then = std::move(done)](const GrpcResult<cloud::GpuLabel>& answer) {
                          then(!answer && answer.error().kind == GrpcError::Kind::Unimplemented
                                   ? std::string()
                                   : answer.map([](const cloud::GpuLabel& given) { return given.label(); }));
                        });
}

void ExternalGrpcClient::size(const std::string& group, Handler<GroupSize> done) {
  const auto list = [this, group, then = std::move(done)](const GrpcResult<cloud::TargetSize>& target) {
    if (!target) {
      return then(failure(target.error()));
    }
    call<cloud::Instances>("NodeGroupNodes", id_message(group),
                           [then, count = target->size()](const GrpcResult<cloud::Instances>& answer) {
                             then(answer.map([count](const cloud::Instances& given) {
                               GroupSize found{count};
                               std::ranges::transform(given.instances(), std::back_inserter(found.instances),
                                                      instance_from);
                               return found;
                             }));
                           });
  };
  call<cloud::TargetSize>("NodeGroupTargetSize", id_message(group), list);
}

void ExternalGrpcClient::group_of(const Node& node, Handler<std::string> done) {
  cloud::GroupQuery query;
  copy_reference(NodeReference::of(node), *query.mutable_node());
  call<cloud::GroupAnswer>(
      "NodeGroupForNode", query, [then = std::move(done)](const GrpcResult<cloud::GroupAnswer>& answer) {
        // Several clouds answer with an error for a node that is not theirs.
        then(!answer && declines(answer.error()) ? std::string() : answer.map([](const cloud::GroupAnswer& given) {
          return given.group().id();
        }));
      });
}

void ExternalGrpcClient::details(const std::string& group, GroupDetails known, const GroupOptions& defaults,
                                 const NodePtr& node, WallTime now, Handler<GroupDetails> done) {
  const auto price = [this, node, now, then = std::move(done)](const GrpcResult<GroupDetails>& found) {
    const NodePtr priced = node || !found ? node : found->node_template;
    found&& priced ? read_price(priced, now, *found, then) : then(found);
  };
  known.defect.reset();
  cloud::OptionsQuery query;
  query.set_id(group);
  *query.mutable_defaults() = options_message(defaults);
  call<cloud::OptionsAnswer>(
      "NodeGroupGetOptions", query,
      [this, group, defaults, price, found = std::move(known)](const GrpcResult<cloud::OptionsAnswer>& answer) mutable {
        if (!answer && !declines(answer.error())) {
          return price(failure(answer.error()));
        }
        if (answer) {
          apply_options(answer->has_options() ? answer->options() : options_message(defaults), defaults, found);
        }
        read_template(group, std::move(found), price);
      });
}

void ExternalGrpcClient::read_template(const std::string& group, GroupDetails known, Handler<GroupDetails> done) {
  call<cloud::Template>(
      "NodeGroupTemplateNodeInfo", id_message(group),
      [group, then = std::move(done), found = std::move(known)](const GrpcResult<cloud::Template>& answer) mutable {
        if (!answer) {
          return declines(answer.error()) ? then(found) : then(failure(answer.error()));
        }
        const protos::Node& given = answer->has_node() ? answer->node() : answer->node_v134();
        const Result<NodePtr> node = given.has_status() ? template_from(given, group) : nullptr;
        if (!node) {
          found.defect = "gives a template node with " + node.error();
        } else if (!*node || !found.node_template || !same_template(**node, *found.node_template)) {
          found.node_template = *node;
        }
        then(found);
      });
}

void ExternalGrpcClient::read_price(const NodePtr& node, WallTime now, GroupDetails known, Handler<GroupDetails> done) {
  cloud::PriceQuery query;
  copy_reference(NodeReference::of(*node), *query.mutable_node());
  // Whole seconds, because Kubernetes' Time drops the rest.
  const Duration start = std::chrono::floor<std::chrono::seconds>(now.time_since_epoch());
  *query.mutable_start() = *query.mutable_start_v134() = to_seconds_message(start);
  *query.mutable_end() = *query.mutable_end_v134() = to_seconds_message(start + 1h);
  call<cloud::Price>(
      "PricingNodePrice", query,
      [then = std::move(done), found = std::move(known)](const GrpcResult<cloud::Price>& answer) mutable {
        if (answer && !(answer->price() >= 0 && answer->price() <= max_price)) {
          found.hourly_price = failure(fmt::format("the external gRPC provider gives a price of {}", answer->price()));
        } else if (answer) {
          // A provider that knows no price may answer with an empty message.
          found.hourly_price = answer->price() > 0 ? std::optional<Result<double>>(answer->price()) : std::nullopt;
        } else if (!found.hourly_price || !*found.hourly_price) {
          // Without an answer the group may well have a price, so no replacement may rest on an estimate.
          found.hourly_price = declines(answer.error())
                                   ? std::nullopt
                                   : std::optional<Result<double>>(failure("PricingNodePrice has not been answered"));
        }
        then(found);
      });
}

void ExternalGrpcClient::resize(const std::string& group, std::int32_t delta, Handler<void> done) {
  cloud::Resize request;
  request.set_id(group);
  request.set_delta(delta);
  call<cloud::Empty>(
      delta > 0 ? "NodeGroupIncreaseSize" : "NodeGroupDecreaseTargetSize", request,
      [then = std::move(done)](const GrpcResult<cloud::Empty>& answer) {
        then(answer.map([](const cloud::Empty&) {}));
      },
      Access::Change);
}

void ExternalGrpcClient::delete_node(const std::string& group, const NodeReference& node, Handler<void> done) {
  cloud::DeleteNodes request;
  request.set_id(group);
  copy_reference(node, *request.add_nodes());
  call<cloud::Empty>(
      "NodeGroupDeleteNodes", request,
      [then = std::move(done)](const GrpcResult<cloud::Empty>& answer) {
        then(answer.map([](const cloud::Empty&) {}));
      },
      Access::Change);
}

}  // namespace bellows::nodes
