package zedline;

import java.nio.ByteBuffer;
import java.util.List;
import zedline_sbe.ExecReplyDecoder;
import zedline_sbe.NullReplyDecoder;

/** A transaction on the wire. Multi, each request and Exec get a reply each, and then the results follow. */
final class MultiExec extends Exchange {
    private final List<Call<?>> calls;
    private int received;

    private MultiExec(byte[] bytes, int keyAt, List<Call<?>> calls) {
        super(bytes, keyAt, 0, calls.stream().allMatch(call -> call.isRepeatable));
        this.calls = calls;
    }

    static MultiExec of(Requests requests, List<Call<?>> calls) {
        byte[] multi = requests.multi().toCall(null).bytes;
        byte[] exec = requests.exec().toCall(null).bytes;
        long size = multi.length + calls.stream().mapToLong(call -> call.bytes.length).sum() + exec.length;
        if (size > 1 << 30) {
            throw new IllegalArgumentException("a transaction may be at most 1 GiB");
        }
        ByteBuffer bytes = ByteBuffer.allocate((int) size).put(multi);
        int keyAt = NO_KEY;
        for (Call<?> call : calls) {
            if (keyAt == NO_KEY && call.keyAt != NO_KEY) {
                keyAt = bytes.position() + call.keyAt;
            }
            bytes.put(call.bytes);
        }
        return new MultiExec(bytes.put(exec).array(), keyAt, calls);
    }

    @Override
    void begin(Connection connection) {
        super.begin(connection);
        received = 0;
    }

    @Override
    boolean accept(Frame reply) {
        int sinceExec = received++ - (calls.size() + 1);
        if (sinceExec > 0) {
            calls.get(sinceExec - 1).accept(reply);
            return sinceExec == calls.size();
        }
        ServerException refusal = Refusals.in(reply);
        // The first refusal says more than the TransactionAborted that it leads to.
        failure = failure != null ? failure : refusal;
        if (sinceExec < 0) {
            return false;
        }
        if (refusal != null) {
            if (!(refusal instanceof TransactionAbortedException)) {
                // Exec itself was refused, so the server may still be queueing or watching.
                connection.close();
            }
            return true;
        }
        if (reply.templateId() == NullReplyDecoder.TEMPLATE_ID) {
            failure = new WatchException("a watched key changed");
            return true;
        }
        reply.expect(ExecReplyDecoder.TEMPLATE_ID);
        return calls.isEmpty();
    }
}
