package dev.muster.cli;

import static dev.muster.cli.TestCluster.await;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.api.Allocation;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.TaskInput;
import dev.muster.api.Wait;
import dev.muster.cli.Muster.Result;
import dev.muster.cli.Story.Outcome;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Jobs on a cluster with no hooks: how they start, what they are given, and how they end. */
@OnPresets
@Tag("slow")
class BatchJobTest extends SiteStories {
  @Test
  void helloRunsOnTwoNodesAndIsRecorded() throws Exception {
    Outcome job = story.runFromShell("exec \"$@\"", Muster.ROOT + "/examples/hello.sh");
    assertThat(job.err() + job.said()).isEmpty();
    assertThat(job.status()).isZero();
    assertThat(job.out().lines())
        .containsExactlyInAnyOrder(
            "Job " + job.id() + " runs 4 tasks on node[1-2]",
            "0: Hello from node1",
            "1: Hello from node1",
            "2: Hello from node2",
            "3: Hello from node2");
    assertThat(fields(job, "name", "state", "reason", "exit_code", "signal", "restarts", "nodes"))
        .isEqualTo("\"hello\" \"COMPLETED\" null 0 null 0 \"node[1-2]\"");
    assertThat(job.record().get("user").asText()).isEqualTo(System.getProperty("user.name"));
    assertThat(job.record().get("end").asText()).matches("[-0-9]{10}T[:0-9]{8}\\.[0-9]{3}Z");
    assertThat(job.record().get("steps").findValuesAsText("id")).containsExactly("batch", "0");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          exit 137                                  | 0  | 137 | "FAILED" 137 null
          kill -KILL $$                             | 0  | 137 | "FAILED" null 9
          trap "exit 0" TERM; sleep 600 & wait      | 1s | 1   | "TIMEOUT" 0 null
          """)
  void theExitStatusIsTheJobs(String command, String limit, int status, String recorded)
      throws Exception {
    Outcome job = story.runFromShell("exec \"$@\"", "-t", limit, "--wrap", command);
    assertThat(job.status()).isEqualTo(status);
    assertThat(fields(job, "state", "exit_code", "signal")).isEqualTo(recorded);
    assertThat(job.said()).hasLineCount(1).contains(job.reason());
  }

  @Test
  void aBadOptionGetsOnePlainLine() throws Exception {
    Outcome job = story.runFromShell("exec \"$@\"", "-N", "x", "--wrap=true");
    assertThat(job.status()).isEqualTo(2);
    assertThat(job.said()).isEqualTo("muster: error: --nodes: \"x\" is not a whole number\n");
  }

  @Test
  void bytesPassExactlyInTheCLocaleAndAnOuterJobDoesNotLeakIn() throws Exception {
    story.write(
        "job.sh",
        """
        \uFEFF#!/bin/bash -l\r
        #SBATCH -o ../out\r
        printf '[%s]' é "$@" "$ODD" "${PWD##*/}" "${SLURM_NTASKS-unset}" "${SLURM_ARRAY_TASK_ID-unset}"\r
        srun bash -c greet\r
        """);
    Outcome job =
        story.runFromShell(
            """
            here=$'d\\xc3\\xa9'; mkdir "$here"; cd "$here"; cp ../job.sh $'\\xff.sh'
            greet() { echo hi; }; export -f greet
            export LC_ALL=C ODD=$'\\xfe\\n' SLURM_JOB_ID=7 SLURM_NTASKS=9 SLURM_ARRAY_TASK_ID=3
            "$@" $'\\xff.sh' '' @job.sh --help $'\\xe9'
            cd ..; rm -r "$here"; cat -v out >shown
            """);
    assertThat(story.read("shown"))
        .as(job.toString())
        .isEqualTo("[M-CM-)][][@job.sh][--help][M-i][M-~\n][dM-CM-)][unset][unset]hi\n");
  }

  @Test
  void anArrayEndsAsItsWorstTaskAndIsRecordedByTask() throws Exception {
    String script = "srun printenv SLURM_ARRAY_TASK_ID; exit $((SLURM_ARRAY_TASK_ID % 4))";
    Outcome job = story.run("-a0,4,7", "--wrap", script);
    assertThat(job.result()).isEqualTo(new Result(3, "0\n4\n7\n", ""));
    assertThat(job.reason()).contains("task " + job.id() + "_7");
    assertThat(job.record().get("tasks"))
        .map(task -> task.get("state").asText())
        .containsExactly("COMPLETED", "COMPLETED", "FAILED");
  }

  @Test
  void aScriptGetsItsArgumentsAndStreamsItsOutput() throws Exception {
    Job job = submit(JobSpec.script("#!/bin/sh\necho $1; exit 3", "hi").output(Redirect.stream()));
    assertThat(output(StepId.batch(job.id()))).isEqualTo("hi\n");
    JobInfo done = job.completion().get();
    assertThat(done.state()).isEqualTo(JobState.FAILED);
    assertThat(done.exitStatus()).contains(ExitStatus.exited(3));
  }

  @Test
  void aMissingProgramFailsItsJobAndNotItsNode() throws Exception {
    JobInfo done = submit(JobSpec.command("no-such-program")).completion().get();
    assertThat(done.exitStatus()).contains(ExitStatus.exited(127));
    assertThat(done.reason().orElseThrow()).contains("no-such-program", "No such file");
    assertThat(node(done.nodes().toString()).holds()).isEmpty();
  }

  @Test
  void aSlowReaderHoldsTheTaskBackAndThenGetsEverything() throws Exception {
    Step step =
        allocate(1)
            .start(StepSpec.command("seq", "1000000").output(Redirect.stream()).build())
            .get();
    await(
        "the task is blocked",
        () ->
            scheduler().why(step.id()).get().waits().stream()
                .anyMatch(wait -> wait.kind() == Wait.Kind.OUTPUT));
    assertThat(step.completion()).isNotDone();
    assertThat(output(step.id()))
        .isEqualTo(
            IntStream.rangeClosed(1, 1_000_000)
                .mapToObj(i -> i + "\n")
                .collect(Collectors.joining()));
  }

  @Test
  void aTaskThatDoesNotReadHoldsTheWriterBackAndThenGetsEverything() throws Exception {
    Gate gate = gate();
    Allocation nodes = allocate(2);
    StepSpec.Builder count = StepSpec.command("sh", "-c", gate.waitCommand() + "; wc -c");
    Step step = nodes.start(count.input(Redirect.stream()).output(Redirect.stream()).build()).get();
    TaskInput input = scheduler().input(step.id()).get();
    CompletableFuture<Boolean> written = CompletableFuture.completedFuture(true);
    for (int i = 0; i < 8; i++) {
      written = written.thenCompose(more -> input.write(new byte[1 << 20]));
    }
    nodes.run(StepSpec.command("true").overlap(true).build()).get();
    assertThat(written).isNotDone();
    gate.admit(2);
    assertThat(written.get()).isTrue();
    input.close();
    assertThat(output(step.id()).lines().map(String::strip)).containsExactly("8388608", "8388608");
  }

  @Test
  void aStoppedScriptIsContinuedAndTerminatedAndThenKilledWithItsOrphans() throws Exception {
    String script =
        """
        trap '' TERM
        (setsid sleep 600 & echo orphan $! >> log)
        trap 'echo term >> log' TERM
        echo pid $$ >> log
        kill -STOP $$
        while :; do %s; done
        """;
    Job job = story.submit("--wrap", script.formatted(gate().waitCommand()));
    Path status = Path.of("/proc", awaitLog("pid"), "status");
    await("it has stopped", () -> Files.readString(status).contains("T (stopped)"));
    scheduler().cancel(job.id()).get();

    assertThat(job.completion().get().exitStatus()).contains(ExitStatus.signalled(Signal.KILL));
    assertThat(log()).contains("term");
    assertThat(runs(awaitLog("orphan"))).isFalse();
  }

  @Test
  void whatAJobLeavesBehindIsGoneWhenItCompletes() throws Exception {
    Outcome job = story.run("--wrap", "setsid sleep 600 & echo $!");
    assertThat(job.state()).isEqualTo("COMPLETED");
    assertThat(runs(job.out().strip())).isFalse();
  }

  @Test
  void aJobIsHeldReleasedRequeuedAndCancelledBySigterm() throws Exception {
    Job job =
        story.submit("--hold", "--wrap", "echo run ${SLURM_RESTART_COUNT-0} >>log; exec sleep 600");
    assertThat(why(job).waits()).map(Wait::kind).containsExactly(Wait.Kind.HELD);
    scheduler().release(job.id()).get();
    awaitLog("run 0");
    scheduler().requeue(job.id()).get();
    awaitLog("run 1");
    scheduler().cancel(job.id()).get();
    assertThat(fields(story.finish(job), "state", "signal", "restarts"))
        .isEqualTo("\"CANCELLED\" 15 1");
  }

  private Job submit(JobSpec.Builder spec) throws Exception {
    return scheduler().submit(spec.build()).get();
  }

  private Allocation allocate(int nodes) throws Exception {
    return scheduler().allocate(JobSpec.allocation().nodes(nodes).exclusive(true).build()).get();
  }

  private String output(StepId step) throws Exception {
    return new String(scheduler().readOutput(step).get(), UTF_8);
  }

  private static String fields(Outcome job, String... names) {
    return Stream.of(names)
        .map(job.record()::get)
        .map(JsonNode::toString)
        .collect(Collectors.joining(" "));
  }
}
