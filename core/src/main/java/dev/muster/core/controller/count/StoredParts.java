package dev.muster.core.controller.count;

import dev.muster.api.JobSpec;
import dev.muster.api.spi.PartRecord;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Seal;
import dev.muster.core.shared.protocol.SpecPart;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/**
 * Decides what the store's table of parts has, and until when. A part is in use while a stowed job
 * has it. After that it expires like the last record of the archive that may name it. Only the
 * stowed jobs' own facts record this, so a restart counts the users anew and reads no part.
 */
public final class StoredParts {
  /** A last use is dated ahead by so much, which spares the jobs that end meanwhile a write. */
  private static final Duration AHEAD = Duration.ofMinutes(10);

  private final PartRefs inUse = new PartRefs();
  private final Journal journal;
  private final PartPool pool;

  public StoredParts(Journal journal, PartPool pool) {
    this.journal = journal;
    this.pool = pool;
  }

  public static List<PartRef> referencesIn(JobSpec whole) {
    return SpecPart.of(whole).stream().map(PartRef::to).toList();
  }

  /** Counts a new job as a user of its spec's parts, and stores those that had none. */
  public List<PartRef> hold(JobSpec whole) {
    List<PartRef> held = new ArrayList<>(2);
    for (SpecPart part : SpecPart.of(whole)) {
      PartRef ref = addUser(PartRef.to(part));
      if (ref.users == 1) {
        journal.change(recordOf(part, PartRecord.IN_USE));
      }
      held.add(ref);
    }
    return List.copyOf(held);
  }

  /** Counts a stored job as a user. */
  public List<PartRef> restore(List<PartRef> parts) {
    return parts.size() == 1
        ? List.of(addUser(parts.get(0)))
        : parts.stream().map(this::addUser).toList();
  }

  /** A job no longer needs the parts that it was given by {@link #hold} or {@link #restore}. */
  public void release(List<PartRef> parts, Instant now) {
    Instant lastUse = now.plus(AHEAD);
    for (PartRef ref : parts) {
      pool.noteKept(ref.id(), lastUse);
      if (--ref.users == 0) {
        inUse.remove(ref);
        journal.change(PartRecord.ofLastUse(ref.id(), lastUse));
      }
    }
  }

  /**
   * Returns the parts that an ended job's record in the archive is to name, which the store keeps
   * as long as the record. A part that is the job's alone is cheaper to keep within the record.
   */
  public List<PartRef> keepForArchive(JobSpec whole, Instant ended, Instant now) {
    if (journal.parts().isEmpty()) {
      return List.of();
    }
    List<PartRef> named = new ArrayList<>(0);
    for (SpecPart part : SpecPart.of(whole)) {
      PartRef ref = PartRef.to(part);
      Instant kept = inUse.get(ref) != null ? PartRecord.IN_USE : pool.keptUntil(part);
      if (kept == null && !pool.isShared(part)) {
        continue;
      } else if (kept == null || kept.isBefore(ended)) {
        Instant lastUse = (now.isAfter(ended) ? now : ended).plus(AHEAD);
        journal.archive(recordOf(part, lastUse));
        pool.noteKept(part.id(), lastUse);
      }
      named.add(ref);
    }
    return named;
  }

  private static PartRecord recordOf(SpecPart part, Instant lastUse) {
    return PartRecord.of(part.id(), lastUse, Seal.seal(SpecPart.WITH_ID, part));
  }

  private PartRef addUser(PartRef part) {
    PartRef ref = inUse.get(part);
    if (ref == null) {
      ref = part;
      inUse.add(ref);
    }
    ref.users++;
    return ref;
  }
}
