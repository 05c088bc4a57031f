package zedline;

import java.io.IOException;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import javax.net.ssl.SSLContext;
import zedline_sbe.Flag;
import zedline_sbe.HelloEncoder;
import zedline_sbe.RingOpenEncoder;
import zedline_sbe.RingReplyDecoder;

/** Opens and authenticates a connection. */
final class Handshake {
    private record RingOffer(int schemaVersion, long nonce, String path) {}

    private final Requests requests = new Requests();
    private final Config config;
    private final Address address;
    private final long deadline;

    private Handshake(Config config, Address address, long timeoutNanos) {
        this.config = config;
        this.address = address;
        this.deadline = Deadline.after(timeoutNanos);
    }

    /** Throws a {@link ConnectionException}, or a {@link ServerException} if the server refuses. */
    static Connection open(Config config, Address address, long timeoutNanos) {
        try {
            return new Handshake(config, address, timeoutNanos).open();
        } catch (IOException e) {
            throw e.getCause() instanceof ServerException reason ? reason : ConnectionException.of(address, e);
        }
    }

    private Connection open() throws IOException {
        // A ring does its own spinning, and uses the socket only to sleep.
        long spinNanos = address.scheme() == Address.Scheme.RING ? 0 : config.spinNanos;
        var socket = new SocketTransport(address, deadline, spinNanos);
        try {
            Connection connection = switch (address.scheme()) {
                case TCP, UNIX -> greet(socket);
                case TLS -> greet(new TlsTransport(socket, tlsContext(), address, deadline));
                case RING -> openRing(socket);
            };
            if (config.replicaReads) {
                ask(connection, requests.replicaReads(new ReplicaReadsOptions().allow(true)).toCall(Replies::okReply));
            }
            return connection;
        } catch (IOException | RuntimeException e) {
            socket.close();
            throw e;
        }
    }

    private Connection greet(Transport transport) throws IOException {
        var connection = new Connection(address, transport);
        var options = new HelloOptions().user(config.user).password(config.password).clientName(config.name);
        options = options.wholeCluster(config.wholeCluster);
        checkVersion(ask(connection, requests.hello(options).toCall(Replies::helloReply)).schemaVersion());
        return connection;
    }

    private Connection openRing(SocketTransport socket) throws IOException {
        var request = new RingOpenEncoder().wrapAndApplyHeader(requests.buffer, Frame.HEADER_AT, requests.header);
        request.correlationId(requests.begin()).wholeCluster(config.wholeCluster ? Flag.Yes : Flag.No);
        for (Bytes each : List.of(config.user, config.password, config.name)) {
            request.limit(requests.putBytes(request.limit(), each));
        }
        requests.end(request.limit(), RequestWriter.Repeat.SAFE);
        RingOffer offer = ask(new Connection(address, socket), requests.toCall(Handshake::readRingOffer));
        checkVersion(offer.schemaVersion());
        var ring = new Ring(offer.path(), offer.nonce());
        return new Connection(address, new RingTransport(socket, ring, config.spinNanos));
    }

    private static RingOffer readRingOffer(Frame frame) {
        var reply = new RingReplyDecoder();
        reply.wrap(frame.expect(reply.sbeTemplateId()), Frame.BODY_AT, frame.blockLength(), frame.version());
        return new RingOffer(reply.schemaVersion(), reply.nonce(), frame.bytes(reply::wrapPath).toString());
    }

    private <T> T ask(Connection connection, Call<T> call) throws IOException {
        connection.exchange(List.of(call), SocketTransport.timeToConnect(deadline), frame -> false);
        return call.get();
    }

    private SSLContext tlsContext() throws IOException {
        try {
            return config.tls != null ? config.tls : SSLContext.getDefault();
        } catch (NoSuchAlgorithmException e) {
            throw new IOException("the JVM's default TLS settings are broken", e);
        }
    }

    private static void checkVersion(int agreed) {
        if (agreed < HelloEncoder.SCHEMA_VERSION) {
            throw new UnsupportedVersionException("the server is older than this client: generate the client from it");
        }
    }
}
