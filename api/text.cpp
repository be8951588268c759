#include "api/text.hpp"

#include <boost/locale/utf.hpp>

namespace bellows {

std::string printable(std::string_view text, std::size_t max_bytes) {
  namespace utf = boost::locale::utf;
  std::string result;
  for (const char* at = text.begin(); at != text.end();) {
    const char* const start = at;
    const utf::code_point point = utf::utf_traits<char>::decode(at, text.end());
    std::string_view character(start, at);
    if (point == utf::illegal || point == utf::incomplete) {
      character = "?";
      at = start + 1;
    } else if (point < 0x20 || (point >= 0x7f && point < 0xa0)) {
      character = " ";
    }
    if (result.size() + character.size() > max_bytes) {
      break;
    }
    result += character;
  }
  return result;
}

}  // namespace bellows
