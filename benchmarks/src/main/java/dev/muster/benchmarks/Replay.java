package dev.muster.benchmarks;

import java.util.List;
import java.util.stream.Stream;

/** What one party received and sent in a recorded run. */
final class Replay {
  final int[] senders;
  final byte[][] frames;
  final long bytesIn;
  final long bytesOut;

  Replay(List<Cluster.Message> run, int party) {
    List<Cluster.Message> in = run.stream().filter(message -> message.to() == party).toList();
    senders = in.stream().mapToInt(Cluster.Message::from).toArray();
    frames = in.stream().map(message -> message.frame().clone()).toArray(byte[][]::new);
    bytesIn = bytes(in.stream());
    bytesOut = bytes(run.stream().filter(message -> message.from() == party));
  }

  private static long bytes(Stream<Cluster.Message> messages) {
    return messages.mapToLong(message -> message.frame().length).sum();
  }
}
