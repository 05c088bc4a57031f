package zedline;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/**
 * Where and how to connect. A client takes a copy, so later changes do not affect it.
 *
 * <pre>{@code
 * new Config("sbes://db.example.com:7379").user("desk").password(secret).timeout(Duration.ofSeconds(2))
 * }</pre>
 */
public final class Config {
    final List<Address> addresses;
    Bytes user = Bytes.EMPTY;
    Bytes password = Bytes.EMPTY;
    Bytes name = Bytes.EMPTY;
    SSLContext tls;
    boolean replicaReads;
    /** Whether requests about all keys mean those of every shard. */
    boolean wholeCluster = true;

    long connectTimeoutNanos = Duration.ofSeconds(10).toNanos();
    long timeoutNanos;
    long patienceNanos = Duration.ofSeconds(15).toNanos();
    long spinNanos = 100_000;

    /**
     * Starts from the default settings.
     *
     * @param url {@code sbe://HOST:PORT}, {@code sbes://HOST:PORT} for TLS, {@code unix:PATH} or {@code ring:PATH}
     * @param otherNodes the URLs of more nodes of the same cluster, in case the first is down
     * @throws IllegalArgumentException if a URL is malformed, or {@code sbe://} is mixed with {@code sbes://}
     */
    public Config(String url, String... otherNodes) {
        addresses = Stream.concat(Stream.of(url), Stream.of(otherNodes)).map(Address::parse).toList();
        if (has(Address.Scheme.TLS)) {
            refusePlainText();
        }
        // So that a frozen node is given up.
        timeoutNanos = otherNodes.length > 0 ? Duration.ofSeconds(5).toNanos() : Deadline.FOREVER;
    }

    Config(Config other) {
        this(other, other.addresses, other.wholeCluster);
    }

    Config(Config other, List<Address> addresses, boolean wholeCluster) {
        this.addresses = addresses;
        this.wholeCluster = wholeCluster;
        user = other.user;
        password = other.password;
        name = other.name;
        tls = other.tls;
        replicaReads = other.replicaReads;
        connectTimeoutNanos = other.connectTimeoutNanos;
        timeoutNanos = other.timeoutNanos;
        patienceNanos = other.patienceNanos;
        spinNanos = other.spinNanos;
    }

    /**
     * Sets the user to authenticate as.
     *
     * @param user by default, the default user
     * @return this
     */
    public Config user(CharSequence user) {
        this.user = Bytes.of(user);
        return this;
    }

    /**
     * Sets the password.
     *
     * @param password by default, none
     * @return this
     */
    public Config password(CharSequence password) {
        this.password = Bytes.of(password);
        return this;
    }

    /**
     * Sets the connection's name in {@code CLIENT LIST}.
     *
     * @param name by default, none
     * @return this
     */
    public Config name(CharSequence name) {
        this.name = Bytes.of(name);
        return this;
    }

    /**
     * Sets whom {@code sbes://} trusts. The certificate must also name the host of the URL. With a local URL,
     * this has the other nodes of a cluster reached over TLS.
     *
     * @param context by default, that of the JVM
     * @return this
     * @throws IllegalArgumentException if a URL is {@code sbe://}, so that nothing leaves unencrypted by mistake
     */
    public Config tls(SSLContext context) {
        refusePlainText();
        tls = Objects.requireNonNull(context);
        return this;
    }

    /**
     * Has {@code sbes://} trust only some authorities.
     *
     * @param pemFile their certificates
     * @return this
     * @throws IllegalArgumentException if the file cannot be read, or a URL is {@code sbe://}
     */
    public Config tlsCa(Path pemFile) {
        try (InputStream pem = Files.newInputStream(pemFile)) {
            KeyStore authorities = KeyStore.getInstance(KeyStore.getDefaultType());
            authorities.load(null, null);
            for (Certificate certificate : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
                authorities.setCertificateEntry("authority " + authorities.size(), certificate);
            }
            if (authorities.size() == 0) {
                throw new IllegalArgumentException(pemFile + " has no certificate");
            }
            var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(authorities);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return tls(context);
        } catch (IOException | GeneralSecurityException e) {
            throw new IllegalArgumentException("cannot read certificates from " + pemFile, e);
        }
    }

    /**
     * Lets a replica answer reads, which may then be stale. Name that replica as the only URL. After a
     * redirect, such as a write gets, the client goes to the primaries.
     *
     * @param allow by default, false
     * @return this
     */
    public Config replicaReads(boolean allow) {
        replicaReads = allow;
        return this;
    }

    /**
     * Sets how long connecting and authenticating may take.
     *
     * @param timeout by default, 10 seconds
     * @return this
     */
    public Config connectTimeout(Duration timeout) {
        connectTimeoutNanos = positive(timeout);
        return this;
    }

    /**
     * Sets how long the server may stay silent when a reply is due. A blocking call's own time is added to it.
     *
     * @param timeout by default, no limit with one URL, and 5 seconds with several
     * @return this
     */
    public Config timeout(Duration timeout) {
        timeoutNanos = positive(timeout);
        return this;
    }

    /**
     * Sets how long a call goes on looking for a primary during a cluster's failover.
     *
     * @param patience by default, 15 seconds
     * @return this
     */
    public Config patience(Duration patience) {
        patienceNanos = Deadline.nanos(patience);
        return this;
    }

    /**
     * Sets how long a call spins for its reply before it sleeps. On a socket it spins for no longer than the default,
     * and only while that pays.
     *
     * @param spin by default, 100 microseconds
     * @return this
     */
    public Config spin(Duration spin) {
        spinNanos = Deadline.nanos(spin);
        return this;
    }

    /** How to reach the nodes that a cluster names. */
    Address.Scheme peerScheme() {
        return tls != null || has(Address.Scheme.TLS) ? Address.Scheme.TLS : Address.Scheme.TCP;
    }

    /**
     * Whether the client must keep away from the nodes that a cluster names. A local URL does not say whether they use
     * TLS, so it is no permission to send them the password in plain text.
     */
    boolean staysLocal() {
        return password.size() > 0 && peerScheme() == Address.Scheme.TCP && !has(Address.Scheme.TCP);
    }

    private boolean has(Address.Scheme scheme) {
        return addresses.stream().anyMatch(address -> address.scheme() == scheme);
    }

    /** Whoever asks for TLS counts on it, so the password must not leave without it. */
    private void refusePlainText() {
        if (has(Address.Scheme.TCP)) {
            throw new IllegalArgumentException("TLS is asked for, but sbe:// is not encrypted: use sbes://");
        }
    }

    private static long positive(Duration timeout) {
        if (timeout.isZero()) {
            throw new IllegalArgumentException("nothing can succeed within a timeout of zero");
        }
        return Deadline.nanos(timeout);
    }
}
