#pragma once

#include <string_view>

// The files of this folder, as cmake/embed.cmake puts them into the binary.
namespace bellows {

extern const std::string_view page_markup;  // A format string, with the fields {style} and {script}.
extern const std::string_view page_style;
extern const std::string_view page_script;

}  // namespace bellows
