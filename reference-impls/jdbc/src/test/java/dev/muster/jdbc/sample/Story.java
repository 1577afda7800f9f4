package dev.muster.jdbc.sample;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;

import dev.muster.api.Allocation;
import dev.muster.api.Dependency;
import dev.muster.api.Distribution;
import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Partition;
import dev.muster.api.PriorityFactor;
import dev.muster.api.Quota;
import dev.muster.api.RebootSpec;
import dev.muster.api.Redirect;
import dev.muster.api.Reservation;
import dev.muster.api.Resource;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulingConfig;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepSpec;
import dev.muster.api.TimeWarning;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** Brings a cluster to the moment that a sample holds. Each node is named for its part. */
final class Story {
  /** How long the tasks run that are to outlast the sample. */
  private static final String LONG = "400";

  private final SampleCluster cluster;
  private final Scheduler scheduler;

  Story(SampleCluster cluster) {
    this.cluster = cluster;
    scheduler = cluster.scheduler;
  }

  void tell() {
    addNodes();
    reconfigure();
    runMoreStepsThanAJobLists();
    endInEveryWay("archived");
    cluster.hanging.add("EPILOG sick");
    cluster.submit(job("archived-evidence", "sick", "true"));
    cluster.clock.advance(ofMinutes(6));
    cluster.await(scheduler.resume("sick"));

    leaveEvidence();
    endInEveryWay("recent");
    catchStepsInEveryState();
    catchJobsUnderWay();
    queueForEveryReason();
    catchNodesInEveryPhase();
    loseTheControllerBeforeTheLastResults();
  }

  private void addNodes() {
    String names =
        "work1 work2 plain gpu batch retired broken untunable preempted graceful sick stuck prolog"
            + " epilog late reserved changing rebooting due draining failed down retiring off"
            + " sleepy";
    for (String name : names.split(" ", -1)) {
      cluster.await(scheduler.addNode(node(name).build()));
      cluster.startAgent(name, new AgentJournal(1));
    }
    cluster.clock.advance(ofSeconds(1));
  }

  private static NodeSpec.Builder node(String name) {
    return NodeSpec.named(name).cpus(4).memoryMb(8192).features("fast").attribute("rack", "r1");
  }

  private void reconfigure() {
    SchedulingConfig scheduling =
        SchedulingConfig.builder()
            .partition(Partition.named("main").isDefault(true).maxTime(Duration.ofDays(2)).build())
            .partition(
                Partition.named("cheap")
                    .nodes("preempted")
                    .preemption(Partition.Preemption.CANCEL)
                    .build())
            .partition(
                Partition.named("patient")
                    .nodes("graceful")
                    .preemption(Partition.Preemption.REQUEUE)
                    .graceTime(ofMinutes(3))
                    .build())
            .partition(Partition.named("urgent").tier(9).defaultTime(ofMinutes(7)).build())
            .weight(PriorityFactor.FAIR_SHARE, 1000)
            .license("matlab", 2)
            .user("carol", Quota.unlimited().maxRunningJobs(1))
            .account("physics", Quota.unlimited().shares(3), "ann", "bob")
            .build();
    cluster.await(
        scheduler.reconfigure(
            SampleCluster.AT_START.toBuilder()
                .killWait(ofSeconds(120))
                .unkillableStepTimeout(ofSeconds(20))
                .scheduling(scheduling)
                .build(),
            List.of(node("gpu").resource(Resource.gpus("a100", 2)).build())));
  }

  /** These also write enough for the journal to lose its first entries. */
  private void runMoreStepsThanAJobLists() {
    StepSpec step = StepSpec.command("true").environment("PADDING", "x".repeat(600)).build();
    try (Allocation job = allocate(JobSpec.allocation().name("many").requireNodes("retired"))) {
      for (int i = 0; i < 1002; i++) {
        cluster.await(job.run(step));
      }
    }
    cluster.await(scheduler.retire("retired", ofMinutes(1)));
    cluster.journals.remove("retired");
  }

  private void endInEveryWay(String name) {
    finish(job(name, "plain", "true", "3").user("ann").account("physics").key(name));
    finish(job(name, "plain", "false", "0", "1").user("bob").environment("GREETING", "grüß"));
    finish(job(name, "plain", "sleep", LONG).timeLimit(ofSeconds(2)));
    finish(job(name, "plain", "hog").memoryPerNodeMb(1024));
    finish(job(name, "plain", "true").array(JobArray.parse("1-2")));
    finish(JobSpec.function("render", "frame 42".getBytes(UTF_8)).name(name).requireNodes("plain"));
    cluster.await(scheduler.cancel(cluster.submit(job(name, "plain", "true").held(true)).id()));

    Job lost = start(job(name, "broken", "sleep", LONG).requeue(false));
    cluster.await(scheduler.down("broken", "smoke"));
    cluster.await(lost.completion());

    cluster.failing.add("apply untunable");
    finish(job(name, "untunable", "true").constraint("tuned").requeue(false));

    start(job(name, "preempted", "sleep", LONG).partitions("cheap").exclusive(true));
    finish(job(name, "preempted", "true").partitions("urgent"));

    if (name.equals("archived")) {
      cluster.await(scheduler.resume("broken,untunable"));
    }
  }

  private void leaveEvidence() {
    Job stuck = start(job("unkillable", "stuck", "unkillable", "600"));
    cluster.await(scheduler.cancel(stuck.id()));
    finish(job("hung-epilog", "sick", "true"));
    cluster.await(stuck.completion());
  }

  private void catchStepsInEveryState() {
    Allocation job =
        allocate(JobSpec.allocation().name("steps").nodes(2).requireNodes("work[1-2]").tasks(8));
    cluster.await(job.run(StepSpec.command("true").attribute("stage", "first").build()));
    cluster.await(job.run(StepSpec.command("false", "0", "2").build()));
    cluster.await(job.run(StepSpec.command("hog").build()));
    cluster.await(job.run(StepSpec.command("sleep", LONG).timeLimit(ofSeconds(1)).build()));
    for (String program : List.of("sleep", "stubborn")) {
      Step step = cluster.await(job.start(StepSpec.command(program, LONG).overlap(true).build()));
      cluster.await(step.started());
      cluster.clock.advance(ofSeconds(1));
      cluster.await(scheduler.cancel(step.id()));
    }
    cluster.await(job.start(StepSpec.command("sleep", LONG).name("solver").key("one").build()));
    cluster.await(job.start(StepSpec.command("true").name("next").build()));
  }

  private void catchJobsUnderWay() {
    Job full =
        start(
            JobSpec.script("#!/bin/sh\nsleep \"$1\"\n", LONG)
                .name("every-field")
                .user("bob")
                .account("physics")
                .partitions("main", "urgent")
                .requireNodes("gpu")
                .excludeNodes("plain")
                .nodes(1, 2)
                .tasksPerNode(1)
                .cpusPerTask(2)
                .memoryPerCpuMb(512)
                .resourcePerNode(Resource.gpus(1))
                .license("matlab", 2)
                .constraint("fast")
                .distribution(Distribution.CYCLIC)
                .timeLimit(ofHours(1))
                .warning(TimeWarning.toBatchStep(Signal.USR1, ofMinutes(1)))
                .priority(7)
                .requeue(true)
                .waitAllNodes(true)
                .clearEnvironment()
                .environment("GREETING", "grüß")
                .directory("/data")
                .input(Redirect.file("in"))
                .output(Redirect.append("out"))
                .error(Redirect.file("err"))
                .tracker("sample")
                .attribute("project", "x")
                .key("full"));
    cluster.await(scheduler.signal(full.id(), Signal.USR2));
    cluster.submit(
        job("dependent", "plain", "true").dependency(Dependency.parse("afterok:" + full.id())));
    cluster.submit(
        job("doomed", "plain", "true").dependency(Dependency.parse("afternotok:" + full.id())));

    start(job("time-limit", "batch", "sleep", LONG).timeLimit(ofMinutes(4)));
    Job again = start(job("requeued", "batch", "sleep", LONG));
    cluster.await(scheduler.requeue(again.id()));
    cluster.await(scheduler.cancel(start(job("cancelling", "batch", "stubborn", LONG)).id()));
    allocate(JobSpec.allocation().name("lease").requireNodes("batch").lease(ofMinutes(5)));

    start(job("in-grace", "graceful", "stubborn", LONG).partitions("patient").exclusive(true));
    cluster.submit(job("preemptor", "graceful", "true").partitions("urgent"));

    cluster.hanging.addAll(List.of("PROLOG prolog", "EPILOG epilog"));
    cluster.submit(job("in-prolog", "prolog", "true"));
    cluster.submit(job("in-epilog", "epilog", "true"));
  }

  private void queueForEveryReason() {
    Instant soon = cluster.clock.wall().plus(ofMinutes(8));
    cluster.submit(job("held", "plain", "true").held(true).key("held"));
    cluster.submit(job("later", "plain", "true").beginTime(soon));
    cluster.submit(job("licence", "plain", "true").license("matlab", 1));
    cluster.submit(job("resources", "gpu", "true").resourcePerNode(Resource.gpus("a100", 2)));
    start(job("quota", "plain", "sleep", LONG).user("carol"));
    cluster.submit(job("over-quota", "plain", "true").user("carol"));

    Job array =
        cluster.submit(job("array", "plain", "sleep", "200").array(JobArray.parse("1-4%1")));
    cluster.await(scheduler.cancel(array.id().task(2)));

    cluster.await(
        scheduler.reserve(
            Reservation.of("course", soon, ofHours(2))
                .nodes("reserved")
                .users("ann")
                .accounts("physics")
                .build()));
    cluster.await(
        scheduler.reserve(
            Reservation.of("repairs", soon.plus(Duration.ofDays(3)), ofHours(1))
                .nodes("failed")
                .license("matlab", 1)
                .users("root")
                .maintenance(true)
                .ignoreJobs(true)
                .build()));
    cluster.submit(job("reserved", "reserved", "true").user("ann").reservation("course"));
  }

  private void catchNodesInEveryPhase() {
    cluster.hanging.addAll(
        List.of(
            "apply changing",
            "REBOOT rebooting",
            "suspend sleepy",
            "resume waking",
            "HEALTH_CHECK starting"));
    cluster.submit(job("in-change", "changing", "true").constraint("tuned"));
    cluster.await(scheduler.reboot("rebooting", RebootSpec.whenIdle()));
    cluster.await(scheduler.powerDown("sleepy"));
    cluster.await(scheduler.addNode(node("asleep").startsPoweredDown(true).build()));
    cluster.await(scheduler.addNode(node("waking").startsPoweredDown(true).build()));
    cluster.submit(job("in-boot", "waking", "true"));
    cluster.await(scheduler.addNode(node("unheard").build()));
    cluster.await(scheduler.addNode(node("starting").build()));
    cluster.startAgent("starting", new AgentJournal(1));

    start(job("under-holds", "due,draining,off,retiring", "sleep", LONG).nodes(4));
    cluster.await(scheduler.reboot("due", RebootSpec.asap().reason("new kernel")));
    cluster.await(scheduler.drain("draining", "ann", "noisy fan"));
    cluster.await(scheduler.drain("draining", "bob", "loose cable"));
    cluster.await(scheduler.powerDown("off"));
    var unused = scheduler.retire("retiring", ofHours(1));
    cluster.await(scheduler.fail("failed", "bad memory"));
    cluster.await(scheduler.down("down", "on loan"));
  }

  /** The agent of {@code late} is left with results and notices that nobody has confirmed. */
  private void loseTheControllerBeforeTheLastResults() {
    start(job("unreported-success", "late", "sleep", "5"));
    start(job("unreported-failure", "late", "sleep", "5", "3"));
    start(job("unreported-hog", "late", "hog", "5"));
    cluster.clock.advance(ofSeconds(2));
    cluster.controller.close();
    cluster.clock.advance(Duration.ofSeconds(6));
  }

  private static JobSpec.Builder job(String name, String nodes, String program, String... rest) {
    return JobSpec.command(program, rest).name(name).requireNodes(nodes);
  }

  private Job start(JobSpec.Builder spec) {
    Job job = cluster.submit(spec);
    cluster.await(job.started());
    cluster.clock.advance(Duration.ofMillis(100));
    return job;
  }

  private void finish(JobSpec.Builder spec) {
    cluster.await(cluster.submit(spec).completion());
  }

  private Allocation allocate(JobSpec.Builder spec) {
    return cluster.await(scheduler.allocate(spec.build()));
  }
}
