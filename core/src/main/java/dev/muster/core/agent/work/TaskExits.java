package dev.muster.core.agent.work;

import com.google.common.math.LongMath;
import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Usage;
import dev.muster.core.shared.protocol.Culprit;
import dev.muster.core.shared.protocol.Severity;
import dev.muster.core.shared.stream.Streams;
import dev.muster.core.shared.tree.StepResult;
import dev.muster.core.shared.wire.Codec;
import dev.muster.spi.proctrack.StartRequest;
import java.math.RoundingMode;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;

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
  record Stored(BitSet exited, int channels, StepResult total) {
    static final Codec<Stored> CODEC =
        Codec.record(
            f ->
                new Stored(
                    f.field(Codec.BITS, Stored::exited),
                    f.int32(x -> x.channels + 1) - 1,
                    new StepResult(
                        f.int32(x -> x.total.status()),
                        f.int64(x -> x.total.userMicros()),
                        f.int64(x -> x.total.systemMicros()),
                        f.int64(x -> x.total.maxRssKib()),
                        0,
                        f.hasMore() ? f.int64(x -> x.total.culprit()) : Culprit.NONE)));
  }

  private final int nodeRank;
  private final List<Integer> ranks;
  private final Runnable store;
  private final BitSet exited = new BitSet();
  private final BitSet endedChannels = new BitSet(0);
  private int streamedChannels = UNKNOWN;
  private StepResult total = StepResult.ZERO;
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
    return new Stored(exited, streamedChannels, total);
  }

  void restore(Stored stored) {
    exited.or(stored.exited);
    streamedChannels = stored.channels;
    total = stored.total;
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
    long rssKib = LongMath.divide(usage.maxResidentBytes(), 1024, RoundingMode.CEILING);
    total =
        new StepResult(
            Math.max(total.status(), severity),
            total.userMicros() + TimeUnit.MICROSECONDS.convert(usage.userCpu()),
            total.systemMicros() + TimeUnit.MICROSECONDS.convert(usage.systemCpu()),
            Math.max(total.maxRssKib(), rssKib),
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

  Progress progress() {
    boolean all = exited.nextClearBit(0) >= ranks.size();
    return new Progress(
        all && !ranks.isEmpty(), empty, all && endedChannels.cardinality() >= streamedChannels);
  }

  StepResult result(long streamedBytes) {
    return new StepResult(
        total.status(),
        total.userMicros(),
        total.systemMicros(),
        total.maxRssKib(),
        streamedBytes,
        total.culprit());
  }
}
