package dev.muster.sim;

import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodePhase;
import dev.muster.api.spi.HookPoint;
import dev.muster.spi.features.FeatureChange;
import dev.muster.spi.features.FeatureRules;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** A story whose machines can be rebooted, switched off and on, and given other features. */
abstract class NodeStory extends ClusterStory {
  static final Duration SWAP = ofSeconds(60);
  static final Duration BOOT = ofMinutes(2);
  static final Duration NEVER = Duration.ofDays(365);

  final FeatureRules.Builder rules = FeatureRules.builder();
  Function<FeatureChange, SimulatedHook> helper = change -> taking(SWAP);
  Function<String, Duration> bootTime = node -> BOOT;
  SimulatedHook suspend = taking(Duration.ZERO);
  SimulatedHook resume = taking(Duration.ZERO);

  /** Such as {@code node1 driver=450}, for each call of a helper. */
  final List<String> applied = new ArrayList<>();

  /** A host list for each call. */
  final List<String> suspended = new ArrayList<>();

  final List<String> resumed = new ArrayList<>();

  private final Map<String, List<String>> activeAtFirst = new LinkedHashMap<>();
  private boolean standardReboot = true;

  @Override
  void start() {
    if (standardReboot) {
      parts.simulatedHook(
          HookPoint.REBOOT,
          request -> taking(Duration.ZERO).bootingIn(bootTime.apply(request.node().name())));
    }
    SimulatedFeatures features =
        SimulatedFeatures.of(rules.build())
            .applying(
                change -> {
                  applied.add(change.node().name() + " " + change.feature());
                  return helper.apply(change);
                });
    for (Map.Entry<String, List<String>> active : activeAtFirst.entrySet()) {
      features = features.active(active.getKey(), active.getValue().toArray(String[]::new));
    }
    parts.simulatedFeatures(features);
    super.start();
  }

  @Override
  void hook(HookPoint point, SimulatedHook plan) {
    standardReboot &= point != HookPoint.REBOOT;
    super.hook(point, plan);
  }

  void withoutRebootHook() {
    standardReboot = false;
  }

  /** A driver takes a reboot, and MIG does not. */
  void offerDriversAndMig() {
    rules.offer("driver=450").offer("driver=470").mutuallyExclusive("driver=450", "driver=470");
    rules.offer("mig=on").offer("mig=off").mutuallyExclusive("mig=on", "mig=off");
    rules.rebootless("mig=on").rebootless("mig=off");
  }

  void startsWith(String hostList, String... features) {
    activeAtFirst.put(hostList, List.of(features));
  }

  void withPower() {
    parts.simulatedPower(
        request -> {
          suspended.add(request.nodeNames().toString());
          return suspend;
        },
        request -> {
          resumed.add(request.nodeNames().toString());
          return resume.bootingIn(BOOT);
        });
  }

  /** Submits a job and waits until it runs. */
  JobInfo running(JobSpec.Builder spec) {
    JobInfo job = await(submit(spec).started());
    assertThat(job.state()).as("%s", job).isEqualTo(JobState.RUNNING);
    return job;
  }

  /** The phases that a node has gone through. */
  List<NodePhase> phases(String node) {
    return events.stream()
        .filter(event -> event.job().isEmpty() && event.node().equals(Optional.of(node)))
        .flatMap(event -> event.state().stream())
        .map(NodePhase::valueOf)
        .toList();
  }

  static void assertAt(Duration time, Duration due) {
    assertThat(time).isBetween(due, due.plus(MOMENT));
  }
}
