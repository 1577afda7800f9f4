package dev.muster.cli.run;

import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeSpec;
import dev.muster.api.OsText;
import dev.muster.api.Partition;
import dev.muster.api.SchedulingConfig;
import dev.muster.api.spi.HookPoint;
import dev.muster.cli.console.Invocation;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.Signals;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.job.JobArguments;
import dev.muster.cli.job.JobRecord;
import dev.muster.cli.job.Offline;
import dev.muster.cli.plugin.NamedPlugins;
import dev.muster.cli.plugin.PluginKey;
import dev.muster.cli.site.ConfigOption;
import dev.muster.cli.site.SitePlugins;
import dev.muster.slurm.SlurmConf;
import dev.muster.slurm.text.OsPaths;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "run",
    preprocessor = JobArguments.Splitter.class,
    customSynopsis = "muster run [--config FILE] [--report FILE] [sbatch options] SCRIPT [ARGS]",
    description = {
      "Runs a job script on a cluster inside this process.",
      "Without --config the nodes are node1... and fit the job. The exit status is the job's."
          + " Ctrl-C cancels it, and a second Ctrl-C kills it at once."
    },
    footerHeading = JobArguments.SBATCH_HELP,
    footer = {
      "  muster run examples/hello.sh",
      "  muster run -N4 --wrap 'srun -l printenv SLURMD_NODENAME'",
      "  muster run --config slurm.conf --report job.json train.sh --epochs 3"
    })
public final class RunCommand extends JobArguments implements Callable<Integer> {
  /** Every node is an agent in this process. */
  static final int MAX_NODES = 10_000;

  @Mixin private ConfigOption config = new ConfigOption();

  @Option(
      names = "--report",
      paramLabel = "FILE",
      description = "Writes the job's record there, as JSON.")
  private @Nullable String report;

  @Override
  public Integer call() throws InterruptedException {
    Optional<SlurmConf> conf = config.read();
    try (NamedPlugins named = conf.map(c -> new NamedPlugins(c, null)).orElse(null)) {
      return call(Optional.ofNullable(named));
    }
  }

  private int call(Optional<NamedPlugins> named) throws InterruptedException {
    Optional<SlurmConf> conf = named.map(NamedPlugins::conf);
    JobSpec asked = specOf(readJob()).toBuilder().user(System.getProperty("user.name")).build();
    if (asked.held()) {
      throw new IllegalArgumentException("--hold: nobody could release the job of 'muster run'");
    }
    JobSpec job = named.map(plugins -> SitePlugins.admit(plugins, asked)).orElse(asked);
    conf.ifPresent(c -> checkCanStart(job, c.config().scheduling()));
    List<NodeSpec> nodes = conf.map(SlurmConf::nodes).orElseGet(() -> FittedNodes.of(job));
    checkNodeCount(nodes.size());
    JobSpec fitted = DescriptorLimit.fit(job, Math.min(nodes.size(), FittedNodes.count(job)));
    checkReportCanBeWritten();

    JobRecord record = run(fitted, nodes, named);
    if (record.info().state() != JobState.COMPLETED) {
      Terminal.error(record.summary());
    }
    writeReport(record);
    return record.exitStatus();
  }

  /** Nobody could bring a partition up. */
  private static void checkCanStart(JobSpec job, SchedulingConfig config) {
    List<Partition> partitions = Offline.partitionsOf(job, config);
    if (!partitions.isEmpty()
        && partitions.stream().noneMatch(each -> each.state() == Partition.State.UP)) {
      throw new IllegalArgumentException(
          "partition "
              + partitions.get(0).name()
              + " is "
              + partitions.get(0).state()
              + ", not UP");
    }
  }

  static void checkNodeCount(int nodes) {
    if (nodes == 0) {
      throw new IllegalArgumentException(
          "the configuration has no NodeName line for a usable node");
    }
    if (nodes > MAX_NODES) {
      throw new IllegalArgumentException(
          "'muster run' has a limit of " + MAX_NODES + " nodes, and this needs " + nodes);
    }
  }

  private static JobRecord run(JobSpec job, List<NodeSpec> nodes, Optional<NamedPlugins> named)
      throws InterruptedException {
    Optional<SlurmConf> conf = named.map(NamedPlugins::conf);
    // From here on a signal must not end the JVM before it has cleaned up.
    RunningHooks running = new RunningHooks();
    JobWatcher watcher =
        new JobWatcher(conf.map(RunCommand::timeToRecover).orElse(Duration.ZERO), running);
    Signals.handle(watcher::onSignal, "INT", "TERM", "HUP");

    // The watcher waits for the nodes' checks, since it can explain that and be interrupted.
    try (EmbeddedCluster cluster =
        named.isPresent()
            ? EmbeddedCluster.of(named.get(), running)
            : EmbeddedCluster.fittedTo(job, nodes)) {
      Offline.reserve(cluster.scheduler(), job, nodes);
      return watcher.run(cluster.scheduler(), job);
    }
  }

  /** How long a job waits for health checks to give it nodes back: five of them, up to a minute. */
  private static Duration timeToRecover(SlurmConf conf) {
    Duration interval = conf.config().healthCheckInterval();
    Duration most = Duration.ofMinutes(1);
    boolean checks =
        !conf.scripts(HookPoint.HEALTH_CHECK).isEmpty()
            || PluginKey.hook(HookPoint.HEALTH_CHECK).isChosen(conf);
    return !checks || interval.compareTo(most) > 0
        ? Duration.ZERO
        : Collections.min(List.of(interval.multipliedBy(5), most));
  }

  /** Nobody wants to learn of a mistyped path after the job has run. */
  private void checkReportCanBeWritten() {
    if (report == null) {
      return;
    }
    Path file = Invocation.file(report);
    Path directory = Objects.requireNonNullElse(file.getParent(), file);
    boolean writable =
        Files.exists(file)
            ? Files.isWritable(file) && !Files.isDirectory(file)
            : Files.isWritable(directory) && Files.isDirectory(directory);
    if (!writable) {
      throw new IllegalArgumentException(
          "--report: " + report + " is not a writable file in an existing directory");
    }
  }

  private void writeReport(JobRecord record) {
    if (report == null) {
      return;
    }
    try {
      Files.write(Invocation.file(report), OsText.encode(Json.text(record.fields()) + "\n"));
    } catch (IOException e) {
      throw new UncheckedIOException("cannot write " + report + ": " + OsPaths.cause(e), e);
    }
  }
}
