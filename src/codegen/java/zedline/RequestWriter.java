package zedline;

import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.Arrays;
import org.agrona.ExpandableArrayBuffer;
import zedline_sbe.MessageHeaderEncoder;

/** Holds the frame of the request that was encoded last, and what a client must know to deliver it. */
abstract class RequestWriter {
    private static final int MAX_FRAME_BYTES = 512 << 20;
    private static final int MAX_KEPT_BYTES = 1 << 20;

    /** Whether a request may be sent again if it is unknown whether it ran. */
    enum Repeat {
        SAFE,
        UNSAFE
    }

    final MessageHeaderEncoder header = new MessageHeaderEncoder();
    ExpandableArrayBuffer buffer = Agrona.newBuffer();

    private long correlationId;
    private int length;
    private int keyAt;
    private long blockNanos;
    private Repeat repeat;

    final long correlationId() {
        return correlationId;
    }

    final int length() {
        return length;
    }

    final int templateId() {
        return Short.toUnsignedInt(buffer.getShort(Frame.TEMPLATE_ID_AT, LITTLE_ENDIAN));
    }

    final long blockNanos() {
        return blockNanos;
    }

    final boolean isRepeatable() {
        // A read that waits may ask for what comes next, so a repeat could skip something.
        return repeat == Repeat.SAFE && blockNanos == 0;
    }

    /** Copies the request out. */
    final <T> Call<T> toCall(Reader<T> reader) {
        byte[] frame = Arrays.copyOf(buffer.byteArray(), length);
        release();
        return new Call<>(frame, correlationId, keyAt, blockNanos, isRepeatable(), reader);
    }

    /** Gives up the room that a large request needed. */
    final void release() {
        if (buffer.capacity() > MAX_KEPT_BYTES) {
            buffer = new ExpandableArrayBuffer();
        }
    }

    /** Starts a request, and returns its correlation id. */
    final long begin() {
        keyAt = Exchange.NO_KEY;
        blockNanos = 0;
        return ++correlationId;
    }

    /** Writes a byte string with its length, without the copy that an encoder's own method needs for text. */
    final int putBytes(int at, CharSequence text) {
        int size = text instanceof Bytes bytes ? bytes.size() : Utf8.length(text);
        int start = at + Integer.BYTES;
        if (size > MAX_FRAME_BYTES - start) {
            throw new IllegalArgumentException("a request may be at most 512 MiB");
        }
        buffer.checkLimit(start + size);
        buffer.putInt(at, size, LITTLE_ENDIAN);
        if (text instanceof Bytes bytes) {
            bytes.copyTo(buffer, start);
        } else {
            Utf8.encode(text, buffer.byteArray(), start);
        }
        return start + size;
    }

    /** All keys of a request must share a slot, so any one of them can choose the node. */
    final int putKey(int at, CharSequence key) {
        keyAt = at;
        return putBytes(at, key);
    }

    /** Notes how long the server may take: null for no time, and 0 for ever. */
    final void mayBlock(Long millis) {
        if (millis != null) {
            blockNanos = millis == 0 ? Deadline.FOREVER : Math.min(MILLISECONDS.toNanos(millis), Deadline.FOREVER);
        }
    }

    final void end(int limit, Repeat repeat) {
        buffer.putInt(0, limit, BIG_ENDIAN);
        buffer.putShort(Frame.ENCODING_AT, Frame.ENCODING, BIG_ENDIAN);
        this.length = limit;
        this.repeat = repeat;
    }

    /** A negative number in a uint64 would be taken for a huge one, or for null. */
    static long notNegative(String name, long value) {
        if (value < 0) {
            throw new IllegalArgumentException(name + " cannot be negative: " + value);
        }
        return value;
    }
}
