package dev.muster.slurm.conf;

import dev.muster.api.ClusterConfig;
import dev.muster.api.PrivateData;
import dev.muster.slurm.text.Units;
import java.util.List;
import java.util.stream.Stream;

/** The values of the key {@code PrivateData}. */
final class PrivateDataValues {
  private PrivateDataValues() {}

  static PrivateData[] read(String value) {
    return Units.list(value).stream().flatMap(PrivateDataValues::kinds).toArray(PrivateData[]::new);
  }

  static List<String> show(ClusterConfig config) {
    return config.privateData().stream().map(kind -> Units.plain(kind.name())).toList();
  }

  private static Stream<PrivateData> kinds(String name) {
    return switch (Units.plain(name)) {
      case "events" -> Stream.of(PrivateData.EVENTS);
      case "jobs" -> Stream.of(PrivateData.JOBS);
      // All that the controller tells of a partition's state is the state of its nodes.
      case "nodes", "partitions" -> Stream.of(PrivateData.NODES);
      case "reservations" -> Stream.of(PrivateData.RESERVATIONS);
      // Fair shares are the only listing of accounts and users.
      case "usage", "accounts", "users" -> Stream.of(PrivateData.USAGE);
      // Old files use "cloud" to show powered-down nodes, which are always shown here.
      case "none", "cloud" -> Stream.empty();
      default ->
          throw Units.expected(
              name, "accounts, events, jobs, nodes, partitions, reservations, usage or users");
    };
  }
}
