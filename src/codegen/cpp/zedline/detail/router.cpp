#include "zedline/detail/router.h"

#include <algorithm>
#include <thread>

#include "zedline/server_errors.h"

namespace zedline::detail {
namespace {

constexpr std::chrono::milliseconds retry_pause{50}, cluster_timeout{5000}, cluster_connect_timeout{2000};

constexpr const char* unencrypted = "the password would be sent unencrypted: add an sbe:// URL to allow that";

/// For a HOST:PORT that a server has named.
Endpoint named_endpoint(const std::string& address, std::size_t slot) {
    try {
        if (slot < slot_count) return Endpoint::parse("sbe://" + address);
    } catch (const std::invalid_argument&) {
        throw Broken("malformed reply: it names no node");
    }
    throw Broken("malformed reply: it names no slot");
}

}  // namespace

bool Retrier::pause(std::chrono::milliseconds patience) {
    if (!since_) {
        since_ = Clock::now();
        return true;
    }
    if (std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - *since_) > patience) return false;
    std::this_thread::sleep_for(retry_pause);
    return true;
}

Router::Router(List<std::string_view> urls, Config config, bool whole_cluster)
    : config_(std::move(config)),
      whole_cluster_(whole_cluster),
      has_one_url_(urls.size() == 1),
      is_cluster_(!has_one_url_) {
    if (urls.size() == 0) throw std::invalid_argument("no URL is given");
    first_url_ = urls[0];
    for (std::size_t at = 0; at < urls.size(); ++at) node_at(Endpoint::parse(urls[at]));
    const auto is_tcp = [](const auto& node) { return node->endpoint.scheme == Endpoint::Scheme::Tcp; };
    stays_local_ = !config_.password.empty() && std::none_of(nodes_.begin(), nodes_.end(), is_tcp);
    if (stays_local_ && is_cluster_) {
        throw std::invalid_argument(std::string("a cluster's nodes are reached over TCP, and ") + unencrypted);
    }
    try {
        if (is_cluster_) {
            config_.timeout = config_.timeout.value_or(cluster_timeout);
            config_.connect_timeout = std::min(config_.connect_timeout, cluster_connect_timeout);
            refresh();
        } else {
            give_back(borrow(*nodes_.front(), false));
        }
    } catch (const Broken& reason) {
        std::rethrow_exception(connection_error(reason));
    }
}

Router::Router(const Router& other)
    : config_(other.config_),
      first_url_(other.first_url_),
      whole_cluster_(other.whole_cluster_),
      has_one_url_(other.has_one_url_),
      is_cluster_(other.is_cluster_),
      stays_local_(other.stays_local_) {
    for (const auto& node : other.nodes_) node_at(node->endpoint);
}

void Router::deliver(Batch& batch, std::unique_ptr<Connection>* kept) {
    Retrier retrier;
    for (bool was_resent = false; !batch.is_settled();) {
        Node* node = nullptr;
        // While it is out of the node, any exception closes it.
        std::unique_ptr<Connection> connection;
        std::exception_ptr problem;
        try {
            if (is_cluster_ && batch.awaits_replicas(batch.next())) {
                wait_on_every_shard(batch, batch.next());
                continue;
            }
            node = &route(batch, batch.is_atomic || kept != nullptr);
            connection = borrow(*node, was_resent || !batch.is_part_repeatable());
            const auto refusal = connection->exchange(batch, config_.timeout);
            if (kept == nullptr) {
                node->connections.push_back(std::move(connection));
            } else if (!refusal) {
                *kept = std::move(connection);
            } else {
                // The state that the successful requests set up is lost with the connection.
                connection.reset();
                batch.unsettle();
            }
            if (!refusal) continue;
            if (stays_local_ && !refusal->address.empty()) {
                const auto why = std::string("another node of the cluster is needed, but ") + unencrypted;
                batch.fail_part(std::make_exception_ptr(InvalidError(why)));
                continue;
            }
            learn(*refusal, *node);
            problem = refusal->error();
        } catch (const Broken& reason) {
            invalidate_map(node);
            if (kept != nullptr) batch.unsettle();
            if (connection) {
                if (was_resent || reason.is_timeout || !batch.is_part_repeatable()) return batch.abandon(reason);
                was_resent = true;
                continue;
            }
            problem = connection_error(reason);
            if (!is_cluster_) return batch.fail_rest(problem);
        } catch (const ServerError& error) {
            // Hello was refused, or there is no map or no primary.
            invalidate_map(node);
            problem = std::current_exception();
            if (!Refusal{error.code(), {}}.is_transient()) return batch.fail_rest(problem);
        }
        if (!batch.is_settled() && !retrier.pause(config_.failover_timeout)) return batch.fail_rest(problem);
    }
}

std::unique_ptr<Connection> Router::prepare(Batch& batch) {
    // Such state ends with its connection, so setting it up again does no harm.
    for (auto& call : batch.calls) call.method.is_repeatable = true;
    std::unique_ptr<Connection> kept;
    deliver(batch, &kept);
    batch.throw_first_error();
    return kept;
}

void Router::give_back(std::unique_ptr<Connection> connection) {
    auto& node = node_at(connection->endpoint());
    node.connections.push_back(std::move(connection));
}

Router::Node& Router::route(Batch& batch, bool is_indivisible) {
    if (!is_cluster_) {
        batch.select_all();
        return *nodes_.front();
    }
    update_map();
    const auto primary_of = [&](const Call& call) {
        return primaries_[call.has_key() ? batch.slot_of(call) : home_slot_];
    };
    Node* primary = is_indivisible ? primaries_[batch.leading_slot().value_or(home_slot_)] : primary_of(batch.next());
    if (primary == nullptr) throw ClusterDownError("no node serves the slot");
    batch.select_part([&](const Call& call) { return is_indivisible || primary_of(call) == primary; });
    return *primary;
}

/// Asks each primary in turn, all within the request's one time limit, and settles it with the lowest count.
void Router::wait_on_every_shard(Batch& batch, Call& wait) {
    update_map();
    const auto replicas = little_endian<std::uint64_t>(&wait.frame.in(batch.frames)[min_frame_bytes]);
    const auto start = Clock::now();
    std::vector<Node*> asked;
    std::string lowest;
    for (Node* node : primaries_) {
        if (node == nullptr) throw ClusterDownError("a shard has no primary");
        if (std::find(asked.begin(), asked.end(), node) != asked.end()) continue;
        asked.push_back(node);
        const auto spent = std::chrono::floor<std::chrono::milliseconds>(Clock::now() - start);
        Batch question;
        encode_wait_for_replicas(question, replicas, {.block = wait.wait == forever ? forever : wait.wait - spent});
        try {
            ask(*node, question, config_.timeout);
        } catch (const InvalidError&) {
            throw ClusterDownError("a primary has become a replica");
        }
        const auto reply = reply_to(question, 0);
        if (lowest.empty() || decode_integer_reply(reply) < decode_integer_reply({lowest})) lowest = reply.bytes;
    }
    batch.accept(wait, {lowest});
}

std::vector<std::string> Router::primary_urls() {
    Batch question;
    encode_slot_map(question);
    deliver(question);
    std::vector<SlotHolder> holders;
    try {
        holders = decode_slot_map_reply(reply_to(question, 0));
    } catch (const InvalidError&) {
        return {first_url_};
    }
    if (stays_local_) throw InvalidError(std::string("another node of the cluster is needed, but ") + unencrypted);
    std::vector<std::string> urls;
    std::size_t slots = 0;
    for (const auto& holder : holders) {
        if (!holder.is_primary) continue;
        slots += std::size_t{holder.last_slot} + 1 - holder.first_slot;
        const auto url = "sbe://" + holder.address;
        if (std::find(urls.begin(), urls.end(), url) == urls.end()) urls.push_back(url);
    }
    if (slots != slot_count) throw ClusterDownError("a shard has no primary");
    return urls;
}

/// Sends a request of the router's own to one node, and throws its error.
void Router::ask(Node& node, Batch& question, Timeout timeout) {
    auto connection = borrow(node, true);
    connection->exchange_all(question, timeout);
    give_back(std::move(connection));
}

void Router::update_map() {
    try {
        if (is_stale_) refresh();
    } catch (const std::runtime_error&) {
        // If no node has a new map, the old one may still be right.
        if (primaries_.empty()) throw;
    }
}

std::unique_ptr<Connection> Router::borrow(Node& node, bool must_be_live) {
    while (!node.connections.empty()) {
        auto connection = std::move(node.connections.back());
        node.connections.pop_back();
        if (!must_be_live || !connection->has_ended()) return connection;
    }
    return std::make_unique<Connection>(node.endpoint, config_, whole_cluster_);
}

Router::Node& Router::node_at(const Endpoint& endpoint) {
    for (const auto& node : nodes_) {
        if (node->endpoint.scheme == endpoint.scheme && node->endpoint.address == endpoint.address) return *node;
    }
    nodes_.push_back(std::make_unique<Node>(Node{endpoint}));
    return *map_sources_.emplace_back(nodes_.back().get());
}

void Router::learn(const Refusal& refusal, Node& from) {
    invalidate_map(&from);
    if (!refusal.address.empty()) {
        Node* named = &node_at(named_endpoint(refusal.address, refusal.slot));
        primaries_.resize(slot_count);
        primaries_[refusal.slot] = named;
        std::erase(map_sources_, named);
        map_sources_.insert(map_sources_.begin(), named);
    }
    if (refusal.code != ErrorCode::Loading && !stays_local_) is_cluster_ = true;
}

/// Marks the slot map as stale. This node is asked last for the next one.
void Router::invalidate_map(Node* node) {
    is_stale_ = true;
    if (std::erase(map_sources_, node) > 0) map_sources_.push_back(node);
}

void Router::refresh() {
    for (auto left = map_sources_.size();; --left) {
        Node* node = map_sources_.front();
        try {
            return take_map(*node);
        } catch (const std::runtime_error&) {
            invalidate_map(node);
            if (left == 1) throw;
        }
    }
}

void Router::take_map(Node& from) {
    Batch batch;
    encode_slot_map(batch);
    ask(from, batch, std::min(config_.connect_timeout, cluster_connect_timeout));
    std::vector<Node*> primaries(slot_count);
    for (const auto& holder : decode_slot_map_reply(reply_to(batch, 0))) {
        Node* node = &node_at(named_endpoint(holder.address, holder.last_slot));
        if (has_one_url_ && node == nodes_.front().get()) home_slot_ = holder.last_slot;
        for (auto slot = holder.first_slot; holder.is_primary && slot <= holder.last_slot; ++slot) {
            primaries[slot] = node;
        }
    }
    primaries_ = std::move(primaries);
    is_stale_ = false;
}

}  // namespace zedline::detail
