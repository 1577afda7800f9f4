package dev.muster.core.controller.step;

import dev.muster.api.HostList;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepState;
import dev.muster.api.Usage;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.view.StepView;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/** All that the view of a step is made from once it runs, in a quarter of the room. */
public record LaunchedStep(
    StepId id,
    String name,
    Map<String, String> attributes,
    Optional<Duration> timeLimit,
    HostList hosts,
    Footprint footprint,
    Instant time) {
  public StepInfo view() {
    return new StepView(
        id,
        name,
        attributes,
        StepState.RUNNING,
        Optional.empty(),
        Optional.empty(),
        Usage.NONE,
        hosts,
        Footprint.listOf(footprint.tasks()),
        Optional.of(time),
        Optional.empty(),
        Optional.of(footprint.amounts()),
        timeLimit);
  }
}
