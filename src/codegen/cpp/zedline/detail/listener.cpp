#include "zedline/listener.h"

#include <deque>
#include <map>
#include <set>

#include "zedline/detail/router.h"
#include "zedline/server_errors.h"

namespace zedline {

struct Listener::State {
    using Encoder = std::function<void(detail::Batch&)>;
    using Connection = detail::Connection;

    /// With several connections, each is checked this often, since a ring's socket does not announce its pushes.
    static constexpr std::chrono::milliseconds poll_interval{10};

    /// Limits the pushes that arrive during the listener's own requests and are kept for `next`.
    static constexpr std::size_t max_unread_bytes = std::size_t{64} << 20;

    /// A push and the size of its frame. Without a push it marks a gap in published messages.
    struct Arrival {
        std::optional<Push> push;
        std::size_t bytes;
    };

    struct Watch {
        std::uint64_t take;
        ZwatchOptions options;
        Connection* on;
    };

    static bool is_of_feed(const Push& push) {
        return std::holds_alternative<FeedResetPush>(push) || std::holds_alternative<FeedChangesPush>(push) ||
               std::holds_alternative<FeedPositionPush>(push);
    }

    explicit State(const detail::Router& model) : router(model) {}

    detail::Batch new_batch(const Encoder& encode) {
        detail::Batch batch;
        batch.on_push = [this](detail::Frame frame) { keep(frame); };
        encode(batch);
        return batch;
    }

    void keep(detail::Frame frame) {
        if (detail::is_refusal(frame)) throw detail::Broken(detail::decode_refusal(frame).text);
        if (!detail::is_push(frame)) throw detail::Broken("malformed reply: it answers no request");
        if (unread_bytes > max_unread_bytes) throw detail::Broken("over 64 MiB of pushes are unread");
        try {
            auto push = detail::decode_push(frame);
            if (const auto* position = std::get_if<FeedPositionPush>(&push)) {
                feed_after = position->position;
            } else if (is_of_feed(push)) {
                feed_after.clear();
            }
            unread.push_back({std::move(push), frame.bytes.size()});
            unread_bytes += frame.bytes.size();
        } catch (const OutcomeUnknownError& malformed) {
            throw detail::Broken(malformed.what());
        }
    }

    void disconnect(Connection* lost) {
        if (std::erase_if(connections, [&](const auto& each) { return each.get() == lost; }) == 0) return;
        needs_renewal = true;
        for (auto& [key, watch] : watches) {
            if (watch.on == lost) watch.on = nullptr;
        }
        if (feed_on == lost) feed_on = nullptr;
        if (subscribed_on != lost) return;
        subscribed_on = nullptr;
        if (!subscriptions.empty() && (unread.empty() || unread.back().push)) unread.push_back({std::nullopt, 0});
    }

    /// Sends a request over one connection, and closes that if it fails.
    void send(Connection* on, const Encoder& encode) {
        auto batch = new_batch(encode);
        try {
            on->exchange_all(batch, router.config().timeout);
        } catch (const detail::Broken& reason) {
            disconnect(on);
            std::rethrow_exception(detail::connection_error(reason));
        }
    }

    /// Sends a request over the connection whose node serves it, which it opens if need be, and returns that.
    Connection* request(const Encoder& encode) {
        // Backwards, since a failure removes its connection.
        for (auto place = connections.size(); place > 0; --place) {
            Connection* each = connections[place - 1].get();
            try {
                send(each, encode);
                return each;
            } catch (const TimeoutError&) {
                throw;
            } catch (const ConnectionError&) {
                continue;
            } catch (const ServerError& error) {
                if (!detail::Refusal{error.code(), {}}.is_transient()) throw;
            }
        }
        auto batch = new_batch(encode);
        return connections.emplace_back(router.prepare(batch)).get();
    }

    /// Tells the server of an interest that has ended. If that fails, closing the connection does as well.
    void cancel(Connection* on, const Encoder& encode) {
        if (on == nullptr) return;
        try {
            send(on, encode);
        } catch (const Error&) {
            disconnect(on);
        }
    }

    void watch(const std::string& key, std::uint64_t take, ZwatchOptions options) {
        Connection* on = request([&](detail::Batch& batch) { detail::encode_zwatch(batch, key, take, options); });
        Connection* earlier = std::exchange(watches[key], {take, options, on}).on;
        if (earlier != on) cancel(earlier, [&](detail::Batch& batch) { detail::encode_zunwatch(batch, key); });
    }

    [[nodiscard]] bool are_subscriptions_lost() const { return !subscriptions.empty() && subscribed_on == nullptr; }

    void renew_subscriptions() {
        if (!are_subscriptions_lost()) return;
        detail::Batch batch;
        // The connection may yet fail, so messages during the renewal belong to the gap that is about to be reported.
        batch.on_push = [](detail::Frame) {};
        for (const auto& [channel, is_pattern] : subscriptions) {
            detail::encode_subscribe(batch, channel, {.are_patterns = is_pattern});
        }
        subscribed_on = connections.emplace_back(router.prepare(batch)).get();
    }

    /// Keeps them all on one connection, so that a loss leaves one gap.
    void add_subscriptions(const Encoder& encode) {
        if (subscriptions.empty()) {
            subscribed_on = request(encode);
            return;
        }
        renew_subscriptions();
        try {
            send(subscribed_on, encode);
        } catch (const ConnectionError&) {
            renew_subscriptions();
            send(subscribed_on, encode);
        }
    }

    /// Asks again for what was lost. Each key goes to its own shard, as a reshard may have parted them.
    void renew() {
        needs_renewal = false;
        try {
            renew_subscriptions();
            for (const auto& [key, each] : watches) {
                if (each.on == nullptr) watch(key, each.take, each.options);
            }
            if (!feed_keys.empty() && feed_on == nullptr) {
                feed_on = request(
                    [&](detail::Batch& batch) { detail::encode_zfeed(batch, feed_keys, {.after = feed_after}); });
            }
            if (connections.empty()) request(detail::encode_ping);
        } catch (...) {
            needs_renewal = true;
            throw;
        }
    }

    /// Waits for a push or for the loss of a connection, and returns whether either came. It may give up early.
    bool receive(std::chrono::milliseconds limit) {
        if (connections.size() == 1) return read(*connections.front(), limit);
        std::vector<int> descriptors;
        while (descriptors.size() < connections.size()) {
            // Rotate the connections, so that a busy one does not starve the others.
            std::rotate(connections.begin(), connections.begin() + 1, connections.end());
            if (read(*connections.front(), std::nullopt)) return true;
            descriptors.push_back(connections.front()->transport().descriptor());
        }
        detail::wait_for_any(descriptors, std::min(limit, poll_interval));
        return false;
    }

    /// The same for one connection. Without a limit it does not wait.
    bool read(Connection& from, std::optional<std::chrono::milliseconds> limit) {
        try {
            if (!limit) from.transport().check_liveness();
            const auto frame = limit ? from.next_frame(limit) : from.poll_frame();
            if (frame.bytes.empty()) return false;
            keep(frame);
        } catch (const detail::Broken&) {
            disconnect(&from);
        }
        return true;
    }

    template <class Predicate>
    void drop_unread(Predicate matches) {
        std::erase_if(unread, [&](const Arrival& each) { return each.push && matches(*each.push); });
        unread_bytes = 0;
        for (const auto& each : unread) unread_bytes += each.bytes;
    }

    detail::Router router;
    std::vector<std::unique_ptr<Connection>> connections;
    /// Whether a connection has closed since everything was last renewed, or none has been opened yet.
    bool needs_renewal = true;
    /// Where the pushes come from. Like that of a watch, each is null from its loss until its renewal.
    Connection *feed_on = nullptr, *subscribed_on = nullptr;
    std::map<std::string, Watch> watches;
    std::vector<std::string> feed_keys;
    /// The feed's position if that was its last push, and otherwise empty.
    std::string feed_after;
    /// Each channel, and whether it is a pattern.
    std::set<std::pair<std::string, bool>> subscriptions;
    std::deque<Arrival> unread;
    std::size_t unread_bytes = 0;
};

Listener::Listener(const detail::Router& router) : state_(std::make_unique<State>(router)) {}
Listener::Listener(Listener&&) noexcept = default;
Listener& Listener::operator=(Listener&&) noexcept = default;
Listener::~Listener() = default;

void Listener::zwatch(std::string_view key, std::uint64_t take, const ZwatchOptions& options) {
    state_->watch(std::string(key), take, options);
}

void Listener::zunwatch(std::string_view key) {
    if (const auto ended = state_->watches.extract(std::string(key))) {
        state_->cancel(ended.mapped().on, [&](detail::Batch& batch) { detail::encode_zunwatch(batch, key); });
    }
    state_->drop_unread([&](const Push& push) {
        const auto* watch = std::get_if<WatchPush>(&push);
        return watch != nullptr && watch->key == key;
    });
}

void Listener::zfeed(List<std::string_view> keys, const ZfeedOptions& options) {
    zunfeed();
    state_->feed_after = options.after;
    state_->feed_on = state_->request([&](detail::Batch& batch) { detail::encode_zfeed(batch, keys, options); });
    for (std::size_t at = 0; at < keys.size(); ++at) state_->feed_keys.emplace_back(keys[at]);
}

void Listener::zunfeed() {
    state_->feed_keys.clear();
    state_->cancel(std::exchange(state_->feed_on, nullptr), detail::encode_zunfeed);
    state_->drop_unread(State::is_of_feed);
}

std::size_t Listener::subscribe(List<std::string_view> channels, const SubscribeOptions& options) {
    state_->add_subscriptions([&](detail::Batch& batch) { detail::encode_subscribe(batch, channels, options); });
    for (std::size_t at = 0; at < channels.size(); ++at) {
        state_->subscriptions.emplace(channels[at], options.are_patterns);
    }
    return state_->subscriptions.size();
}

std::size_t Listener::unsubscribe(const UnsubscribeOptions& options) {
    const auto& named = options.channels;
    std::erase_if(state_->subscriptions, [&](const auto& each) {
        const bool is_named = named.empty() || std::find(named.begin(), named.end(), each.first) != named.end();
        return is_named && each.second == options.are_patterns;
    });
    state_->cancel(state_->subscribed_on, [&](detail::Batch& batch) { detail::encode_unsubscribe(batch, options); });
    return state_->subscriptions.size();
}

std::optional<Push> Listener::next(std::chrono::milliseconds timeout) {
    auto& state = *state_;
    const auto start = detail::Clock::now();
    const auto left = [&] {
        const auto spent = std::chrono::floor<std::chrono::milliseconds>(detail::Clock::now() - start);
        return std::max(timeout, spent) - spent;
    };
    detail::Retrier retrier;
    // A gap is reported once the subscriptions are renewed, so that no message is missed after the report.
    while (state.unread.empty() || (!state.unread.front().push && state.are_subscriptions_lost())) {
        try {
            if (state.needs_renewal) {
                state.renew();
                retrier = {};
            } else if (!state.receive(left()) && left().count() == 0) {
                return std::nullopt;
            }
        } catch (const ConnectionError&) {
            if (left().count() == 0 || !retrier.pause(state.router.config().failover_timeout)) throw;
        }
    }
    auto first = std::move(state.unread.front());
    state.unread.pop_front();
    state.unread_bytes -= first.bytes;
    if (!first.push) throw MessagesLostError("messages may have been lost while reconnecting");
    return std::move(first.push);
}

}  // namespace zedline
