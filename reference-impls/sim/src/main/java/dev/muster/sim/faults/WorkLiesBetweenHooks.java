package dev.muster.sim.faults;

import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.sim.Observation;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * On each node and boot an attempt has its prolog, then its tasks, then its epilog: the epilog if
 * and only if the prolog began. An agent that dies takes the epilogs it owed with it.
 */
final class WorkLiesBetweenHooks implements Invariant {
  private enum Phase {
    NOT_BEGUN,
    IN_PROLOG,
    PROLOG_FAILED,
    READY,
    IN_EPILOG,
    DONE
  }

  private static final class Visit {
    Phase phase = Phase.NOT_BEGUN;
    int containersWithProcesses;
    int containers;
  }

  private final World world;
  private final Map<String, Map<Attempt, Visit>> visits = new HashMap<>();

  WorkLiesBetweenHooks(World world) {
    this.world = world;
  }

  @Override
  public void observe(Observation seen) {
    if (seen.job().isEmpty()) {
      return;
    }
    Visit visit =
        visits
            .computeIfAbsent(seen.machine(), node -> new LinkedHashMap<>())
            .computeIfAbsent(Attempt.of(seen), attempt -> new Visit());
    HookPoint point = seen.hook().map(HookRequest::point).orElse(null);
    if (point == HookPoint.PROLOG) {
      prolog(seen, visit);
    } else if (point == HookPoint.EPILOG) {
      epilog(seen, visit);
    } else {
      container(seen, visit);
    }
  }

  @Override
  public void wiped(String node) {
    visits.remove(node);
  }

  @Override
  public void atEnd() {
    visits.forEach(
        (node, attempts) ->
            attempts.forEach(
                (attempt, visit) -> {
                  if (visit.phase != Phase.DONE || visit.containers != 0) {
                    world.violation(
                        attempt
                            + " was left "
                            + visit.phase
                            + " on "
                            + node
                            + ", with "
                            + visit.containers
                            + " containers");
                  }
                }));
  }

  private void prolog(Observation seen, Visit visit) {
    if (seen.kind() == Observation.Kind.HOOK_STARTED) {
      expect(visit.phase == Phase.NOT_BEGUN, seen, visit);
      visit.phase = Phase.IN_PROLOG;
    } else if (visit.phase == Phase.IN_PROLOG) {
      visit.phase =
          seen.kind() == Observation.Kind.HOOK_SUCCEEDED ? Phase.READY : Phase.PROLOG_FAILED;
    }
  }

  private void epilog(Observation seen, Visit visit) {
    if (seen.kind() == Observation.Kind.HOOK_STARTED) {
      boolean prologOver = visit.phase == Phase.READY || visit.phase == Phase.PROLOG_FAILED;
      boolean prologKept = visit.phase == Phase.IN_PROLOG && world.config.keepHungHooks();
      expect((prologOver || prologKept) && visit.containersWithProcesses == 0, seen, visit);
      visit.phase = Phase.IN_EPILOG;
    } else {
      visit.phase = Phase.DONE;
    }
  }

  private void container(Observation seen, Visit visit) {
    switch (seen.kind()) {
      case CONTAINER_CREATED -> {
        expect(visit.phase == Phase.READY, seen, visit);
        visit.containers++;
        visit.containersWithProcesses++;
      }
      case CONTAINER_EMPTIED -> visit.containersWithProcesses--;
      case CONTAINER_DESTROYED ->
          expect(--visit.containers >= visit.containersWithProcesses, seen, visit);
      default -> {}
    }
  }

  private void expect(boolean inOrder, Observation seen, Visit visit) {
    if (!inOrder) {
      world.violation(
          "out of order: "
              + seen
              + ", while "
              + visit.phase
              + " with processes in "
              + visit.containersWithProcesses
              + " containers");
    }
  }
}
