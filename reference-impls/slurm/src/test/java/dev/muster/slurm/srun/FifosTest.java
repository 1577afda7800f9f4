package dev.muster.slurm.srun;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FifosTest {
  @TempDir Path directory;

  @Test
  void whatHasTheNameIsReplaced() throws IOException {
    Files.createFile(directory.resolve("second"));
    Fifos.create(directory, "first", "second");
    for (String name : new String[] {"first", "second"}) {
      assertThat(Files.readAttributes(directory.resolve(name), BasicFileAttributes.class).isOther())
          .isTrue();
    }
  }

  @Test
  void aLastingFailureIsReportedAndLeavesNothing() {
    assertThatThrownBy(() -> Fifos.create(directory, "first", "missing/second"))
        .hasMessageContaining("missing/second");
    assertThat(directory).isEmptyDirectory();
  }
}
