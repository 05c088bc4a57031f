// A client for a Zedline server or cluster, over TCP, a Unix socket or shared memory.
//
//     zedline::Client client("sbe://127.0.0.1:7379", {.password = "secret"});
//     client.zadd("board", {{"ada", 310}, {"grace", 450.5}});
//     auto best = client.zrange_by_rank_with_scores("board", {.stop = 9, .order = zedline::Order::Descending});
//
// commands.h has a method for each request, and types.h their options and results.

#pragma once

#include <memory>
#include <vector>

#include "zedline/commands.h"
#include "zedline/config.h"
#include "zedline/listener.h"
#include "zedline/pipeline.h"
#include "zedline/server_errors.h"

namespace zedline {

template <class T>
using Immediate = T;

/// Talks to a server or a cluster, and waits for each reply. It, its pipelines and its transactions are for one
/// thread at a time.
///
/// A broken connection is replaced on the next call, and a cluster's redirects and failovers are followed.
/// A read whose connection breaks is sent again. A write never is, and throws `OutcomeUnknownError`.
class Client : public Commands<Client, Immediate> {
public:
    /// Connects to `sbe://HOST:PORT`, `unix:PATH` or `ring:PATH`, or to a cluster through any of several URLs.
    explicit Client(List<std::string_view> urls, const Config& config = {});
    Client(Client&&) noexcept;
    Client& operator=(Client&&) noexcept;
    ~Client();

    [[nodiscard]] Pipeline pipeline();

    [[nodiscard]] Transaction transaction();

    /// A transaction that does nothing if one of the keys changes before its `execute`.
    /// Read them through the client meanwhile.
    [[nodiscard]] Transaction watch(List<std::string_view> keys);

    /// A listener, which connects at its first request.
    [[nodiscard]] Listener listen() const;

    /// A new client for each shard of a cluster, or one for a server that stands alone. Their requests about all
    /// keys, such as `scan`, concern only that shard.
    [[nodiscard]] std::vector<Client> shards();

private:
    friend Commands;

    /// Keeps the private constructor from matching a list of URLs in braces.
    struct Connected {
        explicit Connected() = default;
    };

    Client(std::shared_ptr<detail::Router> router, Connected);

    detail::Batch& batch();
    detail::Frame deliver();

    template <class T>
    T submit(T (*decode)(detail::Frame)) {
        return decode(deliver());
    }

    std::shared_ptr<detail::Router> router_;
    std::unique_ptr<detail::Batch> batch_;
};

}  // namespace zedline
