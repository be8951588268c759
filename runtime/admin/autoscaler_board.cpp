#include "runtime/admin/autoscaler_board.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

namespace bellows {
namespace {

bool has_verdict(const Standing& standing, ShadowVerdict verdict) {
  return standing.shadow && standing.shadow->verdict == verdict;
}

bool matches(const AutoscalerFilter& filter, const Autoscaler& autoscaler, const Standing& standing) {
  const auto allows = [](const std::string& wanted, const std::string& value) {
    return wanted.empty() || wanted == value;
  };
  return allows(filter.name, autoscaler.name) && allows(filter.ns, autoscaler.ns) &&
         allows(filter.kind, resource_of(autoscaler.kind).kind) &&
         (!filter.verdict || has_verdict(standing, *filter.verdict)) &&
         (filter.search.empty() || autoscaler.key().text().find(filter.search) != std::string::npos);
}

}  // namespace

AutoscalerBoard::Entry::Entry(AutoscalerBoard& board, AutoscalerPtr autoscaler, Standing standing, Instant now)
    : board_(board) {
  const std::scoped_lock lock(board_.mutex_);
  row_ = board_.rows_.insert(board_.rows_.end(), {std::move(autoscaler), now, std::move(standing)});
}

AutoscalerBoard::Entry::~Entry() {
  const std::scoped_lock lock(board_.mutex_);
  board_.rows_.erase(row_);
}

void AutoscalerBoard::Entry::changed(AutoscalerPtr autoscaler) {
  const std::scoped_lock lock(board_.mutex_);
  row_->autoscaler = std::move(autoscaler);
}

void AutoscalerBoard::Entry::evaluated(Standing standing, std::optional<double> ratio, WallTime time,
                                       Instant fresh_until) {
  const std::scoped_lock lock(board_.mutex_);
  row_->trace.record({.time = std::chrono::floor<decltype(Trace::Point::time)::duration>(time),
                      .ratio = ratio ? static_cast<float>(*ratio) : std::numeric_limits<float>::quiet_NaN(),
                      .current = standing.current,
                      .desired = standing.desired});
  if (standing.metric->name.empty()) {
    standing.metric = row_->standing.metric;
  }
  row_->standing = std::move(standing);
  row_->fresh_until = fresh_until;
}

AutoscalerListing AutoscalerBoard::list(const AutoscalerFilter& filter) const {
  AutoscalerListing listing;
  std::vector<const Row*> found;
  const std::scoped_lock lock(mutex_);
  for (const Row& row : rows_) {
    if (row.standing.shadow) {
      ++listing.verdicts.at(static_cast<std::size_t>(row.standing.shadow->verdict));
    }
    if (matches(filter, *row.autoscaler, row.standing)) {
      found.push_back(&row);
    }
  }
  listing.total = found.size();
  const auto rank = [](const Row* row) {
    const Autoscaler& autoscaler = *row->autoscaler;
    return std::tuple(!has_verdict(row->standing, ShadowVerdict::Differs), std::string_view(autoscaler.ns),
                      std::string_view(autoscaler.name), autoscaler.kind);
  };
  const std::size_t shown = std::min(filter.limit, found.size());
  std::ranges::partial_sort(found, found.begin() + static_cast<std::ptrdiff_t>(shown), {}, rank);
  found.resize(shown);
  listing.items.reserve(shown);
  for (const Row* row : found) {
    listing.items.push_back({row->autoscaler, row->standing});
  }
  return listing;
}

std::vector<AutoscalerHistory> AutoscalerBoard::histories(const AutoscalerFilter& filter) const {
  std::vector<AutoscalerHistory> found;
  const std::scoped_lock lock(mutex_);
  for (const Row& row : rows_) {
    if (found.size() < filter.limit && matches(filter, *row.autoscaler, row.standing)) {
      found.push_back({row.standing, row.trace.points()});
    }
  }
  return found;
}

Duration AutoscalerBoard::oldest_evaluation_age(Instant now) const {
  Instant oldest = now;
  const std::scoped_lock lock(mutex_);
  for (const Row& row : rows_) {
    oldest = std::min(oldest, row.fresh_until);
  }
  return now - oldest;
}

}  // namespace bellows
