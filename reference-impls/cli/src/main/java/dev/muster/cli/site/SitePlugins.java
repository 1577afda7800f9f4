package dev.muster.cli;

import dev.muster.api.ClusterConfig;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.local.LocalCluster;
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
import java.util.List;
import java.util.Map;

/** Gives a cluster the nodes and settings of a configuration, and its programs as plugins. */
final class SitePlugins {
  private SitePlugins() {}

  static void addTo(
      LocalCluster.Builder cluster,
      SlurmConf conf,
      LocalTracker tracker,
      SlurmHooks hooks,
      RunningHooks running) {
    boolean hasPower = conf.resumeProgram().isPresent();
    cluster.config(hasPower ? conf.config() : alwaysOn(conf.config()));
    conf.nodes().forEach(node -> cluster.node(hasPower ? node : alwaysOn(node)));
    for (HookPoint point : HookPoint.values()) {
      List<String> scripts = conf.scripts(point);
      List<String> arguments = conf.arguments(point);
      if (point == HookPoint.REBOOT
          && scripts.stream().anyMatch(script -> SystemReboot.isPossible(script, arguments))) {
        Terminal.warning(
            "RebootProgram "
                + conf.settings().get("RebootProgram")
                + " could reboot this machine, and is not run; a node's reboot only restarts its agent");
      } else if (!scripts.isEmpty()) {
        Hook hook =
            hooks.hook(
                variables -> ScriptHook.of(tracker, scripts, variables).withArguments(arguments));
        boolean ofJob = point == HookPoint.PROLOG || point == HookPoint.EPILOG;
        cluster.hook(point, ofJob ? running.watch(hook) : hook);
      }
    }
    cluster.nodeFeatures(features(conf, tracker));
    if (hasPower) {
      Map<String, String> variables = SlurmHooks.programEnvironment(conf.config());
      cluster.power(
          ScriptPower.of(
              tracker,
              conf.suspendProgram().orElseThrow(),
              conf.resumeProgram().orElseThrow(),
              request -> variables));
    }
  }

  static ClusterConfig alwaysOn(ClusterConfig config) {
    return config.toBuilder().suspendTime(Duration.ZERO).build();
  }

  static NodeSpec alwaysOn(NodeSpec node) {
    return node.toBuilder().startsPoweredDown(false).build();
  }

  static NodeFeatures features(SlurmConf conf, LocalTracker tracker) {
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

  static FeatureRules rules(HelpersConf conf) {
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
