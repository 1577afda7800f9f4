package dev.muster.local;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.spi.JournalEntry;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The directory and its journal. */
class SpoolTest {
  private static final int HEADER = 28;

  @TempDir(factory = SpoolTestBase.InTmp.class)
  Path dir;

  private Spool open(String bootId) {
    return Machine.require(
        () -> {
          try {
            return Spool.builder(dir).tracker("pgid").bootId(bootId).open();
          } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
          }
        });
  }

  /** Opens the journal, appends these, and gives what it held before. */
  private List<Long> reopen(String bootId, JournalEntry... entries) throws IOException {
    List<Long> held = new ArrayList<>();
    try (Spool spool = open(bootId)) {
      spool
          .store()
          .open(
              entry -> {
                assertThat(entry.bytes())
                    .isEqualTo(entry(entry.sequence(), 1, entry.bytes().length).bytes());
                held.add(entry.sequence());
              });
      for (JournalEntry entry : entries) {
        spool.store().append(entry);
      }
    }
    return held;
  }

  private static JournalEntry entry(long sequence, long oldestNeeded, int size) {
    byte[] bytes = new byte[size];
    new Random(sequence).nextBytes(bytes);
    return JournalEntry.of(sequence, oldestNeeded, bytes);
  }

  private Path journalFile(long first) {
    return dir.resolve("journal/%019d".formatted(first));
  }

  @Test
  void isPrivateAndServesOneAgentAtATime() throws IOException {
    Files.setPosixFilePermissions(dir, PosixFilePermissions.fromString("rwxr-xr-x"));
    try (Spool spool = open("a")) {
      assertThat(spool.bootId()).isEqualTo("a");
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(dir)))
          .isEqualTo("rwx------");
      assertThatThrownBy(() -> Spool.open(dir)).hasMessageContaining("in use by another agent");
      assertThatThrownBy(() -> Spool.killAll(dir)).hasMessageContaining("in use by another agent");
    }
    try (Spool spool = Spool.open(dir)) {
      assertThat(Path.of("/proc/sys/kernel/random/boot_id")).hasContent(spool.bootId());
    }
  }

  @Test
  void refusesADirectoryThatOthersCouldHaveFilled() throws IOException {
    reopen("a");
    Files.setPosixFilePermissions(dir, PosixFilePermissions.fromString("rwxrwxrwx"));
    assertThatThrownBy(() -> open("a")).hasMessageContaining("others can write");
  }

  @Test
  void refusesALaterVersion() throws IOException {
    reopen("a");
    Path boot = dir.resolve("boot");
    Files.writeString(boot, Files.readString(boot).replace("spool 1", "spool 2"));
    assertThatThrownBy(() -> open("a")).hasMessageContaining("later version");
  }

  @Test
  void keepsEntriesForOneBootAndTakesARepeatOnce() throws IOException {
    reopen("a", entry(1, 1, 10), entry(2, 1, 0), entry(2, 1, 0));
    assertThat(reopen("a", entry(3, 1, 5))).containsExactly(1L, 2L);
    assertThat(reopen("a")).containsExactly(1L, 2L, 3L);
    assertThat(reopen("b", entry(1, 1, 10))).isEmpty();
    Path boot = dir.resolve("boot");
    Files.writeString(boot, Files.readString(boot).replaceFirst("\n.*\n", "\nanother kernel\n"));
    assertThat(reopen("b")).isEmpty();
  }

  @Test
  void dropsATornTailAndWritesOverIt() throws IOException {
    reopen("a", entry(1, 1, 10));
    for (int kept : new int[] {0, 1, HEADER - 1, HEADER, HEADER + 99}) {
      assertThat(reopen("a", entry(2, 1, 100))).containsExactly(1L);
      try (RandomAccessFile file = new RandomAccessFile(journalFile(1).toFile(), "rw")) {
        file.setLength(HEADER + 10 + kept);
      }
    }
    reopen("a", entry(2, 1, 1));
    assertThat(reopen("a")).containsExactly(1L, 2L);
  }

  @Test
  void refusesAnyChangedByteAndLeavesItAsItIs() throws IOException {
    reopen("a", entry(1, 1, 4), entry(2, 1, 4));
    byte[] whole = Files.readAllBytes(journalFile(1));
    try (Spool spool = open("a")) {
      for (int i = 0; i < whole.length; i++) {
        byte[] damaged = whole.clone();
        damaged[i] ^= 0x10;
        Files.write(journalFile(1), damaged);
        assertThatThrownBy(() -> spool.store().open(entry -> {}))
            .hasMessageContaining(journalFile(1) + " is damaged at byte " + (i < 32 ? 0 : 32));
        assertThat(journalFile(1)).hasBinaryContent(damaged);
      }
    }
  }

  @Test
  void reclaimsWhatIsNoLongerNeededAndMissesWhatIs() throws IOException {
    reopen(
        "a",
        LongStream.rangeClosed(1, 8)
            .mapToObj(n -> entry(n, Math.max(1, n - 2), 1 << 20))
            .toArray(JournalEntry[]::new));
    assertThat(reopen("a")).containsExactly(6L, 7L, 8L);
    Files.delete(journalFile(7));
    assertThatThrownBy(() -> reopen("a")).hasMessageContaining("entry 7 should come next");
  }
}
