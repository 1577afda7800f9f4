package dev.muster.process.container;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class OwnCgroupTest {
  private static final String V1 = "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n";

  @Test
  void findsTheUnifiedHierarchyBesideTheOldOnes() {
    String mounts = V1 + "46 36 0:42 / /sys/fs/cgroup/unified rw shared:9 - cgroup2 cgroup2 rw\n";
    assertThat(new OwnCgroup("1:cpu:/other\n0::/user.slice/a:b.scope\n", mounts).v2().orElseThrow())
        .hasToString("/sys/fs/cgroup/unified/user.slice/a:b.scope");
  }

  @Test
  void allowsForAMountOfASubtreeAndForEscapes() {
    String mounts =
        """
        1 0 0:42 /pods/7 /mnt/wrong rw - cgroup2 none rw
        2 0 0:42 /pods/77 /mnt/my\\040cgroups rw - cgroup2 none rw
        """;
    assertThat(new OwnCgroup("0::/pods/77/app\n", mounts).v2().orElseThrow())
        .hasToString("/mnt/my cgroups/app");
  }

  @Test
  void findsAnOldHierarchyByItsController() {
    String cgroups = "3:cpuset:/set\n2:cpu,cpuacct:/a:b\n0::/\n";
    String mounts =
        "1 0 0:1 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n2 0 0:2 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n";
    assertThat(new OwnCgroup(cgroups, mounts).v1("cpu")).contains(Path.of("/cg/cpu,cpuacct/a:b"));
    assertThat(new OwnCgroup(cgroups, mounts).v1("memory")).isEmpty();
  }

  @Test
  void findsNothingInAHierarchyThatIsNotMounted() {
    assertThat(new OwnCgroup("1:cpu:/\n", V1).v2()).isEmpty();
    assertThat(new OwnCgroup("0::/\n", V1).v2()).isEmpty();
  }
}
