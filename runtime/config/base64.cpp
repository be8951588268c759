#include "runtime/config/base64.hpp"

#include <memory>

#include <openssl/evp.h>

namespace bellows {

std::string encode_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> decode_base64(std::string_view text) {
  // OpenSSL takes a dash for the end of the input, and would make nothing of PEM pasted as it is.
  if (text.find('-') != std::string_view::npos) {
    return std::nullopt;
  }
  const std::unique_ptr<EVP_ENCODE_CTX, void (*)(EVP_ENCODE_CTX*)> context(EVP_ENCODE_CTX_new(), &EVP_ENCODE_CTX_free);
  EVP_DecodeInit(context.get());
  std::string bytes(text.size(), '\0');
  auto* const out = reinterpret_cast<unsigned char*>(bytes.data());
  int size = 0;
  int tail = 0;
  if (EVP_DecodeUpdate(context.get(), out, &size, reinterpret_cast<const unsigned char*>(text.data()),
                       static_cast<int>(text.size())) < 0 ||
      EVP_DecodeFinal(context.get(), out + size, &tail) < 0) {
    return std::nullopt;
  }
  bytes.resize(size + tail);
  return bytes;
}

}  // namespace bellows
