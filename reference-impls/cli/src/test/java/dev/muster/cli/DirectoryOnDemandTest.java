package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Redirect;
import dev.muster.local.LocalCluster;
import dev.muster.slurm.SlurmTasks;
import dev.muster.spi.proctrack.ForwardingTracker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A job has a directory only from its first call of one of Slurm's commands. */
class DirectoryOnDemandTest {
  private static final Path INSTALLED = Muster.ROOT.resolve("slurm");

  @TempDir Path home;
  private SlurmTasks slurm;
  private LocalCluster cluster;

  @BeforeEach
  void start() throws IOException {
    Files.setPosixFilePermissions(home, PosixFilePermissions.fromString("rwxr-xr-x"));
    Files.createDirectories(home.resolve("jobs/muster-spare-1/bin"));
    slurm = SlurmTasks.durable(home.resolve("jobs"));
    cluster = LocalCluster.builder().nodes("n1").taskSetup(slurm).start();
    slurm.connect(cluster.scheduler());
  }

  @AfterEach
  void nothingIsLeft() {
    cluster.close();
    slurm.close();
    assertThat(home.resolve("jobs")).isEmptyDirectory();
  }

  @Test
  void theFirstCallMakesIt() throws IOException {
    assertThat(run("ls ${job%/*} | grep -v fallback; srun printenv SLURM_JOB_ID; ls -d $job"))
        .isEqualTo("muster-door-own\n1\n" + home.toRealPath() + "/jobs/muster-job-1-0\n");
    assertThat(home.resolve("jobs")).isDirectoryNotContaining("glob:**/muster-job-*");
  }

  @Test
  void aScriptBehindAPreambleNeedsNone() throws IOException {
    // A script that names this variable gets a preamble, as it does under a TaskProlog.
    assertThat(run("[ $SLURM_TASK_PID = $$ ]; ls ${job%/*} | grep job-; srun echo works"))
        .isEqualTo("muster-job-1-0.script\nworks\n");
    run("[ $SLURM_TASK_PID = $$ ]");
    assertThat(home.resolve("jobs")).isDirectoryNotContaining("glob:**/muster-job-*");
  }

  @Test
  void theAnswersToClientsThatHaveDiedAreDropped() throws IOException {
    String unread = "dd if=$MUSTER_DOOR/answers iflag=nonblock bs=1 count=1 2>/dev/null | wc -c";
    String commands =
        """
        yes none | head -n 500 >$MUSTER_DOOR/knocks
        until [ $(UNREAD) = 1 ]; do sleep 0.01; done
        left=100
        while [ $(UNREAD) = 1 ]; do sleep 0.1; [ $((left -= 1)) -gt 0 ]; done
        srun echo works
        """;
    assertThat(run(commands.replace("UNREAD", unread))).isEqualTo("works\n");
  }

  @Test
  void callsInALoopEachHaveTheirOwnArgumentsVariablesAndLimits() throws IOException {
    String commands =
        """
        show() { srun sh -c 'echo $# $1 $X $(umask) $(ulimit -n) ${PWD##*/}' - "$@"; }
        export X=1; umask 22; ulimit -n 100; cd /usr
        show a; show b c; X=2; show; umask 77; show; ulimit -n 99; show; cd /etc; show
        show : -n 2 2>&1 || true
        for i in 1 2; do srun --no-kill true 2>&1 | grep -c warning; done
        """;
    assertThat(run(commands).lines())
        .containsExactly(
            "1 a 1 0022 100 usr",
            "2 b 1 0022 100 usr",
            "0 2 0022 100 usr",
            "0 2 0077 100 usr",
            "0 2 0077 99 usr",
            "0 2 0077 99 etc",
            "srun: error: heterogeneous steps are not supported",
            "1",
            "1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"squeue", "env -i $(command -v squeue)", "%s/squeue", "env -i %s/squeue"})
  void anyCopyOfTheClientCanMakeTheFirstCall(String squeue) throws IOException {
    assertThat(run(squeue.replace("%s", INSTALLED.toString()) + " -h -o %T; true"))
        .isEqualTo("RUNNING\n");
  }

  @Test
  void firstCallsMayComeTogether() throws IOException {
    assertThat(run("for i in 1 2 3 4 5 6; do srun --overlap echo x & done; wait"))
        .isEqualTo("x\n".repeat(6));
  }

  @Test
  void aProcessThatHasOutlivedItsJobGetsNone() throws IOException {
    run("true");
    assertThat(
            run(
                "MUSTER_SERVICE=${job%/*}/muster-job-1-0 srun true || ls ${job%/*} | grep -c job-"
                    + " || true"))
        .isEqualTo("srun: error: its job has left this node\n0\n");
  }

  @ParameterizedTest
  @ValueSource(strings = {"rm $MUSTER_DOOR/knocks", "rm -r $MUSTER_DOOR"})
  void aDoorThatAScriptHasSpoiltIsMadeAgain(String damage) throws IOException {
    assertThat(run(damage + "; srun echo works")).isEqualTo("works\n");
  }

  @Test
  void anotherUserHasADoorThatOpensOnlyItsOwnJobs() throws IOException {
    assumeTrue(
        System.getProperty("user.name").equals("root") || System.getenv("CI") != null,
        "only root gives directories to other users");
    String knock =
        """
        MUSTER_DOOR=${job%/*}/muster-door-own srun true || [ -e $job ] || stat -c '%U %a' $MUSTER_DOOR/knocks
        """;
    run("true");
    assertThat(run(knock, "nobody"))
        .isEqualTo("srun: error: its job has left this node\nnobody 600\n");
  }

  @Test
  void aTrackerThatMayBeASandboxFindsItMade() throws IOException {
    cluster.close();
    cluster =
        LocalCluster.builder()
            .nodes("n1")
            .taskSetup(slurm)
            .trackerWrapper(own -> new ForwardingTracker(own) {})
            .start();
    assertThat(run("ls $job/bin")).isEqualTo("scontrol\nsrun\n");
  }

  private String run(String commands) throws IOException {
    return run(commands, System.getProperty("user.name"));
  }

  private String run(String commands, String user) throws IOException {
    Path output = home.resolve("output");
    JobSpec spec =
        JobSpec.script("#!/bin/sh -e\njob=${PATH%%/bin:*}\n" + commands + "\n")
            .environment("SLURM_CONF", "/dev/null") // In case it finds a real Slurm's commands.
            .user(user)
            .output(Redirect.file(output.toString()))
            .build();
    JobInfo job = cluster.scheduler().submit(spec).join().completion().join();
    assertThat(job.state()).as(Files.readString(output)).isEqualTo(JobState.COMPLETED);
    return Files.readString(output);
  }
}
