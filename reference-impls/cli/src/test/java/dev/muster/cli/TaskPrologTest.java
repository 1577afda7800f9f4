package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Story.Outcome;
import org.junit.jupiter.api.Test;

@OnPresets
class TaskPrologTest {
  Story story;

  @Test
  void itsOutputShapesEachTaskAndItsFailureFailsOne() throws Exception {
    story.configure("NodeName=n Gres=gpu:2\nTaskProlog=prolog\n");
    story.siteFile("gres.conf", "Name=gpu Flags=amd_gpu_env\n");
    story.siteFile(
        "prolog",
        """
        #!/bin/sh
        echo 'export  TEXT ="a  b" $(touch never)'; echo 'unset GONE'; echo chatter; echo noise >&2
        echo "print $SLURM_SCRIPT_CONTEXT ${SLURM_STEP_ID-batch}"
        printf 'export PID=%s' $SLURM_TASK_PID
        exit ${FAIL-0}
        """);
    story.write(
        "job.sh",
        """
        #!/bin/bash -u
        #SBATCH --gres=gpu:1 --mem=0
        echo "$TEXT|${GONE-gone}|$1|$((PID == $$))|${CUDA_VISIBLE_DEVICES-unset}|$ROCR_VISIBLE_DEVICES${SLURM_MEM_PER_NODE-}"
        module() { echo "loaded $1"; }; export -f module
        echo input | srun --wait=60 --kill-on-bad-exit=1 bash -c 'module $(cat)'
        FAIL=3 srun echo never || echo $?
        srun --wait=60 true || echo refused
        """);
    Outcome job = story.runFromShell("GONE=1 exec \"$@\"", "job.sh", "x y");
    assertThat(job.out().lines())
        .as(job.toString())
        .containsExactly(
            "prolog_task batch",
            "\"a  b\" $(touch never)|gone|x y|1|unset|0",
            "prolog_task 0",
            "loaded input",
            "3",
            "refused");
    assertThat(job.err())
        .contains("/prolog failed with status 3", "--wait has no effect")
        .doesNotContain("noise");
    assertThat(job.state()).isEqualTo("COMPLETED");
  }
}
