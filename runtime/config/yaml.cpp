#include "runtime/config/yaml.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <sstream>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "api/text.hpp"

namespace bellows {
namespace {

namespace json = boost::json;

constexpr std::size_t max_depth = 64;
constexpr std::size_t max_values = 200'000;
// A value weighs this much plus its text, and weighs it again wherever an alias repeats it.
constexpr std::size_t value_weight = 64;
constexpr std::size_t max_weight = max_values * value_weight;
constexpr const char* too_many_values = "too many values, or too deeply nested";

json::value plain_scalar(const std::string& text) {
  if (text == "true" || text == "false") {
    return text == "true";
  }
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::to_string(number) == text ? json::value(number) : json::value(text);
}

// Keys that the mapping has itself win, then those of the earliest source.
void resolve_merge_key(json::object& mapping) {
  const json::value* const merged = mapping.if_contains("<<");
  if (merged == nullptr) {
    return;
  }
  const json::array sources = merged->is_array() ? merged->get_array() : json::array(1, *merged);
  mapping.erase("<<");
  for (const json::value& source : sources) {
    if (const json::object* const fields = source.if_object()) {
      mapping.insert(fields->begin(), fields->end());
    }
  }
}

// yaml-cpp's own tree knows no merge keys and no limits, so this builds one from the parser's events.
class Builder final : public YAML::EventHandler {
 public:
  std::vector<std::string> documents;

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser does not consume a token that cannot start a value, and would offer empty documents for ever.
    if (mark.pos == document_start_) {
      throw YAML::ParserException(mark, "unexpected character");
    }
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(mark, anchor, nullptr);
    close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    open(mark, anchor, tag == "?" ? plain_scalar(text) : json::value(text));
    weigh(mark, text.size());
    close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw YAML::ParserException(mark, "an alias refers to a value that contains it");
    }
    open(mark, YAML::NullAnchor, found->second.value);
    weigh(mark, found->second.weight);
    close();
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, json::array());
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, json::object());
  }
  void OnMapEnd() override {
    resolve_merge_key(unfinished_.back().value.get_object());
    close();
  }

 private:
  struct Unfinished {
    json::value value;
    YAML::Mark mark;
    YAML::anchor_t anchor;
    std::size_t weight_before;
    std::optional<std::string> key;
  };
  struct Anchored {
    json::value value;
    std::size_t weight;
  };

  void weigh(const YAML::Mark& mark, std::size_t weight) {
    weight_ += weight;
    if (weight_ > max_weight) {
      throw YAML::ParserException(mark, too_many_values);
    }
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor, json::value value) {
    if (unfinished_.size() == max_depth) {
      throw YAML::ParserException(mark, fmt::format("nested deeper than {} levels", max_depth));
    }
    unfinished_.push_back({std::move(value), mark, anchor, weight_});
    weigh(mark, value_weight);
  }

  void close() {
    Unfinished done = std::move(unfinished_.back());
    unfinished_.pop_back();
    if (done.anchor != YAML::NullAnchor) {
      const std::size_t weight = weight_ - done.weight_before;
      weigh(done.mark, weight);
      anchors_[done.anchor] = {done.value, weight};
    }
    if (!unfinished_.empty()) {
      add(unfinished_.back(), std::move(done.value));
    } else if (!done.value.is_null()) {
      documents.push_back(json::serialize(done.value));
    }
  }

  static void add(Unfinished& parent, json::value child) {
    if (json::array* const items = parent.value.if_array()) {
      items->push_back(std::move(child));
    } else if (parent.key) {
      parent.value.get_object()[*parent.key] = std::move(child);
      parent.key.reset();
    } else if (child.is_structured()) {
      throw YAML::ParserException(parent.mark, "a key must be text");
    } else {
      parent.key = child.is_string() ? std::string(child.get_string()) : json::serialize(child);
    }
  }

  std::vector<Unfinished> unfinished_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  std::size_t weight_ = 0;
  int document_start_ = -1;
};

}  // namespace

Result<std::vector<std::string>> yaml_to_json(const std::string& text) {
  // The scanner queues every token of a bracketed value before the builder hears of the first.
  if (std::cmp_greater(std::ranges::count_if(text, [](char each) { return each == '[' || each == '{' || each == ','; }),
                       max_values)) {
    return failure(too_many_values);
  }
  try {
    std::istringstream input(text);
    YAML::Parser parser(input);
    Builder builder;
    while (parser.HandleNextDocument(builder)) {
    }
    return std::move(builder.documents);
  } catch (const YAML::Exception& error) {
    return failure(
        fmt::format("line {}, column {}: {}", error.mark.line + 1, error.mark.column + 1, printable(error.msg, 100)));
  }
}

}  // namespace bellows
