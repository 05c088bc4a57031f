// Requests about all keys. A node refuses them if its cluster has several shards, and only then does the client
// connect to each, so that they cost nothing extra anywhere else.

#include "zedline/detail/router.h"
#include "zedline/server_errors.h"

namespace zedline::detail {
namespace {

/// Adds a little-endian number in one frame to that in another.
template <class Integer>
void add_number(char* total, const char* part) {
    const auto sum = little_endian<Integer>(total) + little_endian<Integer>(part);
    for (std::size_t at = 0; at < sizeof(Integer); ++at) total[at] = static_cast<char>(sum >> (8 * at));
}

/// Adds up counts, and concatenates keys. The length in the header goes stale, but a `Frame` has its own.
void merge_reply(std::string& total, Frame part) {
    if (total.empty()) {
        total = part.bytes;
    } else if (part.template_id() == integer_reply_id) {
        add_number<std::uint64_t>(&total[min_frame_bytes], &part.bytes[min_frame_bytes]);
    } else if (part.template_id() == members_reply_id) {
        const auto count_at = [](Frame frame) { return block_at + frame.block_length() + sizeof(std::uint16_t); };
        add_number<std::uint32_t>(&total[count_at({total})], &part.bytes[count_at(part)]);
        total += part.bytes.substr(count_at(part) + sizeof(std::uint32_t));
    }
}

}  // namespace

std::vector<std::shared_ptr<Router>> Router::connect_to_shards() {
    for (Retrier retrier;;) {
        try {
            std::vector<std::shared_ptr<Router>> shards;
            for (const auto& url : primary_urls()) shards.push_back(std::make_shared<Router>(url, config_, false));
            return shards;
        } catch (const ConnectionError&) {
            if (!retrier.pause(config_.failover_timeout)) throw;
        } catch (const ServerError& error) {
            if (!Refusal{error.code(), {}}.is_transient() || !retrier.pause(config_.failover_timeout)) throw;
        }
    }
}

Frame Router::whole_reply(Batch& batch) {
    const auto id = Frame{batch.frames.view()}.template_id();
    try {
        return reply_to(batch, 0);
    } catch (const CrossSlotError&) {
        if (id != dbsize_id && id != match_keys_id) throw;
    }
    std::string merged;
    for (const auto& shard : connect_to_shards()) {
        batch.unsettle();
        shard->deliver(batch);
        merge_reply(merged, reply_to(batch, 0));
    }
    batch.replies.clear();
    batch.replies.append(merged);
    return {batch.replies.view()};
}

}  // namespace zedline::detail
