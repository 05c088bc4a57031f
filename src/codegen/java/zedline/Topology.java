package zedline;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Which node serves which keys, as far as is known. All of a client's connections share it. */
final class Topology {
    static final int SLOTS = 16384;
    static final String UNENCRYPTED =
            "the password would be sent unencrypted: add an sbe:// URL to allow that, or use TLS";

    /** See {@link Config#staysLocal}. Such a client is never in cluster mode. */
    final boolean staysLocal;

    private final List<Address> seeds;
    /** How to reach the nodes that maps and redirects name. */
    private final Address.Scheme peerScheme;
    /** The seeds and the nodes of the latest map, in the order in which to ask them for the next. */
    private final List<Address> nodes;
    /** Each slot's primary, or null. The array exists once the server is known to be part of a cluster. */
    private volatile Address[] primaries;
    /** Where requests without a key go. */
    private volatile Address home;

    /** Keeps keyless requests on one shard through a failover, as a scan needs: the only seed's, or slot 0's. */
    private int homeSlot;

    private volatile boolean isStale;

    Topology(Config config) {
        seeds = config.addresses;
        peerScheme = config.peerScheme();
        staysLocal = config.staysLocal();
        if (staysLocal && seeds.size() > 1) {
            throw new IllegalArgumentException("a cluster's nodes are reached over TCP, and " + UNENCRYPTED);
        }
        nodes = new ArrayList<>(seeds);
        home = seeds.get(0);
        if (seeds.size() > 1) {
            primaries = new Address[SLOTS];
            isStale = true;
        }
    }

    /** The CRC-16 of a key, or of its tag: what lies between its first brace and the next closing one. */
    static int slot(byte[] bytes, int start, int end) {
        int open = indexOf(bytes, '{', start, end);
        int close = indexOf(bytes, '}', open + 1, end);
        boolean hasTag = close < end && close > open + 1;
        int crc = 0;
        for (int i = hasTag ? open + 1 : start; i < (hasTag ? close : end); i++) {
            int high = (crc >> 8 ^ bytes[i]) & 0xFF;
            high ^= high >> 4;
            crc = (crc << 8 ^ high << 12 ^ high << 5 ^ high) & 0xFFFF;
        }
        return crc % SLOTS;
    }

    private static int indexOf(byte[] bytes, char wanted, int start, int end) {
        int at = start;
        while (at < end && bytes[at] != wanted) {
            at++;
        }
        return at;
    }

    boolean isCluster() {
        return primaries != null;
    }

    boolean isStale() {
        return isStale;
    }

    Address home() {
        return home;
    }

    synchronized List<Address> nodes() {
        return List.copyOf(nodes);
    }

    /** A slot whose primary is unknown goes to a node that can redirect it. */
    synchronized Address primaryOf(int slot) {
        if (slot == Exchange.NO_KEY) {
            return home;
        }
        return primaries[slot] != null ? primaries[slot] : nodes.get(0);
    }

    /** Each shard's primary. */
    synchronized List<Address> shards() {
        List<Address> distinct = new ArrayList<>();
        Address previous = null;
        for (Address primary : primaries) {
            if (primary == null) {
                throw new ClusterDownException("a shard has no primary");
            }
            if (primary != previous && !distinct.contains(primary)) {
                distinct.add(primary);
            }
            previous = primary;
        }
        return distinct;
    }

    /** Notes that a node of a cluster has failed, so that a new map is wanted, and from another node if possible. */
    synchronized void suspect(Address node) {
        if (staysLocal) {
            return;
        }
        if (primaries == null) {
            primaries = new Address[SLOTS];
        }
        if (nodes.remove(node)) {
            nodes.add(node);
        }
        isStale = true;
    }

    synchronized void redirect(int slot, MovedException redirect) {
        Address primary = Address.remote(peerScheme, Refusals.target(redirect));
        nodes.remove(primary);
        nodes.add(0, primary);
        if (slot == Exchange.NO_KEY) {
            home = primary;
        } else {
            primaries[slot] = primary;
        }
    }

    /** Keeps the old map until the next failure, as no node has a better one. */
    void keep() {
        isStale = false;
    }

    synchronized void update(List<SlotHolder> holders) {
        var map = new Address[SLOTS];
        List<Address> known = new ArrayList<>(seeds);
        for (SlotHolder holder : holders) {
            Address node = Address.remote(peerScheme, holder.address().toString());
            known.add(node);
            if (holder.isPrimary()) {
                Arrays.fill(map, holder.firstSlot(), holder.lastSlot() + 1, node);
            }
            if (seeds.equals(List.of(node))) {
                homeSlot = holder.firstSlot();
            }
        }
        nodes.retainAll(known);
        known.stream().filter(node -> !nodes.contains(node)).forEachOrdered(nodes::add);
        home = map[homeSlot] != null ? map[homeSlot] : home;
        primaries = map;
        isStale = false;
    }
}
