package dev.muster.core.controller.node;

import dev.muster.api.ClusterConfig;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.PowerRequest;
import dev.muster.api.spi.Supervised;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.supervise.SupervisedCall;
import dev.muster.core.shared.supervise.SupervisedRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Calls one method of the power plugin, once for all the nodes that a turn of the loop switches.
 */
final class PowerCalls {
  private final Machine machine;
  private final long epoch;
  private final String subject;
  private final Switch plugin;
  private final Function<ClusterConfig, Duration> timeout;
  private final List<Pending> batch = new ArrayList<>();

  interface Switch {
    CompletionStage<?> call(PowerRequest request) throws Exception;
  }

  /** One node's part in a call. */
  final class Pending {
    private final Node node;
    private final Runnable made;
    private final Consumer<String> then;
    long deadline = deadlineFromNow();

    private Pending(Node node, Runnable made, Consumer<String> then) {
      this.node = node;
      this.made = made;
      this.then = then;
    }

    private boolean isWanted() {
      return node.powerCall == this;
    }
  }

  private record Request(List<NodeSpec> nodes, long epoch, Supervised supervision)
      implements SupervisedRequest, PowerRequest {}

  PowerCalls(
      Machine machine,
      long epoch,
      String verb,
      Switch plugin,
      Function<ClusterConfig, Duration> timeout) {
    this.machine = machine;
    this.epoch = epoch;
    this.subject = "the call to " + verb + " it ";
    this.plugin = plugin;
    this.timeout = timeout;
  }

  /** The call waits for the store, and {@code made} runs with it. {@code then} gets any failure. */
  void add(Node node, Runnable made, Consumer<String> then) {
    if (batch.isEmpty()) {
      machine.loop().defer(this::callWhenStored);
    }
    node.powerCall = new Pending(node, made, then);
    batch.add(node.powerCall);
  }

  private long deadlineFromNow() {
    ClusterConfig config = machine.config();
    return machine.now() + timeout.apply(config).plus(SupervisedCall.timeToKill(config)).toNanos();
  }

  private void callWhenStored() {
    List<Pending> due = List.copyOf(batch);
    batch.clear();
    machine.whenStored(() -> call(due.stream().filter(Pending::isWanted).toList()));
  }

  private void call(List<Pending> members) {
    if (members.isEmpty()) {
      return;
    }
    List<NodeSpec> nodes = members.stream().map(member -> member.node.spec).toList();
    for (Pending member : members) {
      member.deadline = deadlineFromNow();
      member.made.run();
    }
    SupervisedCall.<@Nullable Object>start(
        machine,
        timeout.apply(machine.config()),
        false,
        supervision -> plugin.call(new Request(nodes, epoch, supervision)),
        new Watch(members, subject));
  }

  private record Watch(List<Pending> members, String subject)
      implements SupervisedCall.Observer<@Nullable Object> {
    @Override
    public void captured(String failure, String evidence) {
      members.forEach(member -> member.node.keepEvidence(null, subject + failure, evidence));
    }

    @Override
    public void ended(@Nullable Object value, String failure) {
      for (Pending member : members) {
        if (member.isWanted()) {
          member.then.accept(failure.isEmpty() ? "" : subject + failure);
        }
      }
    }
  }
}
