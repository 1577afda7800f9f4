package dev.muster.benchmarks;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.core.shared.loop.Timers;
import dev.muster.core.shared.tree.Links;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.tree.Relay;
import java.util.Arrays;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Setup;

/**
 * One new relay merges its own report and those of its 16 children into one. Figures are per
 * report.
 */
@SuppressWarnings("NullAway.Init") // JMH calls the setup method first.
public class RelayMerge extends Measured {
  static final int CHILDREN = 16;

  private final Workload work = new Workload(CHILDREN * (CHILDREN + 1), false, CHILDREN);
  private final Timers timers = Cluster.stoppedTimers();
  private Position position;
  private Replay reports;
  private byte[] merged;

  @Setup
  public void setUp() {
    Cluster cluster = new Cluster(work);
    cluster.fanout();
    position = cluster.position(0);
    List<Cluster.Message> run = cluster.record(cluster::completion);
    reports = new Replay(run.stream().filter(m -> m.from() != Links.CONTROLLER).toList(), 0);
    merged = run.stream().filter(m -> m.from() == 0).findFirst().orElseThrow().frame();
  }

  @Benchmark
  @OperationsPerInvocation(CHILDREN + 1)
  public void merge() {
    Sink sink = new Sink();
    Relay relay = begin(sink);
    feed(relay, 0, CHILDREN);
    relay.close();
    checkState(Arrays.equals(sink.last, merged), "The merged report is wrong");
  }

  Relay begin(Sink sink) {
    Relay relay = new Relay(0, Workload.EPOCH, sink, timers, work.settings, (at, body) -> true);
    relay.report(Workload.KEY, position, work.result(0), sink::onCallback);
    return relay;
  }

  void feed(Relay relay, int fromChild, int toChild) {
    for (int child = fromChild; child < toChild; child++) {
      relay.onFrame(reports.senders[child], reports.frames[child]);
    }
  }
}
