package dev.muster.core.shared.protocol;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.muster.api.JobSpec;
import dev.muster.api.Program;
import dev.muster.api.StepSpec;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Union;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Arrays;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Layouts of orders in which what like jobs share can be named by a number: the job's spec, the
 * step's spec, its program and its environment. Each such part is a record, or else an empty record
 * and then whatever a table writes in its place. So these layouts also read plain orders.
 *
 * <p>An instance remembers the last part of each kind, and is for one thread at a time.
 */
public final class SharedParts {
  /** The controller and an agent each remember so many parts, and forget the oldest first. */
  public static final int MAX_PARTS = 1024;

  /** The same for the bytes in those parts. */
  public static final int MAX_BYTES = 16 << 20;

  /** A smaller part is not worth a number. */
  private static final int MIN_BYTES = 128;

  private static final Codec<JobSpec> JOB = Codec.fields(f -> SpecCodec.job(f, true));
  private static final Codec<StepSpec> STEP = Codec.fields(SpecCodec::step);

  private final Writer writer;
  private final Reader reader;
  private final Part<JobSpec> job = new Part<>(JOB);
  private final Part<StepSpec> settings = new Part<>(STEP);
  private final Part<Program> program = new Part<>(SpecCodec.PROGRAM);
  private final Part<Map<String, String>> environment = new Part<>(Codec.MAP);
  private final Codec<JobOutline> outlines =
      JobOutline.codec(new Codec<>(this::writeJob, job::read));
  private final Union<Order> orders =
      Order.codec(outlines.sized(), new Codec<>(this::writeStep, this::readStep));
  private boolean ofArray;
  private @Nullable Joined lastJoined;

  /** The table of a sender. */
  public interface Writer {
    /** Writes what stands for a part. Its bytes come as Latin-1, which keeps their hash code. */
    void write(String part, WireWriter out);
  }

  /** The table of a receiver. */
  public interface Reader {
    /** Reads what stands for a part, and returns the part, or null if it does not have it. */
    @Nullable Known read(WireReader in);
  }

  /** A part in a table, which is decoded once. */
  public static final class Known {
    private final byte[] bytes;
    private @Nullable Codec<?> codec;
    private @Nullable Object value;

    public Known(byte[] bytes) {
      this.bytes = bytes;
    }

    public int size() {
      return bytes.length;
    }
  }

  /** An order names a part that its reader does not have. */
  public static final class Missing extends WireException {
    private static final long serialVersionUID = 1;

    Missing() {
      super("it names a part of a spec that is not known");
    }
  }

  private record Joined(
      StepSpec settings, Program program, Map<String, String> environment, StepSpec whole) {}

  public SharedParts(Writer writer, Reader reader) {
    this.writer = writer;
    this.reader = reader;
  }

  public Union<Order> orders() {
    return orders;
  }

  public Codec<JobOutline> outlines() {
    return outlines;
  }

  private void writeJob(JobSpec spec, WireWriter out) {
    ofArray = spec.array().isPresent();
    job.write(spec, spec.key().isEmpty() || ofArray, out);
  }

  private void writeStep(StepSpec spec, WireWriter out) {
    StepSpec.Builder rest = spec.toBuilder().name(spec.name()).output(spec.output());
    settings.write(
        rest.program(Program.none()).removeVariables().build(),
        spec.key().isEmpty(),
        out.putInt(0));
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

  /** One kind of part. */
  private final class Part<T> {
    private final Codec<T> codec;
    private @Nullable T lastWritten;
    private String lastBytes = "";
    private byte[] lastPlain = {};
    private @Nullable T lastRead;

    Part(Codec<T> codec) {
      this.codec = codec;
    }

    @SuppressWarnings("ReferenceEquality") // It only saves encoding the same object again.
    void write(T value, boolean worthSharing, WireWriter out) {
      if (!worthSharing) {
        out.putBytes(codec.toBytes(value));
        return;
      }
      if (value != lastWritten) {
        lastWritten = value;
        lastBytes = new String(codec.toBytes(value), ISO_8859_1);
      }
      if (lastBytes.length() < MIN_BYTES) {
        out.putBytes(lastBytes.getBytes(ISO_8859_1));
      } else {
        writer.write(lastBytes, out.putInt(0));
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
      Known known = reader.read(in);
      if (known == null) {
        throw new Missing();
      }
      if (known.value == null || known.codec != codec) {
        known.value = codec.fromBytes(known.bytes);
        known.codec = codec;
      }
      return (T) known.value;
    }
  }
}
