// What the generated encoders share.

#pragma once

#include <cmath>
#include <limits>
#include <stdexcept>

#include "zedline/detail/batch.h"

namespace zedline::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void reject(const char* name, const char* problem) {
    throw std::invalid_argument(std::string(name) + ' ' + problem);
}

/// Writes one request at the end of a batch. Until `commit` the batch is unchanged, so an argument may throw.
class Request {
public:
    /// `size` is that of the message from its block on.
    Request(Batch& batch, std::size_t size) : batch_(batch), frame_{batch.frames.size(), block_at + size} {
        if (frame_.size > max_bytes) reject("the request", "is longer than 512 MiB");
        start_ = batch.frames.reserve(frame_.size);
        for (std::size_t at = 0; at < 4; ++at) start_[at] = static_cast<char>(frame_.size >> (24 - 8 * at));
        start_[4] = '\xEB';
        start_[5] = '\x50';
    }

    template <class Message>
    void wrap(Message& message) {
        message.wrapAndApplyHeader(start_, framing_bytes, frame_.size);
        message.correlationId(batch_.first_id + batch_.calls.size());
    }

    /// Routes the request by the key that was just written, unless it has an earlier key.
    void route(std::uint64_t end, std::string_view key) {
        if (key_.start == 0) key_ = {frame_.start + end - key.size(), key.size()};
    }

    /// Notes how long the request waits, and returns that as the server reads it: there 0 is for ever.
    /// A wait of zero or less, such as the time until a deadline that has passed, becomes `no_wait`.
    std::uint64_t blocking(std::chrono::milliseconds wait, std::uint64_t no_wait) {
        if (wait.count() <= 0) return no_wait;
        wait_ = wait;
        return wait == forever ? 0 : static_cast<std::uint64_t>(wait.count());
    }

    /// Out of line, so that each of some hundred encoders stays small.
    [[gnu::noinline]] void commit(const Method& method) {
        // Filled in place, since copying a temporary right after its narrow stores stalls the processor.
        auto& call = batch_.calls.emplace_back();
        call.method = method;
        // A read that waits may ask for what comes next, so a repeat could skip something.
        if (wait_.count() > 0) call.method.is_repeatable = false;
        call.frame = frame_;
        call.key = key_;
        call.wait = wait_;
        batch_.frames.commit(frame_.size);
    }

private:
    static constexpr std::size_t max_bytes = std::size_t{512} << 20;

    Batch& batch_;
    Extent frame_, key_;
    char* start_;
    std::chrono::milliseconds wait_{0};
};

/// A length that the request's limit has been checked for.
inline std::uint32_t length(std::size_t size) { return static_cast<std::uint32_t>(size); }

/// The double that goes beside a twin: the same number, or else NaN.
inline double beside_twin(const char* name, Score score) {
    if (std::isnan(score.to_double())) reject(name, "is NaN");
    return score.fits_double() ? score.to_double() : std::numeric_limits<double>::quiet_NaN();
}

inline std::int64_t twin(Score score) {
    constexpr auto null = std::numeric_limits<std::int64_t>::min();
    return score.is_integer() ? score.to_integer().value_or(null) : null;
}

inline double without_twin(const char* name, Score score) {
    if (!score.fits_double()) reject(name, "is an integer that a double would round: use zinsert");
    return beside_twin(name, score);
}

inline std::uint64_t milliseconds(const char* name, std::chrono::milliseconds duration) {
    if (duration.count() < 0) reject(name, "is negative");
    return static_cast<std::uint64_t>(duration.count());
}

}  // namespace zedline::detail
