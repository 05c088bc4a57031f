package zedline;

import java.util.function.Consumer;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import zedline_sbe.MessageHeaderDecoder;

/**
 * A view of one received frame, which decoders cannot read past.
 *
 * <pre>
 * | length: u32, big-endian | 0xEB50: u16, big-endian | SBE header | correlation id: u64 | the other fields ...
 * </pre>
 */
final class Frame {
    static final short ENCODING = (short) 0xEB50;
    static final int ENCODING_AT = 4;
    static final int HEADER_AT = 6;
    static final int TEMPLATE_ID_AT = HEADER_AT + MessageHeaderDecoder.templateIdEncodingOffset();
    static final int BODY_AT = HEADER_AT + MessageHeaderDecoder.ENCODED_LENGTH;
    static final int MIN_BYTES = BODY_AT + Long.BYTES;

    private final UnsafeBuffer buffer = new UnsafeBuffer();
    private final MessageHeaderDecoder header = new MessageHeaderDecoder().wrap(buffer, HEADER_AT);
    private final UnsafeBuffer byteString = new UnsafeBuffer();

    Frame wrap(byte[] array, int offset, int length) {
        buffer.wrap(array, offset, length);
        return this;
    }

    DirectBuffer buffer() {
        return buffer;
    }

    int templateId() {
        return header.templateId();
    }

    int blockLength() {
        return header.blockLength();
    }

    int version() {
        return header.version();
    }

    long correlationId() {
        return buffer.getLong(BODY_AT, MessageHeaderDecoder.BYTE_ORDER);
    }

    /** Checks which message this is, and returns the buffer to decode it from. */
    DirectBuffer expect(int templateId) {
        if (templateId() != templateId) {
            throw unexpected();
        }
        return buffer;
    }

    IllegalStateException unexpected() {
        return new IllegalStateException("unexpected message " + templateId() + " for request " + correlationId());
    }

    /** Copies the next byte string, given the decoder's method that wraps it. */
    Bytes bytes(Consumer<DirectBuffer> wrapNext) {
        wrapNext.accept(byteString);
        return Bytes.of(byteString);
    }

    /** Checks a group's count against the size of the frame, so that it is safe to allocate that many. */
    int checked(int count) {
        if (count < 0 || count > buffer.capacity()) {
            throw new IndexOutOfBoundsException("a group of " + count + " entries cannot fit in its frame");
        }
        return count;
    }
}
