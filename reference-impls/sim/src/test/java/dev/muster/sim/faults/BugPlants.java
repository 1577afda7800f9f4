package dev.muster.sim.faults;

import dev.muster.api.Signal;
import dev.muster.sim.Observation;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Plants for what must hold when Muster's own transitions break. */
final class BugPlants extends PlantedStory {
  @Plant("nobody injected this: The controller met a fault in Muster at job 1*a real bug")
  void aTransitionBreaksByItself() {
    parts.simulatedStore();
    equipment.add(Part.CONTROLLER_STORE);
    boolean[] due = {planted};
    beforeStart =
        () ->
            parts.transitionChecks(
                machine ->
                    transition -> {
                      if (due[0] && transition.job().isPresent()) {
                        due[0] = false;
                        throw new IllegalStateException("a real bug");
                      }
                    });
    start();
    run(work(1));
  }

  @Plant("the agent of node1 has stopped, and left * running")
  void aBrokenAgentLeavesItsTask() {
    hide(seen -> seen.signal().equals(Optional.of(Signal.KILL)));
    hide(is(Observation.Kind.CONTAINER_EMPTIED));
    start();
    submit(work(60));
    pass(5);
    world.bugs.plant("node1", 0);
    submit(work(1));
    pass(5);
  }

  @Plant("the controller has stopped, and has not answered [a request that is lost]")
  void aBrokenControllerLeavesAFutureOpen() {
    start();
    CompletableFuture<?> end = submit(work(60)).completion();
    world.ask("a request that is lost", planted ? new CompletableFuture<>() : end, done -> {});
    world.bugs.plant(Bugs.CONTROLLER, 0);
    offer(work(1));
    pass(5);
  }
}
