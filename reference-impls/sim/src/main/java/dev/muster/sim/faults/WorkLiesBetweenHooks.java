package dev.muster.sim.faults;

import dev.muster.api.Event;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.sim.Observation;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * On each node and boot an attempt has its prolog, then its tasks, then its epilog: the epilog if
 * and only if the prolog began. An agent with no store takes the epilogs it owed with it. One with
 * a store may die just as it is about to call a hook, and then the next must say that the hook was
 * interrupted.
 */
final class WorkLiesBetweenHooks implements Invariant {
  private static final String INTERRUPTED = " was interrupted when the agent restarted";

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

    /** Whether an agent has gone when the epilog may have been next. */
    boolean epilogInDoubt;

    /** The hooks that the controller should hear were interrupted. */
    final Set<HookPoint> interrupted = EnumSet.noneOf(HookPoint.class);
  }

  private final World world;
  private final Map<String, Map<Attempt, Visit>> visits = new HashMap<>();

  private final Set<Interruption> told = new HashSet<>();
  private boolean missedSome;

  private record Interruption(String node, String reason) {}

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
  public void orphaned(String node) {
    for (Visit visit : visits.getOrDefault(node, Map.of()).values()) {
      if (visit.phase == Phase.IN_PROLOG || visit.phase == Phase.IN_EPILOG) {
        boolean inProlog = visit.phase == Phase.IN_PROLOG;
        visit.phase = inProlog ? Phase.PROLOG_FAILED : Phase.DONE;
        if (!world.config.keepHungHooks()) {
          visit.interrupted.add(inProlog ? HookPoint.PROLOG : HookPoint.EPILOG);
        }
      }
      visit.epilogInDoubt |= visit.containers == 0;
    }
  }

  @Override
  public void onEvent(Event event) {
    if (event.type() == Event.Type.NODE_DRAINED && event.message().contains(INTERRUPTED)) {
      String reason = event.message();
      told.add(
          new Interruption(
              event.node().orElseThrow(), reason.substring(0, reason.indexOf(INTERRUPTED))));
    }
  }

  @Override
  public void missedEvents(long cursor) {
    missedSome = true;
  }

  @Override
  public void atEnd() {
    visits.forEach(
        (node, attempts) -> attempts.forEach((attempt, visit) -> checkEnd(node, attempt, visit)));
  }

  private void checkEnd(String node, Attempt attempt, Visit visit) {
    boolean prologOver = visit.phase != Phase.IN_PROLOG || world.config.keepHungHooks();
    boolean done =
        visit.phase == Phase.DONE
            || (!world.equipment.epilog() && prologOver)
            || (visit.epilogInDoubt && wasTold(node, attempt, HookPoint.EPILOG));
    if (!done || visit.containers != 0) {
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
    for (HookPoint point : visit.interrupted) {
      if (!wasTold(node, attempt, point)) {
        world.violation(
            "nobody said that the "
                + point
                + " of "
                + attempt
                + " on "
                + node
                + " was interrupted");
      }
    }
  }

  private boolean wasTold(String node, Attempt attempt, HookPoint point) {
    String hook = "the " + point.name().toLowerCase(Locale.ROOT) + " of job " + attempt.job();
    return missedSome || told.contains(new Interruption(node, hook));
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
      if (visit.phase == Phase.NOT_BEGUN && world.orphaned.contains(seen.machine())) {
        visit.phase = Phase.PROLOG_FAILED;
        visit.interrupted.add(HookPoint.PROLOG);
      }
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
