package dev.muster.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The directories are real, and the table that says what is mounted on them is the test's. */
class NetworkFileSystemTest {
  private Path root;
  private Mounts mounts;

  @BeforeEach
  void mount(@TempDir Path temp) throws IOException {
    root = temp.toRealPath();
    Files.createDirectories(root.resolve("home dirs/scratch"));
    Files.createDirectories(root.resolve("home dirs2"));
    Files.createSymbolicLink(root.resolve("link"), root.resolve("home dirs"));
    String table =
        """
        /dev/sda1 / ext4 rw 0 0
        systemd-1 ROOT/home\\040dirs autofs rw,direct 0 0
        filer:/home ROOT/home\\040dirs nfs4 rw,vers=4.2 0 0
        /dev/sdb1 ROOT/home\\040dirs/scratch xfs rw 0 0
        """;
    mounts =
        new Mounts(Files.writeString(root.resolve("mounts"), table.replace("ROOT", "" + root)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"home dirs", "home dirs/ann/state", "link/state"})
  void aStoreThereIsRefusedByNameAndNothingIsMade(String place) {
    try (JdbcStore store = JdbcStore.sqlite(root.resolve(place), mounts)) {
      assertThatThrownBy(() -> store.open(entry -> {}))
          .isInstanceOf(IOException.class)
          .hasMessageContainingAll(
              place + " is on a network file system (nfs4 at " + root + "/home dirs)",
              "PostgreSQL");
    }
    assertThat(root.resolve("home dirs").toFile().list()).containsExactly("scratch");
  }

  @ParameterizedTest
  @ValueSource(strings = {"home dirs/scratch/state", "home dirs2"})
  void aLocalDiskBelowOrBesideItWillDo(String place) throws IOException {
    try (JdbcStore store = JdbcStore.sqlite(root.resolve(place), mounts)) {
      store.open(entry -> {});
    }
    assertThat(root.resolve(place).resolve("muster.db")).exists();
  }

  @Test
  void theKernelsOwnTableIsRead() throws IOException {
    String local = Files.getFileStore(root).type();
    Path table = root.resolve("mounts");
    Files.writeString(
        table,
        Files.readString(Mounts.OF_THIS_PROCESS.table()).replace(" " + local + " ", " lustre "));

    assertThatThrownBy(() -> new Mounts(table).requireLocal(root))
        .hasMessageContaining("(lustre at /");
  }
}
