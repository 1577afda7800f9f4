package dev.muster.core.shared.protocol;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.collect.MapMaker;
import dev.muster.api.JobSpec;
import dev.muster.api.Program;
import dev.muster.api.StepSpec;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Union;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A table of what like jobs share, and the layouts of orders that name those parts by number: the
 * job's spec, the step's spec, its program and its environment. The controller writes orders with
 * one, and an agent reads them with one and stores them with another. It is for one thread at a
 * time.
 *
 * <p>Each part is a record, or else an empty record, its number, and perhaps its content. So these
 * layouts also read plain orders.
 */
public final class SharedParts {
  /** A table remembers so many parts, and forgets the oldest first. */
  public static final int MAX_PARTS = 1024;

  /** The same for the bytes in those parts. */
  public static final int MAX_BYTES = 16 << 20;

  /** A smaller part is not worth a number. */
  private static final int MIN_BYTES = 128;

  /** A smaller part costs less to encode again than to look up. */
  private static final int BULKY_BYTES = 2048;

  private static final Codec<JobSpec> JOB = Codec.fields(f -> SpecCodec.job(f, true));
  private static final Codec<StepSpec> STEP = Codec.fields(SpecCodec::step);

  /** Specs share a map only if a builder has checked it. */
  private static final Codec<Map<String, String>> ENVIRONMENT =
      Codec.MAP.as(
          same -> same,
          read -> StepSpec.of(Program.none()).environment(read).build().environment());

  private final Predicate<Part> named;
  private final NavigableMap<Long, Part> byNumber = new TreeMap<>();
  private final Map<String, Part> byContent = new HashMap<>();

  /** The contents of bulky values, by identity, for jobs of several kinds that take turns. */
  private final Map<Object, String> encoded = new MapMaker().weakKeys().weakValues().makeMap();

  private final Slot<JobSpec> job = new Slot<>(JOB);
  private final Slot<StepSpec> settings = new Slot<>(STEP);
  private final Slot<Program> program = new Slot<>(SpecCodec.PROGRAM);
  private final Slot<Map<String, String>> environment = new Slot<>(ENVIRONMENT);
  private final Codec<JobOutline> outlines =
      JobOutline.codec(new Codec<>(this::writeJob, job::read));
  private final Union<Order> orders =
      Order.codec(outlines.sized(), new Codec<>(this::writeStep, this::readStep));
  private final Codec<Optional<Order>> knownOrders = orders.ifKnown();
  private long lastNumber;
  private long bytes;
  private boolean ofArray;
  private @Nullable Joined lastJoined;

  /** A part in the table, which is decoded once. */
  public static final class Part {
    public final long number;

    /** The nodes that were sent it. */
    final BitSet holders = new BitSet(0);

    /** Its bytes as Latin-1, which keeps their hash code. */
    private final String content;

    private @Nullable Codec<?> codec;
    private @Nullable Object value;

    private Part(long number, String content) {
      this.number = number;
      this.content = content;
    }

    public byte[] bytes() {
      return content.getBytes(ISO_8859_1);
    }
  }

  private static final class Missing extends WireException {
    private static final long serialVersionUID = 1;

    Missing() {
      super("it names a part of a spec that is not known");
    }
  }

  private record Joined(
      StepSpec settings, Program program, Map<String, String> environment, StepSpec whole) {}

  /**
   * {@code named} hears of each part that is written or read, and says if its content is to follow.
   */
  public SharedParts(Predicate<Part> named) {
    this.named = named;
  }

  /** A table that only reads. */
  public SharedParts() {
    this(part -> false);
  }

  public Union<Order> orders() {
    return orders;
  }

  public Codec<JobOutline> outlines() {
    return outlines;
  }

  /** Empty for an order of a later version, or one that has to come again with all its parts. */
  public Optional<Order> read(WireReader body) {
    try {
      return knownOrders.read(body);
    } catch (Missing e) {
      return Optional.empty();
    }
  }

  public Optional<Order> read(byte[] body) {
    return read(new WireReader(body));
  }

  /** Adds a part that has a number already. The table's limits apply from the next that is sent. */
  public Part add(long number, byte[] content) {
    return add(number, new String(content, ISO_8859_1));
  }

  public void remove(@Nullable Part part) {
    if (part != null && byNumber.remove(part.number, part)) {
      byContent.remove(part.content, part);
      bytes -= part.content.length();
    }
  }

  Collection<Part> all() {
    return byNumber.values();
  }

  private Part add(long number, String content) {
    remove(byNumber.get(number));
    Part part = new Part(number, content);
    byNumber.put(number, part);
    byContent.put(content, part);
    bytes += content.length();
    lastNumber = Math.max(lastNumber, number);
    return part;
  }

  private Part makeRoomFor(Part added) {
    while (byNumber.size() > MAX_PARTS || bytes > MAX_BYTES) {
      remove(byNumber.firstEntry().getValue());
    }
    return added;
  }

  /** Returns the table's own copy of the content, which it finds again with no comparison. */
  private String writePart(String content, WireWriter out) {
    Part known = byContent.get(content);
    Part part = known != null ? known : makeRoomFor(add(lastNumber + 1, content));
    boolean inFull = named.test(part);
    out.putLong(part.number).putBoolean(inFull);
    if (inFull) {
      out.putBytes(part.bytes());
    }
    return part.content;
  }

  private Part readPart(WireReader in) {
    long number = in.getLong();
    Part part = in.getBoolean() ? makeRoomFor(add(number, in.getBytes())) : byNumber.get(number);
    if (part == null) {
      throw new Missing();
    }
    var unused = named.test(part);
    return part;
  }

  private void writeJob(JobSpec spec, WireWriter out) {
    ofArray = spec.array().isPresent();
    job.write(spec, spec.key().isEmpty() || ofArray, out);
  }

  @SuppressWarnings("ReferenceEquality") // It only saves splitting the same object again.
  private void writeStep(StepSpec spec, WireWriter out) {
    if (lastJoined == null || lastJoined.whole != spec) {
      StepSpec.Builder rest = spec.toBuilder().name(spec.name()).output(spec.output());
      rest.program(Program.none()).removeVariables();
      lastJoined = new Joined(rest.build(), spec.program(), spec.environment(), spec);
    }
    settings.write(lastJoined.settings, spec.key().isEmpty(), out.putInt(0));
    // A function's input, like a spec with a key, is seldom sent twice and would crowd out others.
    program.write(spec.program(), spec.program().kind() != Program.Kind.FUNCTION || ofArray, out);
    environment.write(spec.environment(), true, out);
  }

  /** Like jobs get the very same spec. */
  @SuppressWarnings("ReferenceEquality") // A table gives the same object for the same part.
  private StepSpec readStep(WireReader in) {
    WireReader plain = in.getRecord();
    if (plain.hasMore()) {
      return STEP.read(plain);
    }
    StepSpec rest = settings.read(in);
    Program run = program.read(in);
    Map<String, String> variables = environment.read(in);
    Joined last = lastJoined;
    if (last == null
        || last.settings != rest
        || last.program != run
        || last.environment != variables) {
      last =
          new Joined(
              rest, run, variables, rest.toBuilder().program(run).environment(variables).build());
      lastJoined = last;
    }
    return last.whole;
  }

  /** The place of one kind of part in an order. It remembers the last that was there. */
  private final class Slot<T> {
    private final Codec<T> codec;
    private @Nullable T lastWritten;
    private String lastBytes = "";
    private @Nullable T lastUnshared;
    private byte[] lastUnsharedBytes = {};
    private byte[] lastPlain = {};
    private @Nullable T lastRead;

    Slot(Codec<T> codec) {
      this.codec = codec;
    }

    @SuppressWarnings("ReferenceEquality") // It only saves encoding the same object again.
    void write(T value, boolean worthSharing, WireWriter out) {
      if (!worthSharing) {
        lastUnsharedBytes = value == lastUnshared ? lastUnsharedBytes : codec.toBytes(value);
        lastUnshared = value;
        out.putBytes(lastUnsharedBytes);
        return;
      }
      String known = value == lastWritten ? lastBytes : encoded.get(value);
      lastWritten = value;
      lastBytes = known != null ? known : new String(codec.toBytes(value), ISO_8859_1);
      if (lastBytes.length() < MIN_BYTES) {
        out.putBytes(lastBytes.getBytes(ISO_8859_1));
        return;
      }
      lastBytes = writePart(lastBytes, out.putInt(0));
      if (known == null && lastBytes.length() >= BULKY_BYTES) {
        encoded.put(value, lastBytes);
      }
    }

    @SuppressWarnings("unchecked") // The value was read by this codec.
    T read(WireReader in) {
      byte[] plain = in.getBytes();
      if (plain.length > 0) {
        if (lastRead == null || !Arrays.equals(plain, lastPlain)) {
          lastRead = codec.fromBytes(plain);
          lastPlain = plain;
        }
        return lastRead;
      }
      Part known = readPart(in);
      if (known.value == null || known.codec != codec) {
        known.value = codec.fromBytes(known.bytes());
        known.codec = codec;
      }
      return (T) known.value;
    }
  }
}
