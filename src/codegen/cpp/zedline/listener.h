#pragma once

#include <memory>

#include "zedline/detail/codec.h"

namespace zedline {

/// Receives the pushes of watches, a feed and subscriptions, on connections of its own. It is independent of
/// the client that made it, so another thread may have it.
///
/// If a connection is lost, `next` opens another and renews what it had, with no silent gap: a watch sends its
/// state again, a feed resumes or starts again with resets, and a subscription has `MessagesLostError`.
class Listener {
public:
    Listener(Listener&&) noexcept;
    Listener& operator=(Listener&&) noexcept;
    ~Listener();

    /// Has the first `take` entries of a set pushed as a `WatchPush`, now and whenever they change.
    void zwatch(std::string_view key, std::uint64_t take, const ZwatchOptions& options = {});

    /// Ends the watch of a set, and drops its unread pushes.
    void zunwatch(std::string_view key);

    /// Has some sets pushed, and then every change to them. It replaces the listener's feed.
    void zfeed(List<std::string_view> keys, const ZfeedOptions& options = {});

    /// Ends the feed, and drops its unread pushes.
    void zunfeed();

    /// Has the messages of some channels pushed as a `MessagePush`. Returns the number of subscriptions.
    std::size_t subscribe(List<std::string_view> channels, const SubscribeOptions& options = {});

    /// Ends some subscriptions, or with no channels all of that kind. Returns the number that are left.
    std::size_t unsubscribe(const UnsubscribeOptions& options = {});

    /// The next push, or nothing if the timeout passes first. It throws `ConnectionError` if the server cannot be
    /// reached by then, or within the `failover_timeout`, and can be called again. Connecting and waiting out a
    /// cluster's failover have their own limits, and may take it past the timeout.
    std::optional<Push> next(std::chrono::milliseconds timeout = forever);

private:
    friend class Client;
    struct State;

    explicit Listener(const detail::Router& router);

    std::unique_ptr<State> state_;
};

}  // namespace zedline
