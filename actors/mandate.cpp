#include "actors/mandate.hpp"

namespace bellows {

Mandate::Mandate(Context& context, const Surroundings& surroundings, Term term)
    : context_(context),
      surroundings_(surroundings),
      term_(term),
      api_(Api(context, surroundings.client).owned_by(alive_)) {}

Mandate::~Mandate() { flush(); }

void Mandate::record(Decision decision) {
  decisions_.push_back(std::move(decision));
  if (!flush_.pending()) {
    flush_ = context_.after(0s, [this] { flush(); });
  }
}

void Mandate::flush() {
  if (!decisions_.empty()) {
    surroundings_.journal.send({std::exchange(decisions_, {}), dry_run() ? std::nullopt : std::optional(term_)});
  }
}

}  // namespace bellows
