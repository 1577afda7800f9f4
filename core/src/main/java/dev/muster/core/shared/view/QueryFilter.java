package dev.muster.core.shared.view;

import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;

/** Decides what a query selects, for jobs in memory and in the archive alike. */
public final class QueryFilter {
  private QueryFilter() {}

  public static boolean matches(JobQuery query, JobState state, JobSpec spec) {
    return (query.states().isEmpty() || query.states().contains(state))
        && (query.user().isEmpty() || query.user().equals(spec.user()))
        && spec.attributes().entrySet().containsAll(query.attributes().entrySet());
  }
}
