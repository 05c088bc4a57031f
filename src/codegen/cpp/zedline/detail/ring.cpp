// The transport over shared memory. Its socket is the doorbell and the sign of life.

#include "zedline/detail/transport.h"

#ifdef __linux__

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <ctime>

#include "zedline/detail/frame.h"
#include "zedline/detail/ring_memory.h"

namespace zedline::detail {
namespace {

/// Most replies arrive within this many looks at the ring, and so cost no reading of the clock.
constexpr int looks_per_clock_read = 128;

void relax() {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

class Mapping {
public:
    explicit Mapping(const Descriptor& file) {
        struct stat status {};
        if (::fstat(file.get(), &status) < 0) throw_system_error("cannot measure the ring");
        size_ = static_cast<std::size_t>(status.st_size);
        start_ = ::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
        if (start_ == MAP_FAILED) throw_system_error("cannot map the ring");
    }
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() { ::munmap(start_, size_); }

    [[nodiscard]] std::span<std::uint64_t> words() const {
        return {static_cast<std::uint64_t*>(start_), size_ / sizeof(std::uint64_t)};
    }

private:
    void* start_;
    std::size_t size_;
};

class Ring final : public Transport {
public:
    Ring(Descriptor socket, const Descriptor& file, std::chrono::microseconds spin)
        : socket_(std::move(socket)), mapping_(file), memory_(mapping_.words()), spin_(spin) {}

    std::size_t send(std::string_view bytes) override {
        const auto sent = memory_.write(bytes);
        wake_server();
        return sent;
    }

    std::size_t receive(char* room, std::size_t) override {
        const auto received = memory_.read(room);
        // What the server wrote before it left can still be read.
        if (received == 0 && has_ended_) throw Broken("the server closed the connection");
        wake_server();
        return received;
    }

    bool wait(bool is_sending, Timeout patience) override {
        return spin_briefly(is_sending) || wait_long(is_sending, patience);
    }

    /// Asks the socket at most once in each tick of the kernel's clock, which is read in a few nanoseconds.
    void check_liveness() override {
        timespec now{};
        ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        if (now.tv_nsec == checked_.tv_nsec && now.tv_sec == checked_.tv_sec) return;
        checked_ = now;
        hear_doorbell();
    }

    [[nodiscard]] int descriptor() const override { return socket_.get(); }

private:
    void wake_server() {
        // A full socket wakes the server too, and a closed one is noticed by reading.
        if (memory_.must_wake_server()) ::send(socket_.get(), "!", 1, MSG_NOSIGNAL);
    }

    void hear_doorbell() {
        std::array<char, 64> room{};
        auto received = ::recv(socket_.get(), room.data(), room.size(), 0);
        // A leftover wake-up byte may come before the end of the stream.
        if (received > 0) received = ::recv(socket_.get(), room.data(), room.size(), 0);
        if (received == 0 || (received < 0 && errno != EAGAIN && errno != EINTR)) has_ended_ = true;
    }

    bool spin_briefly(bool is_sending) {
        for (int look = 0; look < looks_per_clock_read; ++look) {
            if (memory_.is_ready(is_sending)) return true;
            relax();
        }
        return false;
    }

    [[gnu::cold]] bool wait_long(bool is_sending, Timeout patience) {
        using std::chrono::floor, std::chrono::microseconds, std::chrono::milliseconds;
        const auto start = Clock::now();
        for (microseconds spun{0}; spun < spin_; spun = floor<microseconds>(Clock::now() - start)) {
            check_liveness();
            if (has_ended_ || spin_briefly(is_sending)) return true;
            if (patience && floor<milliseconds>(spun) >= *patience) return false;
        }
        if (patience) *patience -= floor<milliseconds>(Clock::now() - start);
        memory_.set_asleep(true);
        const bool is_ready = memory_.is_ready(is_sending) || wait_for_socket(socket_, false, patience);
        memory_.set_asleep(false);
        hear_doorbell();
        return is_ready;
    }

    Descriptor socket_;
    Mapping mapping_;
    RingMemory memory_;
    std::chrono::microseconds spin_;
    timespec checked_{};
    bool has_ended_ = false;
};

/// Appends what has arrived to `bytes`, and keeps a descriptor that came with it in `file`.
void receive_with_file(const Descriptor& socket, std::string& bytes, Descriptor& file) {
    std::array<char, 256> room{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    iovec part{room.data(), room.size()};
    msghdr message{};
    message.msg_iov = &part;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    // Without its padding, the buffer has room for exactly one descriptor.
    message.msg_controllen = CMSG_LEN(sizeof(int));
    const auto received = ::recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC);
    if (received < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (received < 0) throw_system_error("cannot receive");
    if (received == 0) throw Broken("the server closed the connection");
    const cmsghdr* header = CMSG_FIRSTHDR(&message);
    if (header != nullptr && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof(int))) {
        int number = -1;
        std::memcpy(&number, CMSG_DATA(header), sizeof number);
        file = Descriptor(number);
    }
    bytes.append(room.data(), static_cast<std::size_t>(received));
}

}  // namespace

std::unique_ptr<Transport> ring_transport(Descriptor socket, std::string_view hello, std::string& reply,
                                          std::chrono::milliseconds timeout, std::chrono::microseconds spin) {
    // A server that turns the client away may have closed already. Its reason can still be read.
    ::send(socket.get(), hello.data(), hello.size(), MSG_NOSIGNAL);
    Descriptor file;
    while (whole_frame_size(reply) == 0) {
        if (reply.size() > min_room) throw Broken("the server's greeting is too long");
        if (!wait_for_socket(socket, false, timeout)) throw Broken("the server stayed silent", true);
        receive_with_file(socket, reply, file);
    }
    return file.get() < 0 ? nullptr : std::make_unique<Ring>(std::move(socket), file, spin);
}

}  // namespace zedline::detail

#else

std::unique_ptr<zedline::detail::Transport> zedline::detail::ring_transport(Descriptor, std::string_view, std::string&,
                                                                            std::chrono::milliseconds,
                                                                            std::chrono::microseconds) {
    throw std::invalid_argument("the ring needs Linux: use unix:PATH");
}

#endif
