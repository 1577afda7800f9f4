package dev.muster.cli.check;

import dev.muster.api.JobSpec;
import dev.muster.api.Redirect;
import dev.muster.slurm.BatchJob;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** What {@code check} shows of a script. What the script leaves open is empty. */
final class ScriptFields {
  private ScriptFields() {}

  static Map<String, Object> of(BatchJob job) {
    JobSpec spec = job.spec();
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("name", job.name());
    fields.put("nodes", nodes(spec));
    fields.put("max_nodes", boxed(spec.maxNodes()));
    fields.put("tasks", tasks(spec));
    fields.put("tasks_per_node", boxed(spec.tasksPerNode()));
    fields.put("cpus_per_task", boxed(spec.cpusPerTask()));
    fields.put("memory_mb", spec.memoryPerNodeMb().stream().boxed().findAny());
    fields.put("memory_per_cpu_mb", spec.memoryPerCpuMb().stream().boxed().findAny());
    fields.put("time_limit_seconds", spec.timeLimit().map(Duration::toSeconds));
    fields.put("partition", job.partition());
    fields.put("account", Optional.ofNullable(spec.attributes().get("account")));
    fields.put("constraint", unlessEmpty(spec.constraint().toString()));
    fields.put("exclusive", spec.exclusive());
    fields.put("output", job.output());
    fields.put("error", spec.error().map(Redirect::path).flatMap(ScriptFields::unlessEmpty));
    // A script that asks for an array is refused.
    fields.put("array", Optional.empty());
    fields.put("array_limit", Optional.empty());
    return fields;
  }

  private static Optional<Integer> nodes(JobSpec spec) {
    int nodes = Math.max(spec.minNodes().orElse(0), Set.copyOf(spec.requiredNodes()).size());
    return nodes == 0 ? Optional.empty() : Optional.of(nodes);
  }

  private static Optional<Long> tasks(JobSpec spec) {
    return boxed(spec.tasks())
        .map(Integer::longValue)
        .or(() -> boxed(spec.tasksPerNode()).map(each -> (long) each * nodes(spec).orElse(1)));
  }

  private static Optional<Integer> boxed(OptionalInt value) {
    return value.stream().boxed().findAny();
  }

  private static Optional<String> unlessEmpty(String text) {
    return text.isEmpty() ? Optional.empty() : Optional.of(text);
  }
}
