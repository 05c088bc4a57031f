package zedline;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import zedline_sbe.WaitForReplicasEncoder;

/**
 * Delivers requests over at most one connection to each node. It reconnects, follows redirects, and decides what may
 * be sent again. One thread uses it at a time, but any may close it.
 */
final class Router {
    static final long RETRY_PAUSE_NANOS = 50_000_000;
    /** In a cluster there are other nodes to ask, so a silent one is not waited for as long. */
    private static final long MAX_NODE_TIMEOUT_NANOS = 2_000_000_000;

    final Requests requests = new Requests();

    private final Config config;
    private final Topology topology;
    private final Connection.PushSink pushes;
    private final Map<Address, Connection> connections = new ConcurrentHashMap<>();
    private volatile boolean isClosed;

    Router(Config config, Topology topology, Connection.PushSink pushes) {
        this.config = config;
        this.topology = topology;
        this.pushes = pushes;
    }

    /** Connects now, so that a wrong address or password is reported at once. */
    void connect() {
        if (!topology.isCluster()) {
            connectionTo(topology.home());
            return;
        }
        ZedlineException failure = refreshMap();
        if (failure != null && !isTransient(failure)) {
            throw failure;
        }
    }

    <T> T call(Call<T> call) {
        deliver(List.of(call));
        return call.get();
    }

    /** Leaves every exchange with its replies or its failure. */
    void deliver(List<? extends Exchange> exchanges) {
        // A WaitForReplicas is sent alone, when the requests before it have run on whichever shards.
        int start = 0;
        for (int i = 0; i < exchanges.size(); i++) {
            if (exchanges.get(i).awaitsReplicas()) {
                deliverStage(exchanges.subList(start, i));
                deliverStage(exchanges.subList(i, i + 1));
                start = i + 1;
            }
        }
        deliverStage(start == 0 ? exchanges : exchanges.subList(start, exchanges.size()));
    }

    private void deliverStage(List<? extends Exchange> exchanges) {
        if (exchanges.isEmpty()) {
            return;
        }
        if (Thread.currentThread().isInterrupted()) {
            // It could not wait for a reply, so a write would be left in doubt.
            exchanges.forEach(each -> each.failure = new ConnectionException("the thread was interrupted", null));
            return;
        }
        List<Exchange> again = attempt(exchanges);
        if (again.isEmpty()) {
            return;
        }
        long deadline = Deadline.after(config.patienceNanos);
        while (!(again = attempt(again)).isEmpty() && Deadline.remaining(deadline) > 0) {
            LockSupport.parkNanos(RETRY_PAUSE_NANOS);
            if (Thread.currentThread().isInterrupted()) {
                return;
            }
        }
    }

    /** Sends each node its part, and returns the exchanges to try again. */
    private List<Exchange> attempt(List<? extends Exchange> exchanges) {
        if (!topology.isCluster()) {
            return attempt(topology.home(), exchanges);
        }
        if (topology.isStale()) {
            refreshMap();
        }
        if (exchanges.get(0).awaitsReplicas()) {
            return attemptOnEveryShard(exchanges.get(0));
        }
        // Another thread may change the map meanwhile, which must not split a slot between two nodes.
        Map<Integer, Address> chosen = new LinkedHashMap<>();
        Map<Address, List<Exchange>> parts = new LinkedHashMap<>();
        for (Exchange each : exchanges) {
            if (each.failure instanceof MovedException redirect) {
                topology.redirect(each.slot(), redirect);
            }
            Address node = chosen.computeIfAbsent(each.slot(), topology::primaryOf);
            parts.computeIfAbsent(node, unused -> new ArrayList<>()).add(each);
        }
        List<Exchange> again = new ArrayList<>();
        parts.forEach((node, part) -> again.addAll(attempt(node, part)));
        return again;
    }

    @SuppressWarnings("unchecked") // The result of a WaitForReplicas is a Long.
    private List<Exchange> attemptOnEveryShard(Exchange wait) {
        try {
            ((Call<Long>) wait).succeed(fewestReplicas(wait));
            return List.of();
        } catch (ZedlineException e) {
            wait.failure = e;
            // A primary that has become a replica answers Invalid.
            if (!(e instanceof ConnectionException || e instanceof InvalidException || isTransient(e))) {
                return List.of();
            }
            topology.suspect(null);
            return List.of(wait);
        }
    }

    /** Asks each shard's primary in turn, all within the request's one time limit. */
    private long fewestReplicas(Exchange wait) {
        long replicas = wait.view().getLong(Frame.BODY_AT + WaitForReplicasEncoder.replicasEncodingOffset());
        long deadline = Deadline.after(wait.blockNanos);
        long fewest = Long.MAX_VALUE;
        for (Address node : topology.shards()) {
            long millis = TimeUnit.NANOSECONDS.toMillis(Deadline.remaining(deadline)) + 1;
            var options = new WaitForReplicasOptions().blockMs(wait.blockNanos == Deadline.FOREVER ? 0 : millis);
            Call<Long> call = requests.waitForReplicas(replicas, options).toCall(Replies::integerReply);
            try {
                connectionTo(node).exchange(List.of(call), config.timeoutNanos, pushes);
            } catch (IOException e) {
                throw ConnectionException.of(node, e);
            }
            fewest = Math.min(fewest, call.get());
        }
        return fewest;
    }

    private List<Exchange> attempt(Address node, List<? extends Exchange> exchanges) {
        Connection pinned = exchanges.get(0).pinnedTo;
        Connection connection;
        try {
            connection = pinned != null ? stillOpen(pinned, exchanges) : connectionFor(node, exchanges);
        } catch (ZedlineException e) {
            exchanges.forEach(each -> each.failure = e);
            if (pinned != null || !topology.isCluster() || !(e instanceof ConnectionException || isTransient(e))) {
                return List.of();
            }
            topology.suspect(node);
            return List.copyOf(exchanges);
        }
        int answered = exchanges.size();
        boolean repeatsRest = false;
        try {
            connection.exchange(exchanges, config.timeoutNanos, pushes);
        } catch (IOException e) {
            answered = connection.answered();
            repeatsRest = abandon(connection.address, exchanges.subList(answered, exchanges.size()), e);
        }
        for (Exchange each : exchanges) {
            if (each.failure != null) {
                return toRetry(connection.address, exchanges, answered, repeatsRest);
            }
        }
        return List.of();
    }

    /** Fails the exchanges that a broken connection left unanswered, and returns whether to send them again. */
    private boolean abandon(Address node, List<? extends Exchange> unanswered, IOException cause) {
        if (topology.isCluster()) {
            topology.suspect(node);
        }
        var failure = ConnectionException.of(node, cause);
        var unknown = new OutcomeUnknownException(failure);
        // This covers a timeout as well as an interrupt. After either, the caller does not want to wait longer.
        boolean repeats = !(cause instanceof InterruptedIOException);
        for (Exchange each : unanswered) {
            each.failure = each.isRepeatable ? failure : unknown;
            repeats &= each.isRepeatable && !each.wasRepeated;
            each.wasRepeated = true;
        }
        return repeats;
    }

    private List<Exchange> toRetry(Address node, List<? extends Exchange> sent, int answered, boolean repeatsRest) {
        List<Exchange> again = new ArrayList<>();
        // A refused request is not retried if a later one for its slot has run, as that would reorder them.
        var hasLaterRun = new BitSet(Topology.SLOTS + 1);
        for (int i = sent.size() - 1; i >= 0; i--) {
            Exchange each = sent.get(i);
            if (each.failure instanceof MovedException && topology.staysLocal && each.pinnedTo == null) {
                each.failure = new InvalidException(
                        "another node of the cluster is needed, but " + Topology.UNENCRYPTED);
            }
            boolean isMisdirected = each.failure instanceof MovedException || isTransient(each.failure);
            // Unlike the other two refusals, Loading is no sign of a cluster.
            if (isMisdirected && (topology.isCluster() || !(each.failure instanceof LoadingException))) {
                topology.suspect(node);
            }
            int index = each.slot() - Exchange.NO_KEY;
            if (each.pinnedTo == null && !hasLaterRun.get(index) && (i < answered ? isMisdirected : repeatsRest)) {
                again.add(each);
            } else if (each.failure == null || each.failure instanceof OutcomeUnknownException) {
                hasLaterRun.set(index);
            }
        }
        Collections.reverse(again);
        return again;
    }

    /** Whether a refusal is temporary, so that a retry may succeed. */
    static boolean isTransient(ZedlineException failure) {
        return failure instanceof ClusterDownException || failure instanceof LoadingException;
    }

    /** Takes the map from the first node that has one. Otherwise returns why not, a refusal if there was one. */
    private ZedlineException refreshMap() {
        ZedlineException failure = null;
        for (Address node : topology.nodes()) {
            try {
                Call<List<SlotHolder>> call = requests.slotMap().toCall(Replies::slotMapReply);
                connectionTo(node).exchange(List.of(call), nodeTimeoutNanos(), pushes);
                topology.update(call.get());
                return null;
            } catch (IOException e) {
                failure = failure != null ? failure : ConnectionException.of(node, e);
            } catch (ZedlineException e) {
                failure = failure instanceof ServerException ? failure : e;
            }
        }
        topology.keep();
        return failure;
    }

    private Connection stillOpen(Connection pinned, List<? extends Exchange> exchanges) {
        if (!isUsable(pinned, exchanges)) {
            throw new ConnectionException(pinned.address + ": the connection was lost", null);
        }
        return pinned;
    }

    private Connection connectionFor(Address node, List<? extends Exchange> exchanges) {
        Connection known = connections.get(node);
        return known != null && isUsable(known, exchanges) ? known : connectionTo(node);
    }

    /** A write could not be repeated, so it is worth a system call to see first if the server has hung up. */
    private static boolean isUsable(Connection connection, List<? extends Exchange> exchanges) {
        for (Exchange each : exchanges) {
            if (!each.isRepeatable && connection.isOpen()) {
                connection.probe();
                break;
            }
        }
        return connection.isOpen();
    }

    private Connection connectionTo(Address node) {
        checkOpen();
        Connection connection = connections.get(node);
        if (connection == null || !connection.isOpen()) {
            connection = Handshake.open(config, node, nodeTimeoutNanos());
            connections.put(node, connection);
            if (isClosed) {
                connection.close();
                checkOpen();
            }
        }
        return connection;
    }

    private long nodeTimeoutNanos() {
        return Math.min(config.connectTimeoutNanos, topology.isCluster() ? MAX_NODE_TIMEOUT_NANOS : Long.MAX_VALUE);
    }

    List<Connection> openConnections() {
        return connections.values().stream().filter(Connection::isOpen).toList();
    }

    void checkOpen() {
        if (isClosed) {
            throw new IllegalStateException("the client is closed");
        }
    }

    void close() {
        isClosed = true;
        connections.values().forEach(Connection::close);
    }
}
