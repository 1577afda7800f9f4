package dev.muster.core.agent.work;

import com.google.common.math.LongMath;
import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Usage;
import dev.muster.core.shared.protocol.Culprit;
import dev.muster.core.shared.protocol.Severity;
import dev.muster.core.shared.stream.Streams;
import dev.muster.core.shared.tree.Tally;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import dev.muster.spi.proctrack.StartRequest;
import java.math.RoundingMode;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Keeps count of what one step's tasks on this node have yet to report, and adds up the rest. */
final class TaskExits {
  private static final int UNKNOWN = -1;

  private final int nodeRank;
  private final List<Integer> ranks;
  private final BitSet exited = new BitSet();
  private final BitSet endedChannels = new BitSet(0);
  private int streamedChannels = UNKNOWN;
  private int severity = Severity.UNKNOWN;
  private long culprit = Culprit.NONE;
  private long userMicros;
  private long systemMicros;
  private long maxRssKib;

  TaskExits(int nodeRank, List<Integer> ranks) {
    this.nodeRank = nodeRank;
    this.ranks = ranks;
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
  }

  boolean knowsChannels() {
    return streamedChannels != UNKNOWN;
  }

  /** The end of output is not stored: a later agent hears it again, after the output. */
  void write(WireWriter out) {
    out.putBytes(exited.toByteArray()).putInt(streamedChannels + 1).putInt(severity);
    out.putLong(userMicros).putLong(systemMicros).putLong(maxRssKib).putLong(culprit);
  }

  void read(WireReader in) {
    exited.or(BitSet.valueOf(in.getBytes()));
    streamedChannels = in.getInt() - 1;
    severity = in.getInt();
    userMicros = in.getLong();
    systemMicros = in.getLong();
    maxRssKib = in.getLong();
    culprit = in.hasMore() ? in.getLong() : Culprit.NONE;
  }

  /** Returns false for a rank that is not here, or that has been reported already. */
  boolean exited(int rank, ExitStatus status, Usage usage, boolean killed) {
    int local = Collections.binarySearch(ranks, rank);
    if (local < 0 || exited.get(local)) {
      return false;
    }
    exited.set(local);
    int own = Severity.of(status, killed);
    if (own > severity) {
      severity = own;
      culprit = killed || status.succeeded() ? Culprit.NONE : new Culprit(nodeRank, rank).encode();
    }
    userMicros += TimeUnit.MICROSECONDS.convert(usage.userCpu());
    systemMicros += TimeUnit.MICROSECONDS.convert(usage.systemCpu());
    maxRssKib =
        Math.max(maxRssKib, LongMath.divide(usage.maxResidentBytes(), 1024, RoundingMode.CEILING));
    return true;
  }

  /** Gives this status to the tasks that will never report one. */
  void writeOff(ExitStatus status, boolean killed) {
    ranks.forEach(rank -> exited(rank, status, Usage.NONE, killed));
  }

  void outputEnded(int rank, Channel channel) {
    int local = Collections.binarySearch(ranks, rank);
    if (local >= 0) {
      endedChannels.set(2 * local + (channel == Channel.STDERR ? 1 : 0));
    }
  }

  boolean anyExited() {
    return !exited.isEmpty();
  }

  boolean allExited() {
    return exited.nextClearBit(0) >= ranks.size();
  }

  boolean allOutputEnded() {
    return endedChannels.cardinality() >= streamedChannels;
  }

  Tally tally(long streamedBytes) {
    return new Tally(severity, userMicros, systemMicros, maxRssKib, streamedBytes, culprit);
  }
}
