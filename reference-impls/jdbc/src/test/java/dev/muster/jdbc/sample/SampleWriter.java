package dev.muster.jdbc.sample;

import dev.muster.api.spi.JobArchive;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.StateStore;
import dev.muster.jdbc.JdbcStore;
import dev.muster.netty.CertificateAuthority;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Writes a sample with the Muster that is on the class path. {@code .ci/make-sample} runs it with
 * the sample's directory, a scratch directory, and the URL of an empty PostgreSQL schema.
 */
public final class SampleWriter {
  private SampleWriter() {}

  public static void main(String[] arguments) throws Exception {
    Path sample = Path.of(arguments[0]);
    Path scratch = Path.of(arguments[1]);
    Path database = scratch.resolve("sqlite");
    try (JdbcStore sqlite = JdbcStore.sqlite(database);
        JdbcStore postgres = JdbcStore.postgres(arguments[2]).build();
        SampleCluster cluster = new SampleCluster(new Both(sqlite, postgres), Duration.ZERO)) {
      new Story(cluster).tell();
      AgentJournal.save(cluster.journals, sample);
    }
    Files.copy(database.resolve("muster.db"), sample.resolve("muster.db"));

    try (JdbcStore store = JdbcStore.sqlite(database);
        SampleCluster cluster = new SampleCluster(store, Sequel.OPENING)) {
      Files.write(
          sample.resolve("shown.txt"),
          Views.of(cluster).entrySet().stream()
              .map(view -> view.getKey() + " = " + view.getValue())
              .toList());
      Files.write(sample.resolve("sequel.txt"), Sequel.play(cluster, AgentJournal.load(sample)));
    }
    SpoolSample.write(sample.resolve("spool"), scratch.resolve("node"));
    writeKeys(sample.resolve("keys"));
  }

  private static void writeKeys(Path directory) throws IOException {
    CertificateAuthority authority =
        CertificateAuthority.create(directory).withValidity(Duration.ofDays(20 * 365));
    authority.issueController().save(directory.resolve("controller.pem"));
    authority.issueNode("node1").save(directory.resolve("node.pem"));
    authority.issueAdministrator("ann").save(directory.resolve("administrator.pem"));
    authority.issueUser("jörg").save(directory.resolve("user.pem"));
  }

  /** Writes to two empty stores, so that one story and one set of agents go with either. */
  private record Both(StateStore first, StateStore second) implements StateStore {
    @Override
    public void open(Consumer<JournalEntry> replay) throws IOException {
      first.open(replay);
      second.open(replay);
    }

    @Override
    public void append(JournalEntry entry) throws IOException {
      first.append(entry);
      second.append(entry);
    }

    @Override
    public Optional<JobArchive> archive() {
      return first.archive();
    }
  }
}
