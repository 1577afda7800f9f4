package dev.muster.jdbc.sample;

import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.StateStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/** The journal of one boot of a node, in memory. */
public final class AgentJournal implements StateStore {
  private static final String FILE = "agents.txt";

  final int boot;
  private final List<JournalEntry> entries = new ArrayList<>();

  AgentJournal(int boot) {
    this.boot = boot;
  }

  @Override
  public void open(Consumer<JournalEntry> replay) {
    entries.forEach(replay);
  }

  @Override
  public void append(JournalEntry entry) {
    entries.add(entry);
    entries.removeIf(old -> old.sequence() < entry.oldestNeeded());
  }

  /** Writes a line for each entry: its node, boot, number, oldest entry needed and bytes. */
  static void save(Map<String, AgentJournal> byNode, Path sample) throws IOException {
    List<String> lines = new ArrayList<>();
    byNode.forEach(
        (node, journal) ->
            journal.open(
                entry ->
                    lines.add(
                        "%s %d %d %d %s"
                            .formatted(
                                node,
                                journal.boot,
                                entry.sequence(),
                                entry.oldestNeeded(),
                                Base64.getEncoder().encodeToString(entry.bytes())))));
    Files.write(sample.resolve(FILE), lines);
  }

  /** The journals of a sample's nodes, by name. */
  public static Map<String, AgentJournal> load(Path sample) throws IOException {
    Map<String, AgentJournal> byNode = new TreeMap<>();
    for (String line : Files.readAllLines(sample.resolve(FILE))) {
      String[] fields = line.split(" ", -1);
      byNode
          .computeIfAbsent(fields[0], node -> new AgentJournal(Integer.parseInt(fields[1])))
          .append(
              JournalEntry.of(
                  Long.parseLong(fields[2]),
                  Long.parseLong(fields[3]),
                  Base64.getDecoder().decode(fields[4])));
    }
    return byNode;
  }
}
