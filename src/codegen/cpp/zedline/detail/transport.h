#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace zedline::detail {

using Clock = std::chrono::steady_clock;
/// How long to wait; empty for no limit.
using Timeout = std::optional<std::chrono::milliseconds>;

/// The room that `receive` needs: the longest record of a ring.
inline constexpr std::size_t min_room = 4096;

/// A connection that is of no more use. The layer above knows what that means for the requests on it.
struct Broken : std::runtime_error {
    explicit Broken(const std::string& why, bool timed_out = false) : runtime_error(why), is_timeout(timed_out) {}
    bool is_timeout;
};

/// Throws `Broken` with the text of `errno`.
[[noreturn]] void throw_system_error(const char* action);

/// Carries bytes to a server and back. Only `wait` blocks. Each method may throw `Broken`.
class Transport {
public:
    virtual ~Transport() = default;
    /// Returns how many of the bytes it took.
    virtual std::size_t send(std::string_view bytes) = 0;
    /// Returns how many bytes had arrived. `size` is at least `min_room`.
    virtual std::size_t receive(char* room, std::size_t size) = 0;
    /// Waits until there may be bytes to receive, or room if `is_sending`. Returns false if it gave up.
    virtual bool wait(bool is_sending, Timeout patience) = 0;
    /// Makes `receive` notice if the server has left. It is cheap enough to call before each write.
    virtual void check_liveness() {}
    /// The descriptor of its socket.
    [[nodiscard]] virtual int descriptor() const = 0;
};

/// Owns a file descriptor.
class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    [[nodiscard]] int get() const { return number_; }

private:
    int number_;
};

/// A URL in its two parts.
struct Endpoint {
    enum class Scheme : char { Tcp, Unix, Ring };

    /// Throws `std::invalid_argument`.
    static Endpoint parse(std::string_view url);

    Scheme scheme;
    /// HOST:PORT, or a path.
    std::string address;
};

/// Returns a connected socket that never blocks.
Descriptor connect_socket(const Endpoint& to, std::chrono::milliseconds timeout);

/// Waits until a socket can be read, or written if `is_sending`. Returns false if it gave up.
bool wait_for_socket(const Descriptor& socket, bool is_sending, Timeout patience);

/// Waits until one of the sockets can be read, for at most that long. It may return early.
void wait_for_any(const std::vector<int>& descriptors, std::chrono::milliseconds limit);

std::unique_ptr<Transport> socket_transport(Descriptor socket);

/// Sends the hello, and puts the server's answer in `reply`. Returns null if no ring came with that.
std::unique_ptr<Transport> ring_transport(Descriptor socket, std::string_view hello, std::string& reply,
                                          std::chrono::milliseconds timeout, std::chrono::microseconds spin);

}  // namespace zedline::detail
