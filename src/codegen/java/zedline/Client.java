package zedline;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;

/**
 * A client for a server or a cluster, with a method for each request.
 *
 * <pre>{@code
 * try (Client client = Client.connect("sbe://127.0.0.1:7379")) {
 *     client.zadd("board", "ada", 310);
 *     List<Entry> lowest = client.zrangeByRankWithScores("board", 0, 9);
 * }
 * }</pre>
 *
 * <p>Threads may share it: each call that overlaps another gets a connection of its own, which is kept for later calls.
 * A broken connection is reopened, and a cluster's redirects and failovers are followed. A write is never sent twice:
 * if its reply is lost, the call throws {@link OutcomeUnknownException}.
 */
public final class Client extends Commands implements AutoCloseable {
    private final Config config;
    private final Pool pool;
    private final Pushes pushes;

    private Client(Config config) {
        this.config = config;
        var topology = new Topology(config);
        pool = new Pool(config, topology);
        pushes = new Pushes(config, topology);
    }

    /**
     * Connects with the default settings.
     *
     * @param url as for {@link Config#Config(String, String...)}
     * @param otherNodes the URLs of more nodes of the same cluster
     * @return the client
     */
    public static Client connect(String url, String... otherNodes) {
        return connect(new Config(url, otherNodes));
    }

    /**
     * Connects and authenticates.
     *
     * @param config where and how
     * @return the client
     * @throws ConnectionException if no server can be reached
     * @throws ServerException if the server refuses, as it does a wrong password
     */
    public static Client connect(Config config) {
        var client = new Client(new Config(config));
        Router router = client.pool.take();
        try {
            router.connect();
        } catch (RuntimeException e) {
            client.close();
            throw e;
        }
        client.pool.give(router);
        return client;
    }

    @Override
    <T> T call(Consumer<Requests> request, Reader<T> reader) {
        Router router = pool.take();
        Call<T> call;
        try {
            request.accept(router.requests);
            call = router.requests.toCall(reader);
            router.deliver(List.of(call));
        } finally {
            pool.give(router);
        }
        return Shards.mustAllAnswer(call) ? Shards.askEach(shards(), request, reader) : call.get();
    }

    /**
     * Connects to each shard of a cluster. The new clients' requests about all keys, such as {@code scan}, concern
     * only that shard. Close them after use.
     *
     * @return a client for each shard, or one for a server that stands alone
     */
    public List<Client> shards() {
        return Shards.connect(this, config);
    }

    /** {@return an empty pipeline} */
    public Pipeline pipeline() {
        return new Pipeline(pool);
    }

    /** {@return an empty transaction} */
    public Transaction transaction() {
        return new Transaction(pool);
    }

    /**
     * Watches the lowest entries of a sorted set.
     *
     * @param key the sorted set
     * @param take how many entries
     */
    public void zwatch(CharSequence key, long take) {
        zwatch(key, take, ZwatchOptions.DEFAULTS);
    }

    /**
     * Has a {@link WatchPush} sent now, and whenever the first entries of a sorted set change.
     *
     * @param key the sorted set
     * @param take how many entries
     * @param options which end they are from
     */
    public void zwatch(CharSequence key, long take, ZwatchOptions options) {
        pushes.watch(Bytes.of(key), take, options.order);
    }

    /**
     * Ends a watch.
     *
     * @param key its sorted set
     */
    public void zunwatch(CharSequence key) {
        pushes.unwatch(Bytes.of(key));
    }

    /**
     * Starts a feed with the whole content of its keys.
     *
     * @param keys the sorted sets
     */
    public void zfeed(Collection<? extends CharSequence> keys) {
        zfeed(keys, ZfeedOptions.DEFAULTS);
    }

    /**
     * Has every change to some sorted sets pushed, as {@link FeedResetPush}, {@link FeedChangesPush} and
     * {@link FeedPositionPush}. It replaces an earlier feed, whose unread pushes are dropped.
     *
     * @param keys the sorted sets
     * @param options the position to resume after
     */
    public void zfeed(Collection<? extends CharSequence> keys, ZfeedOptions options) {
        pushes.feed(copy(keys), Bytes.of(options.after));
    }

    /** Ends the feed. */
    public void zunfeed() {
        pushes.unfeed();
    }

    /**
     * Subscribes to one channel.
     *
     * @param channel its name
     * @return the number of subscriptions
     */
    public long subscribe(CharSequence channel) {
        return subscribe(List.of(channel));
    }

    /**
     * Subscribes to channels by their names.
     *
     * @param channels the names
     * @return the number of subscriptions
     */
    public long subscribe(Collection<? extends CharSequence> channels) {
        return subscribe(channels, SubscribeOptions.DEFAULTS);
    }

    /**
     * Has the messages of some channels pushed, as {@link MessagePush}.
     *
     * @param channels names, or patterns
     * @param options which of the two
     * @return the number of subscriptions
     */
    public long subscribe(Collection<? extends CharSequence> channels, SubscribeOptions options) {
        return pushes.subscribe(copy(channels), options.arePatterns);
    }

    /**
     * Ends all subscriptions to channels by their names.
     *
     * @return the number of subscriptions that are left
     */
    public long unsubscribe() {
        return unsubscribe(UnsubscribeOptions.DEFAULTS);
    }

    /**
     * Ends some subscriptions.
     *
     * @param options which ones
     * @return the number of subscriptions that are left
     */
    public long unsubscribe(UnsubscribeOptions options) {
        return pushes.unsubscribe(copy(options.channels), options.arePatterns);
    }

    /** {@return the next push, however long that takes} */
    public Push nextPush() {
        return pushes.next(Deadline.FOREVER);
    }

    /**
     * Waits for the next push of a watch, the feed or a subscription, and renews those whose connection was lost.
     *
     * @param timeout how long to wait
     * @return the push, or null if none came in time
     * @throws MessagesLostException once, where published messages may be missing; the next call reads on
     * @throws ConnectionException if the server cannot be reached; the next call tries again
     */
    public Push nextPush(Duration timeout) {
        return pushes.next(Deadline.nanos(timeout));
    }

    /** Closes all connections, which ends any call that another thread is waiting in. */
    @Override
    public void close() {
        pool.close();
        pushes.close();
    }

    private static List<Bytes> copy(Collection<? extends CharSequence> texts) {
        return texts.stream().map(Bytes::of).toList();
    }
}
