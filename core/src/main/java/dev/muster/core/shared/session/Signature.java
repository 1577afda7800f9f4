package dev.muster.core.shared.session;

import static dev.muster.core.shared.protocol.Codecs.JOB_ID;
import static dev.muster.core.shared.protocol.Codecs.SIGNAL;
import static dev.muster.core.shared.protocol.Codecs.STEP_ID;
import static dev.muster.core.shared.protocol.SchedulingCodec.QUOTA;
import static dev.muster.core.shared.protocol.SchedulingCodec.QUOTA_OWNER;
import static dev.muster.core.shared.wire.Codec.DURATION;
import static dev.muster.core.shared.wire.Codec.FLAG;
import static dev.muster.core.shared.wire.Codec.LONG;
import static dev.muster.core.shared.wire.Codec.TEXT;

import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobId;
import dev.muster.api.Scheduler;
import dev.muster.api.SignalScope;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.SpecCodec;
import dev.muster.core.shared.session.Messages.Route;
import dev.muster.core.shared.session.Procedure.Answer;
import dev.muster.core.shared.stream.OutputSource;
import dev.muster.core.shared.stream.StreamRoute;
import dev.muster.core.shared.view.FairShareView;
import dev.muster.core.shared.view.JobEnd;
import dev.muster.core.shared.view.JobHandle;
import dev.muster.core.shared.view.RecurringView;
import dev.muster.core.shared.view.StatisticsView;
import dev.muster.core.shared.view.StoryCodecs;
import dev.muster.core.shared.view.UsageView;
import dev.muster.core.shared.view.ViewCodecs;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Codec.Pair;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;

/**
 * How a {@link Procedure}'s arguments and first answer travel, and how the controller serves it.
 *
 * @param body carries it out, and gives a future for each of its answers
 */
record Signature<A>(
    Codec<A> arguments, Codec<?> answer, BiFunction<BaseScheduler, A, List<Answer<?>>> body) {
  private interface Unary<A, R> {
    CompletableFuture<R> call(BaseScheduler scheduler, A argument);
  }

  private interface Binary<A, B, R> {
    CompletableFuture<R> call(BaseScheduler scheduler, A first, B second);
  }

  static Signature<?> of(Procedure procedure) {
    return switch (procedure) {
      case PING -> call(FLAG, FLAG, (scheduler, flag) -> CompletableFuture.completedFuture(flag));
      case SUBMIT -> ofJob(Codecs.JOB_SPEC, Scheduler::submit);
      case SUBMIT_NEW -> ofJob(Codecs.JOB_SPEC, BaseScheduler::submitNew);
      case CHECK -> command(Codecs.JOB_SPEC, Scheduler::check);
      case FIND -> ofJob(JOB_ID, Scheduler::find);
      case JOB_END -> new Signature<>(JOB_ID, JOB_ID, Signature::end);
      case START -> ofStep(JOB_ID, Codecs.STEP_SPEC, Scheduler::start);
      case CLAIM ->
          new Signature<>(
              STEP_ID.and(FLAG), FLAG, (scheduler, stream) -> claim(scheduler, stream, false, 0));
      case EVENTS -> call(LONG, StoryCodecs.BATCH, BaseScheduler::eventsAfter);
      case CLAIM_AGAIN ->
          new Signature<>(
              STEP_ID.and(FLAG).and(LONG),
              FLAG,
              (scheduler, run) -> claim(scheduler, run.first(), true, run.second()));
      case FIND_STEP -> ofStep(STEP_ID, TEXT.optional(), BaseScheduler::find);
      case START_READING ->
          new Signature<>(
              JOB_ID.and(Codecs.STEP_SPEC),
              STEP_ID,
              (scheduler, job) ->
                  reading(scheduler, scheduler.start(job.first(), job.second(), true), 0));
      case FIND_READING ->
          new Signature<>(
              STEP_ID.and(TEXT.optional()).and(LONG),
              STEP_ID,
              (scheduler, run) ->
                  reading(
                      scheduler,
                      scheduler.find(run.first().first(), run.first().second()),
                      run.second()));
      case FIND_OUTPUT ->
          call(
              QueryCodecs.OUTPUT_QUERY.and(LONG),
              OutputSource.CODEC,
              (scheduler, pair) -> scheduler.findOutput(pair.first(), pair.second()));
      case FINISH -> command(JOB_ID, Codecs.STATUS, Scheduler::finish);
      case RENEW -> command(JOB_ID, Scheduler::renew);
      case SIGNAL_JOB -> command(JOB_ID, SIGNAL, Scheduler::signal);
      case SIGNAL_SCOPE ->
          command(
              JOB_ID,
              SIGNAL.and(Codec.of(SignalScope.class)),
              (scheduler, job, how) -> scheduler.signal(job, how.first(), how.second()));
      case HOLD_FOR_OWNER -> command(JOB_ID, Scheduler::holdForOwner);
      case REQUEUE_HELD -> command(JOB_ID, Scheduler::requeueHeld);
      case SIGNAL_STEP -> command(STEP_ID, SIGNAL, Scheduler::signal);
      case CANCEL_JOB -> command(JOB_ID, Scheduler::cancel);
      case CANCEL_PENDING -> command(JOB_ID, Scheduler::cancelPending);
      case CANCEL_TASKS -> ofTasks(Scheduler::cancel);
      case CANCEL_PENDING_TASKS -> ofTasks(Scheduler::cancelPending);
      case CANCEL_STEP -> command(STEP_ID, Scheduler::cancel);
      case HOLD -> command(JOB_ID, Scheduler::hold);
      case RELEASE -> command(JOB_ID, Scheduler::release);
      case REQUEUE -> command(JOB_ID, Scheduler::requeue);
      case REQUEUE_ATTEMPT -> command(JOB_ID, Codec.INT, Scheduler::requeueAttempt);
      case UPDATE ->
          call(
              JOB_ID.and(Codecs.JOB_UPDATE),
              ViewCodecs.JOB,
              (scheduler, pair) -> scheduler.update(pair.first(), pair.second()));
      case JOB -> call(JOB_ID, ViewCodecs.JOB, Scheduler::job);
      case STEP -> call(STEP_ID, ViewCodecs.STEP, Scheduler::step);
      case JOB_USAGE -> call(JOB_ID, UsageView.CODEC, Scheduler::usage);
      case STEP_USAGE -> call(STEP_ID, UsageView.CODEC, Scheduler::usage);
      case NODE -> call(TEXT, ViewCodecs.NODE, Scheduler::node);
      case JOBS -> call(QueryCodecs.JOB_QUERY, QueryCodecs.pageOf(ViewCodecs.JOB), Scheduler::jobs);
      case NODES ->
          call(QueryCodecs.NODE_QUERY, QueryCodecs.pageOf(ViewCodecs.NODE), Scheduler::nodes);
      case WHY_JOB -> call(JOB_ID, StoryCodecs.EXPLANATION, Scheduler::why);
      case WHY_STEP -> call(STEP_ID, StoryCodecs.EXPLANATION, Scheduler::why);
      case WHY_NODE -> call(TEXT, StoryCodecs.EXPLANATION, Scheduler::why);
      case WAITS -> call(DURATION, StoryCodecs.WAITS, Scheduler::waits);
      case STATISTICS ->
          call(FLAG, StatisticsView.CODEC, (scheduler, unused) -> scheduler.statistics());
      case COUNT -> call(QueryCodecs.JOB_QUERY, LONG, Scheduler::count);
      case ADD_NODE -> command(Codecs.NODE_SPEC, Scheduler::addNode);
      case RETIRE -> command(TEXT, DURATION, Scheduler::retire);
      case DRAIN ->
          command(
              TEXT,
              TEXT.and(TEXT),
              (scheduler, hosts, hold) -> scheduler.drain(hosts, hold.first(), hold.second()));
      case FAIL ->
          command(
              TEXT,
              TEXT.and(TEXT),
              (scheduler, hosts, hold) -> scheduler.fail(hosts, hold.first(), hold.second()));
      case UNDRAIN -> command(TEXT, TEXT, Scheduler::undrain);
      case DOWN -> command(TEXT, TEXT, Scheduler::down);
      case RESUME -> command(TEXT, Scheduler::resume);
      case REBOOT -> command(TEXT, Codecs.REBOOT, Scheduler::reboot);
      case CANCEL_REBOOT -> command(TEXT, Scheduler::cancelReboot);
      case POWER_DOWN -> command(TEXT, Scheduler::powerDown);
      case POWER_UP -> command(TEXT, Scheduler::powerUp);
      case RECONFIGURE ->
          call(
              Codecs.CONFIG.and(Codecs.NODE_SPEC.list()),
              LONG,
              (scheduler, pair) -> scheduler.reconfigure(pair.first(), pair.second()));
      case REVOKE -> command(Codecs.REVOCATIONS, Scheduler::revoke);
      case CONFIG -> call(FLAG, Codecs.CONFIG, (scheduler, unused) -> scheduler.config());
      case QUOTAS ->
          call(FLAG, Codec.map(QUOTA_OWNER, QUOTA), (scheduler, unused) -> scheduler.quotas());
      case SET_QUOTA -> command(QUOTA_OWNER, QUOTA, Scheduler::setQuota);
      case RESET_QUOTA -> command(QUOTA_OWNER, Scheduler::resetQuota);
      case SCHEDULE -> call(Codecs.RECURRING_JOB, RecurringView.CODEC, Scheduler::schedule);
      case UNSCHEDULE -> command(TEXT, Scheduler::unschedule);
      case PAUSE_RECURRING -> command(TEXT, Scheduler::pauseRecurring);
      case RESUME_RECURRING -> command(TEXT, Scheduler::resumeRecurring);
      case RECURRING_JOBS ->
          call(
              TEXT.optional(),
              QueryCodecs.pageOf(RecurringView.CODEC),
              BaseScheduler::recurringJobs);
      case RESERVE -> command(Codecs.RESERVATION, Scheduler::reserve);
      case CANCEL_RESERVATION -> command(TEXT, Scheduler::cancelReservation);
      case RESERVATIONS ->
          call(FLAG, Codecs.RESERVATION.list(), (scheduler, unused) -> scheduler.reservations());
      case FAIR_SHARES ->
          call(FLAG, FairShareView.CODEC.list(), (scheduler, unused) -> scheduler.fairShares());
    };
  }

  List<Answer<?>> run(BaseScheduler scheduler, Payload values) {
    return body.apply(scheduler, values.read(arguments));
  }

  private static <A, R> Signature<A> call(Codec<A> arguments, Codec<R> answer, Unary<A, R> body) {
    return new Signature<>(
        arguments,
        answer,
        (scheduler, value) -> List.of(new Answer<>(answer, body.call(scheduler, value))));
  }

  private static <A> Signature<A> command(Codec<A> arguments, Unary<A, Void> body) {
    return call(
        arguments, FLAG, (scheduler, value) -> body.call(scheduler, value).thenApply(done -> true));
  }

  private static <A, B> Signature<?> command(
      Codec<A> first, Codec<B> second, Binary<A, B, Void> body) {
    return command(
        first.and(second), (scheduler, pair) -> body.call(scheduler, pair.first(), pair.second()));
  }

  private static Signature<?> ofTasks(Binary<JobId, JobArray, Optional<JobArray>> body) {
    return call(
        JOB_ID.and(SpecCodec.ARRAY),
        SpecCodec.ARRAY.optional(),
        (scheduler, pair) -> body.call(scheduler, pair.first(), pair.second()));
  }

  private static <A> Signature<A> ofJob(Codec<A> arguments, Unary<A, Job> body) {
    return new Signature<>(
        arguments,
        JOB_ID,
        (scheduler, value) -> {
          CompletableFuture<Job> job = body.call(scheduler, value);
          return List.of(
              new Answer<>(JOB_ID, job.thenApply(Job::id)),
              new Answer<>(ViewCodecs.JOB, job.thenCompose(Job::started)),
              new Answer<>(ViewCodecs.JOB, job.thenCompose(Job::completion)));
        });
  }

  private static List<Answer<?>> end(BaseScheduler scheduler, JobId id) {
    CompletableFuture<Job> job = scheduler.find(id);
    return List.of(
        new Answer<>(JOB_ID, job.thenApply(Job::id)),
        new Answer<>(JobEnd.CODEC, job.thenCompose(JobHandle::endOf)));
  }

  private static <A, B> Signature<?> ofStep(
      Codec<A> first, Codec<B> second, Binary<A, B, Step> body) {
    return new Signature<>(
        first.and(second),
        STEP_ID,
        (scheduler, pair) -> {
          CompletableFuture<Step> step = body.call(scheduler, pair.first(), pair.second());
          return List.of(
              new Answer<>(STEP_ID, step.thenApply(Step::id)),
              new Answer<>(ViewCodecs.STEP, step.thenCompose(Step::started)),
              new Answer<>(ViewCodecs.STEP, step.thenCompose(Step::completion)));
        });
  }

  /** A step's answers, with the route and the end of its output among them. */
  private static List<Answer<?>> reading(
      BaseScheduler scheduler, CompletableFuture<Step> found, long run) {
    var claim = found.thenCompose(step -> scheduler.claim(step.id(), false, true));
    // The id waits for the claim, so that all that is known by then shares its packet.
    var step = claim.handle((claimed, failure) -> true).thenCompose(settled -> found);
    var started = found.thenCompose(Step::started);
    // A step that never starts has no route, and a refusal here would also stand for its end.
    var route =
        started.thenCompose(
            info ->
                info.nodes().isEmpty()
                    ? CompletableFuture.completedFuture(Optional.<StreamRoute>empty())
                    : route(claim, run));
    return List.of(
        new Answer<>(STEP_ID, step.thenApply(Step::id)),
        new Answer<>(ViewCodecs.STEP, started),
        new Answer<>(Route.CODEC, route.thenApply(to -> to.map(Route::of))),
        new Answer<>(ViewCodecs.STEP, found.thenCompose(Step::completion)),
        endOf(route));
  }

  /**
   * Claims a step's input or output.
   *
   * @param run the key of the run that the caller follows, or 0: a requeued job uses its steps' ids
   *     again
   */
  private static List<Answer<?>> claim(
      BaseScheduler scheduler, Pair<StepId, Boolean> stream, boolean again, long run) {
    var claim = scheduler.claim(stream.first(), stream.second(), again);
    var route = route(claim, run);
    return List.of(
        new Answer<>(FLAG, claim.thenApply(claimed -> true)),
        new Answer<>(Route.CODEC, route.thenApply(found -> found.map(Route::of))),
        endOf(route));
  }

  private static CompletableFuture<Optional<StreamRoute>> route(
      CompletableFuture<BaseScheduler.Claim> claim, long run) {
    return claim
        .thenCompose(BaseScheduler.Claim::route)
        .thenApply(found -> StreamRoute.ofRun(run, found));
  }

  private static Answer<StreamRoute.End> endOf(CompletableFuture<Optional<StreamRoute>> route) {
    var nothing =
        CompletableFuture.completedFuture(new StreamRoute.End(0, Set.of(), Optional.empty()));
    return new Answer<>(
        Route.END, route.thenCompose(found -> found.map(StreamRoute::end).orElse(nothing)));
  }
}
