#include "zedline/detail/batch.h"

#include <algorithm>

#include "zedline/errors.h"

namespace zedline::detail {

void Batch::clear() {
    frames.clear();
    replies.clear();
    calls.clear();
    settled = 0;
    if (unknown_outcome) unknown_outcome = nullptr;
}

/// The CRC-16 of the key, or of its part within braces, as in Redis Cluster.
std::uint16_t Batch::slot_of(const Call& call) const {
    auto key = call.key.in(frames);
    const auto open = key.find('{'), close = key.find('}', open);
    if (close != std::string_view::npos && close > open + 1) key = key.substr(open + 1, close - open - 1);
    unsigned crc = 0;
    for (const char each : key) {
        unsigned mixed = (crc >> 8) ^ static_cast<unsigned char>(each);
        mixed ^= mixed >> 4;
        crc = ((crc << 8) ^ (mixed << 12) ^ (mixed << 5) ^ mixed) & 0xFFFF;
    }
    return static_cast<std::uint16_t>(crc % slot_count);
}

std::optional<std::uint16_t> Batch::leading_slot() const {
    if (watched_slot) return watched_slot;
    for (const auto& call : calls) {
        if (!call.is_settled && call.has_key()) return slot_of(call);
    }
    return std::nullopt;
}

Call& Batch::next() {
    return *std::find_if(calls.begin(), calls.end(), [](const Call& call) { return !call.is_settled; });
}

std::string_view Batch::part_frames() {
    if (part.size() == calls.size()) return frames.view();
    gathered.clear();
    for (const auto place : part) gathered.append(calls[place].frame.in(frames));
    return gathered.view();
}

bool Batch::is_part_repeatable() const {
    for (const auto place : part) {
        if (!calls[place].is_settled && !calls[place].method.is_repeatable) return false;
    }
    return true;
}

void Batch::accept(Call& call, Frame reply) {
    const auto id = reply.template_id();
    const bool is_allowed_null = id == null_reply_id && call.method.may_be_null;
    if (id != call.method.reply && call.method.reply != Method::any_reply && !is_allowed_null) {
        throw Broken("malformed reply: it does not suit the request");
    }
    call.reply = {replies.size(), reply.bytes.size()};
    replies.append(reply.bytes);
    if (call.error) call.error = nullptr;
    call.is_settled = true;
    ++settled;
}

void Batch::settle(Call& call, std::exception_ptr error) {
    call.error = std::move(error);
    call.is_settled = true;
    ++settled;
}

void Batch::fail_rest(const std::exception_ptr& error) {
    for (auto& call : calls) {
        if (!call.is_settled) settle(call, error);
    }
}

void Batch::fail_part(const std::exception_ptr& error) {
    for (const auto place : part) {
        if (!calls[place].is_settled) settle(calls[place], error);
    }
}

void Batch::abandon(const Broken& reason) {
    const OutcomeUnknownError unknown(std::string("the request may or may not have run: ") + reason.what());
    for (const auto place : part) {
        if (calls[place].is_settled || calls[place].method.is_repeatable) continue;
        if (!unknown_outcome) unknown_outcome = std::make_exception_ptr(unknown);
        settle(calls[place], unknown_outcome);
    }
    fail_rest(connection_error(reason));
}

void Batch::unsettle() {
    for (auto& call : calls) call.is_settled = false;
    settled = 0;
}

void Batch::throw_first_error() const {
    if (unknown_outcome) std::rethrow_exception(unknown_outcome);
    for (const auto& call : calls) {
        if (call.error) std::rethrow_exception(call.error);
    }
}

std::exception_ptr connection_error(const Broken& reason) {
    if (reason.is_timeout) return std::make_exception_ptr(TimeoutError(reason.what()));
    return std::make_exception_ptr(ConnectionError(reason.what()));
}

Frame reply_to(const Batch& batch, std::size_t place) {
    const auto& call = batch.calls[place];
    if (!call.is_settled) throw std::logic_error("the request has not been sent: call execute() first");
    if (call.error) std::rethrow_exception(call.error);
    return {call.reply.in(batch.replies)};
}

}  // namespace zedline::detail
