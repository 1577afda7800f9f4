package dev.muster.cli.client;

import dev.muster.api.HostList;
import dev.muster.api.NodeInfo;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.site.NodeChanges;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Sets nodes on their way out of the cluster, without waiting for their jobs. */
public final class Retirement {
  public static final Duration UNTIL_JOBS_END = Duration.ofDays(3650);

  /** A refusal comes at once, but may be delivered just after the answer to a later request. */
  private static final long REFUSAL_MILLIS = 200;

  private Retirement() {}

  public static void begin(Connection controller, HostList nodes, Duration grace)
      throws InterruptedException {
    // The request is answered only when all are gone, but the query behind it is answered as soon
    // as
    // the request is stored.
    List<NodeInfo> left =
        controller.changeOnce(
            scheduler -> {
              CompletableFuture<Void> gone = scheduler.retire(nodes.toString(), grace);
              return NodeChanges.listNodes(scheduler)
                  .thenCompose(
                      all ->
                          gone.completeOnTimeout(null, REFUSAL_MILLIS, TimeUnit.MILLISECONDS)
                              .thenApply(done -> all));
            });
    Set<String> asked = new HashSet<>(nodes);
    List<String> busy = left.stream().map(NodeInfo::name).filter(asked::contains).toList();
    if (!busy.isEmpty()) {
      Terminal.note(
          "draining " + HostList.of(busy) + ", to be removed when the jobs there have ended");
    }
  }
}
