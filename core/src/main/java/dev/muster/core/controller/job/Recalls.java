package dev.muster.core.controller.job;

import dev.muster.api.JobId;
import dev.muster.api.SchedulerException;
import dev.muster.core.controller.node.Staging;
import dev.muster.core.shared.loop.Timer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * The staged jobs that are recalled and may yet start. A change that forbids starts, such as a
 * drain, is made at once, and its answer waits here so that no such start follows it.
 */
public final class Recalls {
  private final Jobs jobs;
  private final Set<StagedAttempt> open = new LinkedHashSet<>();
  private final List<Answer> waiting = new ArrayList<>();

  /** The recalled jobs that a change is about. It stays valid when the controller starts again. */
  public static final class Scope {
    private final Predicate<StagedAttempt> includes;

    /** Whether the change would be belied by news of a start, however long ago that was. */
    private final boolean needsWord;

    private Scope(Predicate<StagedAttempt> includes, boolean needsWord) {
      this.includes = includes;
      this.needsWord = needsWord;
    }

    /** The job, or those of its tasks that are cancelled. They are PENDING until they are back. */
    public static Scope ofCancellation(JobId job) {
      return new Scope(staged -> staged.isPartOf(job) && staged.isCancelled(), true);
    }

    /** A start under the old rules must not be recorded once new ones are confirmed. */
    public static Scope ofRules(boolean changed) {
      return new Scope(staged -> true, changed);
    }

    /** A node can be taken out of service even if it is silent, which is often the reason. */
    public static Scope ofNodes(Set<String> names) {
      return new Scope(staged -> names.contains(staged.node()), false);
    }
  }

  private static final class Answer {
    final Set<StagedAttempt> awaited = new LinkedHashSet<>();
    final Runnable give;
    Timer deadline = Timer.NONE;

    Answer(Runnable give) {
      this.give = give;
    }
  }

  Recalls(Jobs jobs) {
    this.jobs = jobs;
  }

  public boolean areOpen(Scope scope) {
    return !open.isEmpty() && open.stream().anyMatch(scope.includes);
  }

  /** Gives an answer once none of these jobs can start, or else says why that is not known. */
  public void await(Scope scope, Runnable give, Consumer<SchedulerException> refuse) {
    Answer answer = new Answer(give);
    open.stream().filter(scope.includes).forEach(answer.awaited::add);
    if (answer.awaited.isEmpty()) {
      give.run();
      return;
    }
    waiting.add(answer);
    Duration patience = scope.needsWord ? PostponedRequests.PATIENCE : Staging.LAST_START;
    Runnable expire =
        () -> {
          waiting.remove(answer);
          if (scope.needsWord) {
            String silence = answer.awaited.iterator().next().describeSilence(patience);
            refuse.accept(
                new SchedulerException(
                    SchedulerException.Code.OUTCOME_UNKNOWN, "the change is made, but " + silence));
          } else {
            give.run();
          }
        };
    answer.deadline = jobs.machine.loop().after(patience, expire);
  }

  void sent(StagedAttempt staged) {
    open.add(staged);
  }

  /** The job has started, or is back, or its node has failed. */
  void settled(StagedAttempt staged) {
    if (open.isEmpty() || !open.remove(staged)) {
      return;
    }
    for (Answer answer : List.copyOf(waiting)) {
      if (answer.awaited.remove(staged) && answer.awaited.isEmpty()) {
        waiting.remove(answer);
        answer.deadline.cancel();
        answer.give.run();
      }
    }
  }
}
