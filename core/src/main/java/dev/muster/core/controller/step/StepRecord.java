package dev.muster.core.controller.step;

import static java.util.Objects.requireNonNull;

import dev.muster.api.HostList;
import dev.muster.api.SchedulerException;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.Usage;
import dev.muster.api.spi.Address;
import dev.muster.core.controller.step.StepStatus.Ended;
import dev.muster.core.controller.step.StepStatus.Running;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Milestone;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.stream.StreamRoute;
import dev.muster.core.shared.stream.Streams;
import dev.muster.core.shared.tree.Consumption;
import dev.muster.core.shared.tree.Gather;
import dev.muster.core.shared.tree.StepResult;
import dev.muster.core.shared.view.StepHandle;
import dev.muster.core.shared.view.StepView;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** What clients can learn of a step, which is all that is kept once it has ended. */
public final class StepRecord {
  final StepId id;
  final StepRef ref;
  final Optional<String> key;
  final boolean streamsOutput;
  final boolean isFunction;
  Set<Address> lostNodes = Set.of();
  boolean inputOnOffer;
  long streamedBytes;

  /** This is not stored, since a reader in the host's own process is gone with its controller. */
  private boolean outputTaken;

  // Exactly one of these two is set. The second is for a step that runs.
  private @Nullable StepInfo info;
  private @Nullable LaunchedStep launched;

  private final Machine machine;

  /** Null until somebody waits for the step, as nobody does for most batch steps. */
  private @Nullable Milestones milestones;

  private record Milestones(Milestone<StepInfo> started, Milestone<StepInfo> ended) {}

  StepRecord(
      Machine machine,
      StepInfo info,
      StepRef ref,
      Optional<String> key,
      boolean streamsOutput,
      boolean inputOnOffer,
      boolean isFunction) {
    this.id = info.id();
    this.info = info;
    this.ref = ref;
    this.key = key;
    this.streamsOutput = streamsOutput;
    this.inputOnOffer = inputOnOffer;
    this.isFunction = isFunction;
    this.machine = machine;
  }

  static StepRecord of(Machine machine, StepId id, StepRef ref, StepSpec spec) {
    StepInfo info =
        new StepView(
            id,
            spec.name(),
            spec.attributes(),
            StepState.PENDING,
            Optional.empty(),
            Optional.empty(),
            Usage.NONE,
            HostList.empty(),
            List.of(),
            Optional.empty(),
            Optional.empty(),
            Optional.empty(),
            spec.timeLimit());
    boolean isFunction = StepSpecs.isFunction(spec);
    return new StepRecord(
        machine, info, ref, spec.key(), Streams.ofOutput(spec), Streams.ofInput(spec), isFunction);
  }

  public Step handle() {
    return new StepHandle(id, milestones().started.view(), milestones().ended.view());
  }

  public Step handleIfItHas(Optional<String> wanted) {
    if (wanted.isPresent() && !wanted.equals(key)) {
      throw new SchedulerException(
          SchedulerException.Code.NOT_FOUND,
          "step " + id + " is forgotten, since its job was requeued");
    }
    return handle();
  }

  public StepInfo info() {
    return info != null ? info : requireNonNull(launched).view();
  }

  /** Null unless the step runs, and this controller has launched it. */
  @Nullable LaunchedStep launched() {
    return launched;
  }

  /**
   * Gives the step's one reader or writer its route, when there is one. If it never starts, that of
   * a writer is empty.
   *
   * @param ending passes on how the streams ended, at once or later
   */
  public void claimStream(
      boolean input,
      boolean again,
      CompletableFuture<Optional<StreamRoute>> route,
      BiConsumer<CompletableFuture<StreamRoute.End>, StreamRoute.End> ending) {
    if (!again && !(input ? inputOnOffer : streamsOutput && !outputTaken)) {
      String stream = (input ? "the input" : "the output") + " of step " + id;
      throw new SchedulerException(
          SchedulerException.Code.WRONG_STATE, stream + " is not streamed, or is already taken");
    }
    inputOnOffer &= !input;
    outputTaken |= !input;
    CompletableFuture<StreamRoute.End> end = new CompletableFuture<>();
    milestones().ended.onLoop(last -> ending.accept(end, streamsEnd()), end);
    milestones()
        .started
        .onLoop(
            first -> {
              if (first.nodes().isEmpty()) {
                neverStarted(input, first.toString(), route);
              } else {
                List<Address> nodes = first.nodes().stream().map(Address::node).toList();
                route.complete(Optional.of(new StreamRoute(id, ref, nodes, end)));
              }
            },
            route);
  }

  /** A writer has nothing to do then, and a reader must not take that for empty output. */
  public static void neverStarted(
      boolean input, String fate, CompletableFuture<Optional<StreamRoute>> route) {
    if (input) {
      route.complete(Optional.empty());
    } else {
      route.completeExceptionally(
          new SchedulerException(SchedulerException.Code.NO_RESULT, "there is no output. " + fate));
    }
  }

  private StreamRoute.End streamsEnd() {
    StreamRoute.End end =
        new StreamRoute.End(streamedBytes, Set.copyOf(lostNodes), Optional.empty());
    return isFunction && info().state() != StepState.COMPLETED
        ? end.failing(SchedulerException.Code.NO_RESULT, "the function has no result. " + info())
        : end;
  }

  /** The step has entered another of the states that clients see. */
  void update(StepStatus state, @Nullable Gather results, Instant now) {
    StepInfo last = info();
    if (state instanceof Running running) {
      Grant got = running.grant();
      launched =
          new LaunchedStep(
              id,
              last.name(),
              last.attributes(),
              last.timeLimit(),
              got.hosts(),
              got.footprint(),
              now);
      info = null;
      return;
    }
    StepResult total =
        state instanceof Ended && results != null ? results.total() : StepResult.ZERO;
    streamedBytes = total.streamedBytes();
    launched = null;
    info =
        new StepView(
            id,
            last.name(),
            last.attributes(),
            state.stepState(),
            Optional.ofNullable(state.reason()),
            state instanceof Ended end ? end.exit() : Optional.empty(),
            state instanceof Ended ? used(total).toUsage() : Usage.NONE,
            last.nodes(),
            last.tasksPerNode(),
            last.startTime(),
            state instanceof Ended ? Optional.of(now) : Optional.empty(),
            last.allocated(),
            last.timeLimit());
  }

  /** What the nodes that have sent their results have used. */
  Consumption used(@Nullable Gather results) {
    return used(results == null ? StepResult.ZERO : results.total());
  }

  private Consumption used(StepResult total) {
    return lostNodes.isEmpty() ? total.used() : total.used().incomplete();
  }

  /** Tells whoever waits for them of the milestones that the step has reached. */
  void announce() {
    if (milestones == null) {
      return;
    }
    StepInfo now = info();
    if (now.state() != StepState.PENDING) {
      milestones.started.reach(now);
    }
    if (now.state().isEnded()) {
      milestones.ended.reach(now);
    }
  }

  void lose(Address node) {
    lostNodes = lostNodes.isEmpty() ? new LinkedHashSet<>() : lostNodes;
    lostNodes.add(node);
  }

  private Milestones milestones() {
    Milestones made = milestones;
    if (made == null) {
      made = new Milestones(new Milestone<>(machine), new Milestone<>(machine));
      milestones = made;
      announce();
    }
    return made;
  }
}
