#include "runtime/net/server_tls.hpp"

#include "runtime/clock.hpp"
#include "runtime/config/files.hpp"
#include "runtime/log.hpp"

namespace bellows {
namespace {

Result<void> read_into(std::string& text, const std::string& path) {
  return read_config_file(path).and_then([&](std::string content) {
    text = std::move(content);
    return text.empty() ? failure(path + " is empty") : Result<void>();
  });
}

}  // namespace

Result<void> ServerTlsFiles::check() const {
  return ServerTls::load(*this).map([](const ServerTls& /*loaded*/) {});
}

Result<ServerTls> ServerTls::load(const ServerTlsFiles& files) {
  ServerTls tls(files);
  return tls.refresh().map([&tls] { return std::move(tls); });
}

Result<void> ServerTls::refresh() {
  TlsSettings settings{.skip_verify = !files_.client_authority, .role = TlsSettings::Role::Server};
  Result<void> read =
      read_into(settings.certificate, files_.certificate)
          .and_then([&] { return read_into(settings.key, files_.key); })
          .and_then([&] {
            return files_.client_authority ? read_into(settings.authority, *files_.client_authority) : Result<void>();
          });
  if (!read || (context_ && context_->settings() == settings)) {
    return read;
  }
  return TlsContext::make(settings)
      .map([this](std::shared_ptr<const TlsContext> made) { context_ = std::move(made); })
      .map_error([this](const std::string& cause) {
        return fmt::format("{}, {}{}: {}", files_.certificate, files_.key,
                           files_.client_authority ? ", " + *files_.client_authority : "", cause);
      });
}

const TlsContext& ServerTls::current() {
  if (const Result<void> refreshed = refresh(); !refreshed && complaints_.take(SystemClock().boot())) {
    log::warn("keeping the TLS files read earlier: {}", refreshed.error());
  }
  return *context_;
}

void ServerTls::handshake_failed(const std::string& cause) {
  if (complaints_.take(SystemClock().boot())) {
    log::warn("a client's TLS handshake failed: {}", cause);
  }
}

}  // namespace bellows
