package dev.muster.local.container;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.local.linux.NativeKit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/**
 * What is written for version 2, on plain files, so that it is checked where the kernel has none.
 */
@EnabledOnOs(OS.LINUX)
class CgroupControllerTest {
  private static final List<String> BOTH = List.of("cpu", "memory");

  @TempDir Path dir;

  @BeforeEach
  void loadTheCLibrary() {
    NativeKit.start().close();
  }

  private Path file(String name, String content) throws IOException {
    Files.createDirectories(dir.resolve(name).getParent());
    return Files.writeString(dir.resolve(name), content);
  }

  @Test
  void writesLimitsAndReadsKills() throws IOException {
    List<Path> files =
        List.of(file("cpu.max", ""), file("memory.max", ""), file("memory.swap.max", ""));
    CgroupController.CPU_V2.limit(dir, 3);
    CgroupController.MEMORY_V2.limit(dir, 5000);
    assertThat(files)
        .extracting(Files::readString)
        .containsExactly("300000 100000", "5242880000", "0");
    file("memory.events", "low 0\nhigh 0\nmax 9\noom 4\noom_kill 2\noom_group_kill 1\n");
    assertThat(CgroupController.oomKills(dir, true)).isEqualTo(2);
  }

  @Test
  void aJvmThatIsAloneStepsAsideToPassControllersDown() throws IOException {
    String self = Long.toString(ProcessHandle.current().pid());
    file("cgroup.type", "domain\n");
    file("cgroup.controllers", "cpuset io memory pids\n");
    Path enabled = file("cgroup.subtree_control", "");
    Path leaf = file("muster-agent/cgroup.procs", "");

    file("cgroup.procs", "1\n" + self + "\n");
    assertThat(Delegation.enable(dir, BOTH)).isEmpty();
    assertThat(leaf).isEmptyFile();

    file("cgroup.procs", self + "\n");
    assertThat(Delegation.enable(dir, BOTH)).containsExactly("memory");
    assertThat(leaf).hasContent(self);
    assertThat(enabled).hasContent("+memory");
    assertThat(Delegation.parentFor(leaf.getParent())).isEqualTo(dir);
  }
}
