package dev.muster.sim;

import static dev.muster.sim.SimulatedHook.failing;
import static dev.muster.sim.SimulatedHook.hanging;
import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobState;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ControllerHookTest extends QueueStory {
  private static final HookPoint PROLOG = HookPoint.CONTROLLER_PROLOG;
  private static final HookPoint EPILOG = HookPoint.CONTROLLER_EPILOG;

  @BeforeEach
  void store() {
    parts.store(new MemoryStore());
  }

  private List<Long> minutesOf(HookPoint point) {
    return hookStarts(point).stream().map(seen -> seen.time().plusSeconds(30).toMinutes()).toList();
  }

  @Test
  void theyBracketWhatTheNodesDoAndAreExplained() {
    hook(PROLOG, taking(ofMinutes(2)));
    hook(HookPoint.PROLOG, taking(ofMinutes(1)));
    hook(HookPoint.EPILOG, taking(ofMinutes(1)));
    hook(EPILOG, taking(ofMinutes(3)));
    start("node1", 1);
    Job job = submit(sleep(600));
    advanceTo(ofMinutes(1));
    assertThat(state(job)).isEqualTo(JobState.CONFIGURING);
    assertThat(waitOf(job, Wait.Kind.PROLOG).toString())
        .startsWith("Job 1 has been in the controller's prolog");
    assertThat(minuteOf(waitOf(job, Wait.Kind.PROLOG).deadline().orElseThrow())).isEqualTo(5);
    advanceTo(ofMinutes(15));
    assertThat(state(job)).isEqualTo(JobState.COMPLETING);
    assertThat(minuteOf(waitOf(job, Wait.Kind.EPILOG).deadline().orElseThrow())).isEqualTo(19);
    assertIdle("node1");
    assertThat(minuteOf(end(job).endTime().orElseThrow())).isEqualTo(17);
    assertThat(
            Stream.of(PROLOG, HookPoint.PROLOG, HookPoint.EPILOG, EPILOG)
                .flatMap(point -> minutesOf(point).stream()))
        .containsExactly(0L, 2L, 13L, 14L);
    assertThat(
            hookStarts(EPILOG).get(0).hook().orElseThrow().exitStatus().orElseThrow().succeeded())
        .isTrue();
  }

  @ParameterizedTest
  @CsvSource({"false, failed: no licence", "true, timed out after 5m"})
  void aBadPrologRequeuesTheJobAndDrainsNothing(boolean hangs, String cause) {
    config.maxRequeues(1);
    hook(PROLOG, hangs ? hanging() : failing(ofSeconds(1), "no licence"));
    hook(EPILOG, taking(ofSeconds(1)));
    start("node1", 1);
    JobInfo job = end(submit(sleep(1)));
    assertThat(job.state()).isEqualTo(JobState.FAILED);
    assertThat(job.reason().orElseThrow())
        .contains("the controller's prolog", cause, "after 1 requeue");
    assertThat(job.steps()).isEmpty();
    assertThat(hookStarts(EPILOG)).hasSize(2);
    assertIdle("node1");
  }

  @Test
  void aHungEpilogIsKilledAndChangesNoVerdict() {
    hook(EPILOG, hanging());
    start("node1", 1);
    Job job = submit(sleep(60));
    assertThat(end(job).state()).isEqualTo(JobState.COMPLETED);
    assertThat(now().toMinutes()).isEqualTo(6);
    assertThat(why(job).evidence().get(0).summary())
        .contains("the controller's epilog", "timed out");
  }

  @Test
  void aJobThatIsCancelledInItsPrologFreesItsNodesAndHasItsEpilogAfterwards() {
    hook(PROLOG, taking(ofMinutes(2)));
    hook(EPILOG, taking(ofMinutes(1)));
    start("node1", 1);
    Job job = submit(endless());
    advance(MOMENT);
    cancel(job);
    advance(MOMENT);
    assertIdle("node1");
    assertThat(waitOf(job, Wait.Kind.PROLOG).deadline()).isPresent();
    assertThat(end(job).state()).isEqualTo(JobState.CANCELLED);
    assertThat(minutesOf(EPILOG)).containsExactly(2L);
  }

  @Test
  void onlyAHookThatARestartCutsOffIsRunAgain() {
    hook(PROLOG, taking(ofMinutes(2)));
    hook(EPILOG, taking(ofMinutes(2)));
    start("node1", 1);
    Job job = submit(sleep(600));
    for (int minute : List.of(1, 5, 14)) {
      advanceTo(ofMinutes(minute));
      restart();
    }
    assertThat(end(again(job)).state()).isEqualTo(JobState.COMPLETED);
    assertThat(minutesOf(PROLOG)).containsExactly(0L, 1L);
    assertThat(minutesOf(EPILOG)).containsExactly(13L, 14L);
    assertThat(info(job).restarts()).isZero();
  }
}
