package dev.muster.local;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Event;
import dev.muster.api.Explanation;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.NodeState;
import dev.muster.api.Redirect;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import dev.muster.core.Client;
import dev.muster.core.Controller;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** One end of a session speaks as a later version would: its transport renames some constants. */
@Timeout(60)
class LaterVersionTest {
  private final Map<String, String> fromController = new ConcurrentHashMap<>();
  private final Map<String, String> fromClient = new ConcurrentHashMap<>();
  private final SystemClock clock = new SystemClock();
  private final InProcessNetwork network = new InProcessNetwork();
  private final Controller controller =
      Controller.builder(clock, new Renaming(network.transport(Address.CONTROLLER), fromController))
          .node(NodeSpec.named("n1").build())
          .start();
  private final Client client =
      Client.builder(
              clock, new Renaming(network.transport(Address.administrator("ada", 1)), fromClient))
          .start();
  private final Scheduler scheduler = client.scheduler();

  @AfterEach
  void close() {
    client.close();
    controller.close();
    clock.close();
  }

  @Test
  void anUnknownStateIsNoVerdictButSaysWhetherTheJobIsOver() {
    fromController.putAll(Map.of("PENDING", "PARKING", "CANCELLED", "WITHDRAWN"));
    Job job = scheduler.submit(held().build()).join();

    JobInfo waiting = scheduler.jobs(JobQuery.all()).join().items().get(0);
    assertThat(waiting.state()).isEqualTo(JobState.UNRECOGNIZED);
    assertThat(waiting.state().isEnded()).isFalse();
    assertThat(scheduler.why(job.id()).join().state()).isEqualTo("PARKING");

    scheduler.cancel(job.id()).join();
    JobInfo ended = job.completion().join();
    assertThat(ended.state()).isEqualTo(JobState.UNRECOGNIZED_END);
    assertThat(ended.state().isEnded()).isTrue();
    assertThat(ended.reason().orElseThrow()).contains("cancelled");
    assertThat(ended.spec().attributes()).isEmpty();
  }

  @Test
  void eventsAndWaitsOfUnknownKindsKeepTheirWords() {
    fromController.putAll(Map.of("JOB_STATE", "JOB_MOVED", "HELD", "WARM"));
    Explanation why = scheduler.why(scheduler.submit(held().build()).join().id()).join();

    assertThat(why.history().get(0).type()).isEqualTo(Event.Type.UNRECOGNIZED);
    assertThat(why.history().get(0).state()).contains("PENDING");
    assertThat(why.waits()).extracting(Wait::kind).containsExactly(Wait.Kind.UNRECOGNIZED);
    assertThat(why.waits().get(0).toString()).startsWith("Job 1 has been waiting (held");
  }

  @Test
  void aNodeKeepsItsUnknownFlagsAndHolds() {
    fromController.putAll(
        Map.of("UNKNOWN", "DORMANT", "DRAIN", "BLOCK", "ADMINISTRATOR", "THERMAL_EVENT"));
    scheduler.drain("n1", "ada", "too hot").join();

    NodeInfo node = scheduler.node("n1").join();
    assertThat(node.state()).isEqualTo(NodeState.UNRECOGNIZED);
    assertThat(node.phase()).isEqualTo(NodePhase.UNRECOGNIZED);
    assertThat(node.flags()).contains(NodeFlag.UNRECOGNIZED);
    assertThat(node.holds())
        .extracting(NodeHold::cause)
        .containsExactly(NodeHold.Cause.UNRECOGNIZED);
    assertThat(node.holds().get(0).reason()).isEqualTo("too hot");
  }

  @Test
  void aSpecNamesWhatItHasHadToLeaveOut() {
    fromController.put("APPEND", "SOCKET");
    JobId job =
        scheduler.submit(held().name("kept").output(Redirect.append("/log")).build()).join().id();

    JobSpec spec = scheduler.job(job).join().spec();
    assertThat(spec.name()).isEqualTo("kept");
    assertThat(spec.attributes())
        .containsEntry("muster.unrecognized", "Unknown Redirect.Kind: SOCKET");
  }

  @Test
  void aSharedPartThatCannotBeReadFailsItsQueryByName() {
    fromController.put("SCRIPT", "MACROS");
    JobSpec spec = JobSpec.script("#!/bin/sh\n" + "true\n".repeat(100)).held(true).build();
    JobId job = scheduler.submit(spec).join().id();

    assertRefused(
        scheduler.job(job).orTimeout(20, TimeUnit.SECONDS),
        SchedulerException.Code.OUTCOME_UNKNOWN,
        "Unknown Program.Kind: MACROS");
    assertThat(scheduler.node("n1").join().name()).isEqualTo("n1");
  }

  @Test
  void aRequestWithASharedPartThatCannotBeReadIsRefusedByName() {
    fromClient.put("SCRIPT", "MACROS");
    JobSpec spec = JobSpec.script("#!/bin/sh\n" + "true\n".repeat(100)).held(true).build();

    assertRefused(
        scheduler.submit(spec), SchedulerException.Code.INVALID, "Unknown Program.Kind: MACROS");
    assertThat(scheduler.jobs(JobQuery.all()).join().items()).isEmpty();
  }

  @Test
  void anUnknownRefusalKeepsItsMessage() {
    fromController.put("NOT_FOUND", "NOT_THERE");
    assertRefused(scheduler.node("n2"), SchedulerException.Code.UNRECOGNIZED, "n2");
  }

  @Test
  void aRequestWithAnUnknownConstantIsRefusedByName() {
    fromClient.putAll(Map.of("APPEND", "SOCKET", "PENDING", "PARKING"));
    assertRefused(
        scheduler.submit(held().output(Redirect.append("/log")).build()),
        SchedulerException.Code.INVALID,
        "Unknown Redirect.Kind: SOCKET");
    assertRefused(
        scheduler.jobs(JobQuery.all().inState(JobState.PENDING)),
        SchedulerException.Code.INVALID,
        "Unknown JobState: PARKING");
    assertThat(scheduler.jobs(JobQuery.all()).join().items()).isEmpty();
  }

  private static JobSpec.Builder held() {
    return JobSpec.command("true").held(true);
  }

  private static void assertRefused(
      CompletableFuture<?> answer, SchedulerException.Code code, String words) {
    assertThatThrownBy(answer::join)
        .cause()
        .hasMessageContaining(words)
        .isInstanceOfSatisfying(
            SchedulerException.class, refusal -> assertThat(refusal.code()).isEqualTo(code));
  }

  /** Each new name is as long as the old, so that no length in a frame changes. */
  private record Renaming(Transport real, Map<String, String> names) implements Transport {
    @Override
    public void open(Receiver receiver) {
      real.open(receiver);
    }

    @Override
    public boolean send(Packet packet) {
      String frame = new String(packet.bytes(), ISO_8859_1);
      for (Map.Entry<String, String> name : names.entrySet()) {
        frame = frame.replace(name.getKey(), name.getValue());
      }
      return real.send(Packet.of(packet.peer(), packet.lane(), frame.getBytes(ISO_8859_1)));
    }

    @Override
    public void close() {
      real.close();
    }
  }
}
