package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.cli.Muster.Result;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code muster run} and {@code muster check} say and wait for, given a site's scripts. */
@Tag("slow")
class RunWithSiteTest {
  private static final String DRIVER = "--constraint=driver=450";

  @TempDir Path directory;

  /** A script that starts in the test's directory, and has {@code $N} and {@code log}. */
  private void script(String name, String body) throws IOException {
    Files.createDirectories(directory.resolve(name).getParent());
    String preamble =
        "#!/bin/sh\ncd '%s'\nN=$SLURMD_NODENAME\nlog() { echo \"$*\" >> log; }\n"
            .formatted(directory);
    Muster.script(directory.resolve(name), preamble + body + "\n");
  }

  private void driverSite(String whenSet) throws IOException {
    script(
        "helper",
        "[ $# = 0 ] && { cat active.$N 2>&- || echo driver=535; exit; }\nlog set $N $1\n"
            + whenSet
            + "\necho $1 > next.$N");
    script("boot-node", "log reboot $N \"$@\"; mv next.$N active.$N");
    script("prolog", "log prolog $N");
    script("epilog", "log epilog $N");
    configure(
        """
        NodeName=n[1-2] CPUs=2
        NodeFeaturesPlugins=node_features/helpers RebootProgram="boot-node -f"
        Prolog=prolog Epilog=epilog
        """);
    Files.writeString(
        directory.resolve("helpers.conf"),
        """
        NodeName=n1 Feature=driver=450,driver=535 Helper=helper
        MutuallyExclusive=driver=450,driver=535
        ExecTime=60
        """);
  }

  @Test
  void aRebootProgramWithASystemCommandsNameIsNotRun() throws Exception {
    driverSite("");
    script(
        "helper", "[ $# = 0 ] && { cat active 2>&- || echo driver=535; exit; }; echo $1 > active");
    script("shutdown", "log ran");
    configure("NodeName=n1\nRebootProgram=\"" + directory + "/shutdown -r now\"\n");
    Result result = run(DRIVER, "--wrap=cat active");
    assertThat(result.out()).isEqualTo("driver=450\n");
    assertThat(result.err()).containsOnlyOnce("could reboot this machine, and is not run");
    assertThat(log()).isEmpty();
  }

  @Test
  void anInterruptDuringTheChangeRunsNoEpilogAndTheRebootGoesAhead() throws Exception {
    Muster.fifo(directory.resolve("swap"));
    driverSite("read _ < swap");
    try (Muster muster =
        Muster.start(directory, "run", "--config=slurm.conf", DRIVER, "--wrap=true")) {
      // Opening the FIFO waits for the helper to open it too.
      try (OutputStream swap = Files.newOutputStream(directory.resolve("swap"))) {
        muster.signal("INT");
        muster.awaitError("cancelling job 1");
        swap.write('\n');
      }
      Result result = muster.finish();
      assertThat(result.err()).contains("job 1 CANCELLED").doesNotContain("is drained");
      assertThat(result.status()).isOne();
    }
    assertThat(log()).containsExactly("set n1 driver=450", "reboot n1 -f driver=450");
  }

  @Test
  void aHelperThatFailsEndsTheJobWithItsWordsAndNoReboot() throws Exception {
    driverSite("echo 'module in use' >&2; exit 7");
    Result result = run("--report=job.json", DRIVER, "--wrap=true");
    String cause = "/helper ended with exit code 7: module in use";
    assertThat(result.err()).contains("warning: n1 is drained", cause);
    assertThat(result.status()).isOne();
    JsonNode report = new ObjectMapper().readTree(directory.resolve("job.json").toFile());
    assertThat(report.get("reason").asText()).endsWith(cause);
    assertThat(log()).containsExactly("set n1 driver=450");
  }

  @Test
  void checkShowsTheHelpersAndTheNodesThatCouldChangeAndRunsNothing() throws Exception {
    driverSite("");
    script("helper", "log asked");
    JsonNode conf = check();
    assertThat(conf.get("helpers").get(0).toString())
        .isEqualTo(
            "{\"feature\":\"driver=450\",\"nodes\":\"n1\",\"program\":\"%s/helper\",\"rebootless\":false}"
                .formatted(directory.toRealPath()));
    assertThat(conf.get("mutually_exclusive").toString())
        .isEqualTo("[[\"driver=450\",\"driver=535\"]]");
    assertThat(conf.get("settings").get("ExecTime").asText()).isEqualTo("60s");
    assertThat(check(DRIVER, "--wrap=true").get("eligible_nodes").toString()).isEqualTo("[\"n1\"]");
    assertThat(log()).isEmpty();
  }

  @Test
  void aHungEpilogIsNamedAndItsNodeDrainedAndTheCommandEnds() throws Exception {
    Muster.fifo(directory.resolve("never"));
    script("epilog.d/50-gpu", "[ $N != n8 ] || read _ <> never");
    configure("NodeName=n[1-8]\nEpilog=epilog.d/* EpilogTimeout=2 PrologFlags=Alloc");
    Result result = run("-N8", "--wrap=true");
    assertThat(result.err())
        .containsPattern(
            "warning: n8 is drained: the epilog of job 1 \\(.*/epilog.d/50-gpu, pid \\d+,"
                + " blocked in \\w*pipe\\w*\\) timed out after 2s")
        .containsOnlyOnce("is drained");
    assertThat(result.status()).isZero();
  }

  @Test
  void aHoldThatAScriptPlacesOrLiftsIsReported() throws Exception {
    script("epilog.d/2", "scontrol update NodeName=$N State=DRAIN Reason='disk $full: 100% \\n é'");
    script(
        "epilog.d/1",
        "scontrol update nodename=$N state=drain reason=brief; scontrol update node=$N state=resume");
    configure("NodeName=n1\nEpilog=epilog.d/*");
    assertThat(run("--wrap=true").err())
        .contains("n1 is drained: disk $full: 100% \\n é\n", "n1 is no longer drained for: brief")
        .containsOnlyOnce("no longer");
  }

  @Test
  void aJobWaitsForAHealthCheckToLiftItsHold() throws Exception {
    script(
        "check",
        """
        if mkdir once 2>&-; then scontrol update nodename=$N state=drain reason='no /scratch'
        else touch mounted; scontrol update nodename=$N state=resume; fi
        """);
    configure("NodeName=n1\nHealthCheckProgram=check HealthCheckInterval=1");
    Result result = run("--wrap=test -e mounted");
    assertThat(result.err()).contains("n1 is drained: no /scratch");
    assertThat(result.status()).isZero();
  }

  @Test
  void aNodeThatFailsItsOnlyHealthCheckEndsTheJobWithTheCause() throws Exception {
    script("check", "echo no /scratch; exit 1");
    configure("NodeName=n1\nHealthCheckProgram=check");
    Result result = run("--wrap=true");
    assertThat(result.err()).containsPattern("error: job 1 CANCELLED: .*exit code 1: no /scratch");
    assertThat(result.status()).isOne();
  }

  @Test
  void cloudNodesAreResumedForTheJob() throws Exception {
    script("resume", "log resume \"$@\"");
    configure("NodeName=c[1-3] State=CLOUD\nResumeProgram=resume SuspendProgram=/bin/false");
    assertThat(check("-N2", "--wrap=true").get("eligible_nodes")).hasSize(3);
    Result result = run("-N2", "--wrap=srun printenv SLURMD_NODENAME");
    assertThat(result.out().lines()).containsExactlyInAnyOrder("c1", "c2");
    assertThat(log()).containsExactly("resume c[1-2]");
  }

  @Test
  void withoutPowerProgramsEveryNodeIsOn() throws Exception {
    configure("NodeName=c1 State=CLOUD\nSuspendTime=600");
    Result result = run("--wrap=true");
    assertThat(result.err()).hasLineCount(1).contains("no effect here: SuspendTime");
    assertThat(result.status()).isZero();
  }

  private void configure(String text) throws IOException {
    Files.writeString(directory.resolve("slurm.conf"), text);
  }

  private Result run(String... arguments) throws Exception {
    return muster("run", arguments);
  }

  private JsonNode check(String... arguments) throws Exception {
    Result result =
        muster(
            "check",
            Stream.concat(Stream.of("--json"), Stream.of(arguments)).toArray(String[]::new));
    assertThat(result.status()).as(result.err()).isZero();
    return new ObjectMapper().readTree(result.out());
  }

  private Result muster(String command, String... arguments) throws Exception {
    Stream<String> start = Stream.of(command, "--config=slurm.conf");
    return Muster.run(directory, Stream.concat(start, Stream.of(arguments)).toArray(String[]::new));
  }

  private List<String> log() throws IOException {
    Path log = directory.resolve("log");
    return Files.exists(log) ? Files.readAllLines(log) : List.of();
  }
}
