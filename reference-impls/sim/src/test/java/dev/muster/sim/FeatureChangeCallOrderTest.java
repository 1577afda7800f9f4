package dev.muster.sim;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.util.concurrent.CompletableFuture.completedStage;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.argThat;
import static org.mockito.Mockito.clearInvocations;
import static org.mockito.Mockito.doReturn;
import static org.mockito.Mockito.doThrow;
import static org.mockito.Mockito.inOrder;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.verifyNoInteractions;
import static org.mockito.Mockito.verifyNoMoreInteractions;
import static org.mockito.Mockito.when;

import dev.muster.api.Job;
import dev.muster.api.JobState;
import dev.muster.api.NodeHold;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.spi.features.FeatureRules;
import dev.muster.spi.features.NodeFeatures;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.mockito.InOrder;
import org.mockito.Mockito;

/** The order in which a node's features plugin and hooks are called around a feature change. */
class FeatureChangeCallOrderTest extends ClusterStory {
  private static final Duration HELPER_TIMEOUT = ofMinutes(5);

  enum Failure {
    THROWS,
    FAILS_ITS_STAGE,
    SUCCEEDS_TOO_LATE
  }

  private final NodeFeatures features = mock(NodeFeatures.class);
  private final Hook prolog = mock(Hook.class, "prolog");
  private final Hook epilog = mock(Hook.class, "epilog");
  private final Hook healthCheck = mock(Hook.class, "healthCheck");
  private final Hook reboot = mock(Hook.class, "reboot");
  private final CompletableFuture<Void> helper = new CompletableFuture<>();

  @BeforeEach
  void anIdleNodeWhoseHelperEndsOnlyWhenTheTestSaysSo() throws Exception {
    when(features.rules()).thenReturn(FeatureRules.builder().offer("driver").offer("ecc").build());
    when(features.timeout()).thenReturn(HELPER_TIMEOUT);
    when(features.active(any())).thenReturn(completedStage(Set.of()));
    doReturn(helper).when(features).apply(any());
    for (Hook hook : new Hook[] {prolog, epilog, healthCheck, reboot}) {
      doReturn(completedStage(null)).when(hook).run(any());
    }
    parts
        .nodeFeatures(features)
        .hook(HookPoint.PROLOG, prolog)
        .hook(HookPoint.EPILOG, epilog)
        .hook(HookPoint.HEALTH_CHECK, healthCheck)
        .hook(HookPoint.REBOOT, reboot);
    start("node1", 2);
    clearInvocations(features, healthCheck);
  }

  @Test
  void aChangeLiesBetweenTheEpilogOfOneJobAndThePrologOfTheNext() throws Exception {
    CompletableFuture<Void> slowEpilog = new CompletableFuture<>();
    doReturn(slowEpilog).when(epilog).run(any());
    Job earlier = submit(sleep(1));
    advance(MOMENT);
    Job next = submit(endless().constraint("driver"));

    advance(ofMinutes(1));
    verify(features, never()).apply(any());
    slowEpilog.complete(null);
    advance(ofMinutes(1));
    verifyNoInteractions(reboot);
    helperSucceedsAndNodeBoots();

    InOrder order = inOrder(features, prolog, epilog, healthCheck, reboot);
    order.verify(prolog).run(of(earlier));
    order.verify(epilog).run(of(earlier));
    order.verify(features).apply(argThat(change -> change.feature().equals("driver")));
    order.verify(reboot).run(any());
    order.verify(features).active(any());
    order.verify(healthCheck).run(any());
    order.verify(prolog).run(of(next));
    verifyNoMoreInteractions(prolog, epilog, healthCheck, reboot);
  }

  @Test
  void aJobThatIsCancelledDuringItsChangeGetsNoEpilog() throws Exception {
    Job job = submit(endless().constraint("driver"));
    advance(ofMinutes(1));
    verify(features).apply(any());

    cancel(job);
    advance(ofMinutes(1));
    assertThat(state(job)).isEqualTo(JobState.CANCELLED);
    verifyNoInteractions(prolog, epilog, healthCheck, reboot);
    helperSucceedsAndNodeBoots();
    advance(ofHours(1));

    verify(reboot).run(any());
    verifyNoMoreInteractions(prolog, epilog, reboot);
    assertIdle("node1");
  }

  @ParameterizedTest
  @EnumSource
  void afterAFailedHelperNothingMoreIsAppliedAndThereIsNoReboot(Failure failure) throws Exception {
    if (failure == Failure.THROWS) {
      doThrow(new IOException("no such driver")).when(features).apply(any());
    } else if (failure == Failure.FAILS_ITS_STAGE) {
      helper.completeExceptionally(new IOException("no such driver"));
    }
    submit(endless().constraint("driver&ecc"));
    advance(HELPER_TIMEOUT.plus(MOMENT));
    helper.complete(null);
    advance(ofHours(1));

    verify(features).apply(any());
    verifyNoInteractions(reboot, prolog, epilog);
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.FEATURES_FAILED);
  }

  @Test
  void oneHelperThatSucceededIsNoCauseForARebootIfTheNextFails() throws Exception {
    doReturn(helper).doThrow(new IOException("no such driver")).when(features).apply(any());
    submit(endless().constraint("driver&ecc"));
    advance(ofMinutes(1));
    verify(features).apply(any());

    helper.complete(null);
    advance(ofHours(1));

    verify(features, Mockito.times(2)).apply(any());
    verifyNoInteractions(reboot, prolog, epilog);
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.FEATURES_FAILED);
  }

  private void helperSucceedsAndNodeBoots() throws Exception {
    helper.complete(null);
    advance(ofMinutes(1));
    doReturn(completedStage(Set.of("driver"))).when(features).active(any());
    cluster.node("node1").reboot();
    advance(ofMinutes(1));
  }

  private static HookRequest of(Job job) {
    return argThat(request -> request.job().orElseThrow().id().equals(job.id()));
  }
}
