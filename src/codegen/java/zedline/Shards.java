package zedline;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import zedline_sbe.DbsizeEncoder;
import zedline_sbe.MatchKeysEncoder;

/**
 * Requests about all keys. A node refuses them if its cluster has several shards, and only then does the client connect
 * to each, so that they cost nothing extra anywhere else.
 */
final class Shards {
    private Shards() {}

    /** Connects to each shard's primary, or to a server that stands alone. It waits out a failover. */
    static List<Client> connect(Client whole, Config config) {
        long deadline = Deadline.after(config.patienceNanos);
        while (true) {
            List<Client> shards = new ArrayList<>();
            try {
                for (Address primary : primaries(whole, config)) {
                    shards.add(Client.connect(new Config(config, List.of(primary), false)));
                }
                return shards;
            } catch (ZedlineException e) {
                shards.forEach(Client::close);
                boolean mayPass = e instanceof ConnectionException || Router.isTransient(e);
                if (!mayPass || Deadline.remaining(deadline) <= 0 || Thread.currentThread().isInterrupted()) {
                    throw e;
                }
            }
            LockSupport.parkNanos(Router.RETRY_PAUSE_NANOS);
        }
    }

    private static List<Address> primaries(Client whole, Config config) {
        List<SlotHolder> primaries;
        try {
            primaries = whole.slotMap().stream().filter(SlotHolder::isPrimary).toList();
        } catch (InvalidException standsAlone) {
            return config.addresses.subList(0, 1);
        }
        if (config.staysLocal()) {
            throw new InvalidException("another node of the cluster is needed, but " + Topology.UNENCRYPTED);
        }
        if (primaries.stream().mapToInt(each -> each.lastSlot() + 1 - each.firstSlot()).sum() != Topology.SLOTS) {
            throw new ClusterDownException("a shard has no primary");
        }
        return primaries.stream()
                .map(each -> Address.remote(config.peerScheme(), each.address().toString()))
                .distinct()
                .toList();
    }

    /** Whether a node has refused a request whose results from all shards can be merged. */
    static boolean mustAllAnswer(Call<?> call) {
        if (!(call.failure instanceof CrossSlotException)) {
            return false;
        }
        int id = call.view().getShort(Frame.TEMPLATE_ID_AT);
        return id == DbsizeEncoder.TEMPLATE_ID || id == MatchKeysEncoder.TEMPLATE_ID;
    }

    /** Returns the merged result, and closes the clients. */
    static <T> T askEach(List<Client> shards, Consumer<Requests> request, Reader<T> reader) {
        List<T> results = new ArrayList<>();
        try {
            for (Client shard : shards) {
                results.add(shard.call(request, reader));
            }
        } finally {
            shards.forEach(Client::close);
        }
        return merge(results);
    }

    /** Adds up counts, and concatenates keys. */
    @SuppressWarnings("unchecked") // The merged result has the type of its parts.
    private static <T> T merge(List<T> results) {
        if (results.get(0) instanceof Long) {
            return (T) Long.valueOf(results.stream().mapToLong(Long.class::cast).sum());
        }
        return (T) results.stream().<Object>flatMap(keys -> ((List<?>) keys).stream()).toList();
    }
}
