#include "actors/hpa/hpa_actor.hpp"

#include "actors/hpa/reconciler.hpp"

namespace bellows::hpa {
namespace {

class HpaActor final : public ControllerActor {
 public:
  HpaActor(Context& context, const Address& self, Surroundings surroundings, const Options& options,
           PolicyDesks policies, std::shared_ptr<AutoscalerBoard> board)
      : context_(context),
        surroundings_(std::move(surroundings)),
        options_(options),
        policies_(std::move(policies)),
        telemetry_(*surroundings_.registry, std::move(board)),
        feed_(context.name(), surroundings_.informers, View::kinds(), self) {
    surroundings_.elector.send(Follow{context.name(), self});
  }

  void on(Changes changes) override {
    view_.apply(changes);
    other_writers_.apply(changes, context_.clock().boot());
    if (reconciler_) {
      reconciler_->changed(changes);
    }
    feed_.acknowledge(changes);
    start_if_able();
  }

  void on(Leadership leadership) override {
    reconciler_.reset();
    term_ = leadership.term;
    start_if_able();
  }

 private:
  void start_if_able() {
    if (!reconciler_ && term_ && view_.synced()) {
      reconciler_.emplace(context_, surroundings_, *term_, view_, other_writers_, options_, telemetry_, policies_);
    }
  }

  Context& context_;
  Surroundings surroundings_;
  Options options_;
  PolicyDesks policies_;
  Telemetry telemetry_;
  Feed feed_;
  View view_;
  OtherWriters other_writers_;
  std::optional<Term> term_;
  std::optional<Reconciler> reconciler_;
};

}  // namespace

ControllerActor::Factory controller(Surroundings surroundings, Options options, PolicyDesks policies,
                                    std::shared_ptr<AutoscalerBoard> board) {
  return [around = std::move(surroundings), options, desks = std::move(policies), shown = std::move(board)](
             Context& context, const ControllerActor::Address& self) {
    return std::make_unique<HpaActor>(context, self, around, options, desks, shown);
  };
}

}  // namespace bellows::hpa
