#pragma once

#include "zedline/config.h"
#include "zedline/detail/batch.h"
#include "zedline/detail/transport.h"

namespace zedline::detail {

/// A transport that has been greeted, and that frames are read from. After `Broken` it is of no more use.
class Connection {
public:
    /// Connects and authenticates. Throws the `ServerError` if the server refuses. With `whole_cluster`, the server
    /// refuses requests about all keys if it has only one shard of several.
    Connection(Endpoint to, const Config& config, bool whole_cluster);

    [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

    /// Sends the batch's part while it reads the replies, so a pipeline of any size completes. Calls with a
    /// transient refusal stay open, and it returns the first such refusal.
    std::optional<Refusal> exchange(Batch& batch, Timeout timeout);

    /// Settles a batch that belongs on this connection and no other, and throws its first error.
    void exchange_all(Batch& batch, Timeout timeout);

    /// Whether the server is known to have closed this idle connection.
    bool has_ended();

    /// The next frame, which is well-formed and valid until the next call. Empty if nothing moved for that long.
    Frame next_frame(Timeout patience);

    /// The same without waiting.
    Frame poll_frame();

    Transport& transport() { return *transport_; }

private:
    void greet(const Config& config, bool whole_cluster);
    Frame buffered_frame();
    std::size_t receive();
    Frame next_reply(Batch& batch, std::size_t place, Timeout timeout);
    std::optional<Refusal> read_replies(Batch& batch, Timeout timeout);
    std::optional<Refusal> read_transaction(Batch& batch, Timeout timeout);
    void read_results(Batch& batch, Frame exec, Timeout timeout);

    Endpoint endpoint_;
    std::unique_ptr<Transport> transport_;
    Buffer inbox_;
    /// What the present exchange has yet to send.
    std::string_view unsent_;
};

}  // namespace zedline::detail
