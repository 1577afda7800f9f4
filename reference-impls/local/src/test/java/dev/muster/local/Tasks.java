package dev.muster.local;

import static dev.muster.local.Machine.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.OsText;
import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.Usage;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.StepContext;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.Measurement;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.RecoverRequest;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.StartRequest;
import dev.muster.spi.proctrack.TaskListener;
import java.io.ByteArrayOutputStream;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** Plays the agent for one container: makes the request, and records what the tracker reports. */
final class Tasks implements StartRequest, TaskListener {
  /** A step of job 42, and what that job has on its node. */
  record Job(int step, int restarts, String user, int cpus, OptionalLong memoryMb) {
    static final Job PLAIN = new Job(0, 0, null, 1000, OptionalLong.empty());

    Job step(int number) {
      return new Job(number, restarts, user, cpus, memoryMb);
    }

    Job restarts(int count) {
      return new Job(step, count, user, cpus, memoryMb);
    }

    Job user(String name) {
      return new Job(step, restarts, name, cpus, memoryMb);
    }

    Job granted(int cpuCount, long mb) {
      return new Job(step, restarts, user, cpuCount, OptionalLong.of(mb));
    }

    Object answer(String question) {
      return switch (question) {
        case "id" -> JobId.of(42);
        case "restarts" -> restarts;
        case "nodeRank" -> 0;
        case "cpusPerNode" -> List.of(cpus);
        case "memoryMb" -> memoryMb;
        case "node" -> NodeSpec.named("node1").memoryMb(1000).build();
        case "spec" ->
            (user == null ? JobSpec.allocation() : JobSpec.allocation().user(user)).build();
        default -> throw new AssertionError("a tracker should not need the job's " + question);
      };
    }
  }

  private record Step(StepSpec spec, List<Integer> ranks, Job given) implements StepContext {
    @Override
    public StepId id() {
      return StepId.of(JobId.of(42), given.step);
    }

    @Override
    public JobContext job() {
      return (JobContext)
          Proxy.newProxyInstance(
              JobContext.class.getClassLoader(),
              new Class<?>[] {JobContext.class},
              (proxy, method, arguments) ->
                  method.isDefault()
                      ? InvocationHandler.invokeDefault(proxy, method, arguments)
                      : given.answer(method.getName()));
    }

    @Override
    public HostList nodes() {
      return HostList.parse("node1");
    }

    @Override
    public int nodeRank() {
      return 0;
    }

    @Override
    public List<Integer> tasksPerNode() {
      return List.of(ranks.size());
    }

    @Override
    public int cpus() {
      return given.cpus;
    }

    @Override
    public List<Integer> gpus() {
      return List.of();
    }

    @Override
    public OptionalLong memoryMb() {
      return spec.memoryPerNodeMb();
    }
  }

  record OneTask(
      int rank, Map<String, String> environment, Redirect input, Redirect output, Redirect error)
      implements Task {}

  private final Step step;
  private final List<Task> tasks = new ArrayList<>();
  private final Map<Integer, CompletableFuture<ExitStatus>> exits = new ConcurrentHashMap<>();
  private final Map<String, ByteArrayOutputStream> output = new ConcurrentHashMap<>();
  private final Map<String, CompletableFuture<Void>> ends = new ConcurrentHashMap<>();
  private final BlockingQueue<Byte> unread = new LinkedBlockingQueue<>();
  final List<String> violations = new CopyOnWriteArrayList<>();
  final List<String> failures = new CopyOnWriteArrayList<>();
  volatile boolean saidEmpty;
  final AtomicInteger chunks = new AtomicInteger();
  final Map<Integer, String> lost = new ConcurrentHashMap<>();
  final List<String> outOfMemory = new CopyOnWriteArrayList<>();
  volatile long resumedAt;
  volatile Usage usage;
  volatile Measurement measured;
  volatile CompletableFuture<Void> room = CompletableFuture.completedFuture(null);
  Container container;

  Tasks(StepSpec.Builder builder) {
    this(builder, Job.PLAIN);
  }

  Tasks(StepSpec.Builder builder, Job job) {
    StepSpec spec = builder.build();
    int count = spec.program().kind() == Program.Kind.NONE ? 0 : spec.tasks().orElse(1);
    step = new Step(spec, IntStream.range(0, count).boxed().toList(), job);
    for (int rank : step.ranks()) {
      tasks.add(
          new OneTask(
              rank,
              spec.environment(),
              spec.input(),
              spec.output(),
              spec.error().orElse(spec.output())));
    }
  }

  static StepSpec.Builder command(String executable, String... arguments) {
    return StepSpec.command(executable, arguments).output(Redirect.stream());
  }

  static StepSpec.Builder shell(String script) {
    return command("sh", "-c", script);
  }

  Tasks startOn(ProcessTracker tracker) {
    container = await(tracker.start(this));
    return this;
  }

  private record Recovery(StepContext step, Optional<String> handle, TaskListener listener)
      implements RecoverRequest {}

  /** Says whether the step was found; its handle may be null. */
  boolean recoverOn(ProcessTracker tracker, String handle) {
    container =
        await(tracker.recover(new Recovery(step, Optional.ofNullable(handle), this))).orElse(null);
    return container != null;
  }

  /** Whether the tracker finds nothing of the step, and vouches that none of it ran. */
  boolean neverStartedOn(ProcessTracker tracker) {
    return !recoverOn(tracker, null)
        && tracker.neverStarted(new Recovery(step, Optional.empty(), this));
  }

  StartException refusalBy(ProcessTracker tracker) {
    Throwable failure = await(tracker.start(this).handle((started, thrown) -> thrown));
    assertThat(failure).isInstanceOf(StartException.class);
    return (StartException) failure;
  }

  /** Waits for the tasks, then cleans up as an agent does. */
  Tasks finish() {
    step.ranks().forEach(rank -> await(exit(rank)));
    await(container.signal(Signal.KILL));
    await(container.awaitEmpty());
    for (Task task : tasks) {
      if (task.output().equals(Redirect.stream())) {
        await(end(task.rank(), Channel.STDOUT));
      }
      if (task.error().equals(Redirect.stream())) {
        await(end(task.rank(), Channel.STDERR));
      }
    }
    await(container.destroy());
    assertThat(violations).isEmpty();
    return this;
  }

  Tasks kill() {
    await(container.signal(Signal.KILL));
    return finish();
  }

  CompletableFuture<ExitStatus> exit(int rank) {
    return exits.computeIfAbsent(rank, key -> new CompletableFuture<>());
  }

  ExitStatus status() {
    return await(exit(0));
  }

  CompletableFuture<Void> end(int rank, Channel channel) {
    return ends.computeIfAbsent(rank + " " + channel, key -> new CompletableFuture<>());
  }

  private ByteArrayOutputStream buffer(int rank, Channel channel) {
    return output.computeIfAbsent(rank + " " + channel, key -> new ByteArrayOutputStream());
  }

  byte[] bytes(int rank, Channel channel) {
    return buffer(rank, channel).toByteArray();
  }

  String text(int rank, Channel channel) {
    return OsText.decode(bytes(rank, channel));
  }

  String stdout() {
    return text(0, Channel.STDOUT);
  }

  /** Waits for the next of the short lines that tasks print to say how far they are. */
  String nextLine() throws InterruptedException {
    StringBuilder line = new StringBuilder();
    for (byte next; (next = unread.take()) != '\n'; ) {
      line.append((char) next);
    }
    return line.toString();
  }

  @Override
  public StepContext step() {
    return step;
  }

  @Override
  public List<Task> tasks() {
    return tasks;
  }

  @Override
  public TaskListener listener() {
    return this;
  }

  @Override
  public void exited(int rank, ExitStatus status, Usage usage) {
    this.usage = usage;
    expect(exit(rank).complete(status), "a second exit");
  }

  @Override
  public void measured(Measurement container) {
    measured = container;
  }

  @Override
  public void exitedAndEmpty(int rank, ExitStatus status, Usage usage) {
    saidEmpty = true;
    exited(rank, status, usage);
  }

  @Override
  public CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
    expect(bytes.length > 0 && bytes.length <= 64 << 10, "a chunk of " + bytes.length + " bytes");
    expect(!end(rank, channel).isDone(), "output after its end");
    buffer(rank, channel).writeBytes(bytes);
    for (int i = 0; bytes.length < 1024 && channel == Channel.STDOUT && i < bytes.length; i++) {
      unread.add(bytes[i]);
    }
    chunks.incrementAndGet();
    return room;
  }

  @Override
  public void outputEnded(int rank, Channel channel) {
    expect(end(rank, channel).complete(null), "a second end of output");
  }

  @Override
  public void failed(int rank, String reason) {
    expect(!exit(rank).isDone(), "a reason after the exit");
    failures.add(reason);
  }

  @Override
  public void outputResumes(int rank, Channel channel, long offset) {
    expect(buffer(rank, channel).size() == 0, "an offset after output");
    resumedAt = offset;
  }

  @Override
  public void lost(int rank, String reason) {
    lost.put(rank, reason);
    TaskListener.super.lost(rank, reason);
  }

  @Override
  public void outOfMemory(String detail) {
    expect(!exit(0).isDone(), "out of memory after the exit");
    outOfMemory.add(detail);
  }

  private void expect(boolean holds, String violation) {
    if (!holds) {
      violations.add(violation);
    }
  }
}
