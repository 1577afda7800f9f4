package dev.muster.core.shared.session;

import static com.google.common.base.Preconditions.checkState;
import static dev.muster.core.shared.protocol.Codecs.JOB_ID;
import static dev.muster.core.shared.protocol.Codecs.SIGNAL;
import static dev.muster.core.shared.protocol.Codecs.STEP_ID;
import static dev.muster.core.shared.wire.Codec.DURATION;
import static dev.muster.core.shared.wire.Codec.FLAG;
import static dev.muster.core.shared.wire.Codec.LONG;
import static dev.muster.core.shared.wire.Codec.TEXT;

import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.Explanation;
import dev.muster.api.FairShare;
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
import dev.muster.api.Reservation;
import dev.muster.api.Revocation;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.Statistics;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.session.Procedure.Answer;
import dev.muster.core.shared.session.Procedure.Simple;
import dev.muster.core.shared.stream.StreamRoute;
import dev.muster.core.shared.view.EventBatch;
import dev.muster.core.shared.view.FairShareView;
import dev.muster.core.shared.view.StatisticsView;
import dev.muster.core.shared.view.StoryCodecs;
import dev.muster.core.shared.view.ViewCodecs;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Codec.Pair;
import dev.muster.core.shared.wire.WireException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Every request that a client can make. A number is never reused. */
final class Procedures {
  private static final Map<Integer, Procedure<?>> BY_NUMBER = new HashMap<>();

  static final Codec<Optional<Pair<StepRef, HostList>>> ROUTE =
      StepRef.CODEC.and(Codecs.HOSTS).optional();
  private static final Codec<Set<Address>> NODE_ADDRESSES =
      TEXT.as(Address::name, Address::node).set();
  static final Codec<StreamRoute.End> STREAM_END =
      Codec.fields(
          f ->
              new StreamRoute.End(
                  f.int64(StreamRoute.End::bytes),
                  f.field(NODE_ADDRESSES, StreamRoute.End::lostNodes),
                  f.optional(Messages.REFUSAL, StreamRoute.End::failure)));

  static final Simple<Boolean, Boolean> PING =
      query(1, FLAG, FLAG, (scheduler, flag) -> CompletableFuture.completedFuture(flag));
  static final Procedure<JobSpec> SUBMIT =
      define(2, true, Codecs.JOB_SPEC, (scheduler, spec) -> ofJob(scheduler.submit(spec)));
  static final Procedure<JobId> FIND =
      define(3, false, JOB_ID, (scheduler, job) -> ofJob(scheduler.find(job)));
  static final Procedure<Pair<JobId, StepSpec>> START =
      define(
          4,
          true,
          JOB_ID.and(Codecs.STEP_SPEC),
          (scheduler, pair) -> ofStep(scheduler.start(pair.first(), pair.second())));
  static final Procedure<Pair<StepId, Boolean>> CLAIM =
      define(
          5,
          true,
          STEP_ID.and(FLAG),
          (scheduler, pair) -> ofStream(scheduler.claim(pair.first(), pair.second(), false), 0));

  /**
   * With the key of the run that the caller follows, or 0: a requeued job uses its steps' ids
   * again.
   */
  static final Procedure<Pair<Pair<StepId, Boolean>, Long>> CLAIM_AGAIN =
      define(
          7,
          false,
          STEP_ID.and(FLAG).and(LONG),
          (scheduler, pair) ->
              ofStream(
                  scheduler.claim(pair.first().first(), pair.first().second(), true),
                  pair.second()));

  static final Procedure<Pair<StepId, Optional<String>>> FIND_STEP =
      define(
          8,
          false,
          STEP_ID.and(TEXT.optional()),
          (scheduler, pair) -> ofStep(scheduler.find(pair.first(), pair.second())));

  static final Simple<Long, EventBatch> EVENTS =
      query(6, LONG, StoryCodecs.BATCH, BaseScheduler::eventsAfter);

  static final Procedure<Pair<JobId, ExitStatus>> FINISH =
      command(10, JOB_ID, Codecs.STATUS, Scheduler::finish);
  static final Procedure<JobId> RENEW = command(11, JOB_ID, Scheduler::renew);
  static final Procedure<Pair<JobId, Signal>> SIGNAL_JOB =
      command(12, JOB_ID, SIGNAL, Scheduler::signal);
  static final Procedure<Pair<StepId, Signal>> SIGNAL_STEP =
      command(13, STEP_ID, SIGNAL, Scheduler::signal);
  static final Procedure<JobId> CANCEL_JOB = command(14, JOB_ID, Scheduler::cancel);
  static final Procedure<StepId> CANCEL_STEP = command(15, STEP_ID, Scheduler::cancel);
  static final Procedure<JobId> HOLD = command(16, JOB_ID, Scheduler::hold);
  static final Procedure<JobId> RELEASE = command(17, JOB_ID, Scheduler::release);
  static final Procedure<JobId> REQUEUE = command(18, JOB_ID, Scheduler::requeue);
  static final Procedure<Pair<JobId, Integer>> REQUEUE_ATTEMPT =
      command(19, JOB_ID, Codec.INT, Scheduler::requeueAttempt);

  static final Simple<JobId, JobInfo> JOB = query(30, JOB_ID, ViewCodecs.JOB, Scheduler::job);
  static final Simple<StepId, StepInfo> STEP = query(31, STEP_ID, ViewCodecs.STEP, Scheduler::step);
  static final Simple<String, NodeInfo> NODE = query(32, TEXT, ViewCodecs.NODE, Scheduler::node);
  static final Simple<JobQuery, Page<JobInfo>> JOBS =
      query(33, QueryCodecs.JOB_QUERY, QueryCodecs.pageOf(ViewCodecs.JOB), Scheduler::jobs);
  static final Simple<NodeQuery, Page<NodeInfo>> NODES =
      query(34, QueryCodecs.NODE_QUERY, QueryCodecs.pageOf(ViewCodecs.NODE), Scheduler::nodes);
  static final Simple<JobId, Explanation> WHY_JOB =
      query(35, JOB_ID, StoryCodecs.EXPLANATION, Scheduler::why);
  static final Simple<StepId, Explanation> WHY_STEP =
      query(36, STEP_ID, StoryCodecs.EXPLANATION, Scheduler::why);
  static final Simple<String, Explanation> WHY_NODE =
      query(37, TEXT, StoryCodecs.EXPLANATION, Scheduler::why);
  static final Simple<Duration, List<Wait>> WAITS =
      query(38, DURATION, StoryCodecs.WAITS, Scheduler::waits);

  static final Simple<Boolean, Statistics> STATISTICS =
      query(39, FLAG, StatisticsView.CODEC, (scheduler, unused) -> scheduler.statistics());

  static final Procedure<NodeSpec> ADD_NODE = command(50, Codecs.NODE_SPEC, Scheduler::addNode);
  static final Procedure<Pair<String, Duration>> RETIRE =
      command(51, TEXT, DURATION, Scheduler::retire);
  static final Procedure<Pair<String, Pair<String, String>>> DRAIN =
      command(
          52,
          TEXT,
          TEXT.and(TEXT),
          (scheduler, hosts, hold) -> scheduler.drain(hosts, hold.first(), hold.second()));
  static final Procedure<Pair<String, String>> FAIL = command(53, TEXT, TEXT, Scheduler::fail);
  static final Procedure<Pair<String, String>> UNDRAIN =
      command(54, TEXT, TEXT, Scheduler::undrain);
  static final Procedure<Pair<String, String>> DOWN = command(55, TEXT, TEXT, Scheduler::down);
  static final Procedure<String> RESUME = command(56, TEXT, Scheduler::resume);
  static final Procedure<Pair<String, RebootSpec>> REBOOT =
      command(57, TEXT, Codecs.REBOOT, Scheduler::reboot);
  static final Procedure<String> CANCEL_REBOOT = command(58, TEXT, Scheduler::cancelReboot);
  static final Procedure<String> POWER_DOWN = command(59, TEXT, Scheduler::powerDown);
  static final Procedure<String> POWER_UP = command(60, TEXT, Scheduler::powerUp);
  static final Procedure<Reservation> RESERVE = command(80, Codecs.RESERVATION, Scheduler::reserve);
  static final Procedure<String> CANCEL_RESERVATION =
      command(81, TEXT, Scheduler::cancelReservation);
  static final Simple<Boolean, List<Reservation>> RESERVATIONS =
      query(82, FLAG, Codecs.RESERVATION.list(), (scheduler, unused) -> scheduler.reservations());
  static final Simple<Boolean, List<FairShare>> FAIR_SHARES =
      query(83, FLAG, FairShareView.CODEC.list(), (scheduler, unused) -> scheduler.fairShares());

  static final Simple<Pair<ClusterConfig, List<NodeSpec>>, Long> RECONFIGURE =
      simple(
          61,
          true,
          Codecs.CONFIG.and(Codecs.NODE_SPEC.list()),
          LONG,
          (scheduler, pair) -> scheduler.reconfigure(pair.first(), pair.second()));

  static final Procedure<List<Revocation>> REVOKE =
      command(62, Codecs.REVOCATIONS, Scheduler::revoke);

  /** All that a node's key may ask. The scheduler checks that the job is on that node. */
  static final Set<Procedure<?>> OF_NODES =
      Set.of(
          PING.procedure(),
          START,
          FIND_STEP,
          CLAIM,
          CLAIM_AGAIN,
          SIGNAL_STEP,
          CANCEL_STEP,
          REQUEUE_ATTEMPT,
          JOB.procedure(),
          STEP.procedure());

  private interface TwoArguments<A, B> {
    CompletableFuture<Void> call(BaseScheduler scheduler, A first, B second);
  }

  private Procedures() {}

  static Procedure<?> get(int number) {
    Procedure<?> procedure = BY_NUMBER.get(number);
    if (procedure == null) {
      throw new WireException("the controller is too old for request " + number);
    }
    return procedure;
  }

  private static List<Answer<?>> ofJob(CompletableFuture<Job> job) {
    return List.of(
        new Answer<>(JOB_ID, job.thenApply(Job::id)),
        new Answer<>(ViewCodecs.JOB, job.thenCompose(Job::started)),
        new Answer<>(ViewCodecs.JOB, job.thenCompose(Job::completion)));
  }

  private static List<Answer<?>> ofStep(CompletableFuture<Step> step) {
    return List.of(
        new Answer<>(STEP_ID, step.thenApply(Step::id)),
        new Answer<>(ViewCodecs.STEP, step.thenCompose(Step::started)),
        new Answer<>(ViewCodecs.STEP, step.thenCompose(Step::completion)));
  }

  private static List<Answer<?>> ofStream(CompletableFuture<BaseScheduler.Claim> claim, long run) {
    CompletableFuture<Optional<StreamRoute>> route =
        claim
            .thenCompose(BaseScheduler.Claim::route)
            .thenApply(
                found -> {
                  if (run != 0 && found.filter(same -> same.step().key() == run).isEmpty()) {
                    throw new SchedulerException(
                        SchedulerException.Code.REQUEUED,
                        "the step's job was requeued while the controller was out of reach");
                  }
                  return found;
                });
    CompletableFuture<StreamRoute.End> nothing =
        CompletableFuture.completedFuture(new StreamRoute.End(0, Set.of(), Optional.empty()));
    Function<StreamRoute, Pair<StepRef, HostList>> onWire =
        found ->
            new Pair<>(
                found.step(), HostList.of(found.nodes().stream().map(Address::name).toList()));
    return List.of(
        new Answer<>(FLAG, claim.thenApply(claimed -> true)),
        new Answer<>(ROUTE, route.thenApply(found -> found.map(onWire))),
        new Answer<>(
            STREAM_END, route.thenCompose(found -> found.map(StreamRoute::end).orElse(nothing))));
  }

  private static <A, B> Procedure<Pair<A, B>> command(
      int number, Codec<A> first, Codec<B> second, TwoArguments<A, B> body) {
    return command(
        number,
        first.and(second),
        (scheduler, pair) -> body.call(scheduler, pair.first(), pair.second()));
  }

  private static <A> Procedure<A> command(
      int number, Codec<A> arguments, BiFunction<BaseScheduler, A, CompletableFuture<Void>> body) {
    return simple(
            number, true, arguments, FLAG, body.andThen(done -> done.thenApply(nothing -> true)))
        .procedure();
  }

  private static <A, R> Simple<A, R> query(
      int number,
      Codec<A> arguments,
      Codec<R> answer,
      BiFunction<BaseScheduler, A, CompletableFuture<R>> body) {
    return simple(number, false, arguments, answer, body);
  }

  private static <A, R> Simple<A, R> simple(
      int number,
      boolean changes,
      Codec<A> arguments,
      Codec<R> answer,
      BiFunction<BaseScheduler, A, CompletableFuture<R>> body) {
    return new Simple<>(
        define(
            number,
            changes,
            arguments,
            (scheduler, value) -> List.of(new Answer<>(answer, body.apply(scheduler, value)))),
        answer);
  }

  private static <A> Procedure<A> define(
      int number,
      boolean changes,
      Codec<A> arguments,
      BiFunction<BaseScheduler, A, List<Answer<?>>> body) {
    Procedure<A> procedure = new Procedure<>(number, changes, arguments, body);
    checkState(BY_NUMBER.put(number, procedure) == null, "request %s is defined twice", number);
    return procedure;
  }
}
