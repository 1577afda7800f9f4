package dev.muster.core.shared.session;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.muster.api.AgentScheduler;
import dev.muster.api.Channel;
import dev.muster.api.JobId;
import dev.muster.api.OutputChunk;
import dev.muster.api.SchedulerException;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.TaskInput;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.session.Messages.Route;
import dev.muster.core.shared.session.Procedure.Answer;
import dev.muster.core.shared.stream.StreamClient;
import dev.muster.core.shared.stream.StreamRoute;
import dev.muster.core.shared.stream.Streams;
import dev.muster.core.shared.view.StepHandle;
import dev.muster.core.shared.view.ViewCodecs;
import dev.muster.core.shared.wire.Codec.Pair;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** The remote scheduler of an agent. */
final class ResumingScheduler extends RemoteScheduler implements AgentScheduler {

  private final ClientSession session;

  /** A step whose output was claimed with its start. */
  private record ClaimedStep(StepHandle step, CompletableFuture<Optional<StreamRoute>> route)
      implements Step {
    @Override
    public StepId id() {
      return step.id();
    }

    @Override
    public CompletableFuture<StepInfo> started() {
      return step.started();
    }

    @Override
    public CompletableFuture<StepInfo> completion() {
      return step.completion();
    }

    @Override
    public String toString() {
      return step.toString();
    }
  }

  ResumingScheduler(Machine machine, ClientSession session, StreamClient streams) {
    super(machine, session, streams);
    this.session = session;
  }

  @Override
  public CompletableFuture<Step> startForReading(JobId job, StepSpec spec) {
    if (spec.key().isEmpty() || !Streams.ofOutput(spec)) {
      return start(job, spec);
    }
    Answer<StepId> id = answer(Codecs.STEP_ID);
    Answer<StepInfo> start = answer(ViewCodecs.STEP);
    Answer<Optional<Route>> route = answer(Route.CODEC);
    Answer<StepInfo> end = answer(ViewCodecs.STEP);
    Answer<StreamRoute.End> outputEnd = answer(Route.END);
    Optional<String> key = spec.key();
    Call.Sequel sequel =
        call ->
            call.known(id)
                .map(known -> new Pair<>(new Pair<>(known, key), runOf(call, route)))
                .map(Procedure.FIND_READING::with)
                .or(() -> Optional.of(call.request()));
    List<Answer<?>> answers = List.of(id, start, route, end, outputEnd);
    session.call(
        Procedure.START_READING, new Pair<>(job, spec), sequel, answers, 0, Optional.empty());
    return id.value()
        .thenApply(
            known ->
                new ClaimedStep(
                    new StepHandle(known, start.value()::copy, end.value()::copy),
                    route
                        .value()
                        .thenApply(
                            found -> found.map(to -> to.toStreamRoute(known, outputEnd.value())))));
  }

  @Override
  public CompletableFuture<Void> resumeOutput(
      Step step,
      Map<Channel, Map<Integer, Long>> alreadyRead,
      Consumer<? super OutputChunk> reader) {
    requireNonNull(reader);
    return step instanceof ClaimedStep claimed
        ? streams.readAnnounced(
            claimed.route.thenApply(route -> orNoOutput(route, step)), alreadyRead, reader)
        : resumeOutput(step.id(), alreadyRead, reader);
  }

  @Override
  public CompletableFuture<Void> resumeOutput(
      StepId step,
      Map<Channel, Map<Integer, Long>> alreadyRead,
      Consumer<? super OutputChunk> reader) {
    requireNonNull(reader);
    Map<Channel, Map<Integer, Long>> copy =
        Map.copyOf(Maps.transformValues(alreadyRead, Map::copyOf));
    return claim(step, false, true).thenCompose(claim -> streams.read(claim.route(), copy, reader));
  }

  private static Optional<StreamRoute> orNoOutput(Optional<StreamRoute> route, Step step) {
    if (route.isEmpty()) {
      throw new SchedulerException(
          SchedulerException.Code.NO_RESULT,
          "there is no output, since " + step + " never started");
    }
    return route;
  }

  @Override
  public CompletableFuture<TaskInput> resumeInput(StepId step) {
    return claim(step, true, true).thenApply(claim -> streams.write(claim.route()));
  }
}
