package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

import dev.muster.api.Job;
import dev.muster.cli.Story.Outcome;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The keys of a site that keep jobs out and clean up after them, on real processes. */
@OnPresets(Preset.EMBEDDED)
class SiteKeysTest {
  private static final String SITE =
      """
      NodeName=n CPUs=4 RealMemory=1000 Gres=gpu:4
      KillWait=1 SelectTypeParameters=CR_Core PropagateResourceLimitsExcept=CPU
      PrologSlurmctld=hook EpilogSlurmctld=hook TaskEpilog=hook
      PartitionName=DEFAULT Nodes=ALL
      PartitionName=open
      PartitionName=small MaxMemPerNode=500 DenyAccounts=guest
      PartitionName=closed RootOnly=YES DisableRootJobs=YES
      """;

  Story story;

  @BeforeEach
  void configure() {
    story.configure(SITE);
    story.siteFile("gres.conf", "AutoDetect=full\nName=gpu File=/dev/nvidia[0,2-3]\n");
    story.siteFile(
        "hook",
        """
        #!/bin/sh
        cd "${SLURM_JOB_WORK_DIR:-.}" || exit
        echo $SLURM_SCRIPT_CONTEXT $SLURMD_NODENAME $SLURM_PROCID $SLURM_JOB_EXIT_CODE2 >>log
        """);
  }

  @Test
  void theHooksRunInOrderAndTheBrokenGpuIsLeftOut() throws Exception {
    Outcome job =
        story.run(
            "-n2", "--gres=gpu:3", "--wrap", "srun true; echo $CUDA_VISIBLE_DEVICES >>log; exit 3");
    assertThat(job.status()).as(job.toString()).isEqualTo(3);
    List<String> log = story.read("log").lines().toList();
    assertThat(log)
        .hasSize(6)
        .startsWith("prolog_slurmctld")
        .endsWith("0,2,3", "epilog_task n 0", "epilog_slurmctld 3:0");
    assertThat(log.subList(1, 3)).containsExactlyInAnyOrder("epilog_task n 0", "epilog_task n 1");
  }

  @Test
  void theTaskEpilogRunsAfterSigkill() throws Exception {
    Job job = story.submit("--wrap", "trap '' TERM; touch started; sleep 600");
    story.awaitFile("started");
    story.scheduler().cancel(job.id()).get();
    assertThat(story.finish(job).state()).isEqualTo("CANCELLED");
    assertThat(story.read("log").lines())
        .containsExactly("prolog_slurmctld", "epilog_task n 0", "epilog_slurmctld 0:9");
  }

  @Test
  void threeJobsOf800MibRunAtOnceIn1000() throws Exception {
    String meet =
        "touch here.$SLURM_JOB_ID; until [ $(ls here.* | wc -l) = 3 ]; do sleep 0.05; done";
    for (Job job :
        List.of(
            story.submit("--mem=800", "--wrap", meet),
            story.submit("--mem=800", "--wrap", meet),
            story.submit("--mem=800", "--wrap", meet))) {
      assertThat(story.finish(job).state()).isEqualTo("COMPLETED");
    }
  }

  @Test
  void aLimitThatTheSiteExceptsPassesOnlyIfItIsAskedFor() throws Exception {
    story.write(
        "job.sh",
        """
        #!/bin/bash
        show='echo $(ulimit -S -s) $(ulimit -S -t | sed "/^[89]00$/!s/.*/other/")'
        eval "$show"
        ulimit -S -t 800
        srun sh -c "$show"
        srun --propagate sh -c "$show"
        """);
    Outcome job = story.runFromShell(PropagationTest.STRICT, "-o", "out", "job.sh");
    // An embedded agent is the submitter's own process.
    String ofAgent = story.preset() == Preset.EMBEDDED ? "4096 900" : "4096 other";
    assertThat(story.read("out").lines())
        .as(job.toString())
        .containsExactly(ofAgent, ofAgent, "4096 800");
    if (story.preset() == Preset.DAEMONS) {
      String[] alloc =
          story
              .daemons()
              .words("alloc", "-p", "open", "--", "srun", "sh", "-c", "ulimit -S -s; ulimit -S -t");
      assertThat(Muster.runFromShell(story.directory(), PropagationTest.STRICT, alloc).out())
          .startsWith("4096\n")
          .isNotEqualTo("4096\n900\n");
    }
  }

  @Test
  void partitionsKeepJobsOut() {
    Map.of(
            "-pclosed", "Root",
            "-psmall --mem=501", "MaxMemPerNode",
            "-psmall -Aguest", "closed to account guest")
        .forEach(
            (options, cause) ->
                assertThatException()
                    .isThrownBy(() -> story.run((options + " --wrap=true").split(" ", -1)))
                    .withMessageContaining(cause));
  }
}
