package dev.muster.local;

import static dev.muster.local.Machine.await;
import static dev.muster.local.Machine.eventually;
import static dev.muster.local.Machine.isRunning;
import static dev.muster.local.Tasks.command;
import static dev.muster.local.Tasks.shell;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A keeper dies around a launch, or a spool is lost or copied while its tasks run. */
class SpoolLossTest extends SpoolTestBase {
  @ParameterizedTest
  @ValueSource(strings = {"cgroup", "pgid"})
  void aKeeperThatDiesBeforeALaunchIsAPassingFaultOfTheNode(String kind) throws Exception {
    ProcessTracker tracker = open(kind);
    new Tasks(command("true")).startOn(tracker).finish();
    long keeper = keeper();
    Machine.stop(keeper);
    Path ran = dir.resolve("ran");
    CompletableFuture<StartException> refusal =
        CompletableFuture.supplyAsync(
            () -> new Tasks(shell("echo >" + ran), Tasks.Job.PLAIN.step(1)).refusalBy(tracker));
    eventually("the step is recorded", () -> files("containers").size() == 1);
    Machine.signal("KILL", keeper);

    assertThat(await(refusal)).hasMessage("its keeper, pid " + keeper + ", died");
    assertThat(refusal.join().isNodeFault()).isTrue();
    assertThat(refusal.join().drainsNode()).isFalse();
    assertThat(refusal.join().isPartway()).isFalse();
    assertThat(ran).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(strings = {"cgroup", "pgid"})
  void tasksWhoseKeeperDiesAmidTheirStartAreLostAndStillKilled(String kind) throws Exception {
    Path ran = dir.resolve("ran");
    String script = "echo $$ >>" + ran + "; kill -9 $KEEPER; exec sleep 600";
    ProcessTracker tracker = open(kind);
    new Tasks(command("true")).startOn(tracker).finish();
    Tasks tasks =
        new Tasks(shell(script.replace("$KEEPER", "" + keeper())).tasks(50)).startOn(tracker);

    tasks.finish();

    assertThat(tasks.lost).hasSize(50);
    assertThat(Files.readAllLines(ran)).isNotEmpty().noneMatch(Machine::isRunning);
  }

  @ParameterizedTest
  @ValueSource(strings = {"cgroup", "pgid"})
  void whatADeletedSpoolLeftIsKilledWhenTheNextOneOpens(String kind) throws Exception {
    Tasks tasks = new Tasks(shell("(setsid sleep 600 & echo $!); " + SLEEPER)).startOn(open(kind));
    List<String> pids = List.of(tasks.nextLine(), tasks.nextLine(), "" + keeper());
    close();
    String tag = Files.readAllLines(directory.resolve("boot")).get(3);
    Process onlooker = run(List.of("sh", "-c", "read line", "/sys/fs/cgroup/muster-spool-" + tag));
    run(List.of("rm", "-r", directory.toString())).waitFor();

    open(kind);

    assertThat(pids).noneMatch(Machine::isRunning);
    assertThat(onlooker.isAlive()).isTrue();
    onlooker.destroy();
  }

  @Test
  void anotherSpoolOfTheNodeSparesALiveAgentsTasksUntilItIsGivenWork() throws Exception {
    String node = "n1 of " + dir;
    String pid = new Tasks(shell(SLEEPER)).startOn(open(builder("pgid").node(node))).nextLine();
    try (Spool stranger = Spool.builder(dir.resolve("n2")).tracker("pgid").open();
        Spool second = Spool.builder(dir.resolve("second")).tracker("pgid").node(node).open()) {
      new Tasks(command("true")).startOn(stranger.tracker()).finish();
      assertThat(isRunning(pid)).isTrue();
      new Tasks(command("true")).startOn(second.tracker()).finish();
      assertThat(isRunning(pid)).isFalse();
    }
  }

  @Test
  void aCopyOfASpoolKnowsNothingOfTheOriginalsTasks() throws Exception {
    Tasks tasks = new Tasks(shell(SLEEPER)).startOn(open("pgid"));
    String pid = tasks.nextLine();
    Path copy = dir.resolve("copy");
    run(List.of("cp", "-a", directory.toString(), copy.toString())).waitFor();

    Spool.killAll(copy);
    try (Spool clone = Spool.builder(copy).tracker("pgid").bootId("another").open()) {
      assertThat(new Tasks(command("x")).recoverOn(clone.tracker(), null)).isFalse();
    }

    assertThat(isRunning(pid)).isTrue();
    tasks.kill();
  }

  @Test
  void anAttemptThatNoJournalRemembersIsKilledBeforeTheNextStarts() throws Exception {
    String pid = new Tasks(shell(SLEEPER)).startOn(open("pgid")).nextLine();
    Tasks next = new Tasks(shell("cat /proc/" + pid + "/cmdline"), Tasks.Job.PLAIN.restarts(1));

    assertThat(next.startOn(open("pgid")).finish().stdout()).isEmpty();
  }
}
