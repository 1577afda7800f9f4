package dev.muster.core.controller.job;

import static java.util.Objects.requireNonNull;

import com.google.common.hash.Hashing;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.Program;
import dev.muster.core.controller.count.MemoryBudget;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.controller.queue.UsualLanes;
import dev.muster.core.shared.journal.Encoding;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.SpecCodec;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Lets jobs share their settings, which are all of a spec but its program, name, environment and
 * key. A long queue has few different ones, so each is held once, and is one fact in the journal.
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

  private final Journal journal;
  private final MemoryBudget budget;
  private final Map<Key, Entry> entries = new HashMap<>();
  private final Map<Long, Entry> byNumber = new HashMap<>();
  private long weight;

  /**
   * The last entry for each {@link #lookOf}, by which most jobs find theirs without being encoded.
   */
  private final Map<Integer, Entry> byLook = new HashMap<>();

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
  static final class Entry implements Encoding {
    /** The bytes of heap that a job saves by sharing it. */
    final long saving;

    final UsualLanes lanes = new UsualLanes();

    /** The id of the first job that had it, so that no other settings ever get the same number. */
    final long number;

    private final JobSpec blank;
    private final byte[] bytes;
    private int users;
    private int usersWhenStored;

    private Entry(long number, JobSpec blank, byte[] bytes) {
      this.number = number;
      this.blank = blank;
      this.bytes = bytes;
      this.saving = Weights.SETTINGS + Weights.of(blank) - Weights.of(blank.name());
    }

    @Override
    public byte[] toBytes() {
      return bytes;
    }

    /** An equal spec that shares these settings. */
    JobSpec adopt(JobSpec spec) {
      return Own.of(spec).with(blank);
    }

    void addUser() {
      users++;
    }

    private long weight() {
      return Weights.SETTINGS + bytes.length + saving;
    }
  }

  /** A whole spec, or else the number of its settings and what it has of its own. */
  @SuppressWarnings("ArrayRecordComponent") // Never modified or compared.
  record Stored(byte[] whole, long number, @Nullable Own own) {
    /** A whole spec is behind its length. A length of 0 announces the other form. */
    static final Codec<Stored> CODEC = Codec.fields(Stored::layout);

    static Stored of(JobSpec spec, @Nullable Entry settings) {
      return settings == null
          ? new Stored(Codecs.BARE_JOB_SPEC.toBytes(spec), 0, null)
          : new Stored(NO_BYTES, settings.number, Own.of(spec));
    }

    Optional<Fact> settings() {
      return own == null ? Optional.empty() : Optional.of(Fact.Kind.SETTINGS.of(number));
    }

    /** The settings are those that it names, if any. */
    JobSpec spec(@Nullable Entry settings) {
      return own == null
          ? Codecs.BARE_JOB_SPEC.fromBytes(whole)
          : own.with(requireNonNull(settings).blank);
    }

    private static Stored layout(Fields<Stored> f) {
      byte[] whole = f.field(Codec.BYTES, Stored::whole);
      return whole.length > 0
          ? new Stored(whole, 0, null)
          : new Stored(
              whole, f.int64(Stored::number), f.field(Own.CODEC, it -> requireNonNull(it.own)));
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

  SharedSettings(Journal journal, MemoryBudget budget) {
    this.journal = journal;
    this.budget = budget;
  }

  /** Counts a new job as a user of its settings. A dependency or an array is seldom repeated. */
  @Nullable Entry share(JobId job, JobSpec spec) {
    if (spec.array().isPresent() || !spec.dependency().conditions().isEmpty()) {
      return null;
    }
    Program none = requireNonNull(BLANKS.get(spec.program().kind()));
    JobSpec blank = new Own(none, "", Map.of(), Optional.empty()).with(spec.withoutKey());
    Entry entry = byLook.get(lookOf(blank));
    if (entry == null || !entry.blank.isCopyOf(blank)) {
      entry = findOrAdd(job, blank);
      if (entry == null) {
        return null;
      }
      byLook.put(lookOf(entry.blank), entry);
    }
    // Settings that many jobs have are in several entries, so a repair seldom loses them all with
    // one.
    if (Integer.bitCount(++entry.users) == 1 && entry.users > entry.usersWhenStored) {
      entry.usersWhenStored = entry.users;
      journal.putLive(Fact.Kind.SETTINGS.of(entry.number), entry);
    }
    return entry;
  }

  /** Reads the stored settings, has their users read, and removes those whose users were lost. */
  void restore(Recovered stored, Runnable readUsers) {
    stored.forEach(
        Fact.Kind.SETTINGS,
        Codec.REST,
        (fact, bytes) -> {
          JobSpec blank = Codecs.BARE_JOB_SPEC.fromBytes(bytes);
          journal.restored(fact, add(new Entry(fact.owner(), blank, bytes)));
        });
    readUsers.run();
    List.copyOf(byNumber.values()).forEach(this::removeIfUnused);
  }

  /** Counts a job that is read back as a user of the settings that it names. */
  @Nullable Entry restore(Stored stored) {
    if (stored.own == null) {
      return null;
    }
    Entry entry = requireNonNull(byNumber.get(stored.number), "its settings are missing");
    entry.addUser();
    return entry;
  }

  void release(@Nullable Entry entry) {
    if (entry != null) {
      entry.users--;
      removeIfUnused(entry);
    }
  }

  /** A hash of the settings that jobs most often differ in. */
  private static int lookOf(JobSpec spec) {
    return Objects.hash(
        spec.user(),
        spec.account(),
        spec.partitions(),
        spec.timeLimit(),
        spec.minNodes(),
        spec.tasks(),
        spec.tasksPerNode(),
        spec.cpusPerTask(),
        spec.memoryPerNodeMb(),
        spec.memoryPerCpuMb(),
        spec.resourcesPerNode(),
        spec.directory(),
        spec.priority());
  }

  private @Nullable Entry findOrAdd(JobId job, JobSpec blank) {
    byte[] bytes = Codecs.BARE_JOB_SPEC.toBytes(blank);
    Entry entry = entries.get(new Key(bytes));
    return entry != null || bytes.length > MAX_BYTES || weight >= budget.roomForSettings()
        ? entry
        : add(new Entry(job.value(), blank, bytes));
  }

  private Entry add(Entry entry) {
    entries.put(new Key(entry.bytes), entry);
    byNumber.put(entry.number, entry);
    charge(entry.weight());
    return entry;
  }

  private void removeIfUnused(Entry entry) {
    if (entry.users == 0) {
      entries.remove(new Key(entry.bytes), entry);
      byNumber.remove(entry.number);
      byLook.remove(lookOf(entry.blank), entry);
      journal.remove(Fact.Kind.SETTINGS.of(entry.number));
      charge(-entry.weight());
    }
  }

  private void charge(long bytes) {
    weight += bytes;
    budget.add(MemoryBudget.Use.WAITING, bytes);
  }
}
