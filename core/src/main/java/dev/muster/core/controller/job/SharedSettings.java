package dev.muster.core.controller.job;

import static java.util.Objects.requireNonNull;

import com.google.common.hash.Hashing;
import dev.muster.api.JobSpec;
import dev.muster.api.Program;
import dev.muster.core.controller.count.MemoryBudget;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.controller.queue.UsualLanes;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.SpecCodec;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Lets jobs share their settings, which are all of a spec but its program, name, environment and
 * key. A long queue has few different ones, so each is held once and read once in a restart.
 *
 * <p>Settings are told apart by their stored bytes, so only a controller with a store shares them.
 * Those that the table has no room for stay with their job.
 */
final class SharedSettings {
  private static final int MAX_BYTES = 4096;
  private static final byte[] NO_BYTES = {};

  /** Some defaults depend on the kind of program, so that counts as a setting. */
  private static final Map<Program.Kind, Program> BLANKS =
      Map.of(
          Program.Kind.NONE, Program.none(),
          Program.Kind.COMMAND, Program.command("-", List.of()),
          Program.Kind.SCRIPT, Program.script(new byte[] {'#', '!'}, List.of()),
          Program.Kind.FUNCTION, Program.function("-", NO_BYTES));

  private final MemoryBudget budget;
  private final Map<Key, Entry> entries = new HashMap<>();
  private long weight;

  /** The order keeps a table quick even if someone makes the hashes collide. */
  private static final class Key implements Comparable<Key> {
    private final byte[] bytes;

    Key(byte[] bytes) {
      this.bytes = bytes;
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Key key && Arrays.equals(key.bytes, bytes);
    }

    @Override
    public int hashCode() {
      return Hashing.farmHashFingerprint64().hashBytes(bytes).asInt();
    }

    @Override
    public int compareTo(Key other) {
      return Arrays.compare(bytes, other.bytes);
    }
  }

  /** One set of settings, as a spec with blanks and as its bytes. */
  static final class Entry {
    /** The bytes of heap that a job saves by sharing it. */
    final long saving;

    final UsualLanes lanes = new UsualLanes();

    private final JobSpec blank;
    private final byte[] bytes;
    private int users;

    private Entry(JobSpec blank, byte[] bytes) {
      this.blank = blank;
      this.bytes = bytes;
      this.saving = Weights.SETTINGS + Weights.of(blank) - Weights.of(blank.name());
    }

    /** An equal spec that shares these settings. */
    JobSpec adopt(JobSpec spec) {
      return Own.of(spec).with(blank);
    }

    private long weight() {
      return Weights.SETTINGS + bytes.length + saving;
    }
  }

  /** A spec, and the settings that it is counted as a user of, if any. */
  record Spec(JobSpec value, @Nullable Entry settings) {}

  /** The bytes are those of a whole spec if it has nothing apart from them. */
  @SuppressWarnings("ArrayRecordComponent") // Never modified or compared.
  record Stored(byte[] bytes, @Nullable Own own) {
    /** A whole spec is behind its length. A length of 0 announces the other form. */
    static final Codec<Stored> CODEC = Codec.fields(Stored::layout);

    static Stored of(JobSpec spec, @Nullable Entry settings) {
      return settings == null
          ? new Stored(Codecs.BARE_JOB_SPEC.toBytes(spec), null)
          : new Stored(settings.bytes, Own.of(spec));
    }

    private static Stored layout(Fields<Stored> f) {
      byte[] whole = f.field(Codec.BYTES, it -> it.own == null ? it.bytes : NO_BYTES);
      return whole.length > 0
          ? new Stored(whole, null)
          : new Stored(
              f.field(Codec.BYTES, Stored::bytes),
              f.field(Own.CODEC, it -> requireNonNull(it.own)));
    }
  }

  private record Own(
      Program program, String name, Map<String, String> environment, Optional<String> key) {
    static final Codec<Own> CODEC =
        Codec.record(
            f ->
                new Own(
                    f.field(SpecCodec.PROGRAM, Own::program),
                    f.text(Own::name),
                    f.field(Codec.MAP, Own::environment),
                    f.optional(Codec.TEXT, Own::key)));

    static Own of(JobSpec spec) {
      return new Own(spec.program(), spec.name(), spec.environment(), spec.key());
    }

    JobSpec with(JobSpec blank) {
      JobSpec spec = blank.withProgram(program).withName(name).withEnvironment(environment);
      return key.isPresent() ? spec.withKey(key.get()) : spec;
    }
  }

  SharedSettings(MemoryBudget budget) {
    this.budget = budget;
  }

  /** Counts a new job as a user of its settings. A dependency or an array is seldom repeated. */
  @Nullable Entry share(JobSpec spec) {
    if (spec.array().isPresent() || !spec.dependency().conditions().isEmpty()) {
      return null;
    }
    Program none = requireNonNull(BLANKS.get(spec.program().kind()));
    JobSpec blank = new Own(none, "", Map.of(), Optional.empty()).with(spec.withoutKey());
    return use(Codecs.BARE_JOB_SPEC.toBytes(blank), blank);
  }

  /** The same for a job that is read back. */
  Spec restore(Stored stored) {
    Entry entry = stored.own == null ? null : use(stored.bytes, null);
    JobSpec settings = entry != null ? entry.blank : Codecs.BARE_JOB_SPEC.fromBytes(stored.bytes);
    return new Spec(stored.own == null ? settings : stored.own.with(settings), entry);
  }

  void release(@Nullable Entry entry) {
    if (entry != null && --entry.users == 0) {
      entries.remove(new Key(entry.bytes));
      charge(-entry.weight());
    }
  }

  private @Nullable Entry use(byte[] bytes, @Nullable JobSpec blank) {
    Key key = new Key(bytes);
    Entry entry = entries.get(key);
    if (entry == null) {
      if (bytes.length > MAX_BYTES || weight >= budget.roomForSettings()) {
        return null;
      }
      entry = new Entry(blank != null ? blank : Codecs.BARE_JOB_SPEC.fromBytes(bytes), bytes);
      entries.put(key, entry);
      charge(entry.weight());
    }
    entry.users++;
    return entry;
  }

  private void charge(long bytes) {
    weight += bytes;
    budget.add(MemoryBudget.Use.WAITING, bytes);
  }
}
