package dev.muster.core.controller.count;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import dev.muster.api.WorkSpec;
import dev.muster.core.controller.count.MemoryBudget.Use;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.protocol.SpecPart;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Holds, charges and stores each {@link SpecPart} once, for as long as a job or step has it. Its
 * fact is committed with the first that refers to it, and removed with its last user's.
 */
public final class PartPool {
  private static final Use[] USES = Use.values();

  private final Journal journal;
  private final MemoryBudget budget;

  /** A tree, since a hash table of a million would stop the loop to grow. */
  private final Map<UUID, Entry> entries = new TreeMap<>();

  /** The same while their stored users are read, when no loop waits. */
  private Map<UUID, Entry> restoring = Map.of();

  /** The weight of the parts that jobs have which wait for their first attempt. */
  private long waitingWeight;

  /** The environment that was last looked for. One job's is wanted several times in a row. */
  private @Nullable Entry recent;

  @SuppressWarnings("EnumOrdinal") // It only indexes an array.
  private static final class Entry {
    final SpecPart part;
    final long weight;
    final boolean isProgram;
    final List<Entry> alone = List.of(this);

    /** How many users it has for each use, and in all. */
    final int[] users = new int[USES.length];

    int allUsers;

    boolean stored;

    /** The last use that the store's table of parts has for it at the least, if that is known. */
    @Nullable Instant keptUntil;

    Entry(SpecPart part) {
      this.weight = Weights.of(part);
      this.part = part;
      this.isProgram = part.environment().isEmpty();
    }

    /** A part counts as ended only if all its users have, since only then can it be evicted. */
    Use use() {
      for (Use use : USES) {
        if (users[use.ordinal()] > 0) {
          return use;
        }
      }
      return Use.ENDED;
    }

    void count(@Nullable Use use, int change) {
      if (use != null) {
        users[use.ordinal()] += change;
        allUsers += change;
        checkState(
            users[use.ordinal()] >= 0, "part %s has lost a user that it never had", part.id());
      }
    }
  }

  public PartPool(Journal journal, MemoryBudget budget) {
    this.journal = journal;
    this.budget = budget;
  }

  public static Fact fact(UUID id) {
    return Fact.Kind.SPEC_PART.of(id.getMostSignificantBits(), id.getLeastSignificantBits());
  }

  /** An equal spec, whose parts are those that are held already. */
  public <S extends WorkSpec> S intern(S spec) {
    List<Entry> found = entriesOf(spec);
    return found.isEmpty() || isRecent(spec) ? spec : SpecPart.insert(partsOf(found), spec);
  }

  /** What the spec's parts would add to the weight of unfinished work. */
  public long addedWeight(WorkSpec spec) {
    long sum = 0;
    for (Entry entry : entriesOf(spec)) {
      sum += entry.use() == Use.ENDED ? entry.weight : 0;
    }
    return sum;
  }

  /** Counts a user of an interned spec for another use. It comes from null, and leaves to null. */
  public void move(WorkSpec spec, @Nullable Use from, @Nullable Use to) {
    for (Entry entry : entriesOf(spec)) {
      if (entry.allUsers == 0) {
        entries.put(entry.part.id(), entry);
      }
      move(entry, from, to);
    }
  }

  private void move(Entry entry, @Nullable Use from, @Nullable Use to) {
    charge(entry, -entry.weight);
    entry.count(from, -1);
    entry.count(to, 1);
    charge(entry, entry.weight);
    removeIfUnused(entry);
  }

  /**
   * Counts a waiting job as a user of the stored parts that it names. Returns whether one is its
   * program.
   */
  public boolean restoreWaitingUser(List<UUID> ids) {
    boolean hasProgram = false;
    for (UUID id : ids) {
      Entry entry = named(id);
      move(entry, null, Use.WAITING);
      hasProgram |= entry.isProgram;
    }
    return hasProgram;
  }

  private Entry named(UUID id) {
    Entry entry = restoring.get(id);
    return requireNonNull(
        entry != null ? entry : entries.get(id), "its environment, script or input is missing");
  }

  private void charge(Entry entry, long weight) {
    if (entry.allUsers > 0) {
      budget.add(entry.use(), weight);
      waitingWeight += entry.use() == Use.WAITING ? weight : 0;
    }
  }

  public long waitingWeight() {
    return waitingWeight;
  }

  /** The part with this id, or null if no job or step in memory has it. */
  public @Nullable SpecPart get(UUID id) {
    Entry entry = entries.get(id);
    return entry == null ? null : entry.part;
  }

  boolean isShared(SpecPart part) {
    return find(part).allUsers > 1;
  }

  @Nullable Instant keptUntil(SpecPart part) {
    return find(part).keptUntil;
  }

  void noteKept(UUID id, Instant until) {
    Entry entry = entries.get(id);
    if (entry != null) {
      entry.keptUntil = until;
    }
  }

  /** Stores the parts of a spec that has a user, unless they are stored, and returns them. */
  public List<SpecPart> store(WorkSpec spec) {
    List<Entry> found = entriesOf(spec);
    for (Entry entry : found) {
      if (!entry.stored) {
        entry.stored = true;
        journal.putLive(fact(entry.part.id()), () -> SpecPart.CODEC.toBytes(entry.part));
      }
    }
    return partsOf(found);
  }

  /** Reads the stored parts, has their users read, and removes those whose users were lost. */
  public void restore(Recovered stored, Runnable readUsers) {
    stored.forEach(
        Fact.Kind.SPEC_PART,
        SpecPart.CODEC,
        (fact, part) -> {
          entries.computeIfAbsent(part.id(), id -> new Entry(part)).stored = true;
          journal.restored(fact, () -> SpecPart.CODEC.toBytes(part));
        });
    restoring = new HashMap<>(entries);
    readUsers.run();
    restoring = Map.of();
    List.copyOf(entries.values()).forEach(this::removeIfUnused);
  }

  /** Gives a stored spec the parts that it names, and interns any that it has itself. */
  public <S extends WorkSpec> S resolve(S spec, List<UUID> ids) {
    S whole = intern(spec);
    for (UUID id : ids) {
      Entry entry = named(id);
      note(entry);
      whole = SpecPart.insert(List.of(entry.part), whole);
    }
    return whole;
  }

  /** Those that the pool lacks are new, and not in it. */
  private List<Entry> entriesOf(WorkSpec spec) {
    if (isRecent(spec)) {
      return requireNonNull(recent).alone;
    }
    List<SpecPart> parts = SpecPart.of(spec);
    return switch (parts.size()) {
      case 0 -> List.of();
      case 1 -> find(parts.get(0)).alone;
      default -> List.of(find(parts.get(0)), find(parts.get(1)));
    };
  }

  private static List<SpecPart> partsOf(List<Entry> found) {
    return found.size() == 1 ? List.of(found.get(0).part) : Lists.transform(found, it -> it.part);
  }

  /** Whether the spec's only part is the very object that was last looked for. */
  @SuppressWarnings("ReferenceEquality") // That is what makes it quick.
  private boolean isRecent(WorkSpec spec) {
    return recent != null
        && !spec.isAbridged()
        && spec.environment() == recent.part.environment()
        && !SpecPart.isWorthSharing(spec.program());
  }

  private void note(Entry pooled) {
    recent = pooled.part.environment().isEmpty() ? recent : pooled;
  }

  private Entry find(SpecPart part) {
    Entry entry = entries.get(part.id());
    if (entry == null) {
      return new Entry(part);
    }
    note(entry);
    return entry;
  }

  private void removeIfUnused(Entry entry) {
    if (entry.allUsers == 0) {
      recent = recent == entry ? null : recent;
      entries.remove(entry.part.id());
      journal.remove(fact(entry.part.id()));
    }
  }
}
