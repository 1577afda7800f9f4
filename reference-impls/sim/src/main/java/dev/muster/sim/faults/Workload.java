package dev.muster.sim.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;

import dev.muster.api.Distribution;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.RecurringJob;
import dev.muster.api.Redirect;
import dev.muster.api.Resource;
import dev.muster.api.Retry;
import dev.muster.api.SchedulerException;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.TaskInput;
import dev.muster.api.TerminalSize;
import dev.muster.api.spi.StepContext;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * The users of a run: batch jobs, functions, scripts with steps, and allocations with streamed
 * steps.
 */
final class Workload {
  static final int SMALL_HEAP = 8 << 20;

  /** Each weighs more than waiting jobs' environments may in the small heap. */
  private static final List<Map<String, String>> HEAVY =
      IntStream.range(0, 5).mapToObj(Workload::heavyEnvironment).toList();

  private static final String INPUT = "a line of input\n".repeat(40);

  private static final TerminalSize RESIZED = TerminalSize.of(132, 50);

  private static final Duration LEASE = ofSeconds(6);

  private final World world;
  private final Dice dice;
  private final Wishes wishes;
  private int keys;

  Workload(World world, Wishes wishes) {
    this.wishes = wishes;
    this.world = world;
    dice = world.dice;
  }

  static StepSpec.Builder step(Dice dice, String program, int jobNodes, boolean jobHasGpus) {
    StepSpec.Builder step =
        StepSpec.command(program).exact(dice.chance(0.3)).overlap(dice.chance(0.2));
    if (dice.chance(0.4)) {
      int nodes = dice.between(1, jobNodes);
      step.nodes(nodes).tasks(nodes).skipNodes(dice.between(0, jobNodes - nodes));
    } else if (dice.chance(0.2)) {
      step.nodes(jobNodes).tasks(2 * jobNodes).overcommit(true).distribution(Distribution.CYCLIC);
    }
    if (dice.chance(0.15)) {
      step.timeLimit(ofSeconds(dice.between(1, 5)));
    }
    if (dice.chance(0.1)) {
      step.maxWait(dice.upTo(ofSeconds(5)));
    }
    if (jobHasGpus && dice.chance(0.5)) {
      return dice.chance(0.5)
          ? step.resourcePerNode(Resource.gpus(1))
          : step.resourcePerTask(Resource.gpus(1));
    }
    return step;
  }

  static String program(Dice dice) {
    return dice.chance(0.3) ? BarriersHold.PROGRAM : "work";
  }

  /** Jobs share a few environments, which are large enough to be stored and sent by identity. */
  static Map<String, String> environmentOf(World world, String key) {
    if (key.startsWith(Burst.STOWED)) {
      return Map.of("OWN", key + ".".repeat(Burst.ENVIRONMENT_LENGTH));
    }
    int which = Math.floorMod(key.hashCode(), 4);
    if (world.stowsJobs && which > 0) {
      return HEAVY.get(Math.floorMod(key.hashCode(), HEAVY.size()));
    }
    return which == 0 ? Map.of() : Map.of("SHARED", ("environment " + which + ";").repeat(25));
  }

  private static Map<String, String> heavyEnvironment(int which) {
    Map<String, String> variables = new LinkedHashMap<>();
    for (int i = 0; i < 800; i++) {
      variables.put("V" + i, "" + which);
    }
    return JobSpec.allocation().environment(variables).build().environment();
  }

  /** A step has its job's environment, whatever has crashed or been forgotten on the way. */
  static void checkEnvironment(World world, StepContext step) {
    JobSpec job = step.job().spec();
    Map<String, String> submitted =
        job.key()
            .map(key -> environmentOf(world, key))
            .or(() -> job.scheduledTime().map(at -> Map.of("MUSTER_SCHEDULED_TIME", at.toString())))
            .orElse(Map.of());
    if (!step.spec().environment().equals(submitted)) {
      world.violation("step " + step.id() + " does not have its job's environment");
    }
  }

  /** Submits one job. */
  void submit() {
    switch (dice.between(1, 4)) {
      case 1 -> work();
      case 2 -> submit(JobSpec.command("script"), job -> {});
      case 3 -> submit(JobSpec.function(ResultsAreKept.FUNCTION, new byte[0]), job -> {});
      default -> allocate();
    }
  }

  private void work() {
    if (dice.chance(0.7)) {
      submit(JobSpec.command("work"), job -> {});
      return;
    }
    submit(
        JobSpec.function(LogsAreTrue.FUNCTION, new byte[0]).output(Redirect.discard()),
        job -> {
          world.logs.follow(job.id());
          world.after(dice.upTo(ofSeconds(30)), () -> world.logs.follow(job.id()));
        });
  }

  /** Declares a recurring job, and again later as another instance of its application would. */
  void declareRecurring() {
    RecurringJob job =
        world
            .deferred
            .recurring(smallJob(), dice.between(2, 4), ofSeconds(dice.between(2, 8)))
            .overlap(dice.oneOf(List.of(RecurringJob.Overlap.values())));
    world.deferred.declare(job);
    world.after(dice.upTo(ofSeconds(20)), () -> world.deferred.declare(job));
  }

  /** Commits a transaction with a job, which may be too large for any node. */
  void leaveInInbox() {
    world.deferred.leaveInInbox(dice.chance(0.2) ? smallJob().cpusPerTask(1000) : smallJob());
  }

  private static JobSpec.Builder smallJob() {
    return JobSpec.command("work").memoryPerNodeMb(100).timeLimit(ofSeconds(10));
  }

  private void allocate() {
    JobSpec.Builder spec = JobSpec.allocation();
    boolean leased = dice.chance(0.5);
    if (leased) {
      spec.lease(LEASE);
    }
    submit(
        spec,
        job -> {
          if (leased) {
            renewOrVanish(job);
          }
          world.insist(
              "the start of job " + job.id(),
              scheduler -> scheduler.find(job.id()).thenCompose(Job::started),
              this::use);
        });
  }

  /** The lease has just been started afresh. */
  private void renewOrVanish(Job job) {
    if (world.strikes(Fault.CLIENT_VANISHES, 0.3)) {
      world.cluster().note("the client of job " + job.id() + " vanishes");
      world.lapsingLeases.put(job.id(), world.now().plus(LEASE));
    } else {
      world.after(
          LEASE.dividedBy(3),
          () ->
              world.insist(
                  "the renewal of job " + job.id(),
                  scheduler -> scheduler.renew(job.id()),
                  renewed -> renewOrVanish(job)));
    }
  }

  private void submit(JobSpec.Builder spec, Consumer<Job> then) {
    spec.nodes(dice.chance(0.4) ? 1 : dice.between(1, world.nodes.size()))
        .exclusive(dice.chance(0.2))
        .priority(dice.between(0, 2))
        .waitAllNodes(dice.chance(0.15))
        .requeue(dice.chance(0.8))
        .memoryPerNodeMb(dice.oneOf(List.of(100, 400, 700)));
    if (dice.chance(0.15)) {
      spec.tasksPerNode(2);
    }
    if (world.equipment.features() && dice.chance(0.6)) {
      spec.constraint(dice.oneOf(Machinery.CONSTRAINTS));
    } else if (dice.chance(0.1)) {
      spec.constraint(dice.oneOf(List.of("odd", "[odd|even]", "even*1")));
    }
    if (dice.chance(0.5)) {
      spec.timeLimit(ofSeconds(dice.between(1, 20)));
    }
    if (world.equipment.scheduling()) {
      wishes.addTo(spec, spec.build().isAllocation());
    }
    if (!spec.build().isAllocation() && dice.chance(0.3)) {
      spec.retry(retry());
    }
    String key = "key" + ++keys;
    JobSpec keyed = spec.key(key).environment(environmentOf(world, key)).build();
    submit(
        keyed,
        job -> {
          world.jobs.add(job.id());
          wishes.confirmed(job.id(), keyed);
          wishes.updateLater(job.id(), keyed);
          if (keyed.held()) {
            world.after(dice.upTo(ofSeconds(20)), () -> world.release(job.id()));
          }
          world.insist(
              "the end of job " + job.id(),
              scheduler -> scheduler.find(job.id()).thenCompose(Job::completion),
              world.promises::ended);
          then.accept(job);
          if (dice.chance(0.2)) {
            world.after(
                dice.upTo(ofSeconds(20)),
                () -> {
                  if (!world.lapsingLeases.containsKey(job.id())) {
                    submit(keyed, again -> {});
                  }
                });
          }
        });
  }

  private Retry retry() {
    Duration pause = dice.upTo(ofSeconds(4));
    Retry retry =
        Retry.upTo(dice.between(0, 3))
            .backOff(pause, pause.multipliedBy(3))
            .onTimeout(dice.chance(0.5))
            .onOutOfMemory(dice.chance(0.5));
    int[] codes = IntStream.rangeClosed(1, 50).toArray();
    return dice.oneOf(
        List.of(
            retry,
            retry,
            retry.onlyOnExitCodes(codes),
            retry.neverOnExitCodes(codes),
            retry.onlyOn(RuntimeException.class),
            retry.neverOn(RuntimeException.class)));
  }

  private void submit(JobSpec keyed, Consumer<Job> then) {
    world.insist(
        "a submission",
        scheduler -> scheduler.submit(keyed),
        job -> {
          world.promises.submitted(keyed.key().orElseThrow(), job.id());
          then.accept(job);
        });
  }

  /** Runs some steps side by side, and ends the allocation after them or in their midst. */
  private void use(JobInfo job) {
    if (job.state() != JobState.RUNNING || world.lapsingLeases.containsKey(job.id())) {
      return;
    }
    List<CompletableFuture<StepInfo>> steps = new ArrayList<>();
    for (int count = dice.between(0, 3); count > 0; count--) {
      steps.add(dice.chance(0.3) ? converse(job, job.id().value() % 3 == 0) : run(job));
    }
    Runnable finish =
        () -> {
          if (!world.lapsingLeases.containsKey(job.id())) {
            world.cluster().note("finish job " + job.id());
            world.insist(
                "finishing job " + job.id(),
                scheduler -> scheduler.finish(job.id(), ExitStatus.SUCCESS),
                done -> {});
          }
        };
    if (dice.chance(0.2)) {
      world.after(dice.upTo(ofSeconds(5)), finish);
    } else {
      CompletableFuture<?> all =
          CompletableFuture.allOf(steps.toArray(CompletableFuture<?>[]::new));
      // A client that has lost its controller lets the steps run on for a while.
      int controller = world.controllers();
      var unused =
          world
              .untilNewController(all)
              .whenComplete(
                  (done, refusal) ->
                      world.after(
                          controller == world.controllers()
                              ? Duration.ZERO
                              : dice.upTo(ofSeconds(15)),
                          finish));
    }
  }

  private CompletableFuture<StepInfo> run(JobInfo job) {
    StepSpec spec =
        step(dice, program(dice), job.nodes().size(), !job.resources().isEmpty()).build();
    return start(job, spec).thenCompose(Step::completion);
  }

  private CompletableFuture<Step> start(JobInfo job, StepSpec spec) {
    return world
        .untilNewController(world.scheduler().start(job.id(), spec))
        .thenApply(
            step -> {
              world.promises.started(step.id());
              return step;
            });
  }

  /** Runs a step with streamed input and output, and checks what its reader gets. */
  CompletableFuture<StepInfo> converse(JobInfo job, boolean terminal) {
    StepSpec.Builder spec =
        step(dice, "talk", job.nodes().size(), !job.resources().isEmpty())
            .input(Redirect.stream())
            .output(Redirect.stream());
    return start(job, (terminal ? spec.terminal(TerminalSize.of(80, 24)) : spec).build())
        .thenCompose(
            step -> {
              listen(step, terminal, feed(step.id(), terminal));
              return step.completion();
            });
  }

  /** Completes with whether the writer was told that some of its input is lost. */
  private CompletableFuture<Boolean> feed(StepId step, boolean terminal) {
    CompletableFuture<TaskInput> opened = world.scheduler().input(step);
    world.ask(
        "opening the input of step " + step,
        opened,
        input -> {
          if (terminal) {
            world.ask("a new size for step " + step, input.resize(RESIZED), open -> {});
          }
          world.ask(
              "a write to step " + step, input.write(INPUT.getBytes(UTF_8)), open -> input.close());
        });
    return opened
        .thenCompose(TaskInput::delivery)
        .handle(
            (delivered, failure) ->
                failure != null
                    && failure.getCause() instanceof SchedulerException refusal
                    && refusal.code() == SchedulerException.Code.INPUT_LOST);
  }

  private void listen(Step step, boolean terminal, CompletableFuture<Boolean> inputLost) {
    Map<Integer, StringBuilder> heard = new HashMap<>();
    CompletableFuture<Void> read =
        world
            .scheduler()
            .output(
                step.id(),
                chunk ->
                    heard
                        .computeIfAbsent(chunk.rank(), rank -> new StringBuilder())
                        .append(new String(chunk.bytes(), UTF_8)));
    world.ask(
        "the output of step " + step.id(),
        read.thenCompose(all -> inputLost).thenCompose(lost -> step.completion()),
        ended -> {
          if (terminal) {
            checkTerminal(ended, String.valueOf(heard.get(0)), inputLost.join());
          } else {
            check(ended, heard, inputLost.join());
          }
        });
  }

  /** An agent's restart may cost the keys, but never the size. */
  private void checkTerminal(StepInfo step, String shown, boolean inputLost) {
    String start = Plugins.speech(0) + RESIZED + "\n";
    if (step.state() == StepState.COMPLETED
        && !shown.equals(start + INPUT + Plugins.speech(0))
        && !(inputLost && shown.equals(start + Plugins.speech(0)))) {
      world.violation("the terminal of step " + step.id() + " missed its size or its keys");
    }
  }

  private void check(StepInfo step, Map<Integer, StringBuilder> heard, boolean inputLost) {
    int tasks = step.tasksPerNode().stream().mapToInt(Integer::intValue).sum();
    for (int rank = 0; rank < tasks; rank++) {
      String said = Plugins.speech(rank) + INPUT + Plugins.speech(rank);
      String text = heard.getOrDefault(rank, new StringBuilder()).toString();
      if (inputLost && text.equals(Plugins.speech(rank).repeat(2)) && !world.orphaned.isEmpty()) {
        continue;
      }
      if (step.state() == StepState.COMPLETED
          ? !said.equals(text)
          : !said.startsWith(text) && !isCutShort(rank, text)) {
        world.violation("the output of step " + step.id() + " is not what rank " + rank + " wrote");
      }
    }
  }

  // The input of a step that is being ended may close early, and the task then speaks again.
  private static boolean isCutShort(int rank, String text) {
    return text.startsWith(Plugins.speech(rank))
        && text.length() < 2 * Plugins.speech(rank).length() + INPUT.length();
  }
}
