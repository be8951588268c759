#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace bellows {

// An object's managedFields are two fifths of its bytes and half the cost of parsing it.
enum class ManagedFields : std::uint8_t { Kept, Emptied };

// Appends a piece of JSON text. If they are to be emptied, each list named managedFields loses its items, provided
// that its end can be told without parsing them, as it can in what an API server writes. Nothing else changes.
void append_json(std::string& text, std::string_view json, ManagedFields managed_fields);

}  // namespace bellows
