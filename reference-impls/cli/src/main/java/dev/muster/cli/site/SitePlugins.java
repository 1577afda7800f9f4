package dev.muster.cli.site;

import dev.muster.api.ClusterConfig;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.Power;
import dev.muster.cli.console.Terminal;
import dev.muster.local.LocalTracker;
import dev.muster.local.ScriptFeatures;
import dev.muster.local.ScriptHook;
import dev.muster.local.ScriptPower;
import dev.muster.slurm.HelpersConf;
import dev.muster.slurm.HelpersConf.Helper;
import dev.muster.slurm.SlurmConf;
import dev.muster.slurm.SlurmHooks;
import dev.muster.spi.features.FeatureRules;
import dev.muster.spi.features.NodeFeatures;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The nodes and settings of a configuration, and its programs as plugins. */
public final class SitePlugins {
  private SitePlugins() {}

  /** The settings, without power saving if there is no program for it. */
  public static ClusterConfig config(SlurmConf conf) {
    return conf.resumeProgram().isPresent() ? conf.config() : alwaysOn(conf.config());
  }

  /** The nodes, which are all on if there is no program to switch them. */
  public static List<NodeSpec> nodes(SlurmConf conf) {
    return conf.resumeProgram().isPresent()
        ? conf.nodes()
        : conf.nodes().stream().map(SitePlugins::alwaysOn).toList();
  }

  /** A node that shares its machine with others gets no hook that could reboot it. */
  public static Map<HookPoint, Hook> hooks(
      SlurmConf conf, LocalTracker tracker, SlurmHooks slurm, boolean sharedMachine) {
    Map<HookPoint, Hook> hooks = new EnumMap<>(HookPoint.class);
    for (HookPoint point : HookPoint.values()) {
      List<String> scripts = conf.scripts(point);
      List<String> arguments = conf.arguments(point);
      if (!scripts.isEmpty()
          && !(point == HookPoint.REBOOT && sharedMachine && couldRebootMachine(conf))) {
        hooks.put(
            point,
            slurm.hook(
                variables -> ScriptHook.of(tracker, scripts, variables).withArguments(arguments)));
      }
    }
    return hooks;
  }

  public static void warnOfSystemReboot(SlurmConf conf) {
    if (couldRebootMachine(conf)) {
      Terminal.warning(
          "RebootProgram "
              + conf.settings().get("RebootProgram")
              + " could reboot this machine, and is not run; a node's reboot only restarts its agent");
    }
  }

  private static boolean couldRebootMachine(SlurmConf conf) {
    return conf.scripts(HookPoint.REBOOT).stream()
        .anyMatch(script -> SystemReboot.isPossible(script, conf.arguments(HookPoint.REBOOT)));
  }

  public static Optional<Power> power(SlurmConf conf, LocalTracker tracker) {
    Map<String, String> variables = SlurmHooks.programEnvironment(conf.config());
    return conf.resumeProgram()
        .map(
            resume ->
                ScriptPower.of(
                    tracker, conf.suspendProgram().orElseThrow(), resume, request -> variables));
  }

  public static ClusterConfig alwaysOn(ClusterConfig config) {
    return config.toBuilder().suspendTime(Duration.ZERO).build();
  }

  public static NodeSpec alwaysOn(NodeSpec node) {
    return node.toBuilder().startsPoweredDown(false).build();
  }

  public static NodeFeatures features(SlurmConf conf, LocalTracker tracker) {
    ScriptFeatures.Builder plugin = ScriptFeatures.builder(rules(conf.helpers()));
    for (Helper helper : conf.helpers().helpers()) {
      helper
          .nodes()
          .ifPresentOrElse(
              nodes -> plugin.helper(helper.feature(), helper.program(), nodes.toString()),
              () -> plugin.helper(helper.feature(), helper.program()));
    }
    return plugin
        .timeout(conf.helpers().execTime())
        .environment(SlurmHooks.programEnvironment(conf.config()))
        .build(tracker);
  }

  public static FeatureRules rules(HelpersConf conf) {
    FeatureRules.Builder rules = FeatureRules.builder();
    for (Helper helper : conf.helpers()) {
      helper
          .nodes()
          .ifPresentOrElse(
              nodes -> rules.offer(helper.feature(), nodes.toString()),
              () -> rules.offer(helper.feature()));
      if (helper.rebootless()) {
        rules.rebootless(helper.feature());
      }
    }
    conf.mutuallyExclusive()
        .forEach(group -> rules.mutuallyExclusive(group.toArray(new String[0])));
    return rules.allowUsers(conf.allowedUsers().toArray(new String[0])).build();
  }
}
