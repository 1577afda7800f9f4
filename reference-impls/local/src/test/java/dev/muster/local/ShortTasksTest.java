package dev.muster.local;

import static dev.muster.local.Machine.eventually;
import static dev.muster.local.Tasks.command;
import static dev.muster.local.Tasks.shell;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.StepSpec;
import dev.muster.spi.proctrack.ProcessTracker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tasks that say nothing, whose keeper tells of their start with their exit, and what they reuse.
 */
class ShortTasksTest extends SpoolTestBase {
  private static Tasks quiet(StepSpec.Builder spec) {
    return new Tasks(spec.output(Redirect.discard()).error(Redirect.discard()));
  }

  @ParameterizedTest
  @ValueSource(strings = {"cgroup", "pgid"})
  void whatAShortTaskLeavesIsKilled(String kind) throws Exception {
    ProcessTracker tracker = open(kind);
    Path pid = dir.resolve("pid");
    for (int i = 0; i < 10; i++) {
      String how = i % 2 == 0 ? "setsid" : "env -i";
      Tasks tasks = quiet(shell(how + " sleep 600 & echo $! >" + pid)).startOn(tracker).finish();
      assertThat(tasks.saidEmpty).isFalse();
      assertThat(Machine.isRunning(Files.readString(pid).strip())).isFalse();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {":", "rm $0", "chmod 0 $0", "ln $0 $LOG.$$", "printf : 1<>$0"})
  void whatAJobDoesToItsScriptDoesNotReachTheNext(String deed) throws Exception {
    ProcessTracker tracker = open("pgid");
    Path log = dir.resolve("log");
    String text = "#!/bin/sh\necho $(stat -c '%a %h' $0) $(cksum <$0) >>$LOG\n" + deed + "\n";
    for (int i = 0; i < 8; i++) {
      quiet(
              StepSpec.of(Program.script(text.getBytes(UTF_8), List.of()))
                  .environment("LOG", log.toString()))
          .startOn(tracker)
          .finish();
    }
    List<String> seen = Files.readAllLines(log);
    assertThat(seen).hasSize(8).containsOnly(seen.get(0));
    eventually("no script is left", () -> files("tmp").isEmpty());
  }

  @Test
  void aRecordSaysNothingOfTheContainerThatHadItsFileBefore() throws Exception {
    ProcessTracker tracker = open("pgid");
    new Tasks(shell(SLEEPER).tasks(20)).startOn(tracker).kill();
    assertThat(files("spare")).hasSize(1);

    Tasks extern = new Tasks(StepSpec.of(Program.none())).startOn(tracker);

    assertThat(files("spare")).isEmpty();
    assertThat(Files.readString(files("containers").get(0)).strip()).endsWith("\nranks");
    extern.kill();
  }

  @Test
  void theNextAgentReleasesEndedTasksThatTheLastOneHadForgotten() throws Exception {
    ProcessTracker tracker = open("pgid");
    Tasks ended = new Tasks(shell("echo $$")).startOn(tracker);
    Path process = Path.of("/proc", ended.nextLine());
    Machine.await(ended.exit(0));
    close();
    Files.delete(files("containers").get(0));
    assertThat(process).exists();

    quiet(command("true")).startOn(open("pgid")).finish();

    assertThat(process).doesNotExist();
  }
}
