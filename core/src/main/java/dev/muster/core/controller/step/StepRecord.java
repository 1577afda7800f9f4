package dev.muster.core.controller.step;

import com.google.common.primitives.Ints;
import dev.muster.api.ExitStatus;
import dev.muster.api.HostList;
import dev.muster.api.Program;
import dev.muster.api.SchedulerException;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.Usage;
import dev.muster.api.spi.Address;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Milestone;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.stream.StreamRoute;
import dev.muster.core.shared.stream.Streams;
import dev.muster.core.shared.tree.Tally;
import dev.muster.core.shared.view.StepHandle;
import dev.muster.core.shared.view.StepView;
import dev.muster.core.shared.view.ViewCodecs;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** What clients can learn of a step, which is all that is kept once it has ended. */
public final class StepRecord {

  final StepId id;
  final StepRef ref;
  Optional<String> key = Optional.empty();
  private final String name;
  private final Map<String, String> attributes;
  private boolean streamsOutput;

  /** Not stored: a reader in the host's own process is gone with its controller. */
  private boolean outputTaken;

  private boolean isFunction;
  private boolean inputOnOffer;
  StepState state = StepState.PENDING;
  @Nullable String reason;
  final Set<Address> lostNodes = new LinkedHashSet<>(0);
  private HostList nodes = HostList.empty();
  private List<Integer> tasksPerNode = List.of();
  private Optional<ExitStatus> status = Optional.empty();
  private Usage usage = Usage.NONE;
  private long streamedBytes;
  private @Nullable Instant startTime;
  private @Nullable Instant endTime;
  private final Milestone<StepInfo> started;
  private final Milestone<StepInfo> ended;

  StepRecord(Machine machine, StepId id, StepRef ref, StepSpec spec) {
    this(machine, id, ref, spec.name(), spec.attributes());
    this.key = spec.key();
    this.streamsOutput = Streams.ofOutput(spec);
    this.isFunction = spec.program().kind() == Program.Kind.FUNCTION;
    this.inputOnOffer = Streams.ofInput(spec);
  }

  private StepRecord(
      Machine machine, StepId id, StepRef ref, String name, Map<String, String> attributes) {
    this.id = id;
    this.ref = ref;
    this.name = name;
    this.attributes = attributes;
    this.started = new Milestone<>(machine);
    this.ended = new Milestone<>(machine);
  }

  static StepRecord read(Machine machine, WireReader in) {
    StepInfo info = ViewCodecs.STEP.read(in);
    StepRecord record =
        new StepRecord(machine, info.id(), StepRef.CODEC.read(in), info.name(), info.attributes());
    record.state = info.state();
    record.nodes = info.nodes();
    record.tasksPerNode = info.tasksPerNode();
    record.status = info.exitStatus();
    record.usage = info.usage();
    record.startTime = info.startTime().orElse(null);
    record.endTime = info.endTime().orElse(null);
    record.reason = Codec.TEXT.optional().read(in).orElse(null);
    record.streamsOutput = in.getBoolean();
    record.inputOnOffer = in.getBoolean();
    record.streamedBytes = in.getLong();
    Codec.TEXT.list().read(in).forEach(node -> record.lostNodes.add(Address.node(node)));
    record.key = in.hasMore() ? Codec.TEXT.optional().read(in) : Optional.empty();
    record.isFunction = in.hasMore() && in.getBoolean();
    if (info.state().isEnded()) {
      record.announceEnd();
    } else if (info.state() != StepState.PENDING) {
      record.announceStart();
    }
    return record;
  }

  void write(WireWriter out) {
    ViewCodecs.STEP.write(info(), out);
    StepRef.CODEC.write(ref, out);
    Codec.TEXT.optional().write(Optional.ofNullable(reason), out);
    out.putBoolean(streamsOutput).putBoolean(inputOnOffer).putLong(streamedBytes);
    Codec.TEXT.list().write(lostNodes.stream().map(Address::name).toList(), out);
    Codec.TEXT.optional().write(key, out);
    out.putBoolean(isFunction);
  }

  public Step handle() {
    return new StepHandle(id, started.view(), ended.view());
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
    return new StepView(
        id,
        name,
        attributes,
        state,
        Optional.ofNullable(
            state == StepState.COMPLETED || state == StepState.RUNNING ? null : reason),
        status,
        usage,
        nodes,
        tasksPerNode,
        Optional.ofNullable(startTime),
        Optional.ofNullable(endTime));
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
      throw new SchedulerException(
          SchedulerException.Code.WRONG_STATE,
          "the "
              + (input ? "input" : "output")
              + " of step "
              + id
              + " is not streamed, or is already taken");
    }
    inputOnOffer &= !input;
    outputTaken |= !input;
    CompletableFuture<StreamRoute.End> end = new CompletableFuture<>();
    ended.onLoop(info -> ending.accept(end, streamsEnd(info)), end);
    started.onLoop(
        info -> {
          if (nodes.isEmpty()) {
            neverStarted(input, info.toString(), route);
          } else {
            route.complete(
                Optional.of(
                    new StreamRoute(id, ref, nodes.stream().map(Address::node).toList(), end)));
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

  private StreamRoute.End streamsEnd(StepInfo info) {
    StreamRoute.End end =
        new StreamRoute.End(streamedBytes, Set.copyOf(lostNodes), Optional.empty());
    return isFunction && info.state() != StepState.COMPLETED
        ? end.failing(SchedulerException.Code.NO_RESULT, "the function has no result. " + info)
        : end;
  }

  void started(Grant grant, Instant now) {
    reason = null;
    nodes = grant.hosts();
    tasksPerNode = Collections.unmodifiableList(Ints.asList(grant.footprint().tasks()));
    startTime = now;
  }

  void ended(Optional<ExitStatus> exit, Tally total, Instant now) {
    status = exit;
    usage =
        Usage.of(
            Duration.of(total.userMicros(), ChronoUnit.MICROS),
            Duration.of(total.systemMicros(), ChronoUnit.MICROS),
            total.maxRssKib() * 1024);
    streamedBytes = total.streamedBytes();
    endTime = now;
  }

  void announceStart() {
    started.reach(info());
  }

  StepInfo announceEnd() {
    StepInfo info = info();
    started.reach(info);
    ended.reach(info);
    return info;
  }

  void abort() {
    started.abort();
    ended.abort();
  }
}
