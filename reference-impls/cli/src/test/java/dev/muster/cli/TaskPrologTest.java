package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Muster.Result;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TaskPrologTest {
  @TempDir Path directory;

  @Test
  void itsOutputShapesEachTaskAndItsFailureFailsOne() throws Exception {
    Files.writeString(
        directory.resolve("slurm.conf"), "NodeName=n Gres=gpu:2\nTaskProlog=prolog\n");
    Files.writeString(directory.resolve("gres.conf"), "Name=gpu Flags=amd_gpu_env\n");
    Muster.script(
        directory.resolve("prolog"),
        """
        #!/bin/sh
        echo 'export  TEXT ="a  b" $(touch never)'; echo 'unset GONE'; echo chatter; echo noise >&2
        echo "print $SLURM_SCRIPT_CONTEXT ${SLURM_STEP_ID-batch}"
        printf 'export PID=%s' $SLURM_TASK_PID
        exit ${FAIL-0}
        """);
    Files.writeString(
        directory.resolve("job.sh"),
        """
        #!/bin/bash -u
        #SBATCH --gres=gpu:1 --mem=0
        echo "$TEXT|${GONE-gone}|$1|$((PID == $$))|${CUDA_VISIBLE_DEVICES-unset}|$ROCR_VISIBLE_DEVICES${SLURM_MEM_PER_NODE-}"
        module() { echo "loaded $1"; }; export -f module
        echo input | srun --wait=60 --kill-on-bad-exit=1 bash -c 'module $(cat)'
        FAIL=3 srun echo never || echo $?
        srun --wait=60 true || echo refused
        """);
    Result result =
        Muster.runFromShell(
            directory, "GONE=1 exec \"$@\"", "run", "--config=slurm.conf", "job.sh", "x y");
    assertThat(result.out().lines())
        .as(result.err())
        .containsExactly(
            "prolog_task batch",
            "\"a  b\" $(touch never)|gone|x y|1|unset|0",
            "prolog_task 0",
            "loaded input",
            "3",
            "refused");
    assertThat(result.err())
        .contains("/prolog failed with status 3", "--wait has no effect")
        .doesNotContain("noise");
  }
}
