package dev.muster.testkit;

import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.StateStore;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.LongStream;

/** Plays one life of a controller on a store. */
final class JournalWriter {
  final StateStore store;
  final List<JournalEntry> replayed = new CopyOnWriteArrayList<>();
  private final Contract contract;

  JournalWriter(Contract contract, Callable<StateStore> factory) {
    this.contract = contract;
    this.store = contract.make("newStore()", factory);
  }

  static byte[] noise(long seed, int size) {
    byte[] bytes = new byte[size];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  static JournalEntry entry(long sequence) {
    return entry(sequence, 1);
  }

  static JournalEntry entry(long sequence, long oldestNeeded) {
    return JournalEntry.of(sequence, oldestNeeded, noise(sequence, 300));
  }

  static List<JournalEntry> entries(long first, long last) {
    return LongStream.rangeClosed(first, last).mapToObj(JournalWriter::entry).toList();
  }

  JournalWriter open() {
    contract
        .rule("A store must open when it is new, and when its last writer has closed it.")
        .run("open()", () -> store.open(replayed::add));
    return this;
  }

  JournalWriter append(List<JournalEntry> entries) {
    entries.forEach(
        entry -> append(entry, "Each entry must be taken, on whichever thread it comes."));
    return this;
  }

  void append(JournalEntry entry, String advice) {
    contract.rule(advice).run("append() of entry " + entry.sequence(), () -> store.append(entry));
  }

  void close() {
    contract.closeNow(store);
  }

  void expectReplayed(List<JournalEntry> expected, String advice) {
    compare("open()", replayed, expected, advice);
  }

  void compare(String call, List<JournalEntry> found, List<JournalEntry> expected, String advice) {
    contract
        .rule(advice)
        .require(
            numbers(found).equals(numbers(expected)),
            call + " handed over entries " + numbers(found) + ", not " + numbers(expected));
    Rule whole = contract.rule("Keep an entry's sequence(), oldestNeeded() and bytes() exactly.");
    for (int i = 0; i < expected.size(); i++) {
      JournalEntry was = expected.get(i);
      String entry = "Entry " + was.sequence() + " came back with ";
      whole.require(Arrays.equals(found.get(i).bytes(), was.bytes()), entry + "other bytes");
      whole.require(
          found.get(i).oldestNeeded() == was.oldestNeeded(), entry + "another oldestNeeded()");
    }
  }

  private static List<Long> numbers(List<JournalEntry> entries) {
    return entries.stream().map(JournalEntry::sequence).toList();
  }
}
