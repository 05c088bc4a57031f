package zedline;

/**
 * One request, and in time its result.
 *
 * @param <T> the result
 */
final class Call<T> extends Exchange implements Pending<T> {
    private final long correlationId;
    private final Reader<T> reader;
    private boolean isAnswered;
    private T result;

    Call(byte[] frame, long correlationId, int keyAt, long blockNanos, boolean isRepeatable, Reader<T> reader) {
        super(frame, keyAt, blockNanos, isRepeatable);
        this.correlationId = correlationId;
        this.reader = reader;
    }

    /** For a request that changes only its connection, and so leaves no trace if that breaks. */
    Call<T> onConnection(Connection required) {
        isRepeatable = true;
        pinnedTo = required;
        return this;
    }

    @Override
    boolean accept(Frame reply) {
        if (reply.correlationId() != correlationId) {
            throw reply.unexpected();
        }
        failure = Refusals.in(reply);
        if (failure == null) {
            succeed(reader.read(reply));
        }
        return true;
    }

    void succeed(T value) {
        result = value;
        failure = null;
        isAnswered = true;
    }

    @Override
    public T get() {
        if (failure != null) {
            throw failure;
        }
        if (!isAnswered) {
            throw new IllegalStateException("the request has not been executed");
        }
        return result;
    }
}
