#pragma once

#include "zedline/detail/connection.h"

namespace zedline::detail {

/// Paces the attempts of one call. The second follows the first at once.
class Retrier {
public:
    /// Returns whether there is time for another attempt.
    bool pause(std::chrono::milliseconds patience);

private:
    std::optional<Clock::time_point> since_;
};

/// Knows the servers, has the connections to them, and sends each request to the right one.
class Router {
public:
    /// Connects.
    Router(List<std::string_view> urls, Config config, bool whole_cluster = true);

    /// Has the same settings and nodes, and none of the connections.
    Router(const Router& other);
    Router& operator=(const Router&) = delete;

    [[nodiscard]] const Config& config() const { return config_; }

    /// Settles every call of a batch. It reconnects, follows redirects and waits out a failover, but never sends
    /// a write again that may have run.
    void deliver(Batch& batch) { deliver(batch, nullptr); }

    /// Delivers requests that set up the state of one connection, and returns that. Throws their first error.
    std::unique_ptr<Connection> prepare(Batch& batch);

    /// Takes back a connection that has no state.
    void give_back(std::unique_ptr<Connection> connection);

    /// A router for each shard's primary, or for a server that stands alone. It waits out a failover.
    std::vector<std::shared_ptr<Router>> connect_to_shards();

    /// The reply to a batch of one call that has been delivered, or its error. If a node has refused it for being
    /// about all keys, this asks every shard and merges their replies where that is possible.
    Frame whole_reply(Batch& batch);

private:
    struct Node {
        Endpoint endpoint;
        /// The idle ones. A transaction with watched keys keeps one for a while, which may make a second.
        std::vector<std::unique_ptr<Connection>> connections{};
    };

    void deliver(Batch& batch, std::unique_ptr<Connection>* kept);
    Node& route(Batch& batch, bool is_indivisible);
    void wait_on_every_shard(Batch& batch, Call& wait);
    void ask(Node& node, Batch& question, Timeout timeout);
    std::vector<std::string> primary_urls();
    void update_map();
    std::unique_ptr<Connection> borrow(Node& node, bool must_be_live);
    Node& node_at(const Endpoint& endpoint);
    void learn(const Refusal& refusal, Node& from);
    void invalidate_map(Node* node);
    void refresh();
    void take_map(Node& from);

    Config config_;
    std::string first_url_;
    /// The first is that of the first URL. It gets every request until there is a sign of a cluster.
    std::vector<std::unique_ptr<Node>> nodes_;
    /// The order in which they are asked for the map.
    std::vector<Node*> map_sources_;
    /// Each slot's primary, or null. It is empty until there is a map.
    std::vector<Node*> primaries_;
    /// Keeps requests without a key on one shard, as a scan needs: that of the only URL, or else of slot 0.
    std::uint16_t home_slot_ = 0;
    /// Whether requests about all keys mean those of every shard.
    bool whole_cluster_;
    bool has_one_url_;
    bool is_cluster_;
    bool is_stale_ = true;
    /// Keeps the client away from the nodes that a cluster names. A local URL does not say whether they use TLS,
    /// so it is no permission to send them the password in plain text.
    bool stays_local_ = false;
};

}  // namespace zedline::detail
