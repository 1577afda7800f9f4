package dev.muster.process.container;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.process.linux.NativeRuntime;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** How a cgroup of version 2 is emptied on a kernel that has no {@code cgroup.kill}. */
class CgroupProcessesTest {
  private static final String FORKER =
      """
      echo $$ >"$0/cgroup.procs"
      mkdir "$0/below"
      setsid sh -c 'echo $$ >"$0/cgroup.procs"; echo ready; exec sleep 600' "$0/below" &
      for i in $(seq 500); do setsid sleep 600 & done
      wait
      """;

  @Test
  void killsAllThatIsForkedMeanwhileAndLeavesTheCgroupUsable() throws Exception {
    Optional<Path> parent = Optional.empty();
    try {
      parent =
          Optional.of(Delegation.of(OwnCgroup.read()))
              .filter(Delegation::isUnified)
              .map(Delegation::tracking);
    } catch (IllegalStateException none) {
      // The assumption below says so.
    }
    assumeTrue(
        parent.isPresent() || Boolean.parseBoolean(System.getenv("CI")),
        "this test needs a cgroup of version 2");
    NativeRuntime.start().close();
    Path cgroup = Files.createDirectory(parent.orElseThrow().resolve(AbandonedTrees.newName()));
    try {
      Process forker = new ProcessBuilder("sh", "-c", FORKER, cgroup.toString()).start();
      assertThat(forker.inputReader(UTF_8).readLine()).isEqualTo("ready");
      CgroupProcesses.killEach(cgroup);
      // The output ends when the last process that inherited it has.
      assertThat(forker.inputReader(UTF_8).readLine()).isNull();
      assertThat(forker.waitFor()).isEqualTo(137);
      assertThat(cgroup.resolve("cgroup.freeze")).hasContent("0");
    } finally {
      while (!CgroupProcesses.pids(cgroup).isEmpty()) {
        CgroupProcesses.killEach(cgroup);
      }
      Cgroup.removeTree(cgroup);
    }
  }
}
