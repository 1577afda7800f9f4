package dev.muster.process.keeper;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.process.launch.Command;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.OutputCapture;
import dev.muster.process.launch.Placement;
import dev.muster.process.launch.ScriptFiles;
import dev.muster.process.linux.DirectSpawn;
import dev.muster.process.linux.NativeRuntime;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/**
 * Starts that do not go the usual way. A plain directory stands for a cgroup, and no child can be
 * born into that.
 */
@EnabledOnOs(OS.LINUX)
class InProcessKeeperTest {
  @TempDir Path cgroup;
  private final NativeRuntime runtime = NativeRuntime.start();
  private final OutputCapture task = new OutputCapture(1);

  @AfterEach
  void close() {
    runtime.close();
  }

  private TaskGroup placed(boolean direct, String script) throws IOException {
    Files.createFile(cgroup.resolve("cgroup.procs"));
    Redirect none = Redirect.discard();
    Launch launch =
        new Launch(
            "x",
            Program.command("/bin/sh", List.of("-c", script)),
            Optional.of(cgroup.toString()),
            false,
            List.of(new Launch.Task(0, Map.of(), none, Redirect.stream(), none)));
    Placement placement = new Placement(List.of(cgroup), OptionalInt.of(1000));
    return new InProcessKeeper(
            runtime, List.of(), OpenFileLimit.fixed(), ScriptFiles.NEVER_REUSED, direct)
        .keep(launch.with(launch.settings().with(placement)), Optional.empty(), task);
  }

  private String outputOf(TaskGroup tasks) {
    tasks.start(pid -> {});
    task.outputEnd().toCompletableFuture().join();
    tasks.exited().join();
    tasks.release();
    return task.lastOutput();
  }

  @Test
  void aTaskThatCannotBeBornIntoItsCgroupMovesThere() throws IOException {
    assumeTrue(DirectSpawn.works());
    assertThat(outputOf(placed(true, "cat cgroup.procs"))).isEqualTo("0");
  }

  @Test
  void aKeeperWithoutClone3MovesTheTaskItself() throws IOException {
    String[] said =
        outputOf(placed(false, "echo $$ $(cat cgroup.procs) $(cat /proc/self/oom_score_adj)"))
            .split(" ", -1);
    assertThat(said).containsExactly(said[0], said[0], "1000");
  }

  @Test
  void anErrorOnTheSpawnThreadEndsTheStart() throws IOException {
    TaskGroup tasks = placed(DirectSpawn.works(), ":");
    Error error = new NoClassDefFoundError("planted");
    CompletableFuture<RuntimeException> failure = new CompletableFuture<>();

    tasks.start(
        pid -> {
          throw error;
        },
        () -> false,
        failure::complete);

    assertThat(failure.join()).hasCause(error);
    tasks.exited().join();
    tasks.release();
  }

  @Test
  void aScriptsFileServesAgainOnlyIfNoProcessHasItOpen() throws IOException {
    ScriptFiles files = new ScriptFiles(1);
    Program script = Program.script("#!/bin/sh\ntrue\n".getBytes(UTF_8), List.of());
    Command first = Command.of(script, files);
    Object inode = inodeOf(first);
    Object made = Files.getLastModifiedTime(fileOf(first));
    first.close();
    Command second = Command.of(script, files);
    assertThat(inodeOf(second)).isEqualTo(inode);
    assertThat(Files.getLastModifiedTime(fileOf(second))).isEqualTo(made);

    try (FileChannel escaped = FileChannel.open(fileOf(second), StandardOpenOption.WRITE)) {
      second.close();
      try (Command third = Command.of(script, files)) {
        escaped.write(UTF_8.encode("changed"));
        assertThat(fileOf(third)).hasBinaryContent(script.bytes());
      }
    } finally {
      files.deleteSpares();
    }
  }

  private static Path fileOf(Command script) {
    return Path.of(script.arguments().get(0));
  }

  private static Object inodeOf(Command script) throws IOException {
    return Files.getAttribute(fileOf(script), "unix:ino");
  }
}
