package dev.muster.local;

import dev.muster.process.container.Limits;
import java.util.EnumSet;
import java.util.Optional;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class CgroupKeeperTest extends KeeperContract {
  @Override
  Optional<Limits> cgroups() {
    ProcessTrackers.cgroup().close();
    return Optional.of(ProcessTrackers.limits(EnumSet.allOf(CgroupLimit.class)));
  }
}
