package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Story.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The submitter's umask and resource limits reach the script, and the script's reach its steps. */
@OnPresets
class PropagationTest {
  /** It notes the limit on open files for the JVM, as the launcher does. */
  static final String STRICT =
      "umask 077; ulimit -S -s 4096 -t 900 -n 500; "
          + Muster.withJvmOptions("-Dmuster.callerOpenFiles=500");

  Story story;

  private String mode(String file) throws IOException {
    return PosixFilePermissions.toString(
        Files.getPosixFilePermissions(story.directory().resolve(file)));
  }

  @Test
  void theyPassToTheScriptAndFromThereToItsSteps() throws Exception {
    story.write(
        "job.sh",
        """
        #!/bin/bash
        #SBATCH -N2
        show='echo $(umask) $(ulimit -S -s) $(ulimit -S -t) $(ulimit -S -n) ${SLURM_UMASK-unset}'
        eval "$show"
        umask 027; ulimit -S -s unlimited -t 800 -n 400
        srun sh -c "$show"
        srun -n1 -N1 --propagate=cpu,CORE sh -c 'test $(ulimit -S -s) != unlimited && ulimit -S -t'
        srun -n1 -N1 --propagate=NONE sh -c 'test $(ulimit -S -t) != 800 && echo none'
        srun -n1 -N1 -o relayed true
        srun -n1 -N1 -o task-%t true
        SLURM_UMASK=002 srun -n1 -N1 -o shared sh -c umask
        """);

    Outcome job = story.runFromShell(STRICT, "-o", "logs/out", "job.sh");

    assertThat(story.read("logs/out").lines())
        .as(job.toString())
        .containsExactly(
            "0077 4096 900 500 unset",
            "0027 unlimited 800 400 0027",
            "0027 unlimited 800 400 0027",
            "800",
            "none");
    assertThat(Stream.of("logs", "logs/out", "relayed", "task-0", "shared"))
        .map(this::mode)
        .containsExactly("rwx------", "rw-------", "rw-r-----", "rw-r-----", "rw-rw-r--");
    assertThat(story.read("shared")).isEqualToIgnoringNewLines("0002");
  }
}
