package dev.muster.sim;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import org.junit.jupiter.api.Test;

class RefusedConfigurationTest extends ClusterStory {
  @Test
  void noPartOfARefusedConfigurationTakesEffect() {
    parts.program("deaf", SimulatedTask.task().ignoring(Signal.TERM).hang());
    start("node1", 1);
    long version = node("node1").configVersion();

    assertRefused(
            scheduler.reconfigure(config.killWait(ofSeconds(1)).suspendTime(ofMinutes(1)).build()),
            SchedulerException.Code.INVALID)
        .withMessageContaining("no power plugin");

    Job job = submit(JobSpec.command("deaf"));
    cancel(job);
    end(job);
    assertNow(ClusterConfig.defaults().killWait());
    assertThat(node("node1").configVersion()).isEqualTo(version);
    assertThat(events(Event.Type.RECONFIGURED)).isEmpty();
    assertThat(await(scheduler.reconfigure(ClusterConfig.defaults()))).isEqualTo(version + 1);
  }
}
