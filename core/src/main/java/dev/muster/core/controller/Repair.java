package dev.muster.core.controller;

import com.google.common.collect.Sets;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Revocation;
import dev.muster.api.spi.ArchiveRecord;
import dev.muster.api.spi.Clock;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.PartRecord;
import dev.muster.api.spi.Power;
import dev.muster.api.spi.PowerRequest;
import dev.muster.api.spi.StateStore;
import dev.muster.api.spi.Transport;
import dev.muster.core.controller.archive.ArchivedJob;
import dev.muster.core.controller.archive.PartReader;
import dev.muster.core.controller.count.PartPool;
import dev.muster.core.controller.count.PartRef;
import dev.muster.core.controller.job.JobFacts;
import dev.muster.core.controller.queue.Policies;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.JournalCopy;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.journal.Seal;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import dev.muster.spi.features.FeatureRules;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Makes a state that a controller can start on out of the facts that a damaged store still has. */
public final class Repair {
  private static final int MAX_REPORTED = 1000;

  /** Lost entries may have given out job ids and event cursors, which must not be used again. */
  private static final long NUMBERS_SKIPPED = 1_000_000;

  private final Clock clock;
  private final JournalCopy copy;
  private final NavigableMap<Fact, byte[]> facts = new TreeMap<>();
  private final List<String> losses = new ArrayList<>();

  // The rows that were copied from the table of parts.
  private final Set<UUID> partsInUse = new LinkedHashSet<>();
  private final Set<UUID> releasedParts = new HashSet<>();

  private long lastEntry;
  private long lastJob;

  // The archive's jobs for which the new store has no place, or none for their parts.
  private long jobsNotArchived;
  private long jobsAbridged;

  private Repair(Clock clock, JournalCopy copy) {
    this.clock = clock;
    this.copy = copy;
  }

  public static List<String> copy(StateStore damaged, StateStore empty, Clock clock)
      throws IOException {
    Repair repair = new Repair(clock, JournalCopy.into(empty));
    damaged.salvage(repair.new Finds());
    repair.reportArchive();
    repair.dropFragments();
    while (repair.dropOneUnusable()) {}
    repair.raiseCounters();
    repair.reconcileParts();
    repair.copy.finish(repair.facts);
    return List.copyOf(repair.losses);
  }

  private final class Finds implements StateStore.Salvage {
    @Override
    public void entry(JournalEntry entry) throws IOException {
      if (lastEntry != 0 && entry.sequence() != lastEntry + 1) {
        lost(
            "The journal lacks what lay between entries " + lastEntry + " and " + entry.sequence());
      }
      lastEntry = entry.sequence();
      JournalCopy.replay(entry, facts)
          .ifPresent(why -> lost("Journal entry " + lastEntry + " is lost: " + why));
    }

    @Override
    public void record(ArchiveRecord record) throws IOException {
      lastJob = Math.max(lastJob, record.job().value());
      try {
        var unused = Seal.open(Codec.REST, record.bytes());
      } catch (WireException e) {
        lost("A record of job " + record.job() + " in the archive is lost: " + e.getMessage());
        return;
      }
      if (!copy.archive(record)) {
        jobsNotArchived += record.step().isEmpty() ? 1 : 0;
      } else if (!copy.hasParts() && namesParts(record)) {
        jobsAbridged++;
      }
      if (record.step().isEmpty()) {
        forget(record.job().value()); // The entry that removed it from the journal may be lost.
      }
    }

    @Override
    public void part(PartRecord part) throws IOException {
      try {
        var unused = PartReader.decode(part.id(), part.bytes().orElseThrow());
      } catch (WireException e) {
        lost("The environment, script or input " + part.id() + " is lost: " + e.getMessage());
        return;
      }
      if (copy.change(part)) {
        (part.lastUse().equals(PartRecord.IN_USE) ? partsInUse : releasedParts).add(part.id());
      }
    }

    @Override
    public void lost(String what) {
      report(what);
    }
  }

  private static boolean namesParts(ArchiveRecord record) {
    try {
      return record.step().isEmpty() && !ArchivedJob.of(record).parts().isEmpty();
    } catch (WireException e) {
      return false; // The queries that meet it say what is wrong with it.
    }
  }

  private void reportArchive() {
    if (jobsNotArchived > 0) {
      report("The new store has no archive, and so lacks " + Text.count(jobsNotArchived, "job"));
    }
    if (jobsAbridged > 0) {
      report(
          "The new store has no table of parts, and so lacks the environment, script or input of "
              + Text.count(jobsAbridged, "archived job"));
    }
  }

  private void report(String loss) {
    if (losses.size() <= MAX_REPORTED) {
      losses.add(losses.size() == MAX_REPORTED ? "There are more losses." : loss + ".");
    }
  }

  /** Removes the facts of a job, or of a node if the owner is negative. */
  private void forget(long owner) {
    for (Fact.Kind kind : Fact.Kind.values()) {
      Fact first = kind.of(kind.isOfNode() ? -owner : owner, Long.MIN_VALUE);
      if (first.subject() == owner) {
        facts.subMap(first, true, kind.of(first.owner(), Long.MAX_VALUE), true).clear();
      }
    }
  }

  private void dropFragments() {
    for (long owner : facts.keySet().stream().mapToLong(Fact::subject).distinct().toArray()) {
      lastJob = Math.max(lastJob, owner);
      if (owner != 0 && !hasState(owner)) {
        drop(owner, "its state is missing");
      } else if (lacksParts(facts.get(Fact.Kind.JOB_SPEC.of(owner)))) {
        drop(owner, "its environment, script or input is missing");
      } else if (lacksSettings(facts.get(Fact.Kind.JOB_SPEC.of(owner)))) {
        drop(owner, "the settings that it shares with other jobs are missing");
      }
    }
    if (!facts.containsKey(StoredConfig.IN_FORCE)) {
      facts.remove(StoredConfig.AT_START);
    }
  }

  private boolean hasState(long owner) {
    if (owner < 0) {
      return facts.containsKey(Fact.Kind.NODE.of(-owner));
    }
    byte[] submission = facts.get(Fact.Kind.JOB_SPEC.of(owner));
    try {
      return facts.containsKey(Fact.Kind.JOB.of(owner))
          || (submission != null && JobFacts.standsAlone(submission));
    } catch (WireException e) {
      return false;
    }
  }

  /** A lost part may take many jobs with it, too many to find by one trial start for each. */
  private boolean lacksParts(byte @Nullable [] submission) {
    try {
      return submission != null
          && !(JobFacts.partsOf(submission).stream()
                  .map(PartPool::fact)
                  .allMatch(facts::containsKey)
              && JobFacts.stowedPartsOf(submission).stream()
                  .map(PartRef::id)
                  .allMatch(id -> partsInUse.contains(id) || releasedParts.contains(id)));
    } catch (WireException e) {
      return false; // The trial start says what is wrong with it.
    }
  }

  private boolean lacksSettings(byte @Nullable [] submission) {
    try {
      return submission != null
          && !JobFacts.settingsOf(submission).map(facts::containsKey).orElse(true);
    } catch (WireException e) {
      return false;
    }
  }

  private void drop(long owner, String why) {
    forget(owner);
    report((owner > 0 ? "Job " + owner : "A node") + " is lost: " + why);
  }

  /** Only a controller knows what it can start on, so this builds one that never runs. */
  private boolean dropOneUnusable() throws IOException {
    // A share that no job will ever end would hold its node's CPUs for good.
    facts
        .entrySet()
        .removeIf(
            fact ->
                fact.getKey().kind() == Fact.Kind.SHARE
                    && !facts.containsKey(
                        Fact.Kind.JOB.of(Codecs.JOB_ID.fromBytes(fact.getValue()).value())));
    Unplugged nothing = new Unplugged();
    try {
      var unused =
          new ControllerSupervisor(
              name ->
                  new Machine(new Loop(name, clock, nothing), nothing, nothing, nothing, nothing),
              nothing,
              new ControllerSetup(
                  ClusterConfig.defaults(),
                  List.of(),
                  0,
                  false,
                  1,
                  Long.MAX_VALUE,
                  FeatureRules.none(),
                  new Policies(List.of()),
                  null,
                  Map.of(),
                  nothing,
                  JournalCopy.inMemory(facts),
                  null,
                  () -> {}),
              () -> {});
      return false;
    } catch (Recovered.Unusable e) {
      if (e.subject() == 0) {
        throw new IOException("the store is beyond repair: " + e.getMessage(), e);
      }
      drop(e.subject(), String.valueOf(e.getMessage()));
      return true;
    }
  }

  /** Lost entries leave parts that no job has, and jobs whose parts were released. */
  private void reconcileParts() throws IOException {
    Set<UUID> needed = new LinkedHashSet<>();
    facts.forEach(
        (fact, value) -> {
          if (fact.kind() == Fact.Kind.JOB_SPEC) {
            JobFacts.stowedPartsOf(value).forEach(part -> needed.add(part.id()));
          }
        });
    for (UUID id : Sets.difference(partsInUse, needed)) {
      copy.change(PartRecord.ofLastUse(id, clock.wall()));
    }
    for (UUID id : Sets.difference(needed, partsInUse)) {
      copy.change(PartRecord.ofLastUse(id, PartRecord.IN_USE));
    }
  }

  private void raiseCounters() {
    byte[] stored = facts.get(Counters.FACT);
    Counters old = stored == null ? Counters.FIRST_START : Counters.CODEC.fromBytes(stored);
    long skipped = losses.isEmpty() ? 0 : NUMBERS_SKIPPED;
    Counters raised =
        new Counters(
            old.epoch(),
            old.highestId(),
            Math.max(old.lastJob(), lastJob) + skipped,
            old.lastEvent() + skipped,
            old.configVersion());
    facts.put(Counters.FACT, Counters.CODEC.toBytes(raised));
  }

  private static final class Unplugged implements Executor, Transport, Power {
    @Override
    public void execute(Runnable task) {}

    @Override
    public void open(Receiver receiver) {}

    @Override
    public boolean send(Packet packet) {
      return false;
    }

    @Override
    public boolean revoke(List<Revocation> all) {
      return true;
    }

    @Override
    public void close() {}

    @Override
    public CompletionStage<?> suspend(PowerRequest request) {
      return new CompletableFuture<>();
    }

    @Override
    public CompletionStage<?> resume(PowerRequest request) {
      return new CompletableFuture<>();
    }
  }
}
