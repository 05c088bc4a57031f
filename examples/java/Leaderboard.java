// Pipelines some scores into a leaderboard and reads its top three.
//
//   zedline codegen --lang java --out codecs
//   javac -cp agrona.jar -sourcepath codecs -d classes Leaderboard.java
//   java --add-opens java.base/jdk.internal.misc=ALL-UNNAMED -cp agrona.jar:classes Leaderboard [HOST PORT]

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.util.Locale;
import java.util.Map;
import org.agrona.DirectBuffer;
import org.agrona.ExpandableArrayBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import zedline_sbe.*;

public final class Leaderboard {
    private static final int FRAMING_BYTES = 6;
    private static final int SBE_LITTLE_ENDIAN = 0xEB50;
    private static final byte[] KEY = "example:java".getBytes(UTF_8);
    private static final byte[] EMPTY = {};
    private static final Map<String, Double> SCORES =
        Map.of("ada", 310.0, "brian", 120.0, "grace", 450.5, "linus", 275.0);

    private final ExpandableArrayBuffer request = new ExpandableArrayBuffer();
    private final MessageHeaderEncoder requestHeader = new MessageHeaderEncoder();
    private final MessageHeaderDecoder replyHeader = new MessageHeaderDecoder();
    private final DataInputStream in;
    private final DataOutputStream out;
    private long lastId;

    private Leaderboard(Socket socket) throws IOException {
        socket.setTcpNoDelay(true);
        in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
    }

    public static void main(String[] args) throws IOException {
        boolean given = args.length == 2;
        try (var socket = new Socket(given ? args[0] : "127.0.0.1", given ? Integer.parseInt(args[1]) : 7379)) {
            var board = new Leaderboard(socket);
            board.hello();
            board.addScores();
            board.printTopThree();
        }
    }

    private void hello() throws IOException {
        var hello = new HelloEncoder().wrapAndApplyHeader(request, 0, requestHeader).correlationId(++lastId);
        hello.putUser(EMPTY, 0, 0).putPassword(EMPTY, 0, 0).putClientName(EMPTY, 0, 0);
        send(hello.limit());
        receive(HelloReplyDecoder.TEMPLATE_ID);
    }

    private void addScores() throws IOException {
        var add = new ZaddEncoder();
        for (var entry : SCORES.entrySet()) {
            byte[] member = entry.getKey().getBytes(UTF_8);
            add.wrapAndApplyHeader(request, 0, requestHeader).correlationId(++lastId);
            add.condition(Condition.Always).countChanged(Flag.No);
            // Groups and byte strings go in the schema's order.
            add.entriesCount(1).next().score(entry.getValue()).putMember(member, 0, member.length);
            add.putKey(KEY, 0, KEY.length);
            send(add.limit());
        }
        for (int i = 0; i < SCORES.size(); i++) {
            receive(IntegerReplyDecoder.TEMPLATE_ID);
        }
    }

    private void printTopThree() throws IOException {
        var range = new ZrangeByRankEncoder().wrapAndApplyHeader(request, 0, requestHeader);
        range.correlationId(++lastId).start(0).stop(2).order(Order.Descending).withScores(Flag.Yes);
        range.putKey(KEY, 0, KEY.length);
        send(range.limit());

        DirectBuffer reply = receive(EntriesReplyDecoder.TEMPLATE_ID);
        for (var entry : new EntriesReplyDecoder().wrapAndApplyHeader(reply, 0, replyHeader).entries()) {
            double score = entry.score();
            byte[] member = new byte[entry.memberLength()];
            entry.getMember(member, 0, member.length);
            System.out.printf(Locale.ROOT, "%s %.1f%n", new String(member, UTF_8), score);
        }
    }

    /** Frames and queues the first {@code length} bytes of the request buffer. */
    private void send(int length) throws IOException {
        out.writeInt(FRAMING_BYTES + length);
        out.writeShort(SBE_LITTLE_ENDIAN);
        out.write(request.byteArray(), 0, length);
    }

    /** Sends what is queued, and returns the next reply. */
    private DirectBuffer receive(int templateId) throws IOException {
        out.flush();
        int length = in.readInt();
        if (in.readUnsignedShort() != SBE_LITTLE_ENDIAN) {
            throw new IOException("not an SBE frame");
        }
        byte[] message = new byte[length - FRAMING_BYTES];
        in.readFully(message);
        var reply = new UnsafeBuffer(message);
        if (replyHeader.wrap(reply, 0).templateId() == ErrorReplyDecoder.TEMPLATE_ID) {
            var error = new ErrorReplyDecoder().wrapAndApplyHeader(reply, 0, replyHeader);
            byte[] text = new byte[error.textLength()];
            error.getText(text, 0, text.length);
            throw new IOException(error.code() + ": " + new String(text, UTF_8));
        }
        if (replyHeader.templateId() != templateId) {
            throw new IOException("unexpected reply " + replyHeader.templateId());
        }
        return reply;
    }
}
