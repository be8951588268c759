#include "informers/managed_fields.hpp"

// In valid JSON, a quote with no backslash before it and a letter behind it can only open a string. That proves of both
// ends of a cut that they lie outside any string.
namespace bellows {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr std::string_view opening = R"(,"managedFields":[)";

// Just behind the next opening. Its capital is searched for, which is rare.
std::size_t first_item(std::string_view json) {
  constexpr std::size_t capital = opening.find('F');
  for (std::size_t at = json.find('F', capital); at != none; at = json.find('F', at + 1)) {
    if (json.substr(at - capital).starts_with(opening)) {
      return at - capital + opening.size();
    }
  }
  return none;
}

// Whether the next key begins here, or behind one closing brace.
bool leads_to_key(std::string_view json) {
  json.remove_prefix(json.starts_with('}') ? 1 : 0);
  return json.size() > 2 && json.starts_with(",\"") && json[2] >= 'a' && json[2] <= 'z';
}

// 0 if it cannot be told.
std::size_t length_of_items(std::string_view json) {
  // Stopping at the next list keeps many unclosed ones from costing a search of the whole text each.
  const std::size_t end = json.substr(0, json.find('[')).find(']');
  return end != none && leads_to_key(json.substr(end + 1)) ? end : 0;
}

}  // namespace

void append_json(std::string& text, std::string_view json, ManagedFields managed_fields) {
  if (managed_fields == ManagedFields::Emptied) {
    for (std::size_t at = first_item(json); at != none; at = first_item(json)) {
      text.append(json.substr(0, at));
      json.remove_prefix(at);
      json.remove_prefix(length_of_items(json));
    }
  }
  text.append(json);
}

}  // namespace bellows
