package zedline;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import zedline_sbe.WaitForReplicasEncoder;

/** Bytes that go to one node as a whole, and take its replies: a request, or a transaction. */
abstract class Exchange {
    static final int NO_KEY = -1;

    final byte[] bytes;
    /** Where in the bytes a key's length is, or {@link #NO_KEY}. */
    final int keyAt;
    /** How long the server may take on top of the timeout. */
    final long blockNanos;
    /** Whether it is safe to send again if it is unknown whether it ran. */
    boolean isRepeatable;
    /** Whether it has been resent, which happens at most once. */
    boolean wasRepeated;
    /** The only connection that it may use, if it depends on the state of one. */
    Connection pinnedTo;
    /** Where it was last sent. */
    Connection connection;
    /** Why the last attempt failed, or null. */
    ZedlineException failure;

    Exchange(byte[] bytes, int keyAt, long blockNanos, boolean isRepeatable) {
        this.bytes = bytes;
        this.keyAt = keyAt;
        this.blockNanos = blockNanos;
        this.isRepeatable = isRepeatable;
    }

    /** Forgets an earlier attempt. */
    void begin(Connection connection) {
        this.connection = connection;
        failure = null;
    }

    /** Takes the next reply, and returns whether it was the last. */
    abstract boolean accept(Frame reply);

    /** Whether it is a WaitForReplicas, which every shard must answer. */
    final boolean awaitsReplicas() {
        return blockNanos > 0 && view().getShort(Frame.TEMPLATE_ID_AT) == WaitForReplicasEncoder.TEMPLATE_ID;
    }

    final ByteBuffer view() {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** The hash slot of its keys, or {@link #NO_KEY}. */
    final int slot() {
        if (keyAt == NO_KEY) {
            return NO_KEY;
        }
        int length = view().getInt(keyAt);
        return Topology.slot(bytes, keyAt + Integer.BYTES, keyAt + Integer.BYTES + length);
    }
}
