package dev.muster.core.remote;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import dev.muster.api.ClusterConfig;
import dev.muster.api.EventListener;
import dev.muster.api.ExitStatus;
import dev.muster.api.Explanation;
import dev.muster.api.HostList;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.NodeSpec;
import dev.muster.api.Page;
import dev.muster.api.RebootSpec;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.Subscription;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.core.event.EventBatch;
import dev.muster.core.loop.LoopFuture;
import dev.muster.core.loop.Machine;
import dev.muster.core.loop.Milestone;
import dev.muster.core.protocol.Codec;
import dev.muster.core.protocol.Codec.Pair;
import dev.muster.core.protocol.StepRef;
import dev.muster.core.remote.Procedure.Answer;
import dev.muster.core.stream.StreamClient;
import dev.muster.core.stream.StreamRoute;
import dev.muster.core.view.JobHandle;
import dev.muster.core.view.StepHandle;
import dev.muster.core.view.ViewCodecs;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The {@link Scheduler} of a controller elsewhere. It only turns each call into a request. */
final class RemoteScheduler extends BaseScheduler {
  private final Machine machine;
  private final ClientSession session;

  RemoteScheduler(Machine machine, ClientSession session, StreamClient streams) {
    super(streams);
    this.machine = machine;
    this.session = session;
  }

  @Override
  public CompletableFuture<Job> submit(JobSpec spec) {
    return handle(Procedures.SUBMIT, spec, Codec.JOB_ID, ViewCodecs.JOB, JobHandle::new);
  }

  @Override
  public CompletableFuture<Job> find(JobId job) {
    return handle(Procedures.FIND, job, Codec.JOB_ID, ViewCodecs.JOB, JobHandle::new);
  }

  @Override
  public CompletableFuture<Step> start(JobId job, StepSpec spec) {
    return handle(
        Procedures.START, new Pair<>(job, spec), Codec.STEP_ID, ViewCodecs.STEP, StepHandle::new);
  }

  @Override
  public CompletableFuture<Claim> claim(StepId step, boolean input) {
    Answer<Boolean> claimed = answer(Codec.FLAG);
    Answer<Optional<Pair<StepRef, HostList>>> route = answer(Procedures.ROUTE);
    Answer<StreamRoute.End> end = answer(Procedures.STREAM_END);
    session.call(Procedures.CLAIM, new Pair<>(step, input), List.of(claimed, route, end));
    Function<Pair<StepRef, HostList>, StreamRoute> toRoute =
        found ->
            new StreamRoute(
                step,
                found.first(),
                found.second().stream().map(Address::node).toList(),
                end.value());
    return claimed
        .value()
        .thenApply(done -> new Claim(route.value().thenApply(found -> found.map(toRoute))));
  }

  @Override
  public Subscription subscribe(long afterCursor, EventListener listener) {
    checkArgument(afterCursor >= 0, "a cursor cannot be negative");
    RemoteSubscription subscription =
        new RemoteSubscription(machine, this, session, requireNonNull(listener));
    subscription.fetch(afterCursor, 0);
    return subscription;
  }

  @Override
  public CompletableFuture<Void> finish(JobId job, ExitStatus status) {
    return command(Procedures.FINISH, new Pair<>(job, status));
  }

  @Override
  public CompletableFuture<Void> renew(JobId job) {
    return command(Procedures.RENEW, job);
  }

  @Override
  public CompletableFuture<Void> signal(JobId job, Signal signal) {
    return command(Procedures.SIGNAL_JOB, new Pair<>(job, signal));
  }

  @Override
  public CompletableFuture<Void> signal(StepId step, Signal signal) {
    return command(Procedures.SIGNAL_STEP, new Pair<>(step, signal));
  }

  @Override
  public CompletableFuture<Void> cancel(JobId job) {
    return command(Procedures.CANCEL_JOB, job);
  }

  @Override
  public CompletableFuture<Void> cancel(StepId step) {
    return command(Procedures.CANCEL_STEP, step);
  }

  @Override
  public CompletableFuture<Void> hold(JobId job) {
    return command(Procedures.HOLD, job);
  }

  @Override
  public CompletableFuture<Void> release(JobId job) {
    return command(Procedures.RELEASE, job);
  }

  @Override
  public CompletableFuture<Void> requeue(JobId job) {
    return command(Procedures.REQUEUE, job);
  }

  @Override
  public CompletableFuture<JobInfo> job(JobId job) {
    return ask(Procedures.JOB, job);
  }

  @Override
  public CompletableFuture<StepInfo> step(StepId step) {
    return ask(Procedures.STEP, step);
  }

  @Override
  public CompletableFuture<NodeInfo> node(String name) {
    return ask(Procedures.NODE, name);
  }

  @Override
  public CompletableFuture<Page<JobInfo>> jobs(JobQuery query) {
    return ask(Procedures.JOBS, query);
  }

  @Override
  public CompletableFuture<Page<NodeInfo>> nodes(NodeQuery query) {
    return ask(Procedures.NODES, query);
  }

  @Override
  public CompletableFuture<Explanation> why(JobId job) {
    return ask(Procedures.WHY_JOB, job);
  }

  @Override
  public CompletableFuture<Explanation> why(StepId step) {
    return ask(Procedures.WHY_STEP, step);
  }

  @Override
  public CompletableFuture<Explanation> why(String node) {
    return ask(Procedures.WHY_NODE, node);
  }

  @Override
  public CompletableFuture<List<Wait>> waits(Duration atLeast) {
    return ask(Procedures.WAITS, atLeast);
  }

  @Override
  public CompletableFuture<EventBatch> eventsAfter(long cursor) {
    return ask(Procedures.EVENTS, cursor);
  }

  @Override
  public CompletableFuture<Void> addNode(NodeSpec spec) {
    return command(Procedures.ADD_NODE, spec);
  }

  @Override
  public CompletableFuture<Void> retire(String hostList, Duration grace) {
    return command(Procedures.RETIRE, new Pair<>(hostList, grace));
  }

  @Override
  public CompletableFuture<Void> drain(String hostList, String author, String reason) {
    return command(Procedures.DRAIN, new Pair<>(hostList, new Pair<>(author, reason)));
  }

  @Override
  public CompletableFuture<Void> fail(String hostList, String reason) {
    return command(Procedures.FAIL, new Pair<>(hostList, reason));
  }

  @Override
  public CompletableFuture<Void> undrain(String hostList, String author) {
    return command(Procedures.UNDRAIN, new Pair<>(hostList, author));
  }

  @Override
  public CompletableFuture<Void> down(String hostList, String reason) {
    return command(Procedures.DOWN, new Pair<>(hostList, reason));
  }

  @Override
  public CompletableFuture<Void> resume(String hostList) {
    return command(Procedures.RESUME, hostList);
  }

  @Override
  public CompletableFuture<Void> reboot(String hostList, RebootSpec spec) {
    return command(Procedures.REBOOT, new Pair<>(hostList, spec));
  }

  @Override
  public CompletableFuture<Void> cancelReboot(String hostList) {
    return command(Procedures.CANCEL_REBOOT, hostList);
  }

  @Override
  public CompletableFuture<Void> powerDown(String hostList) {
    return command(Procedures.POWER_DOWN, hostList);
  }

  @Override
  public CompletableFuture<Void> powerUp(String hostList) {
    return command(Procedures.POWER_UP, hostList);
  }

  @Override
  public CompletableFuture<Long> reconfigure(ClusterConfig config, List<NodeSpec> nodes) {
    return ask(Procedures.RECONFIGURE, new Pair<>(config, nodes));
  }

  private interface Handles<I, V, H> {
    H make(I id, Milestone.View<V> start, Milestone.View<V> end);
  }

  private <A, I, V, H> CompletableFuture<H> handle(
      Procedure<A> procedure,
      A arguments,
      Codec<I> idCodec,
      Codec<V> viewCodec,
      Handles<I, V, H> handles) {
    Answer<I> id = answer(idCodec);
    Answer<V> start = answer(viewCodec);
    Answer<V> end = answer(viewCodec);
    session.call(procedure, arguments, List.of(id, start, end));
    return id.value()
        .thenApply(known -> handles.make(known, start.value()::copy, end.value()::copy));
  }

  private <A> CompletableFuture<Void> command(Procedure<A> procedure, A arguments) {
    return ask(new Procedure.Simple<>(procedure, Codec.FLAG), arguments).thenAccept(done -> {});
  }

  private <A, R> CompletableFuture<R> ask(Procedure.Simple<A, R> request, A arguments) {
    Answer<R> answer = answer(request.answer());
    session.call(request.procedure(), arguments, List.of(answer));
    return answer.value();
  }

  private static <R> Answer<R> answer(Codec<R> codec) {
    return new Answer<>(codec, new LoopFuture<>());
  }
}
