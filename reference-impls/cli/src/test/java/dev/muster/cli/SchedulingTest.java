package dev.muster.cli;

import static dev.muster.cli.TestCluster.await;
import static dev.muster.cli.TestCluster.execute;
import static dev.muster.cli.TestCluster.parse;
import static dev.muster.cli.TestCluster.succeed;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.cli.Muster.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Arrays, partitions, GPUs and reservations, from the command line. Each test leaves it idle. */
@Tag("slow")
class SchedulingTest {
  private static final String CONF =
      """
      NodeName=cpu1 CPUs=4
      NodeName=gpu1 CPUs=4 Gres=gpu:v100:1,gpu:a100:2
      PartitionName=short Nodes=ALL MaxTime=10
      PartitionName=long Nodes=cpu1 Default=YES DefaultTime=1:00:00
      AccountName=lab Fairshare=3
      Licenses=solver:1 MaxArraySize=1000 KillWait=1 MinJobAge=1ms
      """;

  @TempDir static Path home;
  private static TestCluster cluster;

  @TempDir Path work;

  @BeforeAll
  static void up() throws IOException {
    cluster = new TestCluster(home.resolve("cluster"));
    Files.writeString(home.resolve("slurm.conf"), CONF);
    succeed("up", cluster.root().toString(), "--config", home + "/slurm.conf");
  }

  @AfterAll
  static void down() {
    succeed("down", cluster.root().toString());
  }

  @Test
  void anArrayIsAwaitedWholeAndAccountedByTask() throws Exception {
    String script =
        "srun printenv SLURM_JOB_ID SLURM_ARRAY_TASK_ID; exit $((SLURM_ARRAY_TASK_ID % 4))";
    Result result =
        cluster.run(
            "submit", "--wait", "-D", work.toString(), "-Alab", "-a0,4,7", "--wrap", script);
    String id = result.out().strip();
    assertThat(result.status()).isEqualTo(3);
    assertThat(result.err()).contains("job " + id + " FAILED: task " + id + "_7");
    assertThat(work.resolve("slurm-" + id + "_7.out")).hasContent(Long.parseLong(id) + 8 + "\n7");

    JsonNode tasks = cluster.json("acct", id).get("tasks");
    assertThat(tasks)
        .map(task -> task.get("id").asText() + " " + task.get("state").asText())
        .containsExactly(id + "_0 COMPLETED", id + "_4 COMPLETED", id + "_7 FAILED");
    assertThat(cluster.ok("acct", id + "_4")).containsPattern(id + "_4\\.0 +printenv +COMPLETED");
    assertThat(cluster.json("shares").findValuesAsText("account")).contains("lab");
    assertThat(cluster.ok("shares")).containsPattern("\nlab +\\S+ +\\d+\\.\\d% ");
  }

  @Test
  void anArraysTaskAndItsSrunOutliveTheirAgent() throws Exception {
    String script =
        "srun sh -c 'touch up; until [ -e go ]; do sleep 0.1; done; echo kept'; srun echo more";
    String id = cluster.ok("submit", "-D", work.toString(), "-a7", "-oout", "--wrap", script);
    await("the step runs", () -> Files.exists(work.resolve("up")));
    ProcessHandle agent = ProcessHandle.of(cluster.pid("cpu1")).orElseThrow();
    cluster.kill("cpu1");
    await("the agent is dead", () -> agent.info().command().isEmpty());
    succeed("up", cluster.root().toString());
    Files.createFile(work.resolve("go"));
    assertThat(cluster.awaitJob(id + "_7", "COMPLETED").get("restarts").asInt()).isZero();
    assertThat(Files.readAllLines(work.resolve("out"))).endsWith("kept", "more");
  }

  @Test
  void theQueueShowsAnArraysWaitingTasksAsOneLine() throws Exception {
    String id = cluster.ok("submit", "-o/dev/null", "-a1-9%2", "--wrap", "sleep 600");
    cluster.awaitJob(id + "_2", "RUNNING");
    assertThat(queue()).containsExactly(id + "_[3-9%2]", id + "_1", id + "_2");
    cluster.ok("cancel", id + "_[3,5-9]," + id + "_4");
    assertThat(queue()).containsExactly(id + "_1", id + "_2");
    cluster.ok("cancel", id);
    cluster.awaitJob(id, "CANCELLED");
  }

  @Test
  void aJobWaitsForGpusAndIsToldUntilWhen() throws Exception {
    String script =
        "srun sh -c 'echo $SLURM_JOB_PARTITION $SLURM_JOB_GPUS $CUDA_VISIBLE_DEVICES' >gpus; sleep 600";
    String first =
        cluster.ok(
            "submit",
            "-D",
            work.toString(),
            "-plong,short",
            "-n2",
            "--gpus-per-task=a100:1",
            "--wrap",
            script);
    Path gpus = work.resolve("gpus");
    await(
        "both tasks have written",
        () -> Files.exists(gpus) && Files.readAllLines(gpus).size() == 2);
    assertThat(Files.readAllLines(gpus)).containsExactlyInAnyOrder("short 1,2 1", "short 1,2 2");
    assertThat(cluster.ok("nodes")).containsPattern("gpu1 +MIXED +2/4 +- +2/3 ");
    assertThat(cluster.ok("partitions"))
        .containsPattern("short +UP +0:10:00 +1 +OFF +2/8 +cpu1,gpu1\nlong\\* ");

    String second = cluster.ok("submit", "-o/dev/null", "-pshort", "--gres=gpu:2", "--wrap=true");
    String last =
        cluster.ok("submit", "-o/dev/null", "-dafterok:" + second, "-Lsolver", "--wrap=true");
    Instant started = Instant.parse(cluster.json("acct", first).get("start").asText());
    assertThat(Instant.parse(cluster.json("why", second).get("estimated_start").asText()))
        .isBetween(started.plus(ofMinutes(10)).minusSeconds(1), started.plus(ofMinutes(11)));
    assertThat(cluster.ok("why", second)).containsOnlyOnce("It is expected to start at ");
    assertThat(cluster.json("why", last).get("waits").findValuesAsText("kind"))
        .contains("DEPENDENCY");
    cluster.ok("cancel", first);
    cluster.awaitJob(last, "COMPLETED");
  }

  @Test
  void aReservationKeepsOthersOffItsNodes() throws Exception {
    cluster.ok("reserve", "course", "--nodes", "cpu1", "--accounts", "lab", "--duration", "2h");
    JsonNode made = cluster.json("reservations").get(0);
    assertThat(
            Duration.between(
                Instant.parse(made.get("start").asText()), Instant.parse(made.get("end").asText())))
        .hasHours(2);
    assertThat(cluster.ok("reservations")).containsPattern("course .* cpu1 +- +- +lab +false");
    String outsider = cluster.ok("submit", "-o/dev/null", "--wrap=true");
    cluster.ok("submit", "--wait", "-o/dev/null", "-Alab", "--reservation=course", "--wrap=true");
    assertThat(cluster.json("acct", outsider).get("state").asText()).isEqualTo("PENDING");
    cluster.ok("unreserve", "course");
    cluster.awaitJob(outsider, "COMPLETED");
    assertThat(cluster.json("reservations")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          submit -pnone --wrap=true                    | there is no partition none, only short, long
          submit -pshort -t11 --wrap=true              | partition short allows a time limit of 10m
          submit -a1000 --wrap=true                    | not below MaxArraySize
          submit -Lsolver:2 --wrap=true                | the cluster has 1
          reserve r --nodes ALL --duration 1h          | give --users, --accounts or --maintenance
          reserve r --nodes ALL --maintenance          | give either --duration or --end
          reserve r --nodes ALL --users a --end 1/01/20 | which is not after
          unreserve none                               | none
          """)
  void whatCannotBeHadIsBadInput(String line, String cause) {
    String[] words = line.split(" ", 2);
    Result result = cluster.run(words[0], words[1].split(" ", -1));
    assertThat(result.err()).contains(cause);
    assertThat(result.status()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          -a1-7:3%2                         | {"array": [1, 4, 7], "array_limit": 2, "eligible_nodes": ["cpu1"]}
          -pshort -dafterok:9               | {"partition": "short", "eligible_nodes": ["cpu1", "gpu1"]}
          -pshort,long -t20 --reservation=r | {"partition": "short,long", "eligible_nodes": ["cpu1"]}
          -pshort -G2                       | {"resources": ["gpu:2"], "eligible_nodes": ["gpu1"]}
          """)
  void checkKnowsArraysPartitionsAndGpus(String options, String expected) throws IOException {
    String line = "check --json --config " + home + "/slurm.conf " + options + " --wrap=true";
    assertThat(parse(succeed(line.split(" ", -1))).properties())
        .containsAll(parse(expected).properties());
  }

  @Test
  void checkRefusesAnUnknownPolicy() throws IOException {
    Path file = Files.writeString(work.resolve("slurm.conf"), "SchedulerPolicy=best\nNodeName=n1");
    Result result = execute("check", "--config", file.toString());
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains("there is no policy \"best\", only easy");
  }

  @Test
  void runMakesUpWhatAnArrayAsksFor() throws Exception {
    String line =
        "run --report=r.json -a1-3 -pany -Aours -Lx:2 --reservation=r -N2 --gres=gpu:h100:2,nic --wrap";
    List<String> words = new ArrayList<>(List.of(line.split(" ", -1)));
    words.add(
        "echo $SLURM_ARRAY_TASK_ID $SLURM_JOB_PARTITION $SLURM_JOB_ACCOUNT $(srun -N1 -G1 printenv ROCR_VISIBLE_DEVICES)"
            + " $(srun -N1 --gres=none printenv CUDA_VISIBLE_DEVICES)$SLURM_GPUS_ON_NODE");
    assertThat(Muster.run(work, words.toArray(new String[0])))
        .isEqualTo(new Result(0, "1 any ours 0 2\n2 any ours 0 2\n3 any ours 0 2\n", ""));
    assertThat(parse(Files.readString(work.resolve("r.json"))).get("tasks")).hasSize(3);
  }

  private static List<String> queue() {
    return cluster.ok("queue").lines().skip(1).map(line -> line.split(" ", 2)[0]).toList();
  }
}
