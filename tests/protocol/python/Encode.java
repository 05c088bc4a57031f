import java.lang.reflect.Method;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Scanner;
import org.agrona.ExpandableArrayBuffer;
import zedline_sbe.MessageHeaderEncoder;

/** Drives any of sbe-tool's encoders by lines of commands, and prints each message in hex. See test_codec.py. */
public final class Encode {
    public static void main(String[] args) throws Exception {
        var buffer = new ExpandableArrayBuffer();
        var open = new ArrayDeque<Object>();
        for (var input = new Scanner(System.in); input.hasNextLine(); ) {
            String[] words = input.nextLine().split(" ", -1);
            Object encoder = open.peek();
            switch (words[0]) {
                case "message" -> {
                    open.push(Class.forName("zedline_sbe." + words[1] + "Encoder").getConstructor().newInstance());
                    method(open.peek(), "wrapAndApplyHeader", 3).invoke(open.peek(), buffer, 0, new MessageHeaderEncoder());
                }
                case "field" -> {
                    Method setter = method(encoder, words[1], 1);
                    Class<?> type = setter.getParameterTypes()[0];
                    Object value = words[2].equals("null") && !type.isEnum()
                        ? method(encoder, words[1] + "NullValue", 0).invoke(null)
                        : parse(type, words[2]);
                    setter.invoke(encoder, value);
                }
                case "data" -> {
                    byte[] bytes = HexFormat.of().parseHex(words[2]);
                    String name = "put" + Character.toUpperCase(words[1].charAt(0)) + words[1].substring(1);
                    encoder.getClass().getMethod(name, byte[].class, int.class, int.class).invoke(encoder, bytes, 0, bytes.length);
                }
                case "group" -> open.push(method(encoder, words[1] + "Count", 1).invoke(encoder, Integer.valueOf(words[2])));
                case "next" -> method(encoder, "next", 0).invoke(encoder);
                case "end" -> {
                    open.pop();
                    if (open.isEmpty()) {
                        int length = (int) method(encoder, "limit", 0).invoke(encoder);
                        System.out.println(HexFormat.of().formatHex(buffer.byteArray(), 0, length));
                    }
                }
                default -> throw new IllegalArgumentException(words[0]);
            }
        }
    }

    private static Method method(Object target, String name, int parameters) {
        return Arrays.stream(target.getClass().getMethods())
            .filter(method -> method.getName().equals(name) && method.getParameterCount() == parameters)
            .findFirst()
            .orElseThrow();
    }

    private static Object parse(Class<?> type, String text) throws Exception {
        if (type.isEnum()) return type.getField(text.equals("null") ? "NULL_VAL" : text).get(null);
        if (type == double.class) return Double.valueOf(text.replace("inf", "Infinity"));
        long value = new java.math.BigInteger(text).longValue();
        if (type == long.class) return value;
        if (type == int.class) return (int) value;
        return (short) value;
    }
}
