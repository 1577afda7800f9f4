package dev.muster.sim.scenarios;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.Explanation;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeInfo;
import dev.muster.api.PrologFlag;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import dev.muster.sim.Observation;
import dev.muster.sim.SimulatedHook;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** On one node of eight the epilog blocks for good, reading a pipe that nobody writes to. */
final class HungEpilog {
  private static final int NODES = 8;
  private static final String SCRIPT = "epilog.d/50-gpu";
  private static final Duration DEADLINE = ClusterConfig.defaults().epilogTimeout();
  private static final Duration LONGEST_HEALTHY = ofSeconds(5);

  private final Stage stage;
  private final boolean keep;
  private final String stuck;

  private HungEpilog(Stage stage, boolean keep, int width) {
    this.stage = stage;
    this.keep = keep;
    this.stuck = stage.anyNode(NODES);
    stage.config.keepHungHooks(keep).treeWidth(width).prologFlags(PrologFlag.ALLOC);
  }

  static List<Variant> variants() {
    List<Variant> variants = new ArrayList<>();
    for (int width : List.of(2, 16)) {
      for (boolean keep : List.of(false, true)) {
        String settings = ", keepHungHooks " + keep + ", tree width " + width;
        variants.add(
            new Variant(
                "a hung helper" + settings, stage -> new HungEpilog(stage, keep, width).helper()));
        variants.add(
            new Variant(
                "a plugin that never answers" + settings,
                stage -> new HungEpilog(stage, keep, width).silentPlugin()));
      }
    }
    return variants;
  }

  private void helper() {
    stage.parts.simulatedHook(
        HookPoint.EPILOG,
        request ->
            request.node().name().equals(stuck)
                ? SimulatedHook.hanging().named(SCRIPT)
                : SimulatedHook.taking(stage.upTo(LONGEST_HEALTHY)));
    Job job = submit();
    if (stage.oneOf(false, true)) {
      stage.advance(ofSeconds(1).plus(stage.upTo(ofSeconds(10))));
      stage.await(stage.scheduler().cancel(job.id()));
    }
    Duration began =
        stage
            .awaitSeen(
                "the epilog must start",
                Stage.startOf(HookPoint.EPILOG).and(seen -> seen.machine().equals(stuck)))
            .time();

    mustFreeTheOthers(job);
    stage.advanceTo(began.plusSeconds(stage.between(10, 290)));
    mustExplain(job, began);
    stage.end(job);
    stage.mustBeAt(stage.now(), began.plus(DEADLINE), "the job must end at the hook's deadline");
    stage.mustEqual(
        stage.seen(Observation.Kind.HOOK_KILLED).size(),
        keep ? 0 : 1,
        "the helper must be killed, unless the site keeps it");
    mustBeOutOfService(SCRIPT);
    stage.advance(ofMinutes(30));
    // A killed helper has no wait channel, so this also shows that the evidence came first.
    mustKeepEvidence(job, SCRIPT, "S (sleeping)", "pipe_read", "COMPLETING");
  }

  private void silentPlugin() {
    stage.parts.hook(
        HookPoint.EPILOG,
        request ->
            request.node().name().equals(stuck)
                ? new CompletableFuture<>()
                : CompletableFuture.completedFuture(null));
    Job job = submit();
    Duration programEnded =
        stage
            .awaitSeen("the program must end", seen -> seen.kind() == Observation.Kind.TASK_EXITED)
            .time();

    stage.must(
        stage.end(job).state() == JobState.COMPLETED, "the verdict must stand", stage.info(job));
    stage.mustBeAt(stage.now(), programEnded.plus(DEADLINE), "a plugin must have a deadline");
    mustBeOutOfService("epilog");
    mustKeepEvidence(job, "COMPLETING");
  }

  private Job submit() {
    stage.start(NODES, 1);
    stage.fault("HOOK_HANGS");
    return stage.submit(JobSpec.command("sleep", "10").nodes(NODES));
  }

  private void mustFreeTheOthers(Job job) {
    Job next = stage.submit(JobSpec.command("sleep", "infinity").nodes(NODES - 1));
    stage.await(next.started());
    List<Observation> epilogs = stage.seen(Observation.Kind.HOOK_SUCCEEDED);
    stage.mustEqual(epilogs.size(), NODES - 1, "no node may take work before its epilog ends");
    stage.mustBeAt(
        stage.now(),
        epilogs.get(NODES - 2).time(),
        "the healthy nodes must take work as soon as their own epilogs end");
    stage.mustEqual(
        stage.info(job).state(), JobState.COMPLETING, "the job must wait for its last node");
  }

  private void mustExplain(Job job, Duration began) {
    Explanation why = stage.await(stage.scheduler().why(job.id()));
    stage.mustName(
        why,
        "why must say which node, which hook, and what happens at the deadline",
        "7 of 8 nodes are released",
        stuck + " has been in its epilog",
        SCRIPT,
        "blocked in pipe_read",
        keep ? "FAIL" : "killed and " + stuck + " drained");
    Wait wait = why.waits().get(0);
    Duration since = stage.now().minus(Duration.between(wait.since(), stage.clock.wall()));
    stage.mustBeAt(since, began, "why must say since when");
    stage.mustEqual(
        wait.deadline(), Optional.of(wait.since().plus(DEADLINE)), "why must give the deadline");
  }

  private void mustBeOutOfService(String culprit) {
    NodeInfo node = stage.node(stuck);
    stage.must(
        node.flags().contains(keep ? NodeFlag.FAIL : NodeFlag.DRAIN),
        "the node must be drained, or in FAIL if the site keeps the hook",
        node);
    stage.mustName(node.reason(), "the reason must name the hook", culprit, "timed out");
    stage.mustEqual(
        stage.nodesOf(Event.Type.NODE_DRAINED),
        List.of(stuck),
        "that drain alone must raise an event");
  }

  private void mustKeepEvidence(Job job, String... contents) {
    for (Explanation why :
        List.of(
            stage.await(stage.scheduler().why(job.id())),
            stage.await(stage.scheduler().why(stuck)))) {
      stage.mustEqual(why.evidence().size(), 1, "the job and the node must each keep the evidence");
      stage.mustName(
          why.evidence().get(0).text(), "the evidence must show what was stuck", contents);
    }
  }
}
