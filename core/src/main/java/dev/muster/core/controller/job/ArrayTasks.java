package dev.muster.core.controller.job;

import com.google.common.collect.Iterables;
import dev.muster.api.ArrayProgress;
import dev.muster.api.ExitStatus;
import dev.muster.api.JobArray;
import dev.muster.api.JobId;
import dev.muster.api.JobState;
import dev.muster.api.Wait;
import dev.muster.core.controller.queue.Obstacle;
import dev.muster.core.controller.queue.Throttle;
import dev.muster.core.shared.view.ArrayView;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * An array's tasks. Each is five bits here, and becomes a job of its own only when it starts or is
 * acted on. One that is cancelled before that never does.
 */
final class ArrayTasks {
  private static final int INDEX_PARTS_SHOWN = 1000;

  final JobMachine array;
  final JobArray indexes;
  final @Nullable Throttle throttle;
  final TaskBits bits;
  private final Jobs jobs;

  /** The arrays whose tasks this one's wait for, index by index, and those that wait for these. */
  private final Set<ArrayTasks> leaders = new LinkedHashSet<>(0);

  private final Set<ArrayTasks> followers = new LinkedHashSet<>(0);

  /** How the array ends unless every task completes. */
  @Nullable Verdict worst;

  Optional<ExitStatus> worstStatus = Optional.empty();
  @Nullable Instant startTime;

  ArrayTasks(JobMachine array, JobArray indexes) {
    this.array = array;
    this.indexes = indexes;
    this.jobs = array.jobs;
    this.bits = new TaskBits(jobs.journal, array.id.value(), indexes.size());
    this.throttle =
        indexes.throttle().isPresent()
            ? new Throttle(array.id, indexes.throttle().getAsInt())
            : null;
  }

  JobId lastId() {
    return array.id.task(indexes.index(indexes.size() - 1));
  }

  int waiting() {
    return bits.waiting();
  }

  boolean hasStartable() {
    return bits.nextStartable() >= 0;
  }

  /** Those with records, in these states. */
  List<JobMachine> inState(Predicate<JobState> wanted) {
    return jobs.byId.subMap(array.id.value(), false, lastId().value(), true).values().stream()
        .filter(task -> wanted.test(task.state))
        .toList();
  }

  /** What a task with no record would be; null if it has or had one. */
  @Nullable JobMachine standIn(int position) {
    if (bits.hasRecord(position)) {
      return null;
    }
    JobMachine task = newTask(position);
    task.eligibility.hold = array.eligibility.hold;
    task.stateSince = array.stateSince;
    if (bits.hasEnded(position)) {
      task.state = JobState.CANCELLED;
      task.reason = array.wishCause.reason();
      task.carryOn();
    }
    return task;
  }

  /** Makes a waiting task a job of its own, which goes on waiting. */
  JobMachine splitOff(JobMachine standIn) {
    JobMachine task = split(positionOf(standIn));
    task.eligibility.hold = array.eligibility.hold;
    Conditions conditions = array.eligibility.conditions;
    task.eligibility.conditions = conditions == null ? null : conditions.copyFor(task);
    task.stateSince = array.stateSince;
    task.eligibility.begin();
    settle();
    return task;
  }

  void startNext(Consumer<JobMachine> start) {
    JobMachine task = split(bits.nextStartable());
    task.stateSince = array.stateSince;
    start.accept(task);
    startTime = startTime != null ? startTime : jobs.machine.loop().wall();
    settle();
  }

  /** Cancels the waiting tasks, and those with records that are in these states. */
  void cancel(Verdict cause, Predicate<JobState> states) {
    if (waiting() > 0) {
      drop(0, indexes.size(), cause);
    }
    inState(states).forEach(task -> task.cancel(cause));
    settle();
  }

  void ended(JobMachine task) {
    count(task);
    tellFollowers(positionOf(task), positionOf(task) + 1);
    settle();
  }

  private void count(JobMachine task) {
    boolean completed = task.state == JobState.COMPLETED;
    int position = positionOf(task);
    bits.end(position, !completed);
    weigh(task);
  }

  private void weigh(JobMachine task) {
    if (task.state != JobState.COMPLETED
        && (worst == null || severity(task.exitStatus()) > severity(worstStatus))) {
      worst = verdictOf(task);
      worstStatus = task.exitStatus();
      array.changed();
    }
  }

  void revived(JobMachine task, String cause) {
    bits.reopen(positionOf(task));
    if (bits.failed() == 0 || verdictOf(task).equals(worst)) {
      worst = null;
      worstStatus = Optional.empty();
      array.changed();
    }
    if (array.state.isEnded()) {
      array.revive(cause);
      settle();
    }
  }

  /** After a repair of the store, the bits may lag behind the tasks' records, or those be lost. */
  void reconcile() {
    for (JobMachine task : inState(any -> true)) {
      int position = positionOf(task);
      if (bits.isWaiting(position)) {
        bits.giveRecord(position);
      }
      if (task.state.isEnded() && !bits.hasEnded(position)) {
        count(task);
      } else if (!task.state.isEnded() && bits.hasEnded(position)) {
        bits.reopen(position);
      }
    }
    for (int position : bits.active()) {
      JobId task = array.id.task(indexes.index(position));
      if (!jobs.byId.containsKey(task.value())) {
        bits.end(position, true);
        worst =
            worst != null
                ? worst
                : Verdict.of(JobState.FAILED, "the record of task " + task + " was lost");
      }
    }
  }

  void follow(ArrayTasks leader) {
    leaders.add(leader);
    leader.followers.add(this);
    judge(0, indexes.size(), List.of(leader));
    jobs.dependents.soon(this::settle);
  }

  void unfollow(ArrayTasks leader) {
    leaders.remove(leader);
    leader.followers.remove(this);
  }

  Obstacle correspondence() {
    return new Obstacle(
        Wait.Kind.DEPENDENCY,
        "dependency on the corresponding tasks of "
            + leaders.stream()
                .map(leader -> "array " + leader.array.id)
                .collect(Collectors.joining(" and ")),
        "each task can start once those have completed, and is cancelled if one fails",
        0);
  }

  /** Whether a task with no record waits for its corresponding one. */
  boolean awaitsLeader(JobMachine standIn) {
    return bits.isBlocked(positionOf(standIn));
  }

  /** The task that starts before one with no record, unless that is next itself. */
  Optional<JobId> aheadOf(JobMachine standIn) {
    int next = bits.nextStartable();
    return next >= 0 && next < positionOf(standIn)
        ? Optional.of(array.id.task(indexes.index(next)))
        : Optional.empty();
  }

  boolean hasCompleted(JobId task) {
    int position = positionOf(task);
    return position >= 0 && bits.hasEnded(position) && !bits.hasFailed(position);
  }

  /** -1 if the array lacks the index that this id stands for. */
  int positionOf(JobId task) {
    return indexes.position((int) (task.value() - array.id.value() - 1));
  }

  Optional<ExitStatus> exitStatus() {
    return !array.state.isEnded()
        ? Optional.empty()
        : bits.failed() == 0 ? Optional.of(ExitStatus.SUCCESS) : worstStatus;
  }

  ArrayProgress progress() {
    int ended = bits.ended();
    return new ArrayView(
        waiting(),
        waitingIndexes(),
        indexes.size() - waiting() - ended,
        ended - bits.failed(),
        bits.failed());
  }

  /** Moves the array's own state on, after its tasks'. */
  void settle() {
    if (array.state.isEnded()) {
      return;
    }
    if (waiting() > 0) {
      array.eligibility.review();
      return;
    }
    boolean over = bits.ended() == indexes.size();
    Verdict verdict =
        over && bits.failed() > 0
            ? worstOfAll()
            : Verdict.of(JobState.COMPLETED, "all its tasks have completed");
    if (array.state == JobState.PENDING && !(over && verdict.state() == JobState.CANCELLED)) {
      List.copyOf(leaders).forEach(this::unfollow);
      array.eligibility.started();
      array.reason = null;
      array.enter(JobState.RUNNING, "none of its tasks is left waiting");
      array.announceStart();
    }
    if (over && !array.state.isEnded()) {
      List.copyOf(leaders).forEach(this::unfollow);
      if (array.state == JobState.RUNNING) {
        array.enter(JobState.COMPLETING, "its last task has ended");
      }
      String share =
          indexes.size() > 1 && bits.failed() > 0
              ? " (" + bits.failed() + " of " + indexes.size() + " tasks did not complete)"
              : "";
      array.conclude(verdict.state(), verdict.reason() + share);
    }
  }

  /** The task that was the worst may have been requeued since. */
  private Verdict worstOfAll() {
    inState(JobState::isEnded).forEach(this::weigh);
    if (worst != null) {
      return worst;
    }
    return IntStream.range(0, indexes.size()).allMatch(bits::hasRecord)
        ? Verdict.of(JobState.FAILED, "a task that is forgotten did not complete")
        : Verdict.of(JobState.CANCELLED, "tasks were cancelled before they started");
  }

  private JobMachine split(int position) {
    JobMachine task = newTask(position);
    bits.giveRecord(position);
    array.association().addUnfinished(-1);
    array.changed();
    jobs.remember(task);
    task.begin("a task of array " + array.id);
    return task;
  }

  private JobMachine newTask(int position) {
    return new JobMachine(
        jobs, array.id.task(indexes.index(position)), array.spec, array.submitTime, this);
  }

  /** Cancels the waiting tasks at these positions. */
  private void drop(int from, int to, Verdict cause) {
    worst = worst != null ? worst : cause;
    array.wishCause = cause;
    int dropped = bits.drop(from, to);
    array.association().addUnfinished(-dropped);
    jobs.events.census().jobs.add(JobState.CANCELLED, dropped);
    array.changed();
    tellFollowers(from, to);
    jobs.dependents.changed(
        array.id.task(indexes.index(from)), array.id.task(indexes.index(to - 1)));
  }

  private void tellFollowers(int from, int to) {
    for (ArrayTasks follower : List.copyOf(followers)) {
      jobs.dependents.soon(() -> follower.leaderChanged(indexes.index(from), to - from == 1));
    }
  }

  private void leaderChanged(int index, boolean onlyThat) {
    int position = indexes.position(index);
    if (!onlyThat) {
      judge(0, indexes.size(), leaders);
    } else if (position >= 0) {
      judge(position, position + 1, leaders);
    }
    settle();
  }

  /** Sorts waiting tasks by their corresponding ones: free to start, blocked or doomed. */
  private void judge(int from, int to, Collection<ArrayTasks> by) {
    boolean byAll = by.size() == leaders.size();
    int doomedFrom = -1;
    for (int position = from; position <= to; position++) {
      boolean waits = position < to && bits.isWaiting(position);
      int index = waits ? indexes.index(position) : 0;
      boolean doomed =
          waits
              && Iterables.any(by, leader -> leader.bits.hasFailed(leader.indexes.position(index)));
      if (waits && !doomed && (byAll || !bits.isBlocked(position))) {
        bits.block(
            position,
            Iterables.any(by, leader -> !leader.bits.hasEnded(leader.indexes.position(index))));
      }
      if (doomed && doomedFrom < 0) {
        doomedFrom = position;
      } else if (!doomed && doomedFrom >= 0) {
        drop(doomedFrom, position, unsatisfied());
        doomedFrom = -1;
      }
    }
  }

  private String waitingIndexes() {
    StringJoiner text = new StringJoiner(",");
    int parts = 0;
    for (int position = bits.nextWaiting(0); position >= 0; parts++) {
      if (parts == INDEX_PARTS_SHOWN) {
        return text.add("...").toString();
      }
      int last = endOfRun(position, bits.endOfWaiting(position) - 1);
      int first = indexes.index(position);
      int step = last == position ? 1 : indexes.index(position + 1) - first;
      text.add(
          first
              + (last == position ? "" : "-" + indexes.index(last))
              + (step == 1 ? "" : ":" + step));
      position = bits.nextWaiting(last + 1);
    }
    return text.toString();
  }

  /** The last position up to which the indexes are evenly spaced. */
  private int endOfRun(int position, int limit) {
    if (position == limit || indexes.index(limit) - indexes.index(position) == limit - position) {
      return limit;
    }
    int step = indexes.index(position + 1) - indexes.index(position);
    int last = position + 1;
    while (last < limit && indexes.index(last + 1) - indexes.index(last) == step) {
      last++;
    }
    return step == 1 || last > position + 1 ? last : position;
  }

  private int positionOf(JobMachine task) {
    return indexes.position(task.id.index().orElseThrow());
  }

  private static Verdict verdictOf(JobMachine task) {
    return Verdict.of(task.state, "task " + task.id + ": " + task.reason);
  }

  private static Verdict unsatisfied() {
    return Verdict.of(
        JobState.CANCELLED,
        "its dependency can never be satisfied: a corresponding task did not complete");
  }

  private static int severity(Optional<ExitStatus> status) {
    return status.map(ExitStatus::shellCode).orElse(-1);
  }
}
