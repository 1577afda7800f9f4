package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.cli.Story.Outcome;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
@OnPresets(Preset.DAEMONS)
class EndingsOnDaemonsTest extends EndingsTest {
  @Test
  void aStepThatRunsOutOfMemoryLeadsItsJobsReason() throws Exception {
    story.configure("NodeName=node1 CPUs=1 RealMemory=1000\n");
    story.siteFile("cgroup.conf", "ConstrainRAMSpace=yes\nConstrainSwapSpace=yes\n");
    story.run("--wrap=true");
    List<String> caveats = story.scheduler().node("node1").join().caveats();
    assumeTrue(
        caveats.stream().noneMatch(caveat -> caveat.contains("emory limits are not enforced"))
            || Boolean.parseBoolean(System.getenv("CI")),
        "needs a cgroup that limits memory: " + caveats);

    String hog = "--wrap=srun dd if=/dev/zero of=/dev/null bs=400M count=1";
    Outcome job = story.run("--mem=100M", hog);

    assertThat(job.state()).as(job.toString()).isEqualTo("OUT_OF_MEMORY");
    assertThat(job.reason()).startsWith("step " + job.id() + ".0 was OUT_OF_MEMORY: on node1");
    assertThat(job.err()).contains("OUT_OF_MEMORY");
  }

  @Test
  void anOpenModeHoldsForTheDefaultFileToo() throws Exception {
    String script =
        "echo attempt; [ $SLURM_RESTART_COUNT ] || { scontrol requeue $SLURM_JOB_ID; sleep 600; }";
    String id =
        story
            .daemons()
            .ok(
                "submit",
                "--wait",
                "-D",
                story.directory().toString(),
                "--open-mode=append",
                "--wrap",
                script);

    assertThat(Files.readAllLines(story.directory().resolve("slurm-" + id + ".out")))
        .filteredOn("attempt"::equals)
        .hasSize(2);
  }
}
