package dev.muster.cli.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ExitStatus;
import dev.muster.api.JobInfo;
import dev.muster.api.JobState;
import dev.muster.api.Signal;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What one job has written down, beside what the controller says of it.
 *
 * @param requeues the causes, first to last
 * @param killedKeepers the pids of those that the test has killed
 */
record Testimony(
    Plan plan,
    JobInfo job,
    List<String> notes,
    List<String> requeues,
    String output,
    Set<Long> killedKeepers) {
  private static final Pattern LOST = Pattern.compile("was lost: .*its keeper, pid (\\d+),");

  /** Fails unless they agree. Returns what became of the job, in a few words. */
  String check() {
    assertThat(notes)
        .as("a submission makes one job: %s", this)
        .allMatch(note -> note.startsWith(plan.number() + " job " + job.id() + " "));
    checkRequeues();
    Optional<Long> lostWith = job.reason().flatMap(Testimony::keeperIn);
    if (lostWith.isPresent() && !hasLostAStep()) {
      assertThat(killedKeepers).as("%s", this).contains(lostWith.get());
      assertThat(ownKeeper().orElse(lostWith.get())).as("%s", this).isEqualTo(lostWith.get());
      assertThat(job.state()).as("%s", this).isEqualTo(JobState.FAILED);
      return "LOST_ITS_KEEPER";
    }
    if (plan.fate().isStopped()) {
      checkStopped();
      return plan.fate().name();
    }
    ExitStatus real = ending().orElseThrow(() -> new AssertionError("it never ended: " + this));
    assertThat(job.exitStatus()).as("%s", this).contains(real);
    assertThat(job.state())
        .as("%s", this)
        .isEqualTo(real.succeeded() ? JobState.COMPLETED : JobState.FAILED);
    if (hasLostAStep()) {
      assertThat(real.succeeded()).as("%s", this).isFalse();
      return "LOST_A_STEP";
    }
    assertThat(deeds(job.restarts()))
        .as("%s", this)
        .containsAll(
            plan.usesSrun() ? List.of("task 0", "task 1", "heard 0 1", "done") : List.of("done"));
    assertThat(output.lines()).as("%s", this).contains(me(job.restarts()));
    return plan.fate().name();
  }

  private void checkRequeues() {
    assertThat(requeues).as("%s", this).hasSize(job.restarts());
    for (int attempt = 0; attempt < job.restarts(); attempt++) {
      assertThat(deeds(attempt))
          .as("a job that was done is not run again: %s", this)
          .doesNotContain("done");
      if (requeues.get(attempt).contains(".batch could not start")) {
        assertThat(deeds(attempt)).as("what was not started has not run: %s", this).isEmpty();
      }
    }
  }

  /** The signal may come before the script has begun, or has set its trap. */
  private void checkStopped() {
    boolean cancelled = plan.fate() == Plan.Fate.IS_CANCELLED;
    assertThat(job.state())
        .as("%s", this)
        .isEqualTo(cancelled ? JobState.CANCELLED : JobState.TIMEOUT);
    if (!cancelled) {
      assertThat(Duration.between(job.startTime().orElseThrow(), job.endTime().orElseThrow()))
          .as("%s", this)
          .isGreaterThanOrEqualTo(Plan.TIME_LIMIT);
    }
    if (ownKeeper().map(killedKeepers::contains).orElse(!killedKeepers.isEmpty())
        && job.exitStatus().equals(Optional.of(ExitStatus.exited(1)))) {
      return; // That is the status of a task whose keeper has died.
    }
    ExitStatus terminated = ExitStatus.signalled(Signal.TERM);
    if (ownKeeper().isPresent()) {
      assertThat(ending()).as("%s", this).contains(terminated);
      assertThat(job.exitStatus()).as("%s", this).contains(terminated);
    } else {
      assertThat(job.exitStatus().orElse(terminated)).as("%s", this).isEqualTo(terminated);
    }
  }

  /** Whether its script outlived an {@code srun} that a killed keeper had failed. */
  private boolean hasLostAStep() {
    return job.steps().stream()
            .filter(step -> step.id().isBatch())
            .noneMatch(step -> step.reason().flatMap(Testimony::keeperIn).isPresent())
        && job.steps().stream()
            .flatMap(step -> step.reason().flatMap(Testimony::keeperIn).stream())
            .anyMatch(killedKeepers::contains);
  }

  private static Optional<Long> keeperIn(String reason) {
    Matcher lost = LOST.matcher(reason);
    return lost.find() ? Optional.of(Long.valueOf(lost.group(1))) : Optional.empty();
  }

  private Optional<Long> ownKeeper() {
    return noted("keeper ").map(Long::valueOf);
  }

  private Optional<ExitStatus> ending() {
    return noted("dies ")
        .map(name -> ExitStatus.signalled(Signal.parse(name)))
        .or(() -> noted("exits ").map(code -> ExitStatus.exited(Integer.parseInt(code))));
  }

  private Optional<String> noted(String word) {
    return deeds(job.restarts()).stream()
        .filter(deed -> deed.startsWith(word))
        .map(deed -> deed.substring(word.length()))
        .findFirst();
  }

  private List<String> deeds(int attempt) {
    String me = me(attempt) + " ";
    return notes.stream()
        .filter(note -> note.startsWith(me))
        .map(note -> note.substring(me.length()))
        .toList();
  }

  private String me(int attempt) {
    return plan.number() + " job " + job.id() + " attempt " + attempt;
  }
}
