// The client's side of the two rings. Zedline's docs/ring.md describes their layout.

#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

#include "zedline/detail/transport.h"

namespace zedline::detail {

/// Positions count lines and never wrap. Whatever comes from shared memory is read once and checked.
class RingMemory {
public:
    explicit RingMemory(std::span<std::uint64_t> words)
        : words_(words.data()),
          lines_(words.size() < rings_at ? 0 : (words.size() - rings_at) / (2 * line_words)),
          cleared_(lines_),
          writable_(lines_) {
        if (lines_ < 4 || !std::has_single_bit(lines_) || word(0).load(std::memory_order_relaxed) != magic) {
            throw Broken("the ring's layout is unknown");
        }
    }

    /// Publishes as much as there is room for, and returns how much that was.
    std::size_t write(std::string_view bytes) {
        auto rest = bytes;
        while (!rest.empty() && has_room()) {
            const auto record = rest.substr(0, longest_record(written_, writable_ - written_ - 1));
            publish(record);
            rest.remove_prefix(record.size());
        }
        return bytes.size() - rest.size();
    }

    /// Copies out the next record and returns its length, or 0 if there is none.
    std::size_t read(char* room) {
        const auto at = reply_at(read_);
        const auto length = word(at).load(std::memory_order_acquire);
        if (length == 0) return 0;
        if (length > longest_record(read_, lines_)) throw Broken("the ring is corrupt: a record is too long");
        // Most replies fill less than a line, and a copy of a fixed size needs no call.
        if (length <= line_bytes - word_bytes) {
            std::memcpy(room, words_ + at + 1, line_bytes - word_bytes);
        } else {
            copy(room, words_ + at + 1, length);
        }
        read_ += record_lines(length);
        if (read_ - read_published_ > lines_ / 4) {
            word(replies_read_at).store(read_, std::memory_order_release);
            read_published_ = read_;
            has_published_ = true;
        }
        return length;
    }

    /// Whether reading, or writing if `is_sending`, would now do something.
    bool is_ready(bool is_sending) {
        return word(reply_at(read_)).load(std::memory_order_relaxed) != 0 || (is_sending && has_room());
    }

    /// Whether the server is asleep and has something new. Ask after writing or reading, and ring the doorbell if so.
    bool must_wake_server() {
        if (!std::exchange(has_published_, false)) return false;
        // Either the server sees the news, or this sees it asleep.
        std::atomic_thread_fence(std::memory_order_seq_cst);
        const auto asleep = word(server_asleep_at);
        return asleep.load(std::memory_order_relaxed) != 0 && asleep.exchange(0, std::memory_order_relaxed) != 0;
    }

    /// Asks for the doorbell, or stops asking. After asking, look once more before waiting for it.
    void set_asleep(bool is_asleep) {
        word(client_asleep_at).store(is_asleep ? 1 : 0, std::memory_order_relaxed);
        std::atomic_thread_fence(std::memory_order_seq_cst);
    }

private:
    /// "ZLRING01". A big-endian machine reads another number, and so refuses the ring.
    static constexpr std::uint64_t magic = 0x3130474e49524c5a;
    static constexpr std::uint64_t word_bytes = 8, line_words = 8, line_bytes = line_words * word_bytes;
    // These count words.
    static constexpr std::uint64_t server_asleep_at = 16, client_asleep_at = 32;
    static constexpr std::uint64_t requests_read_at = 48, replies_read_at = 64, rings_at = 80;

    /// Out of line, since GCC turns a copy whose bound it knows into a string instruction that starts slowly.
    [[gnu::noinline]] static void copy(void* to, const void* from, std::size_t size) { std::memmove(to, from, size); }

    static std::uint64_t record_lines(std::uint64_t length) {
        return (word_bytes + length + line_bytes - 1) / line_bytes;
    }

    [[nodiscard]] std::atomic_ref<std::uint64_t> word(std::uint64_t at) const { return std::atomic_ref(words_[at]); }

    [[nodiscard]] std::uint64_t request_at(std::uint64_t line) const {
        return rings_at + (line & (lines_ - 1)) * line_words;
    }

    [[nodiscard]] std::uint64_t reply_at(std::uint64_t line) const { return request_at(line) + lines_ * line_words; }

    /// How many bytes a record at this line can carry if it may take that many lines.
    [[nodiscard]] std::uint64_t longest_record(std::uint64_t line, std::uint64_t lines) const {
        const auto to_end = lines_ - (line & (lines_ - 1));
        return std::min<std::uint64_t>(min_room, std::min(lines, to_end) * line_bytes) - word_bytes;
    }

    void publish(std::string_view record) {
        const auto at = request_at(written_);
        written_ += record_lines(record.size());
        // The server reads the next line at once, and must not mistake its old contents for a length.
        clear(written_);
        copy(words_ + at + 1, record.data(), record.size());
        word(at).store(record.size(), std::memory_order_release);
        has_published_ = true;
        // Clearing one line ahead takes that cache miss off the next record's critical path.
        if (written_ + 1 < writable_) clear(written_ + 1);
    }

    void clear(std::uint64_t line) {
        if (line < cleared_) return;
        word(request_at(line)).store(0, std::memory_order_relaxed);
        cleared_ = line + 1;
    }

    /// A record needs a line, and one more to clear. The server's position is loaded only when room is short.
    bool has_room() {
        if (writable_ - written_ <= lines_ / 4) {
            const auto read = word(requests_read_at).load(std::memory_order_acquire);
            if (read < writable_ - lines_ || read > written_) throw Broken("the ring is corrupt: a position is wrong");
            writable_ = read + lines_;
        }
        return writable_ - written_ > 1;
    }

    std::uint64_t* words_;
    std::uint64_t lines_;
    std::uint64_t read_ = 0;
    /// What the server has been told of `read_`.
    std::uint64_t read_published_ = 0;
    std::uint64_t written_ = 0;
    /// The lines from `written_` up to here start with a zero word.
    std::uint64_t cleared_;
    /// The lines before this may be written, as far as is known.
    std::uint64_t writable_;
    /// Whether anything was published since the server was last checked for sleep.
    bool has_published_ = false;
};

}  // namespace zedline::detail
