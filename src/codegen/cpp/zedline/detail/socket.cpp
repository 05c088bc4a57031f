// URLs, and the transport over TCP or a Unix socket.

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdint>
#include <system_error>

#include "zedline/detail/transport.h"

namespace zedline::detail {
namespace {

bool would_block() { return errno == EAGAIN || errno == EINTR; }

class Socket final : public Transport {
public:
    explicit Socket(Descriptor socket) : socket_(std::move(socket)) {}

    std::size_t send(std::string_view bytes) override {
        const auto sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        // A server that has closed may have said why. Receiving finds that, and then the end.
        if (sent < 0 && !would_block() && errno != EPIPE && errno != ECONNRESET) throw_system_error("cannot send");
        return sent < 0 ? 0 : static_cast<std::size_t>(sent);
    }

    std::size_t receive(char* room, std::size_t size) override {
        const auto received = ::recv(socket_.get(), room, size, 0);
        if (received == 0) throw Broken("the server closed the connection");
        if (received < 0 && !would_block()) throw_system_error("cannot receive");
        return received < 0 ? 0 : static_cast<std::size_t>(received);
    }

    bool wait(bool is_sending, Timeout patience) override { return wait_for_socket(socket_, is_sending, patience); }

    [[nodiscard]] int descriptor() const override { return socket_.get(); }

private:
    Descriptor socket_;
};

/// The host, without the brackets of an IPv6 address, and the port. Both are empty if it is no HOST:PORT.
std::pair<std::string, std::string> split_address(std::string_view address) {
    const auto colon = address.rfind(':');
    if (colon == std::string_view::npos) return {};
    auto host = address.substr(0, colon);
    const auto port = address.substr(colon + 1);
    std::uint16_t number = 0;
    const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), number);
    if (error != std::errc() || end != port.data() + port.size()) return {};
    if (host.find_first_of("@/") != std::string_view::npos) return {};
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    return {std::string(host), std::string(port)};
}

Descriptor connect_to(const sockaddr* address, socklen_t size, std::chrono::milliseconds timeout) {
#ifdef SOCK_CLOEXEC
    Descriptor socket(::socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
#else
    Descriptor socket(::socket(address->sa_family, SOCK_STREAM, 0));
    ::fcntl(socket.get(), F_SETFD, FD_CLOEXEC);
#endif
    if (socket.get() < 0 || ::fcntl(socket.get(), F_SETFL, O_NONBLOCK) < 0) throw_system_error("cannot open a socket");
    if (::connect(socket.get(), address, size) == 0) return socket;
    if (errno != EINPROGRESS && errno != EINTR) throw_system_error("cannot connect");
    if (!wait_for_socket(socket, true, timeout)) throw Broken("connecting took too long", true);
    int error = 0;
    socklen_t error_size = sizeof error;
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &error_size) == 0) errno = error;
    if (errno != 0) throw_system_error("cannot connect");
    return socket;
}

void tune_tcp(const Descriptor& socket) {
    const auto set = [&](int level, int option, int value) {
        ::setsockopt(socket.get(), level, option, &value, sizeof value);
    };
    set(IPPROTO_TCP, TCP_NODELAY, 1);
    // A client that only waits for pushes would never notice that its server's machine has gone.
    set(SOL_SOCKET, SO_KEEPALIVE, 1);
#ifdef TCP_KEEPIDLE
    set(IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
#endif
}

Descriptor connect_tcp(const std::string& address, std::chrono::milliseconds timeout) {
    const auto [host, port] = split_address(address);
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    if (const int error = ::getaddrinfo(host.c_str(), port.c_str(), &hints, &found)) {
        throw Broken(std::string("cannot find the host: ") + ::gai_strerror(error));
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
    for (const addrinfo* each = found;; each = each->ai_next) {
        try {
            auto socket = connect_to(each->ai_addr, each->ai_addrlen, timeout);
            tune_tcp(socket);
            return socket;
        } catch (const Broken&) {
            if (each->ai_next == nullptr) throw;
        }
    }
}

}  // namespace

void throw_system_error(const char* action) {
    const auto reason = std::generic_category().message(errno);
    throw Broken(action + (": " + reason));
}

Descriptor::~Descriptor() {
    if (number_ >= 0) ::close(number_);
}

Endpoint Endpoint::parse(std::string_view url) {
    const auto after = [url](std::string_view prefix) {
        return std::string(url.starts_with(prefix) ? url.substr(prefix.size()) : "");
    };
    if (const auto address = after("sbe://"); !split_address(address).first.empty()) return {Scheme::Tcp, address};
    if (const auto path = after("unix:"); !path.empty()) return {Scheme::Unix, path};
    if (const auto path = after("ring:"); !path.empty()) return {Scheme::Ring, path};
    // The URL is not quoted, in case someone put a password in it.
    throw std::invalid_argument("the URL must be sbe://HOST:PORT, unix:PATH or ring:PATH");
}

Descriptor connect_socket(const Endpoint& to, std::chrono::milliseconds timeout) {
    if (to.scheme == Endpoint::Scheme::Tcp) return connect_tcp(to.address, timeout);
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    if (to.address.size() >= sizeof address.sun_path) throw std::invalid_argument("the socket's path is too long");
    to.address.copy(address.sun_path, to.address.size());
    return connect_to(reinterpret_cast<const sockaddr*>(&address), sizeof address, timeout);
}

bool wait_for_socket(const Descriptor& socket, bool is_sending, Timeout patience) {
    using std::chrono::milliseconds;
    pollfd wanted{socket.get(), static_cast<short>(is_sending ? POLLIN | POLLOUT : POLLIN), 0};
    const auto start = patience ? Clock::now() : Clock::time_point();
    for (auto left = patience;;) {
        const auto limit = left ? std::clamp<milliseconds::rep>(left->count(), 0, INT_MAX) : -1;
        const int ready = ::poll(&wanted, 1, static_cast<int>(limit));
        if (ready > 0) return true;
        if (ready < 0 && errno != EINTR) throw_system_error("cannot wait");
        if (!patience) continue;
        const auto waited = std::chrono::floor<milliseconds>(Clock::now() - start);
        if (waited >= *patience) return false;
        left = *patience - waited;
    }
}

void wait_for_any(const std::vector<int>& descriptors, std::chrono::milliseconds limit) {
    std::vector<pollfd> wanted;
    wanted.reserve(descriptors.size());
    for (const int each : descriptors) wanted.push_back({each, POLLIN, 0});
    ::poll(wanted.data(), wanted.size(), static_cast<int>(limit.count()));
}

std::unique_ptr<Transport> socket_transport(Descriptor socket) { return std::make_unique<Socket>(std::move(socket)); }

}  // namespace zedline::detail
