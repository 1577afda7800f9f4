package dev.muster.cli.check;

import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.Redirect;
import dev.muster.api.TimeWarning;
import dev.muster.slurm.BatchJob;
import java.time.Duration;
import java.util.AbstractList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** What {@code check} shows of a script. What the script leaves open is empty. */
final class ScriptFields {
  private ScriptFields() {}

  static Map<String, Object> of(BatchJob job, boolean forPeople) {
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
    fields.put("account", spec.account());
    fields.put("reservation", spec.reservation());
    fields.put("resources", spec.resources());
    fields.put("resources_per_node", spec.resourcesPerNode());
    fields.put("resources_per_task", spec.resourcesPerTask());
    fields.put("licenses", spec.licenses());
    fields.put("dependency", unlessEmpty(spec.dependency().toString()));
    fields.put("begin", spec.beginTime());
    fields.put("signal", spec.warning().map(ScriptFields::signal));
    fields.put("priority", spec.priority());
    fields.put("constraint", unlessEmpty(spec.constraint().toString()));
    fields.put("exclusive", spec.exclusive());
    fields.put("output", job.output());
    fields.put("error", spec.error().map(Redirect::path).flatMap(ScriptFields::unlessEmpty));
    fields.put(
        "array",
        spec.array().map(array -> forPeople ? array.toString().split("%", 2)[0] : indexes(array)));
    fields.put("array_limit", spec.array().flatMap(array -> boxed(array.throttle())));
    return fields;
  }

  /** A view, as there may be millions. */
  private static List<Integer> indexes(JobArray array) {
    return new AbstractList<>() {
      @Override
      public Integer get(int position) {
        return array.index(position);
      }

      @Override
      public int size() {
        return array.size();
      }
    };
  }

  private static String signal(TimeWarning warning) {
    return (warning.forBatchStep() ? "B:" : "")
        + warning.signal()
        + "@"
        + warning.before().toSeconds();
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
