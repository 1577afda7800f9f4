package dev.muster.core.controller.job;

import com.google.common.collect.FluentIterable;
import com.google.common.collect.Iterables;
import dev.muster.api.ArrayProgress;
import dev.muster.api.ExitStatus;
import dev.muster.api.JobArray;
import dev.muster.api.JobId;
import dev.muster.api.JobState;
import dev.muster.api.PendingReason;
import dev.muster.core.controller.job.JobStatus.Ended;
import dev.muster.core.controller.queue.Obstacle;
import dev.muster.core.controller.queue.Throttle;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.view.ArrayView;
import java.time.Instant;
import java.util.BitSet;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * An array's tasks. Each is five bits here, and becomes a job of its own only when it starts or is
 * acted on. One that is cancelled before that never does.
 */
final class ArrayTasks {
  /** Half of what {@link JobArray} can read. */
  private static final int MAX_NOTATION = 500_000;

  private static final int LONGEST_PART = "16777214-16777215,".length();

  private static final Verdict UNSATISFIED =
      Verdict.cancelled(
          "its dependency can never be satisfied: a corresponding task did not complete");

  private static final String SEVERAL_CAUSES =
      "its array's waiting tasks were cancelled for several causes, the last of them: ";

  final JobMachine array;
  final JobArray indexes;
  final TaskBits bits;
  private final Jobs jobs;

  @Nullable Throttle throttle;

  /** The arrays whose tasks this one's wait for, index by index, and those that wait for these. */
  private final Set<ArrayTasks> leaders = new LinkedHashSet<>(0);

  private final Set<ArrayTasks> followers = new LinkedHashSet<>(0);

  private Summary summary = new Summary(null, Optional.empty(), Optional.empty());

  /** Why tasks were cancelled while they waited as part of the array. */
  private Verdict dropCause = Verdict.CANCELLED;

  /**
   * What the array keeps of its tasks when their records are gone.
   *
   * @param worst how the array ends unless every task completes
   */
  record Summary(
      @Nullable Verdict worst, Optional<ExitStatus> worstStatus, Optional<Instant> startTime) {}

  ArrayTasks(JobMachine array, JobArray indexes) {
    this.array = array;
    this.indexes = indexes;
    this.jobs = array.jobs;
    this.bits = new TaskBits(jobs.journal, array.id.value(), indexes.size());
    this.throttle = throttleOf(array);
  }

  private static @Nullable Throttle throttleOf(JobMachine array) {
    OptionalInt most = array.spec().array().orElseThrow().throttle();
    return most.isPresent() ? new Throttle(array.id, most.getAsInt()) : null;
  }

  /** Takes on the throttle of the array's spec. The queue sorts its jobs by their throttles. */
  void changeThrottle() {
    throttle = throttleOf(array);
    for (JobMachine task : withRecords()) {
      if (task.attempt != null) {
        task.attempt.countAgainst(throttle);
      } else if (task.state() instanceof JobStatus.Queued) {
        jobs.queue.remove(task.entry);
        jobs.queue.add(task.entry);
      }
    }
  }

  void restore(Summary storedSummary, Verdict storedCause, Recovered stored) {
    summary = storedSummary;
    dropCause = storedCause;
    bits.restore(stored);
  }

  Summary summary() {
    return summary;
  }

  Verdict dropCause() {
    return dropCause;
  }

  /** The submission of each of its tasks. */
  Submission submission() {
    return new Submission(array.submission().spec(), array.submitTime(), 0);
  }

  JobId lastId() {
    return idAt(indexes.size() - 1);
  }

  int waiting() {
    return bits.waiting();
  }

  boolean hasStartable() {
    return bits.nextStartable() >= 0;
  }

  /** A view of the tasks that have records, by their ids. */
  FluentIterable<JobMachine> withRecords() {
    return jobs.byId.between(array.id.value() + 1, lastId().value(), false);
  }

  List<JobMachine> inState(Predicate<JobState> wanted) {
    return withRecords().stream().filter(task -> wanted.test(task.jobState())).toList();
  }

  /** Makes a stand-in for a task with no record. It is null if the task has or had one. */
  @Nullable JobMachine standIn(int position) {
    if (bits.hasRecord(position)) {
      return null;
    }
    if (!bits.hasEnded(position)) {
      return newTask(position, JobTransitions.submitted(array.state().since()));
    }
    return newTask(position, JobTransitions.dropped(array.state().since(), dropCause));
  }

  /** Makes a waiting task a job of its own, which goes on waiting. */
  JobMachine splitOff(JobMachine standIn) {
    JobMachine task = split(positionOf(standIn));
    Conditions conditions = array.conditions;
    task.conditions = conditions == null ? null : new Conditions(task, conditions.progress());
    task.effects().beginToWait();
    settle();
    return task;
  }

  <T> T startNext(Function<JobMachine, T> start) {
    T started = start.apply(split(bits.nextStartable()));
    if (summary.startTime.isEmpty()) {
      set(new Summary(summary.worst, summary.worstStatus, Optional.of(jobs.machine.loop().wall())));
    }
    settle();
    return started;
  }

  /** Cancels the waiting tasks, and some of those with records. */
  void cancel(Verdict cause, Predicate<JobMachine> which) {
    BitSet all = new BitSet(indexes.size());
    all.set(0, indexes.size());
    cancel(all, cause, which);
  }

  /** The same for the tasks at some positions, of which there is at least one. */
  void cancel(BitSet positions, Verdict cause, Predicate<JobMachine> which) {
    drop(positions, cause);
    long first = idAt(positions.nextSetBit(0)).value();
    jobs.byId.between(first, idAt(positions.length() - 1).value(), false).stream()
        .filter(task -> positions.get(positionOf(task)) && which.test(task))
        .toList()
        .forEach(task -> task.cancel(cause));
    settle();
  }

  void ended(JobMachine task) {
    count(task);
    tellFollowers(positionOf(task), positionOf(task) + 1);
    settle();
  }

  private void count(JobMachine task) {
    bits.end(positionOf(task), task.jobState() != JobState.COMPLETED);
    weigh(task);
  }

  private void weigh(JobMachine task) {
    if (task.jobState() != JobState.COMPLETED
        && (summary.worst == null || severity(task.exitStatus()) > severity(summary.worstStatus))) {
      Verdict verdict = verdictOf(task, ((Ended) task.state()).verdict());
      set(new Summary(verdict, task.exitStatus(), summary.startTime));
    }
  }

  /** A task that had ended with this verdict is pending again. */
  void revived(JobMachine task, Verdict verdict, String cause) {
    bits.reopen(positionOf(task));
    if (bits.failed() == 0 || verdictOf(task, verdict).equals(summary.worst)) {
      set(new Summary(null, Optional.empty(), summary.startTime));
    }
    if (array.isEnded()) {
      array.on(state -> JobTransitions.revive((Ended) state, cause, array));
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
      if (task.isEnded() && !bits.hasEnded(position)) {
        count(task);
      } else if (!task.isEnded() && bits.hasEnded(position)) {
        bits.reopen(position);
      }
    }
    for (int position : bits.active()) {
      JobId task = idAt(position);
      if (jobs.byId.get(task.value()) == null) {
        bits.end(position, true);
        failAtLeastWith(Verdict.of(JobState.FAILED, "the record of task " + task + " was lost"));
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

  void unfollowAll() {
    List.copyOf(leaders).forEach(this::unfollow);
  }

  /** The array follows no other any more, so no task waits for a corresponding one. */
  void unblockAll() {
    judge(0, indexes.size(), leaders);
  }

  Obstacle correspondence() {
    String arrays =
        String.join(" and ", Iterables.transform(leaders, it -> "array " + it.array.id));
    return new Obstacle(
        PendingReason.DEPENDENCY,
        "dependency on the corresponding tasks of " + arrays,
        "each task can start once those have completed, and is cancelled if one fails");
  }

  /** Whether a task with no record waits for its corresponding one. */
  boolean awaitsLeader(JobMachine standIn) {
    return bits.isBlocked(positionOf(standIn));
  }

  /** The task that starts before one with no record, unless that is next itself. */
  Optional<JobId> aheadOf(JobMachine standIn) {
    int next = bits.nextStartable();
    return next >= 0 && next < positionOf(standIn) ? Optional.of(idAt(next)) : Optional.empty();
  }

  boolean hasCompleted(JobId task) {
    int position = positionOf(task);
    return position >= 0 && bits.hasEnded(position) && !bits.hasFailed(position);
  }

  /** The task's position among the array's indexes, or -1 if the array lacks its index. */
  int positionOf(JobId task) {
    return indexes.position((int) (task.value() - array.id.value() - 1));
  }

  Optional<ExitStatus> exitStatus() {
    return !array.isEnded()
        ? Optional.empty()
        : bits.failed() == 0 ? Optional.of(ExitStatus.SUCCESS) : summary.worstStatus;
  }

  ArrayProgress progress() {
    int ended = bits.ended();
    int active = indexes.size() - waiting() - ended;
    BitSet dropped = bits.dropped();
    return new ArrayView(
        waiting(),
        notation(bits::nextWaiting, bits::endOfWaiting),
        active,
        ended - bits.failed(),
        bits.failed(),
        notation(dropped::nextSetBit, dropped::nextClearBit));
  }

  /** At most how long the texts of its progress are, beyond that of its own indexes. */
  long progressBytes() {
    return Math.min(2L * MAX_NOTATION, (long) LONGEST_PART * (indexes.size() - waiting()));
  }

  /** Moves the array's own state on, after its tasks'. */
  void settle() {
    if (waiting() > 0) {
      array.review();
    } else if (!array.isEnded()) {
      array.on(state -> JobTransitions.tasksChanged(state, verdict(), array));
    }
  }

  /** How the array ends; empty until all its tasks have. */
  private Optional<Verdict> verdict() {
    if (bits.ended() < indexes.size() || array.isEnded()) {
      return Optional.empty();
    } else if (bits.failed() == 0) {
      return Optional.of(Verdict.of(JobState.COMPLETED, "all its tasks have completed"));
    }
    Verdict worst = worstOfAll();
    String share = " (" + bits.failed() + " of " + indexes.size() + " tasks did not complete)";
    return Optional.of(
        Verdict.of(worst.state(), worst.reason() + (indexes.size() > 1 ? share : "")));
  }

  /** The task that was the worst may have been requeued since. */
  private Verdict worstOfAll() {
    inState(JobState::isEnded).forEach(this::weigh);
    if (summary.worst != null) {
      return summary.worst;
    }
    return IntStream.range(0, indexes.size()).allMatch(bits::hasRecord)
        ? Verdict.of(JobState.FAILED, "a task that is forgotten did not complete")
        : Verdict.cancelled("tasks were cancelled before they started");
  }

  private JobMachine split(int position) {
    JobMachine task = newTask(position, JobTransitions.submitted(array.state().since()));
    bits.giveRecord(position);
    array.entry.association().addUnfinished(-1);
    jobs.add(task);
    task.effects().record("a task of array " + array.id);
    return task;
  }

  private JobMachine newTask(int position, JobStatus state) {
    return new JobMachine(jobs, idAt(position), submission(), this, array.terms(), state);
  }

  private JobId idAt(int position) {
    return array.id.task(indexes.index(position));
  }

  private void failAtLeastWith(Verdict cause) {
    Verdict worst = summary.worst != null ? summary.worst : cause;
    set(new Summary(worst, summary.worstStatus, summary.startTime));
  }

  private void set(Summary next) {
    summary = next;
    jobs.journal.touch(array);
  }

  /** Cancels the waiting tasks at these positions. */
  private void drop(BitSet positions, Verdict cause) {
    boolean isOnlyCause = cause.equals(dropCause) || !bits.hasDropped();
    int dropped = bits.drop(positions);
    if (dropped == 0) {
      return;
    }
    dropCause = isOnlyCause ? cause : Verdict.cancelled(SEVERAL_CAUSES + cause.reason());
    failAtLeastWith(cause);
    array.entry.association().addUnfinished(-dropped);
    jobs.events.census().jobs.add(JobState.CANCELLED, dropped);
    int first = positions.nextSetBit(0);
    tellFollowers(first, positions.length());
    jobs.dependents.changed(idAt(first), idAt(positions.length() - 1));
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
    BitSet doomed = new BitSet(0);
    for (int position = bits.nextWaiting(from);
        position >= 0 && position < to;
        position = bits.nextWaiting(position + 1)) {
      int index = indexes.index(position);
      if (Iterables.any(by, leader -> leader.bits.hasFailed(leader.indexes.position(index)))) {
        doomed.set(position);
      } else if (byAll || !bits.isBlocked(position)) {
        bits.block(
            position,
            Iterables.any(by, leader -> !leader.bits.hasEnded(leader.indexes.position(index))));
      }
    }
    if (!doomed.isEmpty()) {
      drop(doomed, UNSATISFIED);
    }
  }

  /** The indexes of a set of positions, given where each of its stretches begins and ends. */
  private String notation(IntUnaryOperator nextIn, IntUnaryOperator nextOut) {
    StringJoiner text = new StringJoiner(",");
    for (int position = nextIn.applyAsInt(0); position >= 0; ) {
      if (text.length() >= MAX_NOTATION) {
        return text.add("...").toString();
      }
      int last = endOfRun(position, nextOut.applyAsInt(position) - 1);
      int first = indexes.index(position);
      int step = last == position ? 1 : indexes.index(position + 1) - first;
      String range = last == position ? "" : "-" + indexes.index(last);
      text.add(first + range + (step == 1 ? "" : ":" + step));
      position = nextIn.applyAsInt(last + 1);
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

  private static Verdict verdictOf(JobMachine task, Verdict own) {
    return Verdict.of(own.state(), "task " + task.id + ": " + own.reason());
  }

  private static int severity(Optional<ExitStatus> status) {
    return status.map(ExitStatus::shellCode).orElse(-1);
  }
}
