package dev.muster.sim;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.api.Allocation;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.Explanation;
import dev.muster.api.HostList;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeState;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import dev.muster.sim.logging.LoggedErrors;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionStage;
import org.assertj.core.api.ThrowableAssertAlternative;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;

/**
 * The vocabulary of tests that tell a story on a simulated cluster. A failure shows the timeline.
 * The system property {@code muster.seed} tells every story in another order.
 */
abstract class ClusterStory {
  /** More than reports may linger in a tree, and less than any timer that catches a fault. */
  static final Duration MOMENT = ofMillis(100);

  final VirtualClock clock = VirtualClock.seeded(Long.getLong("muster.seed", 0));
  final ClusterConfig.Builder config = ClusterConfig.builder();
  final List<Observation> observations = new ArrayList<>();
  final List<Event> events = new ArrayList<>();
  final SimulatedCluster.Builder parts =
      SimulatedCluster.builder().clock(clock).observer(observations::add);
  SimulatedCluster cluster;
  Scheduler scheduler;

  @RegisterExtension
  final TestExecutionExceptionHandler showTimeline =
      (context, failure) -> {
        if (cluster != null) {
          String timeline = cluster.timeline();
          failure.addSuppressed(
              new Timeline(timeline.substring(Math.max(0, timeline.length() - 20_000))));
        }
        throw failure;
      };

  private static final class Timeline extends Exception {
    private static final long serialVersionUID = 1;

    Timeline(String text) {
      super("\n" + text, null, false, false);
    }
  }

  @AfterEach
  void noLoopHasFailed() {
    if (cluster != null) {
      cluster.close();
    }
    assertThat(LoggedErrors.take()).isEmpty();
  }

  /** Starts the cluster, with these further nodes. */
  void start(String hostList, int cpus) {
    parts.nodes(hostList, node -> node.cpus(cpus));
    start();
  }

  void start() {
    cluster = parts.config(config.build()).start();
    scheduler = cluster.scheduler();
    scheduler.subscribe(0, events::add);
    advance(Duration.ZERO);
  }

  /** Gives every node a hook that does the same each time. */
  void hook(HookPoint point, SimulatedHook plan) {
    parts.simulatedHook(point, request -> plan);
  }

  /** Gives every node a hook that is instant everywhere but on one. */
  void hook(HookPoint point, String node, SimulatedHook plan) {
    parts.simulatedHook(
        point,
        request -> request.node().name().equals(node) ? plan : SimulatedHook.taking(Duration.ZERO));
  }

  static JobSpec.Builder sleep(int seconds) {
    return JobSpec.command("sleep", Integer.toString(seconds));
  }

  static JobSpec.Builder endless() {
    return JobSpec.command("sleep", "infinity");
  }

  static StepSpec.Builder sleepStep(int seconds) {
    return StepSpec.command("sleep", Integer.toString(seconds));
  }

  static StepSpec.Builder endlessStep() {
    return StepSpec.command("sleep", "infinity");
  }

  <T> T await(CompletionStage<T> stage) {
    return cluster.await(stage, Duration.ofHours(3));
  }

  void restartControllerAfter(Duration away) {
    cluster.crashController();
    advance(away);
    cluster.startController();
    scheduler = cluster.scheduler();
    advance(MOMENT);
  }

  void advance(Duration time) {
    cluster.advance(time);
  }

  void advanceTo(Duration time) {
    advance(time.minus(now()));
  }

  Duration now() {
    return clock.monotonic();
  }

  Job submit(JobSpec.Builder spec) {
    return await(scheduler.submit(spec.build()));
  }

  Allocation allocate(JobSpec.Builder spec) {
    return await(scheduler.allocate(spec.build()));
  }

  Allocation allocate(int nodes) {
    return allocate(JobSpec.allocation().nodes(nodes).exclusive(true));
  }

  Step launch(Job job, StepSpec.Builder spec) {
    return await(scheduler.start(job.id(), spec.build()));
  }

  StepInfo run(Job job, StepSpec.Builder spec) {
    return end(launch(job, spec));
  }

  JobInfo end(Job job) {
    return await(job.completion());
  }

  StepInfo end(Step step) {
    return await(step.completion());
  }

  void cancel(Job job) {
    await(scheduler.cancel(job.id()));
  }

  JobInfo info(Job job) {
    return await(scheduler.job(job.id()));
  }

  JobState state(Job job) {
    return info(job).state();
  }

  StepState state(Step step) {
    return await(scheduler.step(step.id())).state();
  }

  NodeInfo node(String name) {
    return await(scheduler.node(name));
  }

  List<NodeHold.Cause> holds(String node) {
    return node(node).holds().stream().map(NodeHold::cause).toList();
  }

  Explanation why(Job job) {
    return await(scheduler.why(job.id()));
  }

  /** The one wait of this kind that a job has. */
  Wait waitOf(Job job, Wait.Kind kind) {
    Explanation why = why(job);
    List<Wait> waits = why.waits().stream().filter(wait -> wait.kind() == kind).toList();
    assertThat(waits).as("the %s waits of: %s", kind, why).hasSize(1);
    return waits.get(0);
  }

  /** The states that a job has gone through. */
  List<JobState> states(Job job) {
    return events(Event.Type.JOB_STATE).stream()
        .filter(event -> event.job().orElseThrow().equals(job.id()))
        .map(event -> JobState.valueOf(event.state().orElseThrow()))
        .toList();
  }

  List<Event> events(Event.Type type) {
    return events.stream().filter(event -> event.type() == type).toList();
  }

  List<Observation> seen(Observation.Kind kind) {
    return observations.stream().filter(seen -> seen.kind() == kind).toList();
  }

  List<Observation> hookStarts(HookPoint point) {
    return seen(Observation.Kind.HOOK_STARTED).stream()
        .filter(seen -> seen.hook().orElseThrow().point() == point)
        .toList();
  }

  List<String> nodesThatRan(HookPoint point) {
    return hookStarts(point).stream().map(Observation::machine).sorted().toList();
  }

  /** When a signal was sent, to any container. */
  List<Duration> times(Signal signal) {
    return seen(Observation.Kind.SIGNALLED).stream()
        .filter(seen -> seen.signal().orElseThrow().equals(signal))
        .map(Observation::time)
        .toList();
  }

  ThrowableAssertAlternative<SchedulerException> assertRefused(
      CompletionStage<?> request, SchedulerException.Code code) {
    return assertThatExceptionOfType(SchedulerException.class)
        .isThrownBy(() -> await(request))
        .satisfies(refusal -> assertThat(refusal.code()).as(refusal.getMessage()).isEqualTo(code));
  }

  /** Asserts that the clock shows this time, or a moment more. */
  void assertNow(Duration time) {
    assertThat(now()).isBetween(time, time.plus(MOMENT));
  }

  void assertIdle(String hostList) {
    for (String name : HostList.parse(hostList)) {
      NodeInfo node = node(name);
      assertThat(node.state()).as(name).isEqualTo(NodeState.IDLE);
      assertThat(node.flags()).as(name).isEmpty();
      assertThat(node.jobs()).as(name).isEmpty();
    }
  }
}
