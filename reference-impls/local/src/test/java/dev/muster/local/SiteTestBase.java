package dev.muster.local;

import static dev.muster.local.Machine.await;
import static dev.muster.local.Machine.eventually;

import dev.muster.api.Event;
import dev.muster.api.Explanation;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodePhase;
import dev.muster.api.spi.HookRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeEach;

/** A cluster with a site's scripts, which note in one log what ran on which node. */
abstract class SiteTestBase extends ClusterTestBase {
  final List<Event> events = new CopyOnWriteArrayList<>();
  LocalTracker tracker;

  @BeforeEach
  void makeTracker() {
    tracker = Machine.require(ProcessTrackers::processGroup);
  }

  @Override
  void closeParts() {
    if (tracker != null) {
      tracker.close();
    }
  }

  @Override
  void start(LocalCluster.Builder builder) {
    super.start(builder.tracker(tracker));
    scheduler.subscribe(0, events::add);
  }

  /** A script that starts in the test's directory, and has {@code $N} and {@code log}. */
  String script(String name, String body) throws IOException {
    String preamble =
        "#!/bin/sh\ncd '%s'\nN=$SLURMD_NODENAME\nlog() { echo \"$*\" >> log; }\n".formatted(dir);
    return Machine.executable(dir.resolve(name), preamble + body + "\n").toString();
  }

  ScriptHook hook(String... globs) {
    return ScriptHook.of(tracker, List.of(globs), SiteTestBase::variables);
  }

  private static Map<String, String> variables(HookRequest request) {
    return Map.of("SLURMD_NODENAME", request.node().name());
  }

  ScriptHook rebootProgram() throws IOException {
    return hook(script("reboot", "log reboot $N \"$@\""));
  }

  JobSpec.Builder shell(String commands) {
    return JobSpec.command("sh", "-c", commands).directory(dir.toString());
  }

  List<String> log() throws IOException {
    return Files.exists(dir.resolve("log")) ? Files.readAllLines(dir.resolve("log")) : List.of();
  }

  /** Waits for a line that starts so, and gives the rest of it. */
  String awaitLog(String start) throws Exception {
    eventually("the log has " + start, () -> log().stream().anyMatch(l -> l.startsWith(start)));
    return log().stream()
        .filter(line -> line.startsWith(start))
        .findFirst()
        .orElseThrow()
        .substring(start.length())
        .strip();
  }

  NodeInfo node(String name) {
    return await(scheduler.node(name));
  }

  NodeInfo awaitNode(String name, Predicate<NodeInfo> condition) throws Exception {
    return awaitValue(() -> node(name), condition, () -> await(scheduler.why(name)));
  }

  NodeInfo awaitIdle(String name) throws Exception {
    return awaitNode(
        name,
        node -> node.phase() == NodePhase.UP && node.flags().isEmpty() && node.jobs().isEmpty());
  }

  NodeInfo awaitReboot(NodeInfo before) throws Exception {
    return awaitNode(
        before.name(), now -> now.phase() == NodePhase.UP && !now.bootId().equals(before.bootId()));
  }

  JobInfo awaitJob(Job job, Predicate<JobInfo> condition) throws Exception {
    return awaitValue(() -> await(scheduler.job(job.id())), condition, () -> why(job));
  }

  JobInfo awaitRequeue(Job job) throws Exception {
    return awaitJob(job, info -> info.state() == JobState.PENDING && info.restarts() == 1);
  }

  Explanation why(Job job) {
    return await(scheduler.why(job.id()));
  }

  JobState outcome(Job job) throws Exception {
    return awaitJob(job, info -> info.state().isEnded()).state();
  }

  private static <T> T awaitValue(
      Supplier<T> value, Predicate<T> condition, Supplier<Explanation> why) throws Exception {
    AtomicReference<T> last = new AtomicReference<>();
    try {
      eventually("it is as expected", () -> condition.test(last.updateAndGet(old -> value.get())));
    } catch (AssertionError e) {
      throw new AssertionError(why.get() + "\n" + why.get().history(), e);
    }
    return last.get();
  }
}
