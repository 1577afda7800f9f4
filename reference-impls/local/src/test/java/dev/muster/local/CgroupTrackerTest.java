package dev.muster.local;

import static dev.muster.local.Machine.await;
import static dev.muster.local.Tasks.command;
import static dev.muster.local.Tasks.shell;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Channel;
import dev.muster.api.Redirect;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class CgroupTrackerTest extends NativeTrackerContract {
  @Override
  LocalTracker newTracker() {
    return ProcessTrackers.cgroup();
  }

  @Test
  void isTheAutomaticChoiceWhereItWorks() {
    try (LocalTracker automatic = ProcessTrackers.automatic()) {
      assertThat(automatic.name()).isEqualTo("cgroup");
    }
  }

  @Test
  void everyTaskIsInItsCgroupFromTheStart() {
    Tasks tasks = run(command("grep", "^0::", "/proc/self/cgroup").tasks(32));
    String name = Path.of(tasks.container.handle()).getFileName().toString();
    for (int rank = 0; rank < 32; rank++) {
      assertThat(tasks.text(rank, Channel.STDOUT)).endsWith("/" + name + "\n");
    }
  }

  @Test
  void killsADaemonThatHasShedEveryOtherTrace() throws Exception {
    Tasks tasks = start(shell("(setsid env -i sh -c 'echo $$; exec sleep 600' &)"));
    String daemon = tasks.nextLine();
    tasks.finish();
    assertThat(Machine.isRunning(daemon)).isFalse();
  }

  @Test
  void findsAndRemovesCgroupsThatATaskMade() throws Exception {
    Tasks tasks =
        start(
            shell("read c; mkdir -p $c/a/b; echo $$ > $c/a/b/cgroup.procs; echo $$; exec sleep 600")
                .input(Redirect.stream()));
    Path cgroup = Path.of(tasks.container.handle());
    await(tasks.container.write((cgroup + "\n").getBytes(UTF_8)));
    String pid = tasks.nextLine();
    assertThat(await(tasks.container.inspect())).extracting(ProcessInfo::id).containsExactly(pid);
    tasks.kill();
    assertThat(cgroup).doesNotExist();
    assertThat(cgroup.getParent()).exists();
    tracker.close();
    assertThat(cgroup.getParent()).doesNotExist();
  }

  @Test
  void aCgroupThatCannotBeMadeIsTheNodesFault() throws IOException {
    Path root = Path.of(run(command("true")).container.handle()).getParent();
    Files.writeString(root.resolve("cgroup.max.descendants"), "0");
    StartException refusal = new Tasks(command("true")).refusalBy(tracker);
    assertThat(refusal).hasMessageContaining("cannot make a cgroup");
    assertThat(refusal.isNodeFault()).isTrue();
  }

  @Test
  void aTaskThatCannotBeMovedIntoItsCgroupNeverRuns() throws IOException {
    // The siblings of a threaded cgroup can be made, but take no processes.
    Path root = Path.of(run(command("true")).container.handle()).getParent();
    Files.writeString(
        Files.createDirectory(root.resolve("threaded")).resolve("cgroup.type"), "threaded");
    Path trace = dir.resolve("ran");
    StartException refusal = new Tasks(command("touch", trace.toString())).refusalBy(tracker);
    assertThat(refusal).hasMessageContaining("cannot move a task into " + root);
    assertThat(refusal.isNodeFault()).isTrue();
    assertThat(trace).doesNotExist();
  }
}
