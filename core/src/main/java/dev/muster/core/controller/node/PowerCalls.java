package dev.muster.core.controller.node;

import dev.muster.api.ClusterConfig;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Power;
import dev.muster.api.spi.PowerRequest;
import dev.muster.api.spi.Supervised;
import dev.muster.core.controller.history.History;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.supervise.SupervisedCall;
import dev.muster.core.shared.supervise.SupervisedRequest;
import dev.muster.core.shared.view.EvidenceRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Calls the power plugin, once for all the nodes that one turn of the loop switches the same way.
 */
final class PowerCalls {
  private final Machine machine;
  private final long epoch;
  private final Batcher suspends;
  private final Batcher resumes;

  private interface Switch {
    CompletionStage<?> call(PowerRequest request) throws Exception;
  }

  /** One node's part in a call. Cancelling it means that the result no longer matters. */
  final class Pending {
    private final Node node;
    private final Consumer<String> then;
    private final Runnable made;
    private long deadline;
    private boolean cancelled;

    private Pending(Node node, Runnable made, Consumer<String> then) {
      this.node = node;
      this.made = made;
      this.then = then;
    }

    private void countFromNow(Duration timeout) {
      deadline =
          machine.now() + timeout.plus(SupervisedCall.timeToKill(machine.config())).toNanos();
    }

    long deadline() {
      return deadline;
    }

    void cancel() {
      cancelled = true;
    }
  }

  private record Request(List<NodeSpec> nodes, long epoch, Supervised supervision)
      implements SupervisedRequest, PowerRequest {}

  PowerCalls(Machine machine, Power plugin, long epoch) {
    this.epoch = epoch;
    this.machine = machine;
    this.suspends = new Batcher("suspend", plugin::suspend, ClusterConfig::suspendTimeout);
    this.resumes = new Batcher("resume", plugin::resume, ClusterConfig::resumeTimeout);
  }

  /**
   * {@code made} runs with the call, which waits for the store. {@code then} gets the failure, or
   * an empty string.
   */
  Pending suspend(Node node, Runnable made, Consumer<String> then) {
    return suspends.add(node, made, then);
  }

  Pending resume(Node node, Consumer<String> then) {
    return resumes.add(node, () -> {}, then);
  }

  private final class Batcher {
    private final String verb;
    private final Switch plugin;
    private final Function<ClusterConfig, Duration> timeout;
    private final List<Pending> batch = new ArrayList<>();

    Batcher(String verb, Switch plugin, Function<ClusterConfig, Duration> timeout) {
      this.verb = verb;
      this.plugin = plugin;
      this.timeout = timeout;
    }

    Pending add(Node node, Runnable made, Consumer<String> then) {
      if (batch.isEmpty()) {
        machine.loop().defer(this::callWhenStored);
      }
      Pending pending = new Pending(node, made, then);
      pending.countFromNow(timeout.apply(machine.config()));
      batch.add(pending);
      return pending;
    }

    private void callWhenStored() {
      List<Pending> due = List.copyOf(batch);
      batch.clear();
      machine.whenStored(() -> call(due));
    }

    private void call(List<Pending> due) {
      List<Pending> members = due.stream().filter(pending -> !pending.cancelled).toList();
      List<NodeSpec> nodes = members.stream().map(pending -> pending.node.spec).toList();
      for (Pending member : members) {
        member.countFromNow(timeout.apply(machine.config()));
        member.made.run();
      }
      if (!members.isEmpty()) {
        SupervisedCall.<@Nullable Object>start(
            machine,
            timeout.apply(machine.config()),
            false,
            supervision -> plugin.call(new Request(nodes, epoch, supervision)),
            new Watch(members, "the call to " + verb + " it "));
      }
    }
  }

  private final class Watch implements SupervisedCall.Observer<@Nullable Object> {
    private final List<Pending> members;
    private final String subject;

    Watch(List<Pending> members, String subject) {
      this.members = members;
      this.subject = subject;
    }

    @Override
    public void captured(String failure, String evidence) {
      for (Pending member : members) {
        History history = member.node.history;
        String text = History.withRecentEvents(evidence, List.of(history));
        history.add(
            new EvidenceRecord(
                machine.loop().wall(),
                member.node.name(),
                Optional.empty(),
                subject + failure,
                text,
                false));
      }
    }

    @Override
    public void ended(@Nullable Object value, String failure) {
      for (Pending member : members) {
        if (!member.cancelled) {
          member.then.accept(failure.isEmpty() ? "" : subject + failure);
        }
      }
    }
  }
}
