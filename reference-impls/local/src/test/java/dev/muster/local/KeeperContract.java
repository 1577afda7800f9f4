package dev.muster.local;

import static dev.muster.local.Tasks.command;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Channel;
import dev.muster.api.Redirect;
import dev.muster.api.StepSpec;
import dev.muster.process.container.Limits;
import dev.muster.process.container.Sessions;
import dev.muster.process.container.SpareCgroups;
import dev.muster.process.keeper.detached.Keepers;
import dev.muster.process.launch.Backend;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.Launcher;
import dev.muster.process.launch.ProcessContainer;
import dev.muster.process.spool.SpoolBackend;
import dev.muster.process.spool.SpoolDirectory;
import dev.muster.process.spool.SpoolKiller;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tasks behave under a detached keeper as they do under the agent. One keeper serves all tests. */
abstract class KeeperContract extends NativeTrackerContract {
  @TempDir(factory = SpoolTestBase.InTmp.class)
  static Path spoolDir;

  private static SpoolDirectory directory;
  private static SpoolBackend backend;
  private static String tag;

  abstract Optional<Limits> cgroups();

  @Override
  LocalTracker newTracker() {
    if (backend == null) {
      openSpool(cgroups());
    }
    return new LocalTracker(
        new Launcher(
            new Backend() {
              @Override
              public String name() {
                return backend.name();
              }

              @Override
              public ProcessContainer create(Launch launch, TaskListener listener) {
                return backend.create(launch, listener);
              }

              @Override
              public void close() {}
            }));
  }

  private static void openSpool(Optional<Limits> cgroups) {
    try {
      directory = SpoolDirectory.lock(spoolDir);
      tag = Sessions.newTag();
      Keepers.Timing timing = new Keepers.Timing(ofSeconds(5), ofMinutes(5), ofMinutes(1));
      backend =
          new SpoolBackend(
              directory,
              tag,
              new SpoolBackend.Settings(
                  cgroups, SpareCgroups.Threshold.DEFAULT, ofMinutes(5), timing));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @AfterAll
  static void closeSpool() throws IOException {
    if (backend != null) {
      backend.close();
      backend = null;
      assertThat(SpoolKiller.killAll(directory, tag)).isEmpty();
      directory.close();
    }
  }

  @Override
  void assertRemoved(Path script) throws Exception {
    Machine.eventually("the keeper has removed the script", () -> !Files.exists(script));
  }

  @Override
  void assertNothingIsLeft(Set<String> before) throws Exception {
    assertThat(spoolDir.resolve("containers")).isEmptyDirectory();
    // The agent does not wait for a keeper to clean up after tasks that have ended.
    Machine.eventually(
        "the keeper has no scripts and no children",
        () ->
            spoolDir.resolve("tmp").toFile().list().length == 0
                && ProcessHandle.current().children().flatMap(ProcessHandle::children).count()
                    == 0);
  }

  @Test
  @Override
  void inheritedStreamsAreTheJvms() {
    StepSpec.Builder spec = command("readlink", "/proc/self/fd/2").error(Redirect.inherit());
    assertThat(run(spec).stdout()).isEqualTo("/dev/null\n");
  }

  @Test
  @Override
  void anUnusableTemporaryDirectoryIsTheNodesFault() throws IOException {
    Files.delete(spoolDir.resolve("tmp"));
    Files.createFile(spoolDir.resolve("tmp")); // One that is only missing is made again.
    StartException refusal = new Tasks(script("#!/bin/sh")).refusalBy(tracker);
    Files.delete(spoolDir.resolve("tmp"));
    Files.createDirectory(spoolDir.resolve("tmp"));
    assertThat(refusal).hasMessageContaining(spoolDir + "/tmp");
    assertThat(refusal.isNodeFault()).isTrue();
  }

  @Test
  void startsInTheAgentsDirectoryWithEachTasksOwnVariables() {
    Tasks tasks = new Tasks(Tasks.shell("echo $A,$B,$(pwd -P)").tasks(3));
    Redirect stream = Redirect.stream();
    List<Map<String, String>> variables =
        List.of(Map.of("A", "1", "B", "2"), Map.of("A", "1"), Map.of("A", "3"));
    for (int rank = 0; rank < 3; rank++) {
      tasks.tasks().set(rank, new Tasks.OneTask(rank, variables.get(rank), stream, stream, stream));
    }
    tasks.startOn(tracker).finish();
    String here = System.getProperty("user.dir") + "\n";
    assertThat(IntStream.range(0, 3).mapToObj(rank -> tasks.text(rank, Channel.STDOUT)))
        .containsExactly("1,2," + here, "1,," + here, "3,," + here);
  }
}
