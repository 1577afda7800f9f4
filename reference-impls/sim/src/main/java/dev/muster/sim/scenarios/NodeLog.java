package dev.muster.sim.scenarios;

import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.sim.Observation;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Reads what really happened on one node, and requires that changes never overlapped other work and
 * that prologs and epilogs came in pairs on one boot.
 */
final class NodeLog {
  private final Stage stage;
  private final Set<String> epilogsOwed = new TreeSet<>();
  private int working;
  private boolean changing;

  private NodeLog(Stage stage) {
    this.stage = stage;
  }

  /** For a cluster whose jobs have all ended, and whose changes all take a reboot. */
  static void check(Stage stage) {
    for (String node : stage.cluster().nodes()) {
      NodeLog log = new NodeLog(stage);
      stage.observations.stream().filter(seen -> seen.machine().equals(node)).forEach(log::read);
      log.mustOweNoEpilog();
    }
  }

  private void read(Observation seen) {
    boolean applies = seen.feature().isPresent();
    boolean reboots = seen.hook().filter(hook -> hook.point() == HookPoint.REBOOT).isPresent();
    switch (seen.kind()) {
      case CALL_STARTED, HOOK_STARTED, CONTAINER_CREATED -> {
        if (applies || reboots) {
          beginChange(seen);
        } else if (seen.call().isEmpty()) {
          beginWork(seen);
        }
      }
      case HOOK_SUCCEEDED, HOOK_FAILED, HOOK_KILLED, CONTAINER_EMPTIED ->
          working -= reboots ? 0 : 1;
      case CALL_FAILED, CALL_KILLED -> changing &= !applies;
      case BOOTED -> {
        mustOweNoEpilog();
        changing = false;
      }
      default -> {}
    }
  }

  private void beginChange(Observation seen) {
    stage.must(
        working == 0, "a change must not begin during other work", seen + " at " + seen.time());
    changing = true;
  }

  private void beginWork(Observation seen) {
    stage.must(!changing, "no work may begin during a change", seen + " at " + seen.time());
    working++;
    Optional<HookPoint> point = seen.hook().map(HookRequest::point);
    String attempt =
        seen.job().map(job -> "job " + job.id() + " attempt " + job.restarts()).orElse("");
    if (point.equals(Optional.of(HookPoint.PROLOG))) {
      epilogsOwed.add(attempt);
    } else if (point.equals(Optional.of(HookPoint.EPILOG))) {
      stage.must(epilogsOwed.remove(attempt), "an epilog must follow a prolog on this boot", seen);
    }
  }

  private void mustOweNoEpilog() {
    stage.must(
        epilogsOwed.isEmpty(), "each prolog must have its epilog", "none for " + epilogsOwed);
  }
}
