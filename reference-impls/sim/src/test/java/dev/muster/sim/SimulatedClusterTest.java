package dev.muster.sim;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class SimulatedClusterTest extends ClusterStory {
  @Test
  void aWaitThatRunsOutSaysWhatTheClusterIsWaitingFor() {
    start("node1", 1);
    Job held = submit(sleep(1).held(true));
    assertThatThrownBy(() -> cluster.await(held.completion(), ofMinutes(1)))
        .isInstanceOf(AssertionError.class)
        .hasMessageContaining(await(scheduler.waits(Duration.ZERO)).get(0).toString());
    assertThat(now()).isEqualTo(ofMinutes(1));
  }

  @Test
  void theNetworkDelaysEachPacket() {
    start("node1", 1);
    cluster.network().delay(ofMillis(40), ofMillis(40));
    end(submit(JobSpec.command("true")));
    assertThat(seen(Observation.Kind.TASK_STARTED).get(0).time())
        .isGreaterThanOrEqualTo(ofMillis(40));
    assertThat(now()).isGreaterThanOrEqualTo(ofMillis(80));
  }

  @Test
  void aPausedAgentActsLateWhileItsTasksGoOn() {
    start("node1", 1);
    Job job = submit(sleep(1));
    cluster.node("node1").pauseAgent(ofSeconds(20));
    assertThat(end(job).state()).isEqualTo(JobState.COMPLETED);
    assertThat(seen(Observation.Kind.TASK_EXITED).get(0).time()).isEqualTo(ofSeconds(1));
    assertNow(ofSeconds(20));
  }

  @Test
  void aNodeThatIsOffCannotBePaused() {
    start("node1", 1);
    cluster.node("node1").crash();
    assertThatThrownBy(() -> cluster.node("node1").pauseAgent(MOMENT)).hasMessage("node1 is off");
    assertThatThrownBy(() -> cluster.node("node2")).hasMessageContaining("node2");
    assertThatThrownBy(() -> cluster.network().lose(1.5)).hasMessageContaining("1.5");
  }

  @Test
  void theHostsOwnPluginsRunOnTheVirtualClock() {
    parts.hook(
        HookPoint.PROLOG,
        request -> {
          CompletableFuture<Void> done = new CompletableFuture<>();
          clock.schedule(ofSeconds(7), () -> done.complete(null));
          return done;
        });
    start("node1", 1);
    assertThat(end(submit(sleep(3))).state()).isEqualTo(JobState.COMPLETED);
    assertNow(ofSeconds(10));
  }
}
