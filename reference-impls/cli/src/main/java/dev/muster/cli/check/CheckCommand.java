package dev.muster.cli.check;

import dev.muster.api.Dependency;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.Scheduler;
import dev.muster.api.spi.Address;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.Table;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.job.JobArguments;
import dev.muster.cli.job.Offline;
import dev.muster.cli.plugin.NamedPlugins;
import dev.muster.cli.plugin.PluginKey;
import dev.muster.cli.site.ConfigOption;
import dev.muster.cli.site.SitePlugins;
import dev.muster.core.Controller;
import dev.muster.local.InProcessNetwork;
import dev.muster.local.LocalTracker;
import dev.muster.local.ProcessTrackers;
import dev.muster.local.SystemClock;
import dev.muster.slurm.BatchJob;
import dev.muster.slurm.SlurmConf;
import dev.muster.spi.features.NodeFeatures;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "check",
    preprocessor = JobArguments.Splitter.class,
    customSynopsis = "muster check [--config FILE] [--json] [sbatch options] [SCRIPT]",
    description = {
      "Shows how a script or a configuration is understood, and runs nothing.",
      "With both, it refuses a job that the cluster could never run."
    },
    footerHeading = JobArguments.SBATCH_HELP,
    footer = {
      "  muster check examples/hello.sh",
      "  muster check --config slurm.conf",
      "  muster check --config slurm.conf --json -N2 job.sh"
    })
public final class CheckCommand extends JobArguments implements Callable<Integer> {
  @Mixin private ConfigOption config = new ConfigOption();

  @Option(names = "--json", description = "Prints JSON in place of a table.")
  private boolean json;

  @Override
  public Integer call() {
    Optional<SlurmConf> conf = config.read();
    Map<String, Object> fields;
    if (conf.isPresent() && !hasScript()) {
      if (conf.get().nodes().isEmpty()) {
        Terminal.warning("the configuration has no usable node");
      }
      NamedPlugins.tryOut(conf.get(), Address.CONTROLLER, PluginKey.OF_CONTROLLER);
      fields = ConfigFields.of(conf.get());
    } else {
      BatchJob job = readJob();
      fields = ScriptFields.of(job, !json);
      fields.put("eligible_nodes", conf.map(c -> eligibleNodes(c, job.spec())));
    }
    Terminal.result(json ? Json.text(fields) : Table.text(fields));
    return ExitCode.OK;
  }

  private static HostList eligibleNodes(SlurmConf conf, JobSpec asked) {
    // The jobs that it depends on are not here.
    JobSpec alone =
        asked.toBuilder().user(System.getProperty("user.name")).dependency(Dependency.NONE).build();
    try (NamedPlugins named = new NamedPlugins(conf, Address.CONTROLLER);
        LocalTracker idleTracker = ProcessTrackers.processBuilder()) {
      JobSpec job = SitePlugins.admit(named, alone);
      NodeFeatures features = SitePlugins.features(named, idleTracker);
      return EligibleNodes.of(
          withoutAgents(named, features, scheduler -> submit(scheduler, job, conf)),
          conf.nodes(),
          features.rules(),
          conf.config());
    }
  }

  /** The real controller judges whether the job could ever fit, and fills in its defaults. */
  private static JobSpec submit(Scheduler scheduler, JobSpec job, SlurmConf conf) {
    Offline.reserve(scheduler, job, conf.nodes());
    return scheduler.job(scheduler.submit(job).join().id()).join().spec();
  }

  private static <T> T withoutAgents(
      NamedPlugins named, NodeFeatures features, Function<Scheduler, T> question) {
    SlurmConf conf = named.conf();
    try (SystemClock clock = new SystemClock()) {
      Controller.Builder builder =
          Controller.builder(clock, new InProcessNetwork().transport(Address.CONTROLLER))
              .nodeFeatures(features);
      conf.nodes().forEach(node -> builder.node(SitePlugins.alwaysOn(node)));
      named.one(PluginKey.POLICY).ifPresent(builder::policy);
      try (Controller controller = builder.config(SitePlugins.alwaysOn(conf.config())).start()) {
        return question.apply(controller.scheduler());
      }
    }
  }
}
