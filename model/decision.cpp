#include "model/decision.hpp"

#include <boost/json/value.hpp>

namespace bellows {

std::string_view to_string(Controller controller) {
  switch (controller) {
    case Controller::Hpa:
      return "hpa";
    case Controller::Replicas:
      return "replicas";
    case Controller::Nodes:
      return "nodes";
    case Controller::LoadAware:
      return "load-aware";
  }
  return {};
}

boost::json::value Decision::encode() const {
  boost::json::array encoded_steps;
  for (const Step& step : steps) {
    encoded_steps.emplace_back(boost::json::object{{"reason", step.reason}, {"message", step.message}});
  }
  return {{"time", format_micro_time(time)},
          {"controller", to_string(controller)},
          {"kind", resource_of(subject.kind).kind},
          {"namespace", subject.ns},
          {"name", subject.name},
          {"current", current},
          {"desired", desired},
          {"applied", applied},
          {"reason", reason},
          {"message", message},
          {"steps", std::move(encoded_steps)}};
}

}  // namespace bellows
