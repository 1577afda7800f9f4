package dev.muster.sim;

import dev.muster.api.spi.MachineFault;
import dev.muster.api.spi.TransitionCheck;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** What hears of each machine's faults, and what checks its transitions. */
record Monitors(
    Recorder recorder,
    BiConsumer<String, MachineFault> listener,
    Optional<Function<String, TransitionCheck>> checks) {
  Optional<TransitionCheck> check(String machine) {
    return checks.map(maker -> maker.apply(machine));
  }

  void heard(String machine, MachineFault fault) {
    recorder.note(fault.toString());
    listener.accept(machine, fault);
  }
}
