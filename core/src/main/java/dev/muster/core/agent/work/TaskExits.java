package dev.muster.core.agent.work;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Usage;
import dev.muster.core.shared.protocol.Culprit;
import dev.muster.core.shared.protocol.Severity;
import dev.muster.core.shared.stream.Streams;
import dev.muster.core.shared.tree.Consumption;
import dev.muster.core.shared.tree.StepResult;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;
import dev.muster.spi.proctrack.Measurement;
import dev.muster.spi.proctrack.StartRequest;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.OptionalInt;

/** Keeps count of what one step's tasks on this node have yet to report, and adds up the rest. */
final class TaskExits {
  private static final int UNKNOWN = -1;

  /**
   * How far the tasks have got.
   *
   * @param exited whether the step has tasks, and all have exited
   * @param leftNothing whether the tracker has said, with an exit, that the container is empty
   * @param allHeard whether no exit and no output is still to come
   */
  record Progress(boolean exited, boolean leftNothing, boolean allHeard) {}

  /** Emptiness and the end of output are not stored, since a later agent hears them again. */
  record Stored(BitSet exited, int channels, StepResult total, Consumption container) {
    static final Codec<Stored> CODEC = Codec.record(Stored::layout);

    private static Stored layout(Fields<Stored> f) {
      BitSet exited = f.field(Codec.BITS, Stored::exited);
      int channels = f.int32(x -> x.channels + 1) - 1;
      int status = f.int32(x -> x.total.status());
      Consumption tasks =
          Consumption.of(
              f.int64(x -> x.total.used().userMicros()),
              f.int64(x -> x.total.used().systemMicros()),
              f.int64(x -> x.total.used().maxRssKib()));
      long culprit = f.hasMore() ? f.int64(x -> x.total.culprit()) : Culprit.NONE;
      int gaps = f.added(Codec.INT, x -> x.total.used().gaps(), tasks.gaps());
      Consumption container = f.added(Consumption.CODEC, Stored::container, Consumption.UNKNOWN);
      StepResult total = new StepResult(status, tasks.withGaps(gaps), 0, culprit);
      return new Stored(exited, channels, total, container);
    }
  }

  private final int nodeRank;
  private final List<Integer> ranks;
  private final Runnable store;
  private final BitSet exited = new BitSet();
  private final BitSet endedChannels = new BitSet(0);
  private int streamedChannels = UNKNOWN;
  private StepResult total = StepResult.ZERO;
  private Consumption container = Consumption.UNKNOWN;
  private boolean empty;

  TaskExits(int nodeRank, List<Integer> ranks, Runnable store) {
    this.nodeRank = nodeRank;
    this.ranks = ranks;
    this.store = store;
  }

  static int streamedChannels(StartRequest request) {
    int count = 0;
    for (StartRequest.Task task : request.tasks()) {
      count += (Streams.isStream(task.output()) ? 1 : 0) + (Streams.isStream(task.error()) ? 1 : 0);
    }
    return count;
  }

  void expectChannels(int count) {
    streamedChannels = count;
    store.run();
  }

  boolean knowsChannels() {
    return streamedChannels != UNKNOWN;
  }

  Stored stored() {
    return new Stored(exited, streamedChannels, total, container);
  }

  void restore(Stored stored) {
    exited.or(stored.exited);
    streamedChannels = stored.channels;
    total = stored.total;
    container = stored.container;
  }

  /** Returns false for a rank that is not here, or that has been reported already. */
  boolean exited(int rank, ExitStatus status, Usage usage, boolean killed) {
    int local = Collections.binarySearch(ranks, rank);
    if (local < 0 || exited.get(local)) {
      return false;
    }
    exited.set(local);
    int severity = Severity.of(status, killed);
    long culprit =
        killed || status.succeeded() ? Culprit.NONE : new Culprit(nodeRank, rank).encode();
    Consumption task = Consumption.of(usage, 0);
    // The peaks of tasks do not add up to that of their container.
    Consumption own =
        Consumption.of(task.userMicros(), task.systemMicros(), task.maxRssKib())
            .withGaps(task.gaps() | Consumption.MEMORY_GAP);
    total =
        new StepResult(
            Math.max(total.status(), severity),
            total.used().plusNodes(own),
            0,
            severity > total.status() ? culprit : total.culprit());
    store.run();
    return true;
  }

  /** Gives this status to the tasks that will never report one. */
  void giveToTheRest(ExitStatus status, boolean killed) {
    for (int i = exited.nextClearBit(0); i < ranks.size(); i = exited.nextClearBit(i + 1)) {
      exited(ranks.get(i), status, Usage.NONE, killed);
    }
  }

  void outputEnded(int rank, Channel channel) {
    int local = Collections.binarySearch(ranks, rank);
    if (local >= 0) {
      endedChannels.set(2 * local + (channel == Channel.STDERR ? 1 : 0));
    }
  }

  void emptied() {
    empty = true;
  }

  boolean anyExited() {
    return !exited.isEmpty();
  }

  OptionalInt lowestExited() {
    return anyExited() ? OptionalInt.of(ranks.get(exited.nextSetBit(0))) : OptionalInt.empty();
  }

  Progress progress() {
    boolean all = exited.nextClearBit(0) >= ranks.size();
    return new Progress(
        all && !ranks.isEmpty(), empty, all && endedChannels.cardinality() >= streamedChannels);
  }

  /** A step whose tasks cannot have run has used nothing, so none of its figures has a gap. */
  StepResult result(long streamedBytes, boolean mayHaveRun) {
    Consumption used = mayHaveRun ? used(Measurement.NONE) : Consumption.ZERO;
    return new StepResult(total.status(), used, streamedBytes, total.culprit());
  }

  /** The best of what the tasks and the container have reported, and of one more measurement. */
  Consumption used(Measurement latest) {
    Consumption whole =
        latest.equals(Measurement.NONE) ? container : container.max(consumption(latest));
    if (ranks.isEmpty()) {
      return whole.withGaps(0);
    }
    Consumption tasks = total.used();
    boolean coverAll = progress().exited() && tasks.cpuMicros() >= whole.cpuMicros();
    return whole.max(coverAll ? tasks : tasks.incomplete());
  }

  void measured(Measurement measurement) {
    container = container.max(consumption(measurement));
    store.run();
  }

  private static Consumption consumption(Measurement measurement) {
    return Consumption.of(measurement.usage(), measurement.jobPeakMemoryBytes());
  }
}
