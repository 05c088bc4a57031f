#include "zedline/detail/connection.h"

#include <map>

#include "zedline/server_errors.h"

namespace zedline::detail {
namespace {

/// A reply's content has at most 1 GiB.
constexpr std::size_t max_reply_bytes = (1 << 30) + (1 << 20);
constexpr std::size_t receive_bytes = 32 << 10;
constexpr char ring_hello_id = 9;

[[noreturn, gnu::cold]] void throw_malformed(const char* what) {
    throw Broken(std::string("malformed reply: ") + what);
}

}  // namespace

std::size_t whole_frame_size(std::string_view bytes) {
    if (bytes.size() < min_frame_bytes) return 0;
    const std::size_t size = __builtin_bswap32(little_endian<std::uint32_t>(bytes.data()));
    const bool is_ours = little_endian<std::uint16_t>(&bytes[4]) == 0x50EB &&
                         little_endian<std::uint16_t>(&bytes[10]) == schema_id;
    if (!is_ours || size < min_frame_bytes || size > max_reply_bytes) {
        throw_malformed("it is not a frame of Zedline's; is this the SBE port, without TLS?");
    }
    return size <= bytes.size() ? size : 0;
}

Connection::Connection(Endpoint to, const Config& config, bool whole_cluster) : endpoint_(std::move(to)) {
    try {
        greet(config, whole_cluster);
    } catch (const Broken& reason) {
        throw Broken(endpoint_.address + ": " + reason.what(), reason.is_timeout);
    }
}

void Connection::greet(const Config& config, bool whole_cluster) {
    Batch batch;
    encode_hello(batch, {.user = config.user,
                         .password = config.password,
                         .client_name = config.name,
                         .whole_cluster = whole_cluster});
    auto socket = connect_socket(endpoint_, config.connect_timeout);
    Frame reply;
    if (endpoint_.scheme == Endpoint::Scheme::Ring) {
        // RingHello has the fields of Hello.
        std::string hello(batch.frames.view()), greeting;
        hello[framing_bytes + 2] = ring_hello_id;
        transport_ = ring_transport(std::move(socket), hello, greeting, config.connect_timeout, config.spin);
        inbox_.append(greeting);
        reply = buffered_frame();
    } else {
        transport_ = socket_transport(std::move(socket));
        unsent_ = batch.frames.view();
        reply = next_frame(config.connect_timeout);
        unsent_ = {};
    }
    if (reply.bytes.empty()) throw Broken("the server stayed silent", true);
    if (is_refusal(reply)) std::rethrow_exception(decode_refusal(reply).error());
    if (reply.template_id() != hello_reply_id) throw_malformed("it does not answer Hello");
    if (!transport_) throw Broken("no ring came with the server's reply; are too many files open?");
    if (decode_hello_reply(reply).schema_version < schema_version) {
        throw UnsupportedVersionError("the server is older than this client: generate the client from it");
    }
    if (config.replica_reads) {
        batch.clear();
        encode_replica_reads(batch, {.allow = true});
        exchange_all(batch, config.connect_timeout);
    }
}

Frame Connection::buffered_frame() {
    const auto unread = inbox_.view();
    const Frame frame{{unread.data(), whole_frame_size(unread)}};
    if (!frame.bytes.empty() && !is_well_formed(frame)) throw_malformed("its parts do not fit together");
    inbox_.consume(frame.bytes.size());
    return frame;
}

std::size_t Connection::receive() {
    if (inbox_.size() == 0) inbox_.clear();
    // The inbox grows with what has arrived, and never by what a frame claims.
    char* room = inbox_.reserve(inbox_.room() < min_room ? receive_bytes : min_room);
    const auto received = transport_->receive(room, inbox_.room());
    inbox_.commit(received);
    return received;
}

Frame Connection::next_frame(Timeout patience) {
    for (;;) {
        if (const auto frame = buffered_frame(); !frame.bytes.empty()) return frame;
        if (!unsent_.empty()) unsent_.remove_prefix(transport_->send(unsent_));
        if (!transport_->wait(!unsent_.empty(), patience)) return {};
        receive();
    }
}

Frame Connection::poll_frame() {
    for (;;) {
        if (const auto frame = buffered_frame(); !frame.bytes.empty() || receive() == 0) return frame;
    }
}

bool Connection::has_ended() {
    try {
        transport_->check_liveness();
        // Unrequested bytes are the server's reason for closing the connection.
        return receive() > 0;
    } catch (const Broken&) {
        return true;
    }
}

std::optional<Refusal> Connection::exchange(Batch& batch, Timeout timeout) {
    unsent_ = batch.part_frames();
    unsent_.remove_prefix(transport_->send(unsent_));
    auto refusal = batch.is_atomic ? read_transaction(batch, timeout) : read_replies(batch, timeout);
    if (!unsent_.empty()) throw_malformed("it answers a request that has not left");
    return refusal;
}

void Connection::exchange_all(Batch& batch, Timeout timeout) {
    batch.select_all();
    if (const auto refusal = exchange(batch, timeout)) batch.fail_rest(refusal->error());
    batch.throw_first_error();
}

Frame Connection::next_reply(Batch& batch, std::size_t place, Timeout timeout) {
    if (const auto wait = batch.calls[place].wait; timeout && wait.count() > 0) {
        timeout = wait > forever - *timeout ? Timeout() : *timeout + wait;
    }
    for (;;) {
        const auto frame = next_frame(timeout);
        if (frame.bytes.empty()) throw Broken("the server stayed silent", true);
        if (batch.on_push && is_push(frame)) {
            batch.on_push(frame);
        } else if (frame.correlation_id() == batch.first_id + place) {
            return frame;
        } else if (is_refusal(frame)) {
            // An error about the connection as a whole, which the server then closes.
            throw Broken(decode_refusal(frame).text);
        } else {
            throw_malformed("it answers another request");
        }
    }
}

std::optional<Refusal> Connection::read_replies(Batch& batch, Timeout timeout) {
    std::optional<Refusal> first_refusal;
    // The calls that wait to be sent again, by slot.
    std::unique_ptr<std::multimap<std::uint16_t, Call*>> deferred;
    for (const auto place : batch.part) {
        auto& call = batch.calls[place];
        if (const auto frame = next_reply(batch, place, timeout); !is_refusal(frame)) {
            batch.accept(call, frame);
        } else if (const auto refusal = decode_refusal(frame); !refusal.is_transient()) {
            batch.settle(call, refusal.error());
        } else {
            if (!deferred) {
                first_refusal = refusal;
                deferred = std::make_unique<std::multimap<std::uint16_t, Call*>>();
            }
            call.error = refusal.error();
            deferred->emplace(batch.slot_of(call), &call);
        }
        if (deferred && call.is_settled && call.has_key()) {
            // Retrying earlier requests for this slot would now run them out of order.
            const auto [first, last] = deferred->equal_range(batch.slot_of(call));
            for (auto each = first; each != last; ++each) batch.settle(*each->second, each->second->error);
            deferred->erase(first, last);
        }
    }
    return first_refusal;
}

std::optional<Refusal> Connection::read_transaction(Batch& batch, Timeout timeout) {
    const auto last = batch.calls.size() - 1;
    std::optional<Refusal> refusal;
    Frame frame;
    for (std::size_t place = 0; place <= last; ++place) {
        frame = next_reply(batch, place, timeout);
        if (is_refusal(frame)) {
            if (!refusal) refusal = decode_refusal(frame);
        } else if (place > 0 && place < last && frame.template_id() != queued_reply_id) {
            throw_malformed("a request of a transaction was not queued");
        }
    }
    if (frame.template_id() == exec_reply_id) {
        read_results(batch, frame, timeout);
    } else if (frame.template_id() == null_reply_id) {
        batch.fail_rest(std::make_exception_ptr(ConflictError("a watched key changed")));
    } else if (!refusal) {
        throw_malformed("it does not answer Exec");
    } else if (!refusal->address.empty() && refusal->slot != batch.leading_slot().value_or(refusal->slot)) {
        batch.fail_rest(std::make_exception_ptr(CrossSlotError("the keys of a transaction must share a slot")));
    } else if (refusal->is_transient()) {
        return refusal;
    } else {
        batch.fail_rest(refusal->error());
    }
    return std::nullopt;
}

void Connection::read_results(Batch& batch, Frame exec, Timeout timeout) {
    const auto last = batch.calls.size() - 1;
    if (decode_exec_reply(exec) != last - 1) throw_malformed("a transaction has the wrong number of replies");
    // It has run, so it must not be sent again, even if all that is unanswered are reads.
    batch.calls[last].method.is_repeatable = false;
    for (std::size_t place = 1; place < last; ++place) {
        if (const auto frame = next_reply(batch, place, timeout); is_refusal(frame)) {
            batch.settle(batch.calls[place], decode_refusal(frame).error());
        } else {
            batch.accept(batch.calls[place], frame);
        }
    }
    batch.settle(batch.calls[0], nullptr);
    batch.settle(batch.calls[last], nullptr);
}

}  // namespace zedline::detail
