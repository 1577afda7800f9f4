package dev.muster.sim;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedStage;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.argThat;
import static org.mockito.Mockito.CALLS_REAL_METHODS;
import static org.mockito.Mockito.atLeastOnce;
import static org.mockito.Mockito.calls;
import static org.mockito.Mockito.doReturn;
import static org.mockito.Mockito.doThrow;
import static org.mockito.Mockito.inOrder;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.verifyNoInteractions;
import static org.mockito.Mockito.verifyNoMoreInteractions;
import static org.mockito.Mockito.when;

import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Signal;
import dev.muster.api.StepSpec;
import dev.muster.api.Usage;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.TaskSetup;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartRequest;
import dev.muster.spi.proctrack.TaskListener;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.mockito.InOrder;

/**
 * The order in which a node's plugins are called when a job ends. Only what the SPIs promise is
 * verified: the agent is free in how often it inspects or awaits a container, and in whether it
 * destroys an empty one before the epilog or after.
 */
class TeardownCallOrderTest extends ClusterStory {
  private static final Duration TIME_LIMIT = ofMinutes(10);
  private static final Duration KILL_WAIT = ofSeconds(30);
  private static final Duration UNKILLABLE_AFTER = ofSeconds(60);

  private final ProcessTracker tracker = mock(ProcessTracker.class, CALLS_REAL_METHODS);
  private final Container container = mock(Container.class, CALLS_REAL_METHODS);
  private final Hook unkillable = mock(Hook.class, "unkillable");
  private final Hook epilog = mock(Hook.class, "epilog");
  private final CompletableFuture<Void> empty = new CompletableFuture<>();
  private TaskListener listener;

  @BeforeEach
  void aNodeWhoseTaskEndsOnlyWhenTheTestSaysSo() throws Exception {
    when(tracker.name()).thenReturn("mock");
    when(tracker.runs(any())).thenReturn(true);
    when(tracker.start(any()))
        .thenAnswer(
            call -> {
              listener = call.<StartRequest>getArgument(0).listener();
              return completedStage(container);
            });
    when(container.handle()).thenReturn("mock/1");
    when(container.signal(any())).thenReturn(completedStage(null));
    when(container.awaitEmpty()).thenReturn(empty);
    when(container.inspect())
        .thenReturn(completedStage(List.of(ProcessInfo.builder("4711", "stuck").build())));
    when(container.destroy()).thenReturn(completedStage(null));
    doReturn(completedStage(null)).when(unkillable).run(any());
    doReturn(completedStage(null)).when(epilog).run(any());
    config.killWait(KILL_WAIT).unkillableStepTimeout(UNKILLABLE_AFTER);
    parts.tracker(tracker).hook(HookPoint.UNKILLABLE, unkillable).hook(HookPoint.EPILOG, epilog);
  }

  @ParameterizedTest
  @EnumSource(names = {"CANCELLED", "TIMEOUT"})
  void contAndTermComeFirstThenKillWaitThenKill(JobState verdict) throws Exception {
    Job job = running();
    if (verdict == JobState.CANCELLED) {
      cancel(job);
    } else {
      advanceTo(TIME_LIMIT);
    }

    advance(KILL_WAIT.minus(MOMENT));
    InOrder order = inOrder(container, epilog);
    order.verify(container).signal(Signal.CONT);
    order.verify(container).signal(Signal.TERM);
    verify(container, never()).signal(Signal.KILL);

    advance(MOMENT.multipliedBy(2));
    order.verify(container).signal(Signal.KILL);
    verifyNothingIsCleanedUp();

    taskExits(ExitStatus.signalled(Signal.KILL));
    containerEmpties();
    order.verify(epilog).run(any());
    verify(container).signal(Signal.TERM);
    verifyDestroyedOnceAndLast();
    verifyNoMoreInteractions(epilog, unkillable);
    assertThat(state(job)).isEqualTo(verdict);
  }

  @Test
  void theSequenceStopsWhenTheContainerIsEmpty() throws Exception {
    cancel(running());
    advance(KILL_WAIT.dividedBy(2));

    taskExits(ExitStatus.signalled(Signal.TERM));
    verifyNothingIsCleanedUp();
    containerEmpties();

    verify(epilog).run(any());
    verifyDestroyedOnceAndLast();
    verify(container, never()).signal(Signal.KILL);
    verifyNoMoreInteractions(epilog, unkillable);
  }

  @Test
  void whatATaskLeavesBehindIsKilledBeforeTheEpilog() throws Exception {
    running();

    taskExits(ExitStatus.SUCCESS);
    verify(container, atLeastOnce()).signal(Signal.KILL);
    verifyNothingIsCleanedUp();
    containerEmpties();

    verify(epilog).run(any());
    verifyDestroyedOnceAndLast();
    verify(container, never()).signal(Signal.TERM);
    verifyNoMoreInteractions(epilog, unkillable);
  }

  @Test
  void aTaskThatLeavesNothingCostsOnlyTheDestruction() throws Exception {
    Job job = running();

    listener.exitedAndEmpty(0, ExitStatus.SUCCESS, Usage.NONE);
    advance(MOMENT);

    assertThat(state(job)).isEqualTo(JobState.COMPLETED);
    verify(epilog).run(any());
    verifyDestroyedOnceAndLast();
    verify(container, never()).signal(any());
    verify(container, never()).awaitEmpty();
  }

  @Test
  void anExitThatFollowsTheEmptyContainerIsStillTheTasksOwn() {
    start("node1", 2);
    Job job = submit(JobSpec.allocation().tasks(2));
    var step = launch(job, StepSpec.command("work").tasks(2));
    advance(MOMENT);

    listener.exitedAndEmpty(0, ExitStatus.SUCCESS, Usage.NONE);
    advance(MOMENT);
    listener.exited(1, ExitStatus.exited(3), Usage.NONE);

    assertThat(end(step).reason()).contains("on node1, task 1 ended with exit code 3");
    verify(container, never()).signal(any());
  }

  @Test
  void survivorsAreInspectedAndReportedOnceAndHoldTheEpilogBack() throws Exception {
    Job job = running();
    cancel(job);
    advance(KILL_WAIT.plus(UNKILLABLE_AFTER).minus(MOMENT));
    verifyNoInteractions(unkillable);

    advance(ofMinutes(10));
    InOrder order = inOrder(container, unkillable, epilog);
    order.verify(container).signal(Signal.TERM);
    order.verify(container, calls(2)).signal(Signal.KILL);
    order.verify(container, calls(1)).inspect();
    order.verify(unkillable).run(argThat(hook -> hook.survivors().get(0).id().equals("4711")));
    order.verify(container, atLeastOnce()).signal(Signal.KILL);
    verifyNothingIsCleanedUp();
    assertThat(why(job).evidence().toString()).contains("4711");

    taskExits(ExitStatus.signalled(Signal.KILL));
    containerEmpties();
    order.verify(epilog).run(any());
    verifyDestroyedOnceAndLast();
    verifyNoMoreInteractions(epilog, unkillable);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void setupsAreReleasedInReverseBetweenTheLastProcessAndTheEpilog(boolean oneFails)
      throws Exception {
    TaskSetup first = mock(TaskSetup.class, CALLS_REAL_METHODS);
    TaskSetup second = mock(TaskSetup.class, CALLS_REAL_METHODS);
    if (oneFails) {
      doThrow(new IOException("the mount is busy")).when(second).release(any());
    }
    parts.taskSetup(first).taskSetup(second);
    running();

    taskExits(ExitStatus.SUCCESS);
    verify(second, never()).release(any());
    containerEmpties();
    advance(ofMinutes(10));

    InOrder order = inOrder(first, second, tracker, epilog);
    order.verify(first).prepare(any());
    order.verify(second).prepare(any());
    order.verify(tracker).start(any());
    order.verify(second).release(any());
    order.verify(first).release(any());
    order.verify(epilog).run(any());
    verify(first).release(any());
    verify(second).release(any());
    verifyNoMoreInteractions(epilog);
  }

  private Job running() {
    start("node1", 1);
    Job job = submit(JobSpec.command("work").timeLimit(TIME_LIMIT));
    advance(MOMENT);
    verify(tracker).start(any());
    return job;
  }

  private void taskExits(ExitStatus status) {
    listener.exited(0, status, Usage.NONE);
    advance(MOMENT);
  }

  private void containerEmpties() {
    empty.complete(null);
    advance(MOMENT);
  }

  private void verifyNothingIsCleanedUp() {
    verifyNoInteractions(epilog);
    verify(container, never()).destroy();
  }

  private void verifyDestroyedOnceAndLast() {
    advance(ofMinutes(10));
    verify(container).destroy();
    InOrder order = inOrder(container);
    order.verify(container).destroy();
    order.verifyNoMoreInteractions();
  }
}
