package dev.muster.sim;

import static dev.muster.api.JobState.CANCELLED;
import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.Signal;
import dev.muster.api.Wait;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KillSequenceTest extends ClusterStory {
  private static final SimulatedTask STUBBORN = task().ignoring(Signal.TERM).hang();

  private Job cancelled(SimulatedTask task) {
    parts.program("victim", task);
    start("node1", 1);
    Job job = submit(JobSpec.command("victim"));
    cancel(job);
    return job;
  }

  @Test
  void contAndTermComeFirstAndKillAfterTheGracePeriod() {
    Job job = cancelled(STUBBORN);
    Job next = submit(endless());
    assertThat(waitOf(job, Wait.Kind.TERMINATING).deadline())
        .contains(clock.wall().plusSeconds(30));
    advance(ofSeconds(30).minusMillis(1));
    assertThat(seen(Observation.Kind.SIGNALLED))
        .extracting(seen -> seen.signal().orElseThrow())
        .containsExactly(Signal.CONT, Signal.TERM);
    assertThat(state(next)).isEqualTo(PENDING);

    assertThat(end(job).exitStatus()).contains(ExitStatus.signalled(Signal.KILL));
    assertThat(times(Signal.KILL)).containsExactly(ofSeconds(30));
    assertThat(state(next)).isEqualTo(RUNNING);
  }

  @Test
  void theGracePeriodEndsWhenNothingIsLeft() {
    assertThat(end(cancelled(task().hang())).exitStatus())
        .contains(ExitStatus.signalled(Signal.TERM));
    assertNow(Duration.ZERO);
  }

  @Test
  void aStoppedTaskIsContinuedSoThatItCanTakeTerm() {
    start("node1", 1);
    Job job = submit(endless());
    await(scheduler.signal(job.id(), Signal.STOP));
    cancel(job);
    assertThat(end(job).exitStatus()).contains(ExitStatus.signalled(Signal.TERM));
    assertNow(Duration.ZERO);
  }

  @Test
  void aChildKeepsItsGracePeriodWhenItsParentDiesOfTerm() {
    end(cancelled(task().fork(STUBBORN).hang()));
    assertThat(times(Signal.KILL)).containsExactly(ofSeconds(30));
    assertNow(ofSeconds(30));
  }

  @Test
  void whatATaskLeavesBehindIsKilledAtOnceAndDoesNotSpoilItsStatus() {
    parts.program("daemonize", task().fork(STUBBORN).sleep(ofSeconds(5)));
    start("node1", 1);
    assertThat(end(submit(JobSpec.command("daemonize"))).state()).isEqualTo(COMPLETED);
    assertThat(times(Signal.TERM)).isEmpty();
    assertThat(times(Signal.KILL)).containsExactly(ofSeconds(5));
    assertThat(seen(Observation.Kind.CONTAINER_EMPTIED)).hasSize(1);
    assertThat(seen(Observation.Kind.CONTAINER_DESTROYED)).hasSize(1);
  }

  @Test
  void aUsersSigkillCutsTheGracePeriodShort() {
    Job job = cancelled(STUBBORN);
    advance(ofSeconds(3));
    await(scheduler.signal(job.id(), Signal.KILL));
    assertThat(end(job).state()).isEqualTo(CANCELLED);
    assertNow(ofSeconds(3));
  }

  @Test
  void cancellingAgainDoesNotRestartTheGracePeriod() {
    Job job = cancelled(STUBBORN);
    advance(ofSeconds(20));
    cancel(job);
    end(job);
    assertThat(times(Signal.TERM)).hasSize(1);
    assertNow(ofSeconds(30));
  }

  @Test
  void aCoreDumpIsLeftToFinish() {
    Job job = cancelled(task().dumpingCore(ofMinutes(3)).hang());
    advance(ofSeconds(40));
    assertThat(waitOf(job, Wait.Kind.CORE_DUMP).deadline()).isPresent();
    assertThat(end(job).exitStatus()).contains(ExitStatus.signalled(Signal.TERM));
    assertNow(ofMinutes(3));
    assertIdle("node1");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 100})
  void aCoreDumpPutsKillOffByItsGraceAndNoMore(int grace) {
    config.coreDumpGrace(ofSeconds(grace));
    end(cancelled(task().dumpingCore(ofMinutes(60)).hang()));
    assertThat(times(Signal.KILL)).containsExactly(ofSeconds(30 + grace));
    assertIdle("node1");
  }

  @Test
  void tasksThatStartAfterTheirJobWasCancelledAreKilled() {
    Job job = cancelled(task().startingAfter(ofSeconds(10)).hang());
    assertThat(end(job).state()).isEqualTo(CANCELLED);
    assertThat(seen(Observation.Kind.CONTAINER_EMPTIED)).hasSize(1);
    assertNow(ofSeconds(10));
    assertIdle("node1");
  }
}
