package dev.muster.local;

import dev.muster.process.container.Limits;
import java.util.Optional;

class PgidKeeperTest extends KeeperContract {
  @Override
  Optional<Limits> cgroups() {
    ProcessTrackers.processGroup().close();
    return Optional.empty();
  }
}
