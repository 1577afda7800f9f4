package dev.muster.jdbc;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.JobId;
import dev.muster.api.StepId;
import dev.muster.api.spi.ArchiveQuery;
import dev.muster.api.spi.ArchiveRecord;
import dev.muster.api.spi.JobArchive;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.StateStore;
import dev.muster.core.controller.archive.ArchivedJob;
import dev.muster.core.controller.archive.ArchivedStep;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.JournalCopy;
import dev.muster.core.shared.journal.Seal;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.Pulse;
import dev.muster.core.shared.view.StoryCodecs;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.jdbc.sample.AgentJournal;
import dev.muster.jdbc.sample.SampleCluster;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reads what the release stored and writes it again, which may only add to the ends of records. */
class ReleasedBytesTest {
  private static final Path SAMPLE =
      Path.of(
          System.getProperty("muster.root"), "reference-impls/jdbc/src/test/resources/released-1");

  /** Where a fact goes on with fields of its machine's own, those are copied as they are. */
  private static final Map<Fact.Kind, Codec<?>> LAYOUTS =
      Map.ofEntries(
          Map.entry(Fact.Kind.CONFIG, Codecs.CONFIG),
          Map.entry(Fact.Kind.NODE, Codecs.NODE_SPEC.and(Codec.REST)),
          Map.entry(Fact.Kind.SHARE, Codecs.JOB_ID.and(Codec.REST)),
          Map.entry(Fact.Kind.JOB_SPEC, Codecs.JOB_SPEC.and(Codec.INSTANT).and(Codec.REST)),
          Map.entry(Fact.Kind.STEP_LAUNCH, Codecs.STEP_SPEC.and(Codec.REST)),
          Map.entry(Fact.Kind.EVENT, StoryCodecs.EVENTS),
          Map.entry(Fact.Kind.EVIDENCE, StoryCodecs.EVIDENCE),
          Map.entry(Fact.Kind.RESERVATION, Codecs.RESERVATION),
          Map.entry(Fact.Kind.AGENT_SETUP, Pulse.Setup.CODEC),
          Map.entry(Fact.Kind.NOTICE, Notice.CODEC),
          Map.entry(Fact.Kind.WORK_OUTLINE, JobOutline.CODEC),
          Map.entry(Fact.Kind.RUN_ORDER, Codec.INT.and(Order.CODEC)));

  @TempDir Path temp;

  @BeforeEach
  void unpack() throws IOException {
    try (InputStream in =
        new GZIPInputStream(Files.newInputStream(SAMPLE.resolve("muster.db.gz")))) {
      Files.copy(in, temp.resolve("muster.db"));
    }
  }

  @Test
  void factsKeepTheirBytes() throws IOException {
    List<Map.Entry<Fact, byte[]>> facts = new ArrayList<>();
    try (JdbcStore store = JdbcStore.sqlite(temp)) {
      facts.addAll(factsOf(store).entrySet());
    }
    for (AgentJournal journal : AgentJournal.load(SAMPLE).values()) {
      facts.addAll(factsOf(journal).entrySet());
    }
    LAYOUTS.forEach(
        (kind, layout) ->
            assertThat(facts)
                .filteredOn(fact -> fact.getKey().kind() == kind)
                .as("facts of the kind %s", kind)
                .isNotEmpty()
                .allSatisfy(
                    fact -> assertOnlyGrew(fact.getValue(), again(layout, fact.getValue()))));
  }

  @Test
  void archiveRecordsKeepTheirBytes() throws IOException {
    try (JdbcStore store = JdbcStore.sqlite(temp)) {
      store.open(entry -> {});
      JobArchive archive = store.archive().orElseThrow();
      assertThat(archive.jobs(ArchiveQuery.of(1, Long.MAX_VALUE, 1000)))
          .isNotEmpty()
          .allSatisfy(
              job ->
                  assertOnlyGrew(content(job), content(ArchivedJob.of(job).toRecord(job.key()))));
      ArchiveRecord step = archive.step(StepId.of(JobId.of(1), 0)).orElseThrow();
      assertOnlyGrew(content(step), content(ArchivedStep.of(step).toRecord()));
    }
  }

  @Test
  void aFactWithAConstantOfALaterVersionIsRefusedByName() throws IOException {
    Map<Fact, byte[]> facts;
    try (JdbcStore store = JdbcStore.sqlite(temp)) {
      facts = factsOf(store);
    }
    facts.replaceAll(
        (fact, bytes) ->
            new String(bytes, ISO_8859_1).replace("JOB_STATE", "JOB_MOVED").getBytes(ISO_8859_1));
    assertThatThrownBy(() -> new SampleCluster(JournalCopy.inMemory(facts), Duration.ZERO))
        .hasMessageContaining("Unknown Event.Type: JOB_MOVED");
  }

  @Test
  void theComparisonAllowsNothingButGrowth() {
    byte[] old = {7, 2, 10, 11, 9};
    assertThat(grew(old, new byte[] {7, 3, 10, 11, 12, 9, 1})).isTrue();
    assertThat(grew(old, new byte[] {7, 3, 12, 10, 11, 9})).isFalse();
    assertThat(grew(old, new byte[] {7, 2, 11, 10, 9})).isFalse();
    assertThat(grew(old, new byte[] {7, 1, 10, 9})).isFalse();
    assertThat(grew(old, new byte[] {7, 2, 10, 11})).isFalse();
  }

  private static Map<Fact, byte[]> factsOf(StateStore store) throws IOException {
    List<JournalEntry> entries = new ArrayList<>();
    store.open(entries::add);
    Map<Fact, byte[]> facts = new HashMap<>();
    for (JournalEntry entry : entries) {
      assertThat(JournalCopy.replay(entry, facts)).isEmpty();
    }
    return facts;
  }

  private static <T> byte[] again(Codec<T> layout, byte[] bytes) {
    return layout.toBytes(layout.fromBytes(bytes));
  }

  private static byte[] content(ArchiveRecord record) {
    return Seal.open(Codec.REST, record.bytes());
  }

  private static void assertOnlyGrew(byte[] old, byte[] today) {
    assertThat(grew(old, today))
        .as("%s became %s", HexFormat.of().formatHex(old), HexFormat.of().formatHex(today))
        .isTrue();
  }

  /**
   * Whether today's bytes begin with the old ones. They may differ only in the length of a record
   * for whose content the same holds.
   */
  private static boolean grew(byte[] old, byte[] today) {
    int at = Arrays.mismatch(old, today);
    if (at < 0 || at == old.length) {
      return true;
    }
    try {
      WireReader was = new WireReader(old, at, old.length - at);
      WireReader is = new WireReader(today, at, today.length - at);
      return grew(was.getBytes(), is.getBytes()) && grew(Codec.REST.read(was), Codec.REST.read(is));
    } catch (WireException noRecordStartsHere) {
      return false;
    }
  }
}
