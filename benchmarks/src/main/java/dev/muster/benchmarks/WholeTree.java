package dev.muster.benchmarks;

import org.openjdk.jmh.annotations.Benchmark;

/** The work of the controller and of every node together. */
@SuppressWarnings("NullAway.Init") // JMH calls the setup method first.
public class WholeTree extends HotPaths {
  private Cluster cluster;

  @Override
  void prepare(Workload work) {
    cluster = new Cluster(work);
    cluster.fanout();
  }

  @Benchmark
  @Override
  public long fanout() {
    return cluster.fanout();
  }

  @Benchmark
  @Override
  public long completion() {
    return cluster.completion();
  }
}
