package dev.muster.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.spi.MachineFault;
import dev.muster.api.spi.TransitionCheck;
import dev.muster.sim.logging.LoggedErrors;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;

/** The vocabulary of stories in which Muster's own transitions break. */
abstract class FaultStory extends ClusterStory {
  static final String CONTROLLER = "controller";
  static final int ALWAYS = Integer.MAX_VALUE;

  final List<MachineFault> faults = new ArrayList<>();
  Supplier<RuntimeException> bug = () -> new IllegalArgumentException("a planted bug");
  private String victim = "";
  private Predicate<TransitionCheck.Progress> which = any -> false;
  private int left;

  FaultStory() {
    parts
        .onFault((machine, fault) -> faults.add(fault))
        .transitionChecks(
            machine ->
                transition -> {
                  if (machine.equals(victim) && left > 0 && which.test(transition)) {
                    left--;
                    throw bug.get();
                  }
                });
  }

  /** Has some of a machine's transitions throw, so many times. */
  void breaks(String machine, int times, Predicate<TransitionCheck.Progress> transitions) {
    victim = machine;
    left = times;
    which = transitions;
  }

  static Predicate<TransitionCheck.Progress> entering(String state) {
    return transition -> transition.to().endsWith(state) && !transition.from().endsWith(state);
  }

  List<MachineFault.Consequence> consequences() {
    return faults.stream().map(MachineFault::consequence).toList();
  }

  @AfterEach
  void theLogHasEachFaultAndNoOtherError() {
    List<String> errors = LoggedErrors.take();
    assertThat(errors).hasSameSizeAs(faults);
    for (MachineFault fault : faults) {
      assertThat(errors).anyMatch(error -> error.startsWith(fault.toString()));
    }
  }
}
