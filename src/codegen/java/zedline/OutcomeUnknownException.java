package zedline;

/** A write was sent and got no reply, so it may or may not have run. The client never sends it again. */
public final class OutcomeUnknownException extends ZedlineException {
    private static final long serialVersionUID = 1;

    OutcomeUnknownException(ConnectionException cause) {
        super("the request may or may not have run: " + cause.getMessage(), cause);
    }
}
