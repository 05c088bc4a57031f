import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.RecordComponent;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import zedline.*;

/** Takes the conversations' steps, and prints their outcomes. */
abstract class Program {
    private static final Map<Class<?>, String> ERRORS = Map.of(
            WatchException.class, "Conflict",
            ServerTimeoutException.class, "Timeout");

    Client client;
    Transaction watcher;

    /** Runs the step of that number. */
    abstract Object take(int number, String[] urls);

    public static void main(String[] args) throws IOException {
        Program program = new Steps();
        var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ");
            String[] urls = Arrays.copyOfRange(words, 1, words.length);
            System.out.println(json(outcome(() -> program.take(Integer.parseInt(words[0]), urls))));
        }
    }

    final Object connect(String[] urls, String password, String name, long timeoutMillis) {
        if (client != null) {
            client.close();
        }
        var config = new Config(urls[0], Arrays.copyOfRange(urls, 1, urls.length));
        if (urls[0].startsWith("sbes:")) {
            config.tlsCa(Path.of(System.getenv("TLS_CA")));
        }
        client = Client.connect(config.password(password).name(name).timeout(Duration.ofMillis(timeoutMillis)));
        return true;
    }

    final Object shard(int index) {
        List<Client> shards = new ArrayList<>(client.shards());
        client = shards.set(index, client);
        shards.forEach(Client::close);
        return (long) shards.size();
    }

    final Object next(long timeoutMillis) {
        Push push = client.nextPush(Duration.ofMillis(timeoutMillis));
        return push == null ? null : List.of(push.getClass().getSimpleName(), push);
    }

    /** Each request's outcome, unless the batch fails as a whole. */
    static Object execute(Batch batch, List<Supplier<?>> results) {
        try {
            batch.execute();
        } catch (ServerException e) {
            if (batch instanceof Transaction && results.stream().allMatch(each -> outcome(each) == e)) {
                throw e;
            }
        }
        return results.stream().map(Program::outcome).toList();
    }

    static Supplier<Object> done(Pending<Void> pending) {
        return () -> pending.get() == null;
    }

    static Bytes binary(String latin1) {
        return Bytes.of(latin1.getBytes(ISO_8859_1));
    }

    private static Object outcome(Supplier<?> action) {
        try {
            return action.get();
        } catch (ZedlineException e) {
            return e;
        }
    }

    private static String json(Object value) {
        if (value instanceof ZedlineException e) {
            String name = ERRORS.getOrDefault(e.getClass(), e.getClass().getSimpleName().replace("Exception", ""));
            String text = e.getMessage().replaceAll("[^\\w :.-]", " ");
            return "{\"error\": \"%s\", \"text\": \"%s\"}".formatted(name, text);
        } else if (value instanceof Double real) {
            return "\"d:" + real + "\"";
        } else if (value instanceof CharSequence text) {
            return "\"" + HexFormat.of().formatHex(Bytes.of(text).toByteArray()) + "\"";
        } else if (value instanceof Enum<?> constant) {
            return Integer.toString(constant.ordinal());
        } else if (value instanceof List<?> items) {
            return items.stream().map(Program::json).collect(Collectors.joining(", ", "[", "]"));
        } else if (value instanceof Map<?, ?> map) {
            return json(map.entrySet().stream().map(pair -> Arrays.asList(pair.getKey(), pair.getValue())).toList());
        } else if (value instanceof Record record) {
            return json(components(record));
        }
        return String.valueOf(value);
    }

    private static List<Object> components(Record record) {
        List<Object> values = new ArrayList<>();
        try {
            for (RecordComponent component : record.getClass().getRecordComponents()) {
                values.add(component.getAccessor().invoke(record));
            }
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
        return values;
    }
}
