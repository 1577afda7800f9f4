package dev.muster.sim.faults;

import static java.time.Duration.ofSeconds;

import dev.muster.api.NodeSpec;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.sim.SimulatedCluster;
import dev.muster.sim.SimulatedFeatures;
import dev.muster.sim.SimulatedHook;
import dev.muster.spi.features.FeatureRules;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * The health checks, feature helpers, reboot hook and power programs of a run, and their faults.
 */
final class Machinery {
  static final Duration HELPER_TIMEOUT = ofSeconds(8);

  /** What jobs ask of the changeable features. */
  static final List<String> CONSTRAINTS =
      List.of(
          "driver=450",
          "driver=470",
          "mig=on",
          "mig=off",
          "driver=450&mig=on",
          "driver=450|driver=470");

  private static final FeatureRules RULES =
      FeatureRules.builder()
          .offer("driver=450")
          .offer("driver=470")
          .mutuallyExclusive("driver=450", "driver=470")
          .offer("mig=on")
          .offer("mig=off")
          .rebootless("mig=on")
          .rebootless("mig=off")
          .mutuallyExclusive("mig=on", "mig=off")
          .build();

  private final World world;
  private final Dice dice;

  Machinery(World world) {
    this.world = world;
    dice = world.dice;
  }

  void install(SimulatedCluster.Builder cluster) {
    if (world.equipment.healthCheck()) {
      cluster.simulatedHook(HookPoint.HEALTH_CHECK, this::healthCheck);
    }
    if (world.equipment.rebootHook()) {
      cluster.simulatedHook(HookPoint.REBOOT, request -> reboot(List.of(request.node())));
    }
    if (world.equipment.features()) {
      cluster.simulatedFeatures(
          SimulatedFeatures.of(RULES)
              .timeout(HELPER_TIMEOUT)
              .active("node[1,4]", "driver=470", "mig=off")
              .applying(change -> apply())
              .reading(query -> read()));
    }
    if (world.equipment.power()) {
      cluster.simulatedPower(request -> suspend(), request -> resume(request.nodes()));
    }
  }

  private SimulatedHook healthCheck(HookRequest request) {
    if (world.strikes(Fault.HOOK_DRAINS, 0.05)) {
      request.drain("gpu", "a GPU is missing");
    } else if (world.struck(Fault.HOOK_DRAINS)) {
      request.undrain("gpu");
      request.undrain("administrator"); // Not its own hold, so this must do nothing.
    }
    return broken(Fault.HEALTH_CHECK_FAILS, Fault.HEALTH_CHECK_HANGS, 0.05).orElseGet(this::sound);
  }

  private SimulatedHook read() {
    return broken(Fault.FEATURE_QUERY_FAILS, Fault.FEATURE_QUERY_HANGS, 0.03)
        .orElseGet(this::sound);
  }

  private SimulatedHook apply() {
    return broken(Fault.FEATURE_HELPER_FAILS, Fault.FEATURE_HELPER_HANGS, 0.12)
        .or(() -> idle(Fault.FEATURE_HELPER_LIES))
        .orElseGet(() -> SimulatedHook.taking(dice.upTo(ofSeconds(6))));
  }

  private SimulatedHook reboot(List<NodeSpec> nodes) {
    Optional<SimulatedHook> faulty =
        broken(Fault.REBOOT_FAILS, Fault.REBOOT_HANGS, 0.12)
            .or(() -> idle(Fault.REBOOT_DOES_NOTHING));
    faulty.ifPresent(hook -> harm(nodes));
    return faulty.orElseGet(() -> booting(nodes, goingDown()));
  }

  private SimulatedHook suspend() {
    return broken(Fault.SUSPEND_FAILS, Fault.SUSPEND_HANGS, 0.08)
        .or(() -> idle(Fault.SUSPEND_LEAVES_NODE_ON))
        .orElseGet(this::goingDown);
  }

  private SimulatedHook resume(List<NodeSpec> nodes) {
    Optional<SimulatedHook> faulty = broken(Fault.RESUME_FAILS, Fault.RESUME_HANGS, 0.1);
    faulty.ifPresent(hook -> harm(nodes));
    return faulty.orElseGet(() -> booting(nodes, sound()));
  }

  private SimulatedHook goingDown() {
    SimulatedHook hook = sound().goingDownAfter(dice.upTo(ofSeconds(2)));
    return dice.chance(0.5) ? hook.inGoodOrder() : hook;
  }

  private SimulatedHook booting(List<NodeSpec> nodes, SimulatedHook hook) {
    if (world.strikes(Fault.BOOT_NEVER_COMES, 0.1)) {
      harm(nodes);
      return hook.neverBooting();
    }
    if (world.strikes(Fault.BOOT_IS_LATE, 0.15)) {
      harm(nodes);
      return hook.bootingIn(world.config.resumeTimeout().plusSeconds(dice.between(-2, 10)));
    }
    return hook.bootingIn(dice.upTo(ofSeconds(10)));
  }

  private SimulatedHook sound() {
    return SimulatedHook.taking(dice.upTo(ofSeconds(2)));
  }

  private Optional<SimulatedHook> broken(Fault fails, Fault hangs, double probability) {
    if (world.strikes(fails, probability)) {
      return Optional.of(
          dice.chance(0.3)
              ? SimulatedHook.throwing("it threw")
              : SimulatedHook.failing(dice.upTo(ofSeconds(2)), "it exited with 1"));
    }
    return world.strikes(hangs, probability)
        ? Optional.of(SimulatedHook.hanging())
        : Optional.empty();
  }

  private Optional<SimulatedHook> idle(Fault fault) {
    return world.strikes(fault, 0.15)
        ? Optional.of(SimulatedHook.doingNothing(dice.upTo(ofSeconds(2))))
        : Optional.empty();
  }

  private void harm(List<NodeSpec> nodes) {
    nodes.forEach(node -> world.harmed.add(node.name()));
  }
}
