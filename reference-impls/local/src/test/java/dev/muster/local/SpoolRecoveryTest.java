package dev.muster.local;

import static dev.muster.local.Machine.await;
import static dev.muster.local.Machine.eventually;
import static dev.muster.local.Machine.isRunning;
import static dev.muster.local.Tasks.command;
import static dev.muster.local.Tasks.shell;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Program;
import dev.muster.api.Signal;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.process.procfs.ProcStat;
import dev.muster.process.procfs.ProcessId;
import dev.muster.spi.proctrack.ProcessTracker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of tasks when their agent, their keeper or both are killed. */
@Tag("slow")
class SpoolRecoveryTest extends SpoolTestBase {

  @ParameterizedTest
  @ValueSource(strings = {"cgroup", "pgid"})
  void aTaskOutlivesItsAgentsKillWithItsStreamsAndStatus(String kind) throws Exception {
    Jvm agent =
        new Jvm("step", kind, "printf 'first\\nundelivered\\n'; echo err >&2; cat; exit 137");
    assertThat(agent.nextLine()).isEqualTo("first");
    assertThatThrownBy(() -> open(kind))
        .hasMessageContaining("another agent, with pid " + agent.process.pid());
    agent.kill9();

    ProcessTracker tracker = open(kind);
    List<String> journal = new ArrayList<>();
    spool.store().open(entry -> journal.add(new String(entry.bytes(), UTF_8)));
    Tasks tasks = recovered(tracker, journal.get(0));
    assertThat(tasks.container.handle()).isEqualTo(journal.get(0));
    await(tasks.container.write("from the second\n".getBytes(UTF_8)));
    tasks.container.closeInput();
    assertThat(tasks.finish().status()).isEqualTo(ExitStatus.exited(137));
    assertThat(tasks.resumedAt).isEqualTo("first\n".length());
    assertThat(tasks.stdout()).isEqualTo("undelivered\nfrom the first agent\nfrom the second\n");
    assertThat(tasks.text(0, Channel.STDERR)).isEqualTo("err\n");
  }

  @Test
  void whatEndsWhileNoAgentIsThereIsToldToEveryLaterOneWithOrWithoutAHandle() throws Exception {
    try (Machine.Gate gate = new Machine.Gate(dir.resolve("gate"))) {
      String busy = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done";
      Tasks first =
          new Tasks(
              shell("echo $$; " + gate.waitCommand() + "; " + busy + "; echo late; kill -USR2 $$"));
      String pid = first.startOn(open("pgid")).nextLine();
      close();
      gate.admit(1);
      awaitEnd(pid);

      Tasks second = recovered(open("pgid"), null);
      assertThat(second.status()).isEqualTo(ExitStatus.signalled(Signal.USR2));
      ProcessTracker tracker = open("pgid");
      assertThat(new Tasks(command("x"), Tasks.Job.PLAIN.restarts(1)).recoverOn(tracker, null))
          .isFalse();
      assertThat(new Tasks(command("x"), Tasks.Job.PLAIN.step(1)).recoverOn(tracker, null))
          .isFalse();
      Tasks third = recovered(tracker, first.container.handle()).finish();
      assertThat(third.stdout()).isEqualTo(pid + "\nlate\n");
      assertThat(third.usage).isEqualTo(second.usage);
      assertThat(third.usage.userCpu().plus(third.usage.systemCpu())).isPositive();
      assertThat(new Tasks(command("x")).recoverOn(tracker, first.container.handle())).isFalse();
      assertThat(first.exit(0)).isNotDone();
    }
  }

  @Test
  void aLongOutputArrivesWholeThroughSeveralAgents() throws Exception {
    Tasks tasks = new Tasks(command("seq", "400000")).startOn(open("pgid"));
    StringBuilder read = new StringBuilder();
    for (int agents = 0; agents < 3; agents++) {
      Tasks current = tasks;
      eventually("there is output", () -> current.stdout().length() > 100_000);
      read.append(current.stdout(), 0, 99_991);
      current.container.delivered(0, Channel.STDOUT, read.length());
      await(current.container.write(new byte[1])); // Its answer comes after the above was heard.
      tasks = recovered(open("pgid"), null);
    }
    assertThat(tasks.finish().resumedAt).isEqualTo(read.length());
    String whole =
        IntStream.rangeClosed(1, 400_000).mapToObj(n -> n + "\n").collect(Collectors.joining());
    assertThat((read + tasks.stdout()).equals(whole)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"cgroup", "pgid"})
  void aKeepersDeathLosesTheStatusButNotTheProcesses(String kind) throws Exception {
    ProcessTracker tracker = open(kind);
    Tasks tasks =
        new Tasks(TrackerContract.script("#!/bin/sh\n(setsid sleep 600 & echo $!); " + SLEEPER))
            .startOn(tracker);
    List<String> pids = List.of(tasks.nextLine(), tasks.nextLine());
    long keeper = keeper();
    Machine.signal("KILL", keeper);
    await(tasks.exit(0));
    assertThat(tasks.lost.get(0)).isEqualTo("its keeper, pid " + keeper + ", died");
    assertThat(await(tasks.container.inspect()))
        .extracting(ProcessInfo::id)
        .containsExactlyInAnyOrderElementsOf(pids);
    assertThat(files("tmp")).isEmpty();

    Tasks again = recovered(open(kind), null);
    assertThat(again.lost.get(0)).contains("ended while the agent was away");
    assertThat(pids).allMatch(Machine::isRunning);
    again.finish();
    assertThat(pids).noneMatch(Machine::isRunning);
  }

  @Test
  void aKeeperSurvivesSignalsAndItsTasksIgnoreNone() throws Exception {
    ProcessTracker tracker = open("pgid");
    Tasks neighbour = new Tasks(shell(SLEEPER)).startOn(tracker);
    String pid = neighbour.nextLine();
    long keeper = keeper();
    String signals = "TERM INT HUP QUIT USR1 USR2 ALRM ABRT TSTP XCPU PIPE 40 62 TERM";
    String script = "for s in " + signals + "; do kill -$s $PPID; done";
    new Tasks(shell(script), Tasks.Job.PLAIN.step(1)).startOn(tracker).finish();

    Tasks later =
        new Tasks(command("grep", "^Sig[IB]", "/proc/self/status"), Tasks.Job.PLAIN.step(2));
    assertThat(later.startOn(tracker).finish().stdout()).matches("SigBlk:\\s0+\nSigIgn:\\s0+\n");
    assertThat(keeper()).isEqualTo(keeper);
    assertThat(neighbour.lost).isEmpty();
    assertThat(Machine.isRunning(pid)).isTrue();
    neighbour.kill();
  }

  @Test
  void sigtermEndsAKeeperOnlyWhenItsAgentAndItsTasksHaveGone() throws Exception {
    String task = new Tasks(shell(SLEEPER)).startOn(open("pgid")).nextLine();
    long keeper = keeper();
    close();
    Machine.signal("TERM", keeper);
    assertThat(recovered(open("pgid"), null).lost).isEmpty();
    assertThat(keeper()).isEqualTo(keeper);

    Machine.signal("TERM", keeper + " " + task);
    close();
    awaitEnd(keeper);
  }

  @Test
  void aReusedPidIsNeverSignalled() throws Exception {
    Tasks tasks = new Tasks(shell(SLEEPER)).startOn(open("pgid"));
    String task = tasks.nextLine();
    close();
    long keeper = keeper();
    Machine.signal("KILL", keeper + " " + task);
    awaitEnd(keeper);

    // Two strangers: a session's leader, and the rest of a session whose leader has gone.
    String leader =
        run(List.of("setsid", "sh", "-c", "echo $$; exec cat")).inputReader(UTF_8).readLine();
    Process leaver = run(List.of("setsid", "sh", "-c", "sleep 600 & echo $$ $!"));
    String[] left = leaver.inputReader(UTF_8).readLine().split(" ", -1);
    leaver.waitFor();
    try {
      // The spool is made to name their pids, as it would if they had been given the dead ones'.
      Path record = files("containers").get(0);
      String asIfReused =
          Files.readString(record)
              .replace("parent " + keeper + "-", "parent " + leader + "-")
              .replaceFirst(
                  "started [0-9]+(-[0-9]+)", "started " + leader + "$1 " + left[0] + "$1");
      Path socket =
          files("keepers").stream()
              .filter(file -> file.toString().contains("-" + keeper + "-"))
              .findFirst()
              .orElseThrow();
      Path reusedSocket =
          socket.resolveSibling(
              socket.getFileName().toString().replace("-" + keeper + "-", "-" + leader + "-"));
      Files.move(socket, reusedSocket);
      Files.writeString(record, asIfReused);
      Spool.killAll(directory);

      Files.writeString(record, asIfReused);
      Tasks again = recovered(open("pgid"), null);
      assertThat(await(again.container.inspect())).isEmpty();
      await(again.container.signal(Signal.TERM));
      again.finish();
      close();
      assertThat(List.of(leader, left[1])).allMatch(Machine::isRunning);
      assertThat(ProcStat.read(Integer.parseInt(leader)).state()).isNotEqualTo('T');

      // The start time is all that spared it.
      ProcessId real = ProcessId.of(ProcStat.read(Integer.parseInt(leader)));
      Files.writeString(record, asIfReused.replaceFirst("started .*", "started " + real));
      Spool.killAll(directory);
      assertThat(isRunning(leader)).isFalse();
    } finally {
      Machine.signal("KILL", left[1]);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"cgroup", "pgid"})
  void theNextOpeningKillsTheHooksOfAKilledAgent(String kind) throws Exception {
    Jvm agent = new Jvm("hook", kind);
    List<String> pids = List.of(agent.nextLine(), agent.nextLine());
    agent.kill9();
    assertThat(pids).allMatch(Machine::isRunning);
    open(kind);
    assertThat(pids).noneMatch(Machine::isRunning);
  }

  @Test
  void whatNoAgentClaimsIsClearedAndTheRestKeepsItsKeeper() throws Exception {
    ProcessTracker tracker = open("pgid");
    String claimed = new Tasks(shell(SLEEPER)).startOn(tracker).nextLine();
    String forgotten =
        new Tasks(shell(SLEEPER), Tasks.Job.PLAIN.step(1)).startOn(tracker).nextLine();
    long keeper = keeper();
    tracker = open(builder("pgid").claimTimeout(ofSeconds(2)));
    recovered(tracker, null);
    awaitEnd(forgotten);
    assertThat(isRunning(claimed)).isTrue();
    assertThat(new Tasks(shell("echo $PPID")).startOn(tracker).finish().stdout())
        .isEqualTo(keeper + "\n");
  }

  @Test
  void aKeeperThatNoAgentReturnsToKillsItsTasksAndExits() throws Exception {
    Tasks tasks = new Tasks(shell("(setsid sleep 600 & echo $!); " + SLEEPER));
    tasks.startOn(open(builder("pgid").agentTimeout(ofMillis(100))));
    List<Object> pids = List.of(tasks.nextLine(), tasks.nextLine(), keeper());
    close();
    for (Object pid : pids) {
      awaitEnd(pid);
    }
  }

  @Test
  void anIdleKeeperExitsAndAnotherTakesTheNextTask() throws Exception {
    ProcessTracker tracker = open(builder("pgid").keeperTiming(ofMillis(700), ofSeconds(1)));
    String keeper = new Tasks(shell("echo $PPID")).startOn(tracker).finish().stdout().strip();
    awaitEnd(keeper);
    assertThat(new Tasks(shell("exit 3")).startOn(tracker).finish().status().code()).isEqualTo(3);
  }

  @Test
  void aKeeperThatItsTaskStopsIsContinued() throws Exception {
    ProcessTracker tracker = open(builder("pgid").keeperTiming(ofMillis(500), ofMinutes(1)));
    assertThat(
            new Tasks(shell("kill -STOP $PPID; exit 3")).startOn(tracker).finish().status().code())
        .isEqualTo(3);
  }

  @Test
  void aNewBootIdKillsWhatTheLastBootLeft() throws Exception {
    ProcessTracker tracker = open(builder("pgid").bootId("one"));
    String pid = new Tasks(shell("env -i sleep 600 & echo $!")).startOn(tracker).nextLine();
    long keeper = keeper();
    tracker = open(builder("pgid").bootId("two"));
    assertThat(List.of(pid, "" + keeper)).noneMatch(Machine::isRunning);
    assertThat(new Tasks(command("x")).recoverOn(tracker, null)).isFalse();
  }

  @Test
  void theExternStepIsRecoveredAndNeedsNoKeeper() throws Exception {
    new Tasks(StepSpec.of(Program.none())).startOn(open("cgroup"));
    Tasks again = new Tasks(StepSpec.of(Program.none()));
    assertThat(again.recoverOn(open("cgroup"), null)).isTrue();
    again.finish();
    assertThat(files("keepers")).isEmpty();
  }
}
