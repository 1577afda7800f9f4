package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Story.Outcome;
import org.junit.jupiter.api.Test;

/** A job that asks for more than the open files of its node's process allow. */
@OnPresets(Preset.EMBEDDED)
class SrunSurplusTest {
  private static final String WAITING = "srun: waiting for other sruns to end";

  Story story;

  /** Daemons get the limit from the shell that starts them, as {@code muster run} does. */
  private Outcome runWithFewFiles(String script) throws Exception {
    String limited = "ulimit -n 256; exec \"$@\"";
    story.configure("NodeName=n1 CPUs=200\n").discardCluster();
    if (story.preset() == Preset.DAEMONS) {
      story.upFromShell(limited);
    }
    story.write("job.sh", "#!/bin/bash\n" + script);
    Outcome job = story.runFromShell(limited, "job.sh");
    assertThat(job.said()).as(job.toString()).doesNotContain("drained");
    assertThat(job.record().get("restarts").intValue()).as(job.toString()).isZero();
    return job;
  }

  @Test
  void aStepWithMoreTasksThanThereAreFilesForFailsAndItsJobAndNodeGoOn() throws Exception {
    Outcome job = runWithFewFiles("srun -O -n190 sleep 60; echo $?; srun -n1 echo next");
    assertThat(job.out()).as(job.toString()).isEqualTo("126\nnext\n");
    assertThat(job.err()).contains("Too many open files");
  }

  @Test
  void theSurplusOfSrunsWaitsAndCanBeCancelledAndScontrolGoesAhead() throws Exception {
    Outcome job =
        runWithFewFiles(
            """
            mkfifo go notice; exec 3<>go
            for i in {1..60}; do
              srun --overlap -n1 sh -c "head -c1 <go >/dev/null; echo $i" &
            done >numbers 2>errors
            until [ "$(wc -l <errors)" = 50 ]; do sleep 0.1; done
            scontrol show hostnames
            srun touch ran 2>notice & last=$!
            read -r line <notice; echo "$line"
            kill $last; wait $last; echo $?
            printf %60s >&3; wait
            sort -u numbers | wc -l; [ ! -e ran ]
            """);
    assertThat(job.out()).startsWith("n1\n" + WAITING).endsWith("\n143\n60\n");
    assertThat(story.read("errors").lines()).allMatch(line -> line.startsWith(WAITING));
    assertThat(job.state()).isEqualTo("COMPLETED");
  }
}
