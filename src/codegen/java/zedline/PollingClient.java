package zedline;

import java.io.IOException;
import java.net.SocketTimeoutException;
import zedline_sbe.DiscardEncoder;
import zedline_sbe.ExecEncoder;
import zedline_sbe.MultiEncoder;
import zedline_sbe.ResetEncoder;
import zedline_sbe.UnwatchEncoder;
import zedline_sbe.WatchEncoder;

/**
 * One connection for a thread that must neither wait nor allocate. A request's method returns its correlation id at
 * once, and {@link #poll} hands over the replies as flyweights, in the order of the requests.
 *
 * <pre>{@code
 * long id;
 * while ((id = client.zscore("board", "ada")) == PollingClient.BACK_PRESSURED) {
 *     client.poll(handler);
 * }
 * while (running) {
 *     idleStrategy.idle(client.poll(handler));
 * }
 * }</pre>
 *
 * <p>It does nothing unasked. If the connection fails, {@code poll} throws, and the unanswered requests, watches, feed
 * and subscriptions are gone. The next request opens a new connection, which is the only time that one waits. A
 * cluster's redirects go to the handler.
 */
public final class PollingClient extends OfferedCommands implements AutoCloseable {
    /** Returned in place of a correlation id if the request was not sent, for lack of room. Poll, and try again. */
    public static final long BACK_PRESSURED = -2;

    private static final int DEFAULT_LIMIT = 256;

    private final Config config;
    private final Dispatcher dispatcher = new Dispatcher();
    /** Null after a failure. */
    private Connection connection;

    private boolean isClosed;

    // Correlation ids only grow, and replies come in order, so the latest of each kind says what is unanswered.
    private long lastSent;
    private long lastWrite;
    private long lastAnswered;
    /** The longest that an unanswered request may block. */
    private long blockNanos;

    private boolean isSilent;
    private long silentSince;

    private boolean isWatching;
    private boolean isQueueing;
    /** Whether the connection that had the watched keys or the queued requests was lost. */
    private boolean isTransactionLost;

    private PollingClient(Config config) {
        this.config = config;
        connection = open();
    }

    /**
     * Connects with the default settings.
     *
     * @param url as for {@link Config#Config(String, String...)}
     * @return the client
     */
    public static PollingClient connect(String url) {
        return connect(new Config(url));
    }

    /**
     * Connects to the first of the URLs that can be reached, and authenticates.
     *
     * @param config where and how
     * @return the client
     * @throws ConnectionException if no server can be reached
     * @throws ServerException if the server refuses, as it does a wrong password
     */
    public static PollingClient connect(Config config) {
        return new PollingClient(new Config(config, config.addresses, false));
    }

    private Connection open() {
        ConnectionException failure = null;
        for (Address address : config.addresses) {
            try {
                return Handshake.open(config, address, config.connectTimeoutNanos);
            } catch (ConnectionException e) {
                failure = e;
            }
        }
        throw failure;
    }

    @Override
    long offer(RequestWriter request) {
        if (isClosed) {
            throw new IllegalStateException("the client is closed");
        }
        if (connection == null) {
            connection = open();
        }
        if (!connection.flush()) {
            return BACK_PRESSURED;
        }
        followTransaction(request.templateId());
        connection.append(request.buffer.byteArray(), request.length());
        connection.flush();
        request.release();
        blockNanos = Math.max(lastAnswered < lastSent ? blockNanos : 0, request.blockNanos());
        lastSent = request.correlationId();
        lastWrite = request.isRepeatable() ? lastWrite : lastSent;
        return lastSent;
    }

    /** On a new connection, the rest of a transaction would run without its watch, or one request at a time. */
    private void followTransaction(int templateId) {
        boolean isRefused = isTransactionLost && (isQueueing || templateId == MultiEncoder.TEMPLATE_ID);
        switch (templateId) {
            case WatchEncoder.TEMPLATE_ID -> isWatching = true;
            case MultiEncoder.TEMPLATE_ID -> isQueueing = true;
            case UnwatchEncoder.TEMPLATE_ID -> isWatching = false;
            case ExecEncoder.TEMPLATE_ID, DiscardEncoder.TEMPLATE_ID, ResetEncoder.TEMPLATE_ID -> {
                isWatching = false;
                isQueueing = false;
            }
            default -> {}
        }
        isTransactionLost &= isWatching || isQueueing;
        if (isRefused) {
            throw new WatchException("the connection was lost, so no part of this transaction is sent");
        }
    }

    /**
     * Polls for up to 256 messages.
     *
     * @param handler gets them
     * @return how many it got
     */
    public int poll(ReplyHandler handler) {
        return poll(handler, DEFAULT_LIMIT);
    }

    /**
     * Sends what was left of the last request, and hands over the replies and pushes that have arrived. It never waits.
     *
     * @param handler gets them; it may send requests, but must not poll
     * @param limit the most to hand over
     * @return how many it got
     * @throws OutcomeUnknownException if the connection has failed or timed out, and a write is unanswered
     * @throws ConnectionException if it has, and no write is
     */
    public int poll(ReplyHandler handler, int limit) {
        int count = 0;
        try {
            for (; count < limit && connection != null; count++) {
                Frame frame = count == 0 ? connection.poll(0) : connection.arrived();
                if (frame == null) {
                    break;
                }
                isSilent = false;
                lastAnswered = Math.max(lastAnswered, Connection.requested(frame).correlationId());
                dispatcher.dispatch(frame, handler);
            }
            if (count == 0 && lastAnswered < lastSent && config.timeoutNanos != Deadline.FOREVER) {
                checkTimeout();
            }
        } catch (IOException e) {
            throw lose(e);
        }
        return count;
    }

    private void checkTimeout() throws SocketTimeoutException {
        if (!isSilent) {
            isSilent = true;
            silentSince = System.nanoTime();
        } else if (System.nanoTime() - silentSince > config.timeoutNanos + blockNanos) {
            throw new SocketTimeoutException("the server did not answer in time");
        }
    }

    private ZedlineException lose(IOException cause) {
        var failure = ConnectionException.of(connection.address, cause);
        boolean isUnknown = lastAnswered < lastWrite;
        disconnect();
        isTransactionLost = isWatching || isQueueing;
        return isUnknown ? new OutcomeUnknownException(failure) : failure;
    }

    private void disconnect() {
        if (connection != null) {
            connection.close();
        }
        connection = null;
        lastAnswered = lastSent;
        isSilent = false;
    }

    /** Closes the connection. Requests that are unanswered may or may not run. */
    @Override
    public void close() {
        isClosed = true;
        disconnect();
    }
}
