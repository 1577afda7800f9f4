package dev.muster.slurm.srun;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.muster.slurm.option.Propagation;
import dev.muster.slurm.text.NulSeparated;
import dev.muster.slurm.text.Units;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * How the client was called.
 *
 * @param command the name that it was called by
 * @param hasInput false if its standard input is closed or {@code /dev/null}
 * @param oneOutput whether its standard output and error lead to the same place
 * @param namesProgram false if no argument is the name of a program in its directory
 * @param limits its caller's umask and limits as {@code /proc} has them
 */
record Request(
    String command,
    boolean hasInput,
    boolean oneOutput,
    boolean namesProgram,
    String directory,
    List<String> arguments,
    Map<String, String> environment,
    String limits) {
  /** A larger environment is not worth its memory between calls. */
  private static final int MAX_REMEMBERED = 256 << 10;

  /** Calls in a loop have the same environment, which is then parsed once. */
  private static volatile Parsed last = new Parsed(ByteBuffer.allocate(0), Map.of());

  private record Parsed(ByteBuffer bytes, Map<String, String> environment) {}

  /** What the client itself writes, which may be followed by files that it has handed over. */
  record Head(List<String> fields) {
    private static final int LENGTH = 8;

    static Head decode(byte[] bytes) {
      List<String> all = NulSeparated.split(bytes);
      if (all.size() < LENGTH || Units.count(all.get(LENGTH - 1)) > all.size() - LENGTH) {
        throw new IllegalArgumentException("the request is incomplete");
      }
      return new Head(all.subList(0, LENGTH + Units.count(all.get(LENGTH - 1))));
    }

    String command() {
      return fields.get(0);
    }

    int pid() {
      return Units.count(fields.get(1));
    }

    List<String> arguments() {
      return fields.subList(LENGTH, fields.size());
    }
  }

  Propagation propagation() {
    return Propagation.parse(limits);
  }

  /** This request without some of its variables. */
  Request without(Predicate<String> names) {
    Map<String, String> kept = new LinkedHashMap<>(environment);
    kept.keySet().removeIf(names);
    return new Request(
        command, hasInput, oneOutput, namesProgram, directory, arguments, kept, limits);
  }

  /** This request with only so many of its arguments. */
  Request upTo(int words) {
    return new Request(
        command,
        hasInput,
        oneOutput,
        namesProgram,
        directory,
        arguments.subList(0, words),
        environment,
        limits);
  }

  /** The exit status that a variable chooses for a kind of error. It is never that of success. */
  int status(String variable) {
    String text = environment.getOrDefault(variable, "");
    return !text.isEmpty() && text.matches("[1-9]\\d{0,2}")
        ? Math.min(255, Integer.parseInt(text))
        : 1;
  }

  /** The description is the environment, and after its last NUL the limits. */
  static Request of(Head head, byte[] description) {
    int end = description.length;
    while (end > 0 && description[end - 1] != 0) {
      end--;
    }
    List<String> fields = head.fields;
    Map<String, String> environment = parse(description, end);
    if (!fields.get(5).isEmpty()) {
      environment = new LinkedHashMap<>(environment);
      environment.put(HookService.RUN, fields.get(5)); // It may have come from an ancestor.
    }
    return new Request(
        head.command(),
        fields.get(2).equals("1"),
        fields.get(3).equals("1"),
        fields.get(4).equals("1"),
        fields.get(6),
        head.arguments(),
        environment,
        upToUmask(new String(description, end, description.length - end, ISO_8859_1)));
  }

  /** The rest of a process's status is of no use, and differs from call to call. */
  private static String upToUmask(String text) {
    int umask = text.indexOf("\nUmask:");
    int end = umask < 0 ? -1 : text.indexOf('\n', umask + 1);
    return end < 0 ? text : text.substring(0, end + 1);
  }

  private static Map<String, String> parse(byte[] description, int end) {
    ByteBuffer bytes = ByteBuffer.wrap(description, 0, end);
    Parsed known = last;
    if (!known.bytes.equals(bytes)) {
      Map<String, String> variables = NulSeparated.variables(NulSeparated.split(description));
      known = new Parsed(bytes, Collections.unmodifiableMap(variables));
      if (end <= MAX_REMEMBERED) {
        last = known;
      }
    }
    return known.environment;
  }
}
