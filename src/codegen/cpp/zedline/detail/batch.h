#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "zedline/detail/buffer.h"
#include "zedline/detail/codec.h"
#include "zedline/detail/transport.h"

namespace zedline::detail {

/// An ErrorReply or a RedirectReply.
struct Refusal {
    /// Whether it may end if the request is sent again, perhaps to another node.
    [[nodiscard]] bool is_transient() const {
        return code == ErrorCode::Moved || code == ErrorCode::ClusterDown || code == ErrorCode::Loading;
    }

    /// The exception for its code.
    [[nodiscard]] std::exception_ptr error() const;

    ErrorCode code;
    std::string text;
    /// Where a redirect points; otherwise the address is empty.
    std::uint16_t slot = 0;
    std::string address{};
};

inline bool is_refusal(Frame frame) {
    return frame.template_id() == error_reply_id || frame.template_id() == redirect_reply_id;
}

Refusal decode_refusal(Frame frame);

/// What the runtime needs to know about a request.
struct Method {
    static constexpr std::uint16_t any_reply = 0;

    /// The template of its result.
    std::uint16_t reply;
    bool may_be_null;
    /// Whether it changes nothing, and so may be sent again.
    bool is_repeatable;
};

/// A place in a buffer.
struct Extent {
    [[nodiscard]] std::string_view in(const Buffer& buffer) const { return {buffer.view().data() + start, size}; }

    std::size_t start = 0, size = 0;
};

/// One request of a batch.
struct Call {
    /// No key starts a buffer, since its frame's header does.
    [[nodiscard]] bool has_key() const { return key.start != 0; }

    Method method{};
    bool is_settled = false;
    Extent frame{}, key{}, reply{};
    /// How long it asks to block.
    std::chrono::milliseconds wait{0};
    /// Its error once it is settled, and before that the last transient refusal.
    std::exception_ptr error{};
};

inline constexpr std::size_t slot_count = 16384;

/// Requests that are sent together: one call, a pipeline or a transaction.
struct Batch {
    void clear();

    [[nodiscard]] std::uint16_t slot_of(const Call& call) const;

    /// The slot of the watched keys, or else of the first unsettled call that has a key.
    [[nodiscard]] std::optional<std::uint16_t> leading_slot() const;

    /// Whether every shard must answer a call. In a transaction only its own shard does.
    [[nodiscard]] bool awaits_replicas(const Call& call) const {
        return !is_atomic && Frame{call.frame.in(frames)}.template_id() == wait_for_replicas_id;
    }

    /// The first unsettled call. There must be one.
    [[nodiscard]] Call& next();

    /// Sets `part` to the unsettled calls that satisfy the predicate. A WaitForReplicas is sent alone, when the
    /// requests before it have run on whichever shards.
    template <class Predicate>
    void select_part(Predicate belongs) {
        part.clear();
        for (std::size_t place = 0; place < calls.size(); ++place) {
            const auto& call = calls[place];
            if (call.is_settled) continue;
            if (awaits_replicas(call)) {
                if (&call == &next()) part.push_back(place);
                return;
            }
            if (belongs(call)) part.push_back(place);
        }
    }

    void select_all() {
        select_part([](const Call&) { return true; });
    }

    std::string_view part_frames();

    /// Whether only reads of the part are unanswered.
    [[nodiscard]] bool is_part_repeatable() const;

    [[nodiscard]] bool is_settled() const { return settled == calls.size(); }

    /// Settles a call with its result. Throws `Broken` if that is no reply that the request can have.
    void accept(Call& call, Frame reply);

    /// Settles a call without a reply, and with no error if that is null.
    void settle(Call& call, std::exception_ptr error);

    /// Settles the calls that are still open as not having run.
    void fail_rest(const std::exception_ptr& error);

    /// Settles the open calls of the part as not having run.
    void fail_part(const std::exception_ptr& error);

    /// Settles the batch after its part was sent and the connection failed.
    void abandon(const Broken& reason);

    /// Marks every call as unanswered again.
    void unsettle();

    /// Throws the first call's error, or before that an unknown outcome, which must not be missed.
    void throw_first_error() const;

    Buffer frames, replies;
    std::vector<Call> calls;
    /// The correlation id of the first call.
    std::uint64_t first_id = 1;
    /// Whether the first call is Multi and the last is Exec.
    bool is_atomic = false;
    /// The slot of a transaction's watched keys, which decides its node.
    std::optional<std::uint16_t> watched_slot;
    /// Takes the pushes that arrive between the replies.
    std::function<void(Frame)> on_push;
    /// The places of the calls that the present attempt sends.
    std::vector<std::size_t> part;

private:
    std::size_t settled = 0;
    Buffer gathered;
    std::exception_ptr unknown_outcome;
};

/// The `ConnectionError` or `TimeoutError` for a failure.
std::exception_ptr connection_error(const Broken& reason);

}  // namespace zedline::detail
