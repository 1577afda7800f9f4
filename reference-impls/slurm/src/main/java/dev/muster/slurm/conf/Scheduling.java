package dev.muster.slurm.conf;

import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Partition.Preemption;
import dev.muster.api.PriorityFactor;
import dev.muster.api.Redirect;
import dev.muster.api.Resource;
import dev.muster.api.SchedulingConfig;
import dev.muster.slurm.task.Attributes;
import dev.muster.slurm.text.Resources;
import dev.muster.slurm.text.Units;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** The keys that order the queue, and what they add up to with the partitions and quotas. */
public final class Scheduling {
  /** Stands for "never". */
  private static final Duration TEN_YEARS = Duration.ofDays(3650);

  private static final int LARGEST_ARRAY = JobArray.MAX_INDEX + 1;

  final Partitions partitions;
  final QuotaLines quotas;

  private final SchedulingConfig.Builder builder = SchedulingConfig.builder();
  private final Ignored withoutEffect;
  private SchedulingConfig config = SchedulingConfig.defaults();
  private List<Resource> licenses = List.of();
  private boolean backfills = true;
  private boolean multifactor = true;
  private boolean tiersPreempt = true;
  private Preemption preemption = Preemption.OFF;
  private int maxArraySize = LARGEST_ARRAY;
  private final JobDefaults defaults = new JobDefaults();
  private boolean appendsOutput;

  Scheduling(Map<String, NodeSpec> nodes, Ignored withoutEffect) {
    this.withoutEffect = withoutEffect;
    partitions = new Partitions(nodes, withoutEffect);
    quotas = new QuotaLines(builder, withoutEffect);
  }

  static void declare() {
    key(
        "SchedulerType",
        (s, v) -> s.backfills = plugin(v, "sched/", "backfill", "builtin").equals("backfill"),
        s -> s.backfills ? "sched/backfill" : "sched/builtin");
    ClusterKeys.key(
        "SchedulerPolicy",
        Scheduling::choosePolicy,
        s -> s.scheduling().config.policy().orElse("easy"));
    key(
        "SchedulerParameters",
        Scheduling::parameters,
        s -> "bf_max_job_test=" + s.config.backfillDepth());
    key(
        "StarvationLimit",
        (s, v) -> s.builder.starvationLimit(ClusterKeys.duration(v)),
        s -> s.config.starvationLimit());
    key(
        "PriorityType",
        (s, v) -> s.multifactor = !plugin(v, "priority/", "multifactor", "basic").equals("basic"),
        s -> s.multifactor ? "priority/multifactor" : "priority/basic");
    weight("PriorityWeightAge", PriorityFactor.AGE);
    weight("PriorityWeightJobSize", PriorityFactor.SIZE);
    weight("PriorityWeightPartition", PriorityFactor.PARTITION);
    weight("PriorityWeightFairshare", PriorityFactor.FAIR_SHARE);
    key("PriorityMaxAge", (s, v) -> s.builder.maxAge(period(v)), s -> s.config.maxAge());
    key(
        "PriorityDecayHalfLife",
        (s, v) -> s.builder.usageHalfLife(period(v)),
        s -> s.config.usageHalfLife());
    key(
        "PriorityFavorSmall",
        (s, v) -> s.builder.favorSmall(Units.yesOrNo(v)),
        s -> s.config.favorSmall());
    key(
        "PreemptType",
        Scheduling::preemptType,
        s -> s.tiersPreempt ? "preempt/partition_prio" : "preempt/none");
    key("PreemptMode", (s, v) -> s.preemption = preemption(v, s.withoutEffect), s -> s.preemption);
    key("Licenses", (s, v) -> s.licenses = Resources.licenses(v), s -> s.config.licenses());
    key(
        "MaxArraySize",
        (s, v) -> s.maxArraySize = Units.isUnlimited(v) ? LARGEST_ARRAY : Units.count(v),
        s -> s.maxArraySize);
    key(
        "DefMemPerNode",
        (s, v) -> s.defaults.memoryPerNodeMb = ClusterKeys.memory(v),
        s -> s.defaults.memoryPerNodeMb);
    key(
        "DefMemPerGPU",
        (s, v) -> s.defaults.memoryPerGpuMb = ClusterKeys.memory(v),
        s -> s.defaults.memoryPerGpuMb);
    key(
        "DefCpuPerGPU",
        (s, v) -> s.defaults.cpusPerGpu = Units.count(v),
        s -> s.defaults.cpusPerGpu);
    key(
        "SelectType",
        (s, v) ->
            s.defaults.wholeNodes =
                plugin(v, "select/", "cons_tres", "cons_res", "cray_aries", "linear")
                    .equals("linear"),
        s -> s.defaults.wholeNodes ? "select/linear" : "select/cons_tres");
    key("JobFileAppend", (s, v) -> s.appendsOutput = Units.yesOrNo(v), s -> s.appendsOutput);
    // A node's Gres counts whether or not it is declared.
    ClusterKeys.KEYS.add("GresTypes", (s, v) -> {});
  }

  private static void choosePolicy(Settings settings, String value) {
    settings.scheduling().builder.policy(Units.plain(value));
    settings.choosePlugins(PluginLines.name(value, ""));
  }

  /** Called once, after the last line. */
  SchedulingConfig complete() {
    if (!backfills && builder.build().policy().isEmpty()) {
      builder.policy("fcfs");
    }
    if (!multifactor) {
      Stream.of(PriorityFactor.values()).forEach(factor -> builder.weight(factor, 0));
    }
    licenses.forEach(license -> builder.license(license.name(), license.count()));
    partitions.addTo(builder, own -> tiersPreempt ? own.orElse(preemption) : Preemption.OFF);
    config = builder.build();
    return config;
  }

  /** Applies the keys that the controller has no setting for. */
  public JobSpec admit(JobSpec job) {
    int highest = job.array().map(array -> array.index(array.size() - 1)).orElse(-1);
    if (highest >= maxArraySize) {
      throw new IllegalArgumentException(
          "the array index " + highest + " is not below MaxArraySize, which is " + maxArraySize);
    }
    JobSpec.Builder amended = job.toBuilder();
    Optional<String> first = job.partitions().stream().findFirst();
    if (config.partitions().isEmpty()) {
      first.ifPresent(name -> amended.partitions().attribute(Attributes.PARTITION, name));
    }
    if (appendsOutput && !job.attributes().containsKey(Attributes.OPEN_MODE)) {
      amended.output(appending(job.output()));
      job.error().ifPresent(error -> amended.error(appending(error)));
    }
    return partitions.jobDefaults(first).over(defaults).applyTo(amended.build());
  }

  private static Redirect appending(Redirect output) {
    return output.kind() == Redirect.Kind.FILE ? Redirect.append(output.path()) : output;
  }

  static Preemption preemption(String value, Ignored withoutEffect) {
    Preemption mode = Preemption.OFF;
    for (String word : Units.list(value)) {
      switch (Units.plain(word)) {
        case "off" -> mode = Preemption.OFF;
        case "requeue" -> mode = Preemption.REQUEUE;
        case "cancel" -> mode = Preemption.CANCEL;
        case "suspend", "gang" ->
            withoutEffect.unsupported("PreemptMode=" + word, "no job is suspended");
        case "within", "priority", "checkpoint", "on" -> withoutEffect.add("PreemptMode=" + word);
        default -> throw Units.expected(word, "OFF, REQUEUE or CANCEL");
      }
    }
    return mode;
  }

  private void preemptType(String value) {
    String type = plugin(value, "preempt/", "partition_prio", "none", "qos");
    tiersPreempt = type.equals("partition_prio");
    if (type.equals("qos")) {
      withoutEffect.unsupported("PreemptType=preempt/qos", "no job is preempted");
    }
  }

  private void parameters(String value) {
    for (String parameter : Units.list(value)) {
      String[] parts = parameter.split("=", 2);
      switch (Units.plain(parts[0])) {
        case "bf_max_job_test", "max_job_bf" ->
            builder.backfillDepth(Units.positive(parts[parts.length - 1]));
        case "kill_invalid_depend" -> {} // It always holds.
        default -> withoutEffect.add("SchedulerParameters=" + parts[0]);
      }
    }
  }

  /** A time in which a bare number is minutes, and zero is never. */
  private static Duration period(String value) {
    Duration period = Units.timeLimit(value);
    return period.isZero() ? TEN_YEARS : period;
  }

  private static String plugin(String value, String prefix, String... names) {
    String name = Units.plain(value).replaceFirst("^" + prefix, "");
    if (!List.of(names).contains(name)) {
      throw Units.expected(value, prefix + String.join(" or " + prefix, names));
    }
    return name;
  }

  private static void weight(String name, PriorityFactor factor) {
    key(
        name,
        (s, v) -> s.builder.weight(factor, (int) Math.min(Integer.MAX_VALUE, Resources.count(v))),
        s -> s.config.weight(factor));
  }

  private static void key(
      String name, BiConsumer<Scheduling, String> setter, Function<Scheduling, Object> getter) {
    ClusterKeys.key(
        name, (s, v) -> setter.accept(s.scheduling(), v), s -> getter.apply(s.scheduling()));
  }
}
