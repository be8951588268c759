#include "runtime/net/tunnel.hpp"

#include <array>
#include <stdexcept>

#include <fmt/core.h>

#include "runtime/config/base64.hpp"
#include "runtime/net/response_reader.hpp"

namespace bellows {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

std::string with_length(const std::string& text) {
  if (text.size() > 255) {
    throw std::runtime_error("SOCKS5 allows no user, password or host name over 255 bytes");
  }
  return static_cast<char>(text.size()) + text;
}

std::string socks_request(const NetAddress& server) {
  std::string bytes{5, 1, 0};
  error_code is_name;
  const asio::ip::address address = asio::ip::make_address(server.host, is_name);
  const auto append = [&](char type, const auto& value) { (bytes += type).append(value.begin(), value.end()); };
  if (is_name) {
    append(3, with_length(server.host));
  } else if (address.is_v4()) {
    append(1, address.to_v4().to_bytes());
  } else {
    append(4, address.to_v6().to_bytes());
  }
  return bytes + static_cast<char>(server.port >> 8) + static_cast<char>(server.port & 0xff);
}

Task fill(Connection& connection, std::span<char> buffer) {
  while (!buffer.empty()) {
    co_await connection.readable();
    const std::optional<std::string_view> bytes = connection.read(buffer);
    if (!bytes) {
      throw std::runtime_error("the connection was closed");
    }
    buffer = buffer.subspan(bytes->size());
  }
}

Task tunnel_http(Connection& connection, const Proxy& proxy, const NetAddress& server) {
  std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", server.text());
  if (!proxy.user.empty()) {
    request += fmt::format("Proxy-Authorization: Basic {}\r\n", encode_base64(proxy.user + ":" + proxy.password));
  }
  request += "\r\n";
  co_await connection.write(request);
  // Byte by byte, because what follows the header belongs to the server.
  ResponseReader reader(0);
  std::array<char, 1> byte{};
  while (!reader.has_header()) {
    co_await fill(connection, byte);
    reader.feed({byte.data(), byte.size()});
  }
  if (reader.response().status / 100 != 2) {
    throw std::runtime_error(fmt::format("it answered CONNECT with status {}", reader.response().status));
  }
}

// RFC 1928, with RFC 1929 for the password.
Task tunnel_socks(Connection& connection, const Proxy& proxy, const NetAddress& server) {
  constexpr char no_password = 0;
  constexpr char password = 2;
  std::array<char, 257> storage{};
  const std::span<char> reply(storage);

  std::string message =
      '\5' + with_length(std::string(1, no_password) + std::string(proxy.user.empty() ? 0 : 1, password));
  co_await connection.write(message);
  co_await fill(connection, reply.first(2));
  if (reply[0] != 5 || (reply[1] != no_password && reply[1] != password)) {
    throw std::runtime_error(reply[0] != 5 ? "it does not speak SOCKS5" : "it asks for a login that we cannot give");
  }
  if (reply[1] == password) {
    message = '\1' + with_length(proxy.user) + with_length(proxy.password);
    co_await connection.write(message);
    co_await fill(connection, reply.first(2));
    if (reply[1] != 0) {
      throw std::runtime_error("it refused the user and password");
    }
  }

  message = socks_request(server);
  co_await connection.write(message);
  co_await fill(connection, reply.first(5));
  if (reply[1] != 0) {
    throw std::runtime_error(fmt::format("it refused with SOCKS5 code {}", static_cast<int>(reply[1])));
  }
  // The rest of the address that the proxy bound, whose first byte has been read, and its port.
  const std::size_t address_left = reply[3] == 1 ? 3 : reply[3] == 4 ? 15 : static_cast<unsigned char>(reply[4]);
  co_await fill(connection, reply.first(address_left + 2));
}

}  // namespace

Task open_tunnel(Connection& connection, const Proxy& proxy, const NetAddress& server) {
  return proxy.kind == Proxy::Kind::Socks5 ? tunnel_socks(connection, proxy, server)
                                           : tunnel_http(connection, proxy, server);
}

}  // namespace bellows
