package dev.muster.slurm.conf;

import dev.muster.api.JobSpec;
import dev.muster.api.ResourceLimit;
import dev.muster.slurm.option.Propagation;
import dev.muster.slurm.task.Attributes;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;

/** The resource limits that pass to a job or step that gives no {@code --propagate}. */
public final class PropagatedLimits {
  private static final String ONLY = "PropagateResourceLimits";
  private static final String EXCEPT = "PropagateResourceLimitsExcept";

  private final Set<ResourceLimit> chosen = EnumSet.allOf(ResourceLimit.class);
  private String chosenBy = "";

  static void declare() {
    ClusterKeys.key(
        ONLY,
        (s, v) -> s.limits().choose(ONLY, v),
        s -> s.limits().chosen.isEmpty() ? "NONE" : s.limits().chosen.stream().toList());
    ClusterKeys.KEYS.add(EXCEPT, (s, v) -> s.limits().choose(EXCEPT, v));
  }

  public Set<ResourceLimit> chosen() {
    return Collections.unmodifiableSet(chosen);
  }

  /** The submitter sends all its limits, since it need not have the site's configuration. */
  public JobSpec applyTo(JobSpec job) {
    if (!job.attributes().containsKey(Attributes.SITE_CHOOSES_LIMITS)
        || chosen.containsAll(job.resourceLimits().keySet())) {
      return job;
    }
    JobSpec.Builder amended = job.toBuilder().clearResourceLimits();
    job.resourceLimits().entrySet().stream()
        .filter(limit -> chosen.contains(limit.getKey()))
        .forEach(limit -> amended.resourceLimit(limit.getKey(), limit.getValue()));
    return amended.build();
  }

  private void choose(String key, String value) {
    if (value.isBlank() || value.equals("(null)")) {
      return;
    }
    if (!chosenBy.isEmpty() && !chosenBy.equals(key)) {
      throw new IllegalArgumentException(chosenBy + " is given too; keep one of them");
    }
    Set<ResourceLimit> named = Propagation.names(value);
    chosenBy = key;
    chosen.addAll(Propagation.ALL);
    chosen.removeIf(limit -> named.contains(limit) == key.equals(EXCEPT));
  }
}
