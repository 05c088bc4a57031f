package zedline;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * The client's side of the two rings in a shared file. Every field is a little-endian 64-bit word.
 *
 * <pre>
 * byte 0     "ZLRING01"                      8   the nonce
 *      128   the server is asleep          256   the client is asleep
 *      384   lines of requests read        512   lines of replies read
 *      640   the request ring, then the reply ring: each the same power of two of 64-byte lines
 *
 * a record   | length | that many bytes, padded to the end of a line |
 * </pre>
 *
 * Positions count lines, and never wrap.
 */
final class Ring {
    private static final VarHandle WORD = MethodHandles.byteBufferViewVarHandle(long[].class, LITTLE_ENDIAN);
    private static final long MAGIC = 0x3130_474E_4952_4C5AL;
    private static final int NONCE = 8;
    private static final int SERVER_ASLEEP = 128;
    private static final int CLIENT_ASLEEP = 256;
    private static final int REQUEST_LINES_READ = 384;
    private static final int REPLY_LINES_READ = 512;
    private static final int REQUESTS = 640;
    private static final int LINE_BYTES = 64;
    private static final int MAX_RECORD_LINES = 64;

    private final ByteBuffer memory;
    private final int lines;
    private final int replies;

    private long read;
    /** What the server has been told of {@link #read}. */
    private long readPublished;

    private long written;
    /** The lines from {@link #written} up to here start with a zero word. */
    private long cleared;
    /** The lines before this may be written, as far as is known. */
    private long writable;
    /** Whether anything was published since the server was last checked for sleep. */
    private boolean hasPublished;

    /** Maps the file that the server named, having made sure that no other file could be written to instead. */
    Ring(String path, long nonce) throws IOException {
        if (!path.matches("/proc/[0-9]+/fd/[0-9]+")
                || !Files.readSymbolicLink(Path.of(path)).toString().startsWith("/memfd:zedline-ring")) {
            throw new IOException("the file that the server named is not a ring");
        }
        try (var channel = FileChannel.open(Path.of(path), READ, WRITE)) {
            memory = channel.map(FileChannel.MapMode.READ_WRITE, 0, channel.size());
        }
        lines = (memory.capacity() - REQUESTS) / (2 * LINE_BYTES);
        replies = REQUESTS + lines * LINE_BYTES;
        if (lines < 4 || Integer.bitCount(lines) != 1 || (long) WORD.getAcquire(memory, 0) != MAGIC) {
            throw corrupt("its layout is unknown");
        }
        if ((long) WORD.getAcquire(memory, NONCE) != nonce) {
            throw new IOException("the file that the server named is another connection's ring");
        }
        cleared = lines;
        writable = lines;
    }

    /** Writes as much as there is room for, and returns how much that was. */
    int write(ByteBuffer source) throws IOException {
        int start = source.position();
        while (source.hasRemaining() && hasRoom()) {
            int length = (int) Math.min(source.remaining(), maxLength(written, writable - written - 1));
            int at = offset(REQUESTS, written);
            written += linesOf(length);
            // The server reads the next line at once, and must not mistake its old contents for a length.
            clear(written);
            memory.put(at + Long.BYTES, source.array(), source.position(), length);
            WORD.setRelease(memory, at, (long) length);
            source.position(source.position() + length);
            hasPublished = true;
            // Clearing one line ahead takes that cache miss off the next record's critical path.
            if (written + 1 < writable) {
                clear(written + 1);
            }
        }
        return source.position() - start;
    }

    /** Copies out the next record and returns its length, or 0 if there is none. */
    int read(ByteBuffer destination) throws IOException {
        int at = offset(replies, read);
        long length = (long) WORD.getAcquire(memory, at);
        if (length == 0) {
            return 0;
        }
        if (length < 0 || length > maxLength(read, lines)) {
            throw corrupt("a record is too long");
        }
        memory.get(at + Long.BYTES, destination.array(), destination.position(), (int) length);
        destination.position(destination.position() + (int) length);
        read += linesOf((int) length);
        if (read - readPublished > lines / 4) {
            WORD.setRelease(memory, REPLY_LINES_READ, read);
            readPublished = read;
            hasPublished = true;
        }
        return (int) length;
    }

    /** Whether there is a record, or room if there is more to write. */
    boolean isReady(boolean isWriting) throws IOException {
        return (long) WORD.getAcquire(memory, offset(replies, read)) != 0 || isWriting && hasRoom();
    }

    /** Whether the server is asleep and has something new. Ask after writing or reading, and wake it if so. */
    boolean mustWakeServer() {
        if (!hasPublished) {
            return false;
        }
        hasPublished = false;
        // Either the server sees the news before it sleeps, or this sees it asleep.
        VarHandle.fullFence();
        return (long) WORD.getOpaque(memory, SERVER_ASLEEP) != 0
                && (long) WORD.getAndSet(memory, SERVER_ASLEEP, 0L) != 0;
    }

    /** Asks to be woken, or no longer. After asking, look at {@link #isReady} once more before sleeping. */
    void setAsleep(boolean isAsleep) {
        WORD.setOpaque(memory, CLIENT_ASLEEP, isAsleep ? 1L : 0L);
        VarHandle.fullFence();
    }

    /** A record needs a line, and one after it to clear. The server's count is read only when room is short. */
    private boolean hasRoom() throws IOException {
        if (writable - written <= lines / 4) {
            long serverRead = (long) WORD.getAcquire(memory, REQUEST_LINES_READ);
            if (serverRead < writable - lines || serverRead > written) {
                throw corrupt("a read position is impossible");
            }
            writable = serverRead + lines;
        }
        return writable - written > 1;
    }

    private void clear(long line) {
        if (line >= cleared) {
            WORD.setOpaque(memory, offset(REQUESTS, line), 0L);
            cleared = line + 1;
        }
    }

    /** The most bytes in a record at this position, which never crosses the end of the ring. */
    private long maxLength(long position, long freeLines) {
        long toEnd = lines - (position & (lines - 1));
        return Math.min(Math.min(freeLines, toEnd), MAX_RECORD_LINES) * LINE_BYTES - Long.BYTES;
    }

    private int offset(int ring, long position) {
        return ring + (int) (position & (lines - 1)) * LINE_BYTES;
    }

    private static int linesOf(int length) {
        return (Long.BYTES + length + LINE_BYTES - 1) / LINE_BYTES;
    }

    private static IOException corrupt(String what) {
        return new IOException("the ring is corrupt: " + what);
    }
}
