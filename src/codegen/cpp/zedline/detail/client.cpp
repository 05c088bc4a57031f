// The client, its pipelines and its transactions.

#include "zedline/client.h"

#include "zedline/detail/router.h"

namespace zedline {

Client::Client(List<std::string_view> urls, const Config& config)
    : Client(std::make_shared<detail::Router>(urls, config), Connected{}) {}

Client::Client(std::shared_ptr<detail::Router> router, Connected)
    : router_(std::move(router)), batch_(std::make_unique<detail::Batch>()) {}

Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Pipeline Client::pipeline() { return Pipeline(router_); }

Transaction Client::transaction() { return {router_, nullptr, 0}; }

Transaction Client::watch(List<std::string_view> keys) {
    detail::encode_watch(batch(), keys);
    const auto slot = batch_->leading_slot().value_or(0);
    return {router_, router_->prepare(*batch_), slot};
}

Listener Client::listen() const { return Listener(*router_); }

std::vector<Client> Client::shards() {
    std::vector<Client> clients;
    for (auto& router : router_->connect_to_shards()) clients.push_back(Client(std::move(router), Connected{}));
    return clients;
}

detail::Batch& Client::batch() {
    batch_->clear();
    return *batch_;
}

detail::Frame Client::deliver() {
    router_->deliver(*batch_);
    return router_->whole_reply(*batch_);
}

detail::Batch& Queue::batch() {
    if (!queued_) {
        queued_ = std::make_shared<detail::Batch>();
        queued_->is_atomic = is_atomic_;
        if (is_atomic_) detail::encode_multi(*queued_);
    }
    return *queued_;
}

std::size_t Queue::last_place() const { return queued_->calls.size() - 1; }

std::shared_ptr<detail::Batch> Queue::take() {
    auto& all = batch();
    if (is_atomic_) {
        detail::encode_exec(all);
        // Whether it may be sent again depends on the requests within.
        all.calls.front().method.is_repeatable = all.calls.back().method.is_repeatable = true;
    }
    return std::move(queued_);
}

void Pipeline::execute() {
    const auto all = take();
    router_->deliver(*all);
    all->throw_first_error();
}

Transaction::Transaction(std::shared_ptr<detail::Router> router, std::unique_ptr<detail::Connection> watching,
                         std::uint16_t watched_slot)
    : Queue(std::move(router), true), watching_(std::move(watching)), watched_slot_(watched_slot) {}

Transaction::Transaction(Transaction&&) noexcept = default;
Transaction& Transaction::operator=(Transaction&&) noexcept = default;

// Closing the connection ends its watch, and unlike Unwatch it never waits.
Transaction::~Transaction() = default;

void Transaction::execute() {
    const auto all = take();
    const auto lose_watch = [&](const std::string& why) {
        all->fail_rest(std::make_exception_ptr(ConflictError("the watch of the keys was lost: " + why)));
    };
    if (auto connection = std::move(watching_); !connection) {
        router_->deliver(*all);
    } else if (connection->has_ended()) {
        lose_watch("its connection has closed");
    } else {
        try {
            all->watched_slot = watched_slot_;
            all->select_all();
            if (const auto refusal = connection->exchange(*all, router_->config().timeout)) {
                lose_watch(refusal->text);
            } else {
                router_->give_back(std::move(connection));
            }
        } catch (const detail::Broken& reason) {
            if (!reason.is_timeout && all->is_part_repeatable()) lose_watch(reason.what());
            all->abandon(reason);
        }
    }
    all->throw_first_error();
}

}  // namespace zedline
