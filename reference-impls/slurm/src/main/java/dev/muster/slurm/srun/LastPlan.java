package dev.muster.slurm.srun;

import dev.muster.api.Program;
import dev.muster.api.ResourceLimit;
import dev.muster.api.StepSpec;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The plan of a job's last {@code srun}. Calls in a loop differ at most in their program's
 * arguments, and so need their options, variables and limits read only once. Thread-safe.
 */
final class LastPlan {
  private volatile @Nullable Kept kept;

  /** The request ends with the program's name. */
  private record Kept(Request request, Set<ResourceLimit> propagated, StepPlan plan) {}

  void keep(Request request, int programArguments, Set<ResourceLimit> propagated, StepPlan plan) {
    kept = new Kept(request.upTo(request.arguments().size() - programArguments), propagated, plan);
  }

  /** The plan for this request, or null if it differs in more than its program's arguments. */
  @Nullable StepPlan find(Request request, Set<ResourceLimit> propagated) {
    Kept last = kept;
    List<String> words = request.arguments();
    if (last == null || words.size() < last.request.arguments().size()) {
      return null;
    }
    int shared = last.request.arguments().size();
    List<String> arguments = words.subList(shared, words.size());
    // A colon may begin another component of the step, which has to be refused.
    if (arguments.contains(":")
        || !last.request.equals(request.upTo(shared))
        || !last.propagated.equals(propagated)) {
      return null;
    }
    StepSpec spec = last.plan.spec();
    if (arguments.equals(spec.program().arguments())) {
      return last.plan;
    }
    Program program = spec.program().withArguments(arguments);
    return new StepPlan(
        spec.toBuilder().program(program).build(), last.plan.outputs(), last.plan.options());
  }
}
