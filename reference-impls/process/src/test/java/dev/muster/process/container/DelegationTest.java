package dev.muster.process.container;

import static dev.muster.process.container.CgroupController.CPU;
import static dev.muster.process.container.CgroupController.MEMORY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.process.linux.NativeRuntime;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** What may be written where, on plain files. {@code .ci/systemd} asks the real things. */
@EnabledOnOs(OS.LINUX)
class DelegationTest {
  private static final String UNIT = "/system.slice/shop.service";
  private static final String SELF = Long.toString(ProcessHandle.current().pid());

  @TempDir Path dir;
  private Path unit;
  private OwnCgroup own;

  @BeforeEach
  void layOutAServiceWithOneProcess() throws IOException {
    NativeRuntime.start().close();
    unit = Files.createDirectories(Path.of(dir + UNIT));
    own = new OwnCgroup("0::" + UNIT, "1 0 0:1 / " + dir + " rw - cgroup2 none rw");
    file("cgroup.type", "domain\n");
    file("cgroup.controllers", "cpuset io memory pids\n");
    file("cgroup.subtree_control", "");
    file("cgroup.procs", SELF + "\n");
    file("muster-agent/cgroup.procs", "");
  }

  private void file(String name, String content) throws IOException {
    Files.createDirectories(unit.resolve(name).getParent());
    Files.writeString(unit.resolve(name), content);
  }

  private Delegation under(boolean delegated, boolean stopsOnOomKill) {
    return new Delegation(
        own, Optional.of(new SystemdUnit(Path.of(UNIT), delegated, stopsOnOomKill)));
  }

  private void assertUntouched() {
    assertThat(unit.resolve("muster-agent/cgroup.procs")).isEmptyFile();
    assertThat(unit.resolve("cgroup.subtree_control")).isEmptyFile();
  }

  @Test
  void aJvmThatIsAloneStepsAsideToPassControllersDown() throws IOException {
    assertThat(under(true, false).enable(MEMORY)).isEqualTo(unit);
    assertThat(unit.resolve("muster-agent/cgroup.procs")).hasContent(SELF);
    assertThat(unit.resolve("cgroup.subtree_control")).hasContent("+memory");
    assertThat(Delegation.parentFor(unit.resolve("muster-agent"))).isEqualTo(unit);
  }

  @Test
  void saysWhyAControllerCannotBeHad() throws IOException {
    assertThatThrownBy(() -> under(true, false).enable(CPU))
        .hasMessage("this process was not given the cpu controller");
    assertThatThrownBy(() -> under(true, true).enable(MEMORY))
        .hasMessageEndingWith("would make systemd stop shop.service");
    file("cgroup.procs", "1\n" + SELF + "\n");
    assertThatThrownBy(() -> under(true, false).enable(MEMORY))
        .hasMessageStartingWith("other processes share");
    assertUntouched();
  }

  @Test
  void aUnitThatIsNotDelegatedIsLeftAloneThoughItCanBeWritten() {
    assertThatThrownBy(() -> under(false, true))
        .hasMessage("systemd has not delegated the cgroup of shop.service (Delegate=yes)");
    // No systemd knows this unit, and its cgroup bears no mark.
    assertThatThrownBy(() -> Delegation.of(own)).hasMessageContaining("has not delegated");
    assertUntouched();
  }

  @Test
  void inVersion1ASliceIsNotTheUnits() throws IOException {
    own =
        new OwnCgroup(
            "3:pids:%s\n2:memory:/system.slice\n1:name=systemd:%1$s".formatted(UNIT),
            "1 0 0:1 / %s rw - cgroup none rw,pids\n2 0 0:2 / %1$s rw - cgroup none rw,memory"
                .formatted(dir));
    assertThat(under(true, false).tracking()).isEqualTo(unit);
    assertThatThrownBy(() -> under(true, false).enable(MEMORY)).hasMessageContaining("not given");
    assertThat(new Delegation(own, Optional.empty()).enable(MEMORY)).isEqualTo(unit.getParent());
  }

  @Test
  void writesTheLimitsOfVersion2AndReadsItsKills() throws IOException {
    file("cpu.max", "");
    file("memory.max", "");
    file("memory.swap.max", "");
    MemoryCgroup memory = new MemoryCgroup(new CgroupFiles(unit), true);
    new CpuCgroup(new CgroupFiles(unit), true).limit(3);
    memory.limit(5000);
    assertThat(unit.resolve("cpu.max")).hasContent("300000 100000");
    assertThat(unit.resolve("memory.max")).hasContent("5242880000");
    assertThat(unit.resolve("memory.swap.max")).hasContent("0");
    file("memory.events", "low 0\nhigh 0\nmax 9\noom 4\noom_kill 2\noom_group_kill 1\n");
    file("memory.events.local", "low 0\nhigh 0\nmax 9\noom 1\noom_kill 0\n");
    assertThat(memory.oomKills()).isEqualTo(2);
    assertThat(memory.hasReachedLimit(0)).isTrue();
    assertThat(memory.hasReachedLimit(1)).isFalse();
  }
}
