package dev.muster.local;

import static dev.muster.local.Machine.await;
import static dev.muster.local.Tasks.command;
import static dev.muster.local.Tasks.shell;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Channel;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class ProcessGroupTrackerTest extends NativeTrackerContract {
  @Override
  LocalTracker newTracker() {
    return ProcessTrackers.processGroup();
  }

  @Test
  void aCopiedEnvironmentDoesNotMakeATaskPartOfAnotherContainer() throws Exception {
    Tasks first = start(command("sleep", "600"));
    String[] marker = first.container.handle().split("=", 2);
    try (LocalTracker another = newTracker()) {
      for (LocalTracker second : List.of(tracker, another)) {
        Tasks copy =
            new Tasks(
                    shell("(setsid sh -c 'echo $$; exec sleep 600' &)")
                        .environment(marker[0], marker[1]))
                .startOn(second);
        String daemon = copy.nextLine();
        assertThat(await(first.container.inspect())).hasSize(1);
        copy.finish();
        assertThat(Machine.isRunning(daemon)).isFalse();
      }
    }
  }

  @Test
  void findsADaemonAfterMoreProcessesWereBornThanItFollowsOneByOne() throws Exception {
    Tasks tasks = start(shell("(setsid sh -c 'echo $$; exec sleep 600' &)"));
    String daemon = tasks.nextLine();
    for (int i = 0; i < 1100; i++) {
      Thread takesAPid = new Thread(() -> {});
      takesAPid.start();
      takesAPid.join();
    }
    tasks.finish();
    assertThat(Machine.isRunning(daemon)).isFalse();
  }

  @Test
  void anEndedTaskKeepsItsPidUntilItsContainerIsDestroyed() throws Exception {
    Tasks tasks = start(shell("echo $$"));
    Path process = Path.of("/proc", tasks.nextLine());
    await(tasks.container.awaitEmpty());
    assertThat(process).exists();
    tasks.finish();
    assertThat(process).doesNotExist();
  }

  @Test
  void missesADaemonThatShedsSessionParentAndEnvironmentButStillEnds() throws Exception {
    try (Machine.Gate gate = new Machine.Gate(dir.resolve("gate"))) {
      String script = "(setsid env -i sh -c \"echo \\$\\$; " + gate.waitCommand() + "\" &); cat";
      Tasks tasks = start(shell(script).input(Redirect.stream()));
      String daemon = tasks.nextLine();
      tasks.container.closeInput(); // The search begins at the exit, when all has been shed.
      await(tasks.exit(0));
      await(tasks.container.signal(Signal.KILL));
      await(tasks.container.awaitEmpty());
      await(tasks.container.destroy());
      assertThat(tasks.end(0, Channel.STDOUT)).isDone();
      assertThat(Machine.isRunning(daemon)).isTrue();
      gate.admit(1);
      Machine.eventually("the daemon leaves", () -> !Machine.isRunning(daemon));
    }
  }
}
