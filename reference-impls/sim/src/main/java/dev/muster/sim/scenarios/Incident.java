package dev.muster.sim.scenarios;

import dev.muster.api.Event;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The incidents, each with the variants that matter. */
public enum Incident {
  EPILOG_DURING_REBOOT,
  UNKILLABLE_STEP,
  EARLY_COMPLETION,
  STALE_RESUME_TIMEOUT,
  HUNG_EPILOG;

  /** What one variant met. It has a failure if it broke a rule. */
  public record Performance(
      List<String> faults,
      List<Event> events,
      Optional<String> failure,
      Supplier<String> timeline) {}

  /** Acts out each variant in turn, as the stream is read. */
  public Stream<Performance> perform(long seed) {
    return variants().stream().map(variant -> perform(variant, seed));
  }

  private List<Variant> variants() {
    return switch (this) {
      case EPILOG_DURING_REBOOT -> EpilogDuringReboot.variants();
      case UNKILLABLE_STEP -> UnkillableStep.variants();
      case EARLY_COMPLETION -> EarlyCompletion.variants();
      case STALE_RESUME_TIMEOUT -> StaleResumeTimeout.variants();
      case HUNG_EPILOG -> HungEpilog.variants();
    };
  }

  static Performance perform(Variant variant, long seed) {
    // Each variant makes choices of its own, or all would have the same slow node and network.
    Stage stage = new Stage(seed * 1_000_003 + variant.name().hashCode());
    String failure;
    try {
      variant.play().accept(stage);
      return new Performance(stage.faults, stage.events, Optional.empty(), stage::timeline);
    } catch (Stage.Broken broken) {
      failure = String.valueOf(broken.getMessage());
    } catch (RuntimeException | AssertionError e) {
      failure =
          "the run broke off: " + e + " at " + Arrays.stream(e.getStackTrace()).limit(8).toList();
    }
    return new Performance(
        stage.faults, stage.events, Optional.of(variant.name() + ": " + failure), stage::timeline);
  }
}
