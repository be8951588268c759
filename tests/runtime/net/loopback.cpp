#include "tests/runtime/net/loopback.hpp"

#include <array>
#include <cerrno>
#include <csignal>

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

namespace bellows::test {
namespace {

using Certificate = std::unique_ptr<X509, void (*)(X509*)>;
using Key = std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)>;

Certificate certificate_of(const Identity& identity) {
  const BioChain text(BIO_new_mem_buf(identity.certificate.c_str(), -1));
  return {PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), &X509_free};
}

Key key_of(const Identity& identity) {
  const BioChain text(BIO_new_mem_buf(identity.key.c_str(), -1));
  return {PEM_read_bio_PrivateKey(text.get(), nullptr, nullptr, nullptr), &EVP_PKEY_free};
}

std::string drain(const BioChain& memory) {
  std::string text(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

SSL* session_of(const BioChain& chain) {
  SSL* session = nullptr;
  BIO_get_ssl(chain.get(), &session);
  return session;
}

sockaddr_in loopback_address(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

Identity issue(const std::string& common_name, const Identity* issuer, const std::string& names) {
  const Key key(EVP_EC_gen("P-256"), &EVP_PKEY_free);
  const Certificate made(X509_new(), &X509_free);
  X509_set_version(made.get(), X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(made.get()), -3600);
  X509_gmtime_adj(X509_getm_notAfter(made.get()), 3600);
  X509_set_pubkey(made.get(), key.get());
  X509_NAME_add_entry_by_txt(X509_get_subject_name(made.get()), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(common_name.c_str()), -1, -1, 0);
  X509_EXTENSION* const extension =
      names.empty() ? X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, issuer ? "CA:FALSE" : "CA:TRUE")
                    : X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, names.c_str());
  X509_add_ext(made.get(), extension, -1);
  X509_EXTENSION_free(extension);
  X509_set_issuer_name(made.get(), X509_get_subject_name(issuer ? certificate_of(*issuer).get() : made.get()));
  X509_sign(made.get(), issuer ? key_of(*issuer).get() : key.get(), EVP_sha256());

  const BioChain memory(BIO_new(BIO_s_mem()));
  PEM_write_bio_X509(memory.get(), made.get());
  Identity identity{drain(memory)};
  PEM_write_bio_PrivateKey(memory.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  identity.key = drain(memory);
  return identity;
}

Peer::Peer(int socket) : socket_(socket), chain_(BIO_new_socket(socket, BIO_CLOSE)) {
  const timeval patience{.tv_sec = 20};
  const int on = 1;
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  // For this thread only, so that the code under test must look after its own.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

Peer Peer::connect(std::uint16_t port) {
  Peer peer(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address = loopback_address(port);
  if (::connect(peer.socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::runtime_error("cannot connect");
  }
  return peer;
}

bool Peer::accept_tls(const Identity& identity) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_server_method()), &SSL_CTX_free);
  SSL_CTX_use_cert_and_key(context.get(), certificate_of(identity).get(), key_of(identity).get(), nullptr, 1);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, [](int /*valid*/, X509_STORE_CTX* /*store*/) { return 1; });
  chain_.reset(BIO_push(BIO_new_ssl(context.get(), 0), chain_.release()));
  return BIO_do_handshake(chain_.get()) == 1;
}

bool Peer::connect_tls(const TlsSettings& settings) {
  chain_ = TlsContext::make(settings).value()->wrap(std::move(chain_), "127.0.0.1");
  return BIO_do_handshake(chain_.get()) == 1;
}

std::string Peer::server_name() const {
  const char* const name = SSL_get_servername(session_of(chain_), TLSEXT_NAMETYPE_host_name);
  return name == nullptr ? "" : name;
}

std::string Peer::client_name() const {
  std::array<char, 64> name{};
  if (const X509* const certificate = SSL_get0_peer_certificate(session_of(chain_))) {
    X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name.data(), name.size());
  }
  return name.data();
}

std::string Peer::read(std::size_t size) {
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  std::size_t count = 0;
  while (filled < size && BIO_read_ex(chain_.get(), &bytes[filled], size - filled, &count) == 1) {
    filled += count;
  }
  return bytes.substr(0, filled);
}

std::string Peer::read_head() {
  std::string head;
  while (!head.ends_with("\r\n\r\n")) {
    const std::string byte = read(1);
    if (byte.empty()) {
      break;
    }
    head += byte;
  }
  return head;
}

std::string Peer::read_message() {
  constexpr std::string_view name = "\r\nContent-Length: ";
  const std::string head = read_head();
  const std::size_t at = head.find(name);
  return at == std::string::npos ? head : head + read(std::stoul(head.substr(at + name.size())));
}

void Peer::write(std::string_view bytes) {
  std::size_t count = 0;
  while (!bytes.empty() && BIO_write_ex(chain_.get(), bytes.data(), bytes.size(), &count) == 1) {
    bytes.remove_prefix(count);
  }
}

void Peer::respond(int status, const std::string& body, const std::string& headers) {
  write(fmt::format("HTTP/1.1 {} X\r\n{}Content-Length: {}\r\n\r\n{}", status, headers, body.size(), body));
}

void Peer::stop_writing() const { shutdown(socket_, SHUT_WR); }

bool Peer::await_close() {
  std::array<char, 4096> block{};
  ssize_t count = 1;
  while (count > 0) {
    count = recv(socket_, block.data(), block.size(), 0);
  }
  return count == 0 || errno != EAGAIN;
}

LoopbackServer::LoopbackServer(Script script, bool ipv6)
    : script_(std::move(script)), listener_(socket(ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in version4 = loopback_address(0);
  sockaddr_in6 version6{.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
  auto* const address = ipv6 ? reinterpret_cast<sockaddr*>(&version6) : reinterpret_cast<sockaddr*>(&version4);
  socklen_t size = ipv6 ? sizeof version6 : sizeof version4;
  if (bind(listener_, address, size) != 0 || listen(listener_, 256) != 0) {
    close(listener_);
    throw std::runtime_error("cannot listen on loopback");
  }
  getsockname(listener_, address, &size);
  port_ = ntohs(ipv6 ? version6.sin6_port : version4.sin_port);
  thread_ = std::thread([this] { accept_all(); });
}

LoopbackServer::~LoopbackServer() {
  shutdown(listener_, SHUT_RDWR);
  thread_.join();
  close(listener_);
}

void LoopbackServer::accept_all() {
  std::vector<int> sockets;
  std::vector<std::thread> threads;
  for (int socket = 0; (socket = accept(listener_, nullptr, nullptr)) >= 0;) {
    ++connections_;
    sockets.push_back(socket);
    threads.emplace_back([this, socket] {
      Peer peer(dup(socket));
      script_(peer);
      peer.stop_writing();
    });
  }
  for (std::size_t index = 0; index < sockets.size(); ++index) {
    shutdown(sockets[index], SHUT_RDWR);
    threads[index].join();
    close(sockets[index]);
  }
}

}  // namespace bellows::test
