#pragma once

#include <memory>
#include <stdexcept>

#include "zedline/commands.h"
#include "zedline/config.h"
#include "zedline/server_errors.h"

namespace zedline {

/// A reply or a push where it arrived, valid until its handler returns. Its lengths have been checked, so a
/// flyweight that reads its groups and byte strings in the schema's order stays within it.
class Reply {
public:
    /// What the method that sent its request returned.
    [[nodiscard]] std::uint64_t correlation_id() const { return frame_.correlation_id(); }

    [[nodiscard]] std::uint16_t template_id() const { return frame_.template_id(); }

    /// Whether it is that message of sbe-tool's, such as `zedline_sbe::ScoreReply`.
    template <class Message>
    [[nodiscard]] bool is() const {
        return template_id() == Message::sbeTemplateId();
    }

    /// That message's flyweight over it. Throws the `ServerError` if it is a refusal, or else `std::logic_error`
    /// if it is another message.
    template <class Message>
    [[nodiscard]] Message as() const {
        if (is<Message>()) return frame_.flyweight<Message>();
        throw_if_refused();
        throw std::logic_error("the reply is another message");
    }

    /// Throws the `ServerError` that it holds, if any.
    void throw_if_refused() const;

private:
    friend class PollingClient;

    explicit Reply(detail::Frame frame) : frame_(frame) {}

    detail::Frame frame_;
};

/// The correlation id of a request that was taken, or nothing under backpressure: then poll, and try again.
template <class>
using Offered = std::optional<std::uint64_t>;

/// One connection for a thread that has a duty cycle. Its methods send without waiting, and `poll` hands over
/// the replies in the same order. Once its buffers have grown, it allocates nothing.
///
/// It repeats nothing, has no timeout, and leaves redirects to the handler. After `poll` has thrown, the next
/// request waits to open a new connection, which has no watches, feed or subscriptions. If keys were watched or
/// requests queued, each request from `multi` up to `exec` or `discard` throws `ConflictError` and is not sent.
class PollingClient : public Commands<PollingClient, Offered>, public ConnectionCommands<PollingClient, Offered> {
public:
    /// Connects to `ring:PATH`, `unix:PATH` or `sbe://HOST:PORT`, and waits for that.
    explicit PollingClient(std::string_view url, const Config& config = {});
    PollingClient(PollingClient&&) noexcept;
    PollingClient& operator=(PollingClient&&) noexcept;
    ~PollingClient();

    /// Calls `handler(const Reply&)` for up to `limit` replies and pushes that have arrived, and returns how many.
    /// The handler may send, but not poll. If the connection has broken, it throws `OutcomeUnknownError` if
    /// requests are unanswered, and otherwise `ConnectionError`.
    template <class Handler>
    std::size_t poll(Handler&& handler, std::size_t limit = 64) {
        std::size_t handled = 0;
        for (; handled < limit; ++handled) {
            const auto frame = next_frame();
            if (frame.bytes.empty()) break;
            handler(Reply(frame));
        }
        return handled;
    }

private:
    friend Commands;
    friend ConnectionCommands;
    struct State;

    detail::Batch& batch();
    std::optional<std::uint64_t> offer();
    detail::Frame next_frame();

    template <class Decoder>
    std::optional<std::uint64_t> submit(Decoder) {
        return offer();
    }

    std::unique_ptr<State> state_;
};

}  // namespace zedline
