package dev.muster.testkit;

import static dev.muster.testkit.JournalWriter.entries;
import static dev.muster.testkit.JournalWriter.entry;

import dev.muster.api.spi.ArchiveRecord;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.StateStore;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/**
 * What Muster relies on in a {@link StateStore}. If it has an archive, extend {@link
 * JobArchiveContract} too. No check can show that an entry would survive a power cut.
 *
 * <p><b>What it calls.</b> It writes entries that no controller can read, and lets the store delete
 * old ones. Never give it a cluster's storage.
 */
public abstract class StateStoreContract extends Contract {
  /** How long a second writer may wait before the first one makes way. */
  private static final Duration RIVALRY = Duration.ofMillis(500);

  /** For subclasses. */
  protected StateStoreContract() {}

  /**
   * A new store, not yet open. All the stores of one check share their storage, which is empty at
   * first.
   *
   * @param directory the check's own, for a store that keeps files
   */
  protected abstract StateStore newStore(Path directory) throws Exception;

  @Test
  void entriesComeBackInOrderAndUnchanged() {
    // Past 10, where the order of names differs from that of numbers.
    filled(entries(1, 12)).close();
    writer().open().expectReplayed(entries(1, 12), "Replay every entry, in numerical order.");
  }

  @Test
  void aLaterWriterCarriesOn() {
    filled(entries(1, 2)).close();
    writer().open().append(entries(3, 4)).close();
    writer().open().expectReplayed(entries(1, 4), "Opening a store must keep what it holds.");
  }

  @Test
  void itsWriterCanReadItAgainAndCarryOnIfItOffersThat() {
    filled(entries(1, 2)).close();
    JournalWriter writer = writer().open().append(entries(3, 4));
    List<JournalEntry> again = new ArrayList<>();
    String advice = "reread() hands the writer every entry, and it stays the writer.";
    rule(advice)
        .run(
            "reread()",
            () -> {
              try {
                writer.store.reread(again::add);
              } catch (UnsupportedOperationException notOffered) {
                again.addAll(entries(1, 4));
              }
            });
    writer.compare("reread()", again, entries(1, 4), advice);
    writer.append(entries(5, 5)).close();
    writer().open().expectReplayed(entries(1, 5), advice);
  }

  @Test
  void takesALargeEntry() {
    List<JournalEntry> large = List.of(JournalEntry.of(1, 1, JournalWriter.noise(1, 5 << 20)));
    JournalWriter first = filled(List.of());
    first.append(large.get(0), "One job can bring 4 MiB, and an entry holds many jobs.");
    first.close();
    writer().open().expectReplayed(large, "Replay every entry.");
  }

  @Test
  void anAppendMayBeRepeated() {
    String advice =
        "An append whose answer was lost is repeated: keep the entry once, and succeed.";
    JournalWriter first = filled(entries(1, 2));
    first.append(entry(2), advice);
    first.append(entries(3, 3)).close();
    writer().open().expectReplayed(entries(1, 3), advice);
  }

  @Test
  void onlyObsoleteEntriesAreDeletedAndTheOldestFirst() {
    List<JournalEntry> all = new ArrayList<>(entries(1, 5));
    all.addAll(List.of(entry(6, 4), entry(7, 4)));
    filled(all).close();
    JournalWriter second = writer().open();
    String advice = "Delete only entries below oldestNeeded(), not that one, and the oldest first.";
    second.expectReplayed(tail(all, second, 4), advice);
    all.addAll(List.of(entry(8, 8), entry(9, 8)));
    second.append(all.subList(7, 9)).close();
    JournalWriter third = writer().open();
    third.expectReplayed(tail(all, third, 2), advice);
  }

  @Test
  void aReplayThatThrowsLeavesTheStoreWhole() {
    filled(entries(1, 2)).close();
    JournalWriter refusing = writer();
    Consumer<JournalEntry> refuse =
        entry -> {
          throw new IllegalArgumentException("the contract refuses this entry");
        };
    Rule rule = rule("Let it out of open(), or a controller starts with a part of its state.");
    Answer<Boolean> answer = rule.attempt("open()", () -> opens(refusing.store, refuse));
    rule.require(answer.failure() != null, "open() swallowed the exception that replay threw");
    refusing.close();
    writer().open().expectReplayed(entries(1, 2), "A failed open() must change nothing.");
  }

  @Test
  void thereIsNeverMoreThanOneWriter() {
    JournalWriter first = filled(entries(1, 2));
    JournalWriter second = writer();
    Rule rule =
        rule(
            "While one writer has the store, a second open() must throw an IOException, wait, or"
                + " make the first one's appends throw Deposed. Otherwise two controllers rule.");
    Call<Boolean> opening = Call.begin(() -> opens(second.store, second.replayed::add));
    Optional<Answer<Boolean>> early = opening.answerWithin(RIVALRY);
    boolean tookOver = early.isPresent() && early.get().failure() == null;
    if (tookOver) {
      Throwable refusal = rule.attempt("append()", () -> appends(first.store, entry(3))).failure();
      if (!(refusal instanceof StateStore.Deposed)) {
        String result = refusal == null ? "succeeded" : "failed with " + refusal;
        throw rule.broken("After a second open(), the first writer's append() " + result, refusal);
      }
    } else if (early.isPresent()) {
      first.append(entry(3), "A second open() that is refused must not harm the first writer.");
    }
    first.close();
    Answer<Boolean> answer = rule.answer("The second open()", opening);
    if (answer.failure() instanceof IOException) {
      second.close();
      writer().open().expectReplayed(entries(1, early.isPresent() ? 3 : 2), rule.text());
      return;
    }
    rule.succeeded("The second open()", answer);
    second.expectReplayed(entries(1, 2), "Store an entry before append() returns, not on closing.");
    JournalEntry own = JournalEntry.of(3, 1, new byte[] {1});
    second.append(own, "The writer that opened last must be able to append.");
    second.close();
    writer()
        .open()
        .expectReplayed(List.of(entry(1), entry(2), own), "A deposed writer must change nothing.");
  }

  @Test
  void checkingAHealthyStoreSucceedsAndChangesNothing() {
    String advice = "An idle controller calls check() often, and stands still if it fails.";
    JournalWriter first = filled(List.of());
    rule(advice).run("check()", first.store::check);
    first.append(entries(1, 1));
    rule(advice).run("check()", first.store::check);
    first.append(entries(2, 2)).close();
    writer().open().expectReplayed(entries(1, 2), advice);
  }

  @Test
  void salvageFindsAllOfAHealthyStoreAndChangesNothing() {
    filled(entries(1, 3)).close();
    JournalWriter repairer = writer();
    Finds finds = new Finds();
    String advice = "salvage() comes in place of open(), gives all it can read, and only reads.";
    rule(advice).run("salvage()", () -> repairer.store.salvage(finds));
    repairer.compare("salvage()", finds.entries, entries(1, 3), advice);
    rule(advice).require(finds.others.isEmpty(), "salvage() also reported " + finds.others);
    repairer.close();
    writer().open().expectReplayed(entries(1, 3), advice);
  }

  private JournalWriter writer() {
    return new JournalWriter(this, () -> newStore(scratch));
  }

  private JournalWriter filled(List<JournalEntry> entries) {
    JournalWriter first = writer().open();
    first.expectReplayed(List.of(), "newStore() must give each check storage of its own.");
    return first.append(entries);
  }

  /** As many of the last entries as were replayed, and at least those that are needed. */
  private static List<JournalEntry> tail(List<JournalEntry> all, JournalWriter from, int needed) {
    int count = Math.min(all.size(), Math.max(needed, from.replayed.size()));
    return all.subList(all.size() - count, all.size());
  }

  private static boolean opens(StateStore store, Consumer<JournalEntry> replay) throws IOException {
    store.open(replay);
    return true;
  }

  private static boolean appends(StateStore store, JournalEntry entry) throws IOException {
    store.append(entry);
    return true;
  }

  private static final class Finds implements StateStore.Salvage {
    final List<JournalEntry> entries = new ArrayList<>();
    final List<String> others = new ArrayList<>();

    @Override
    public void entry(JournalEntry entry) {
      entries.add(entry);
    }

    @Override
    public void record(ArchiveRecord record) {
      others.add("a record of job " + record.job());
    }

    @Override
    public void lost(String what) {
      others.add("the loss of " + what);
    }
  }
}
