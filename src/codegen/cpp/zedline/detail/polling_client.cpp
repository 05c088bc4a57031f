#include "zedline/polling_client.h"

#include "zedline/detail/connection.h"

namespace zedline {

void Reply::throw_if_refused() const {
    if (detail::is_refusal(frame_)) std::rethrow_exception(detail::decode_refusal(frame_).error());
}

struct PollingClient::State {
    /// A ring says nothing when its server dies, so an idle client asks after this many empty polls.
    static constexpr std::uint32_t polls_per_liveness_check = 256;

    void connect() {
        try {
            connection = std::make_unique<detail::Connection>(endpoint, config, false);
        } catch (const detail::Broken& reason) {
            std::rethrow_exception(detail::connection_error(reason));
        }
    }

    /// Returns whether nothing is left.
    bool flush(detail::Transport& transport) {
        if (unsent.size() == 0) return true;
        unsent.consume(transport.send(unsent.view()));
        if (unsent.size() > 0) return false;
        unsent.clear();
        return true;
    }

    /// On a new connection, the rest of a transaction would run without its watch, or one request at a time.
    void refuse_if_transaction_is_lost(std::uint16_t request) {
        if (!is_transaction_lost || (!is_queueing && request != detail::multi_id)) return;
        follow_transaction(request);
        throw ConflictError("the connection was lost, so no part of this transaction is sent");
    }

    void follow_transaction(std::uint16_t request) {
        switch (request) {
            case detail::watch_id:
                is_watching = true;
                break;
            case detail::unwatch_id:
                is_watching = false;
                break;
            case detail::multi_id:
                is_queueing = true;
                break;
            case detail::exec_id:
            case detail::discard_id:
            case detail::reset_id:
                is_watching = is_queueing = false;
                break;
            default:
                return;
        }
        is_transaction_lost = is_transaction_lost && (is_watching || is_queueing);
    }

    [[noreturn]] void disconnect(const std::string& why) {
        const auto first_unanswered = answered + 1;
        connection.reset();
        failure.reset();
        unsent.clear();
        answered = sent;
        is_transaction_lost = is_watching || is_queueing;
        if (first_unanswered > sent) throw ConnectionError(why);
        const auto first = std::to_string(first_unanswered);
        throw OutcomeUnknownError("the requests from " + first + " on may or may not have run: " + why);
    }

    detail::Endpoint endpoint;
    Config config;
    std::unique_ptr<detail::Connection> connection{};
    detail::Batch batch{};
    /// The rest of the one request that did not fit.
    detail::Buffer unsent{};
    /// The highest correlation ids so far.
    std::uint64_t sent = 0, answered = 0;
    std::uint32_t empty_polls = 0;
    bool is_watching = false, is_queueing = false;
    /// Whether the connection that had the watched keys or the queued requests was lost.
    bool is_transaction_lost = false;
    /// Why sending failed. A handler may be reading the connection's buffer then, so the next poll reports it.
    std::optional<std::string> failure{};
};

PollingClient::PollingClient(std::string_view url, const Config& config)
    : state_(new State{detail::Endpoint::parse(url), config}) {
    state_->connect();
}

PollingClient::PollingClient(PollingClient&&) noexcept = default;
PollingClient& PollingClient::operator=(PollingClient&&) noexcept = default;
PollingClient::~PollingClient() = default;

detail::Batch& PollingClient::batch() {
    state_->batch.clear();
    state_->batch.first_id = state_->sent + 1;
    return state_->batch;
}

std::optional<std::uint64_t> PollingClient::offer() {
    auto& state = *state_;
    const auto frame = state.batch.frames.view();
    const auto request = detail::Frame{frame}.template_id();
    state.refuse_if_transaction_is_lost(request);
    if (!state.connection) state.connect();
    try {
        auto& transport = state.connection->transport();
        if (state.failure || !state.flush(transport)) return std::nullopt;
        state.unsent.append(frame.substr(transport.send(frame)));
    } catch (const detail::Broken& reason) {
        state.failure = reason.what();
        return std::nullopt;
    }
    state.follow_transaction(request);
    return ++state.sent;
}

detail::Frame PollingClient::next_frame() {
    auto& state = *state_;
    if (!state.connection) return {};
    try {
        if (state.failure) throw detail::Broken(*state.failure);
        state.flush(state.connection->transport());
        const auto frame = state.connection->poll_frame();
        if (frame.bytes.empty()) {
            if (++state.empty_polls % State::polls_per_liveness_check == 0) {
                state.connection->transport().check_liveness();
            }
        } else if (!detail::is_push(frame)) {
            state.answered = std::max(state.answered, frame.correlation_id());
            state.empty_polls = 0;
        }
        return frame;
    } catch (const detail::Broken& reason) {
        state.disconnect(reason.what());
    }
}

}  // namespace zedline
