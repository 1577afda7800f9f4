package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedStage;

import dev.muster.api.Signal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Plugins;
import dev.muster.spi.proctrack.Container;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The containers of an agent's steps, from the call that starts one until it is destroyed. They are
 * listed apart from the steps, so that after a fault each is either adopted or killed.
 */
public final class Containers {
  private final Map<Long, Claim> byStep = new LinkedHashMap<>();

  /** The future is empty if the call gave no container. */
  private record Claim(Machine owner, CompletableFuture<Optional<Container>> container) {}

  /** Notes the container that a tracker's call will start. Asked on the loop. */
  Plugins.Work<Container> starting(Machine machine, long step, Plugins.Work<Container> start) {
    return () -> {
      CompletableFuture<Optional<Container>> noted = new CompletableFuture<>();
      synchronized (this) {
        if (machine.loop().isBroken()) {
          return new CompletableFuture<>(); // The next machine may have looked for it already.
        }
        byStep.put(step, new Claim(machine, noted));
      }
      try {
        return requireNonNull(start.start(), "the plugin returned null")
            .whenComplete((started, failure) -> noted.complete(Optional.ofNullable(started)));
      } catch (Throwable failure) {
        noted.complete(Optional.empty());
        throw failure;
      }
    };
  }

  /**
   * As {@link #starting}, for a call that recovers one. It waits for the broken machine's own call,
   * and kills a container of that machine's which the tracker cannot recover.
   */
  synchronized Plugins.Work<Optional<Container>> recovering(
      Machine machine, long step, Plugins.Work<Optional<Container>> recover) {
    Claim earlier = byStep.get(step);
    CompletableFuture<Optional<Container>> known =
        earlier == null ? CompletableFuture.completedFuture(Optional.empty()) : earlier.container;
    byStep.put(step, new Claim(machine, known));
    Executor plugins = machine.plugins()::run;
    Function<Optional<Container>, CompletionStage<Optional<Container>>> adoptOrKill =
        old -> {
          if (machine.loop().isBroken()) {
            return new CompletableFuture<>(); // It would take the tasks from the next machine.
          }
          CompletionStage<Optional<Container>> call = Plugins.<Optional<Container>>stageOf(recover);
          return call.handle(
                  (found, failure) ->
                      found != null && found.isPresent() ? adopt(step, found) : kill(old, plugins))
              .thenCompose(settled -> settled)
              .thenCompose(settled -> call);
        };
    return () ->
        known.isDone()
            ? known.thenCompose(adoptOrKill)
            : known.thenComposeAsync(adoptOrKill, plugins);
  }

  /** Destroys an empty container, which no later machine is then to kill. */
  CompletionStage<Void> destroy(long step, Container empty) {
    forget(step);
    return empty.destroy();
  }

  /** The step has no container any more. */
  synchronized void forget(long step) {
    byStep.remove(step);
  }

  /** Kills and destroys the containers that this machine has neither started nor recovered. */
  public synchronized CompletionStage<@Nullable Void> killUnclaimed(Machine machine) {
    Executor plugins = machine.plugins()::run;
    List<CompletableFuture<?>> kills = new ArrayList<>();
    for (Claim claim : byStep.values()) {
      if (claim.owner != machine) {
        kills.add(claim.container.thenCompose(container -> kill(container, plugins)));
      }
    }
    byStep.values().removeIf(claim -> claim.owner != machine);
    return CompletableFuture.allOf(kills.toArray(CompletableFuture<?>[]::new));
  }

  private synchronized CompletionStage<@Nullable Void> adopt(long step, Optional<Container> found) {
    byStep.computeIfPresent(
        step, (key, claim) -> new Claim(claim.owner, CompletableFuture.completedFuture(found)));
    return completedStage(null);
  }

  private static CompletionStage<@Nullable Void> kill(Optional<Container> left, Executor plugins) {
    return left.isEmpty() ? completedStage(null) : kill(left.get(), plugins);
  }

  /** Kills what is in a container, and destroys it once it is empty. */
  static CompletionStage<@Nullable Void> kill(Container container, Executor plugins) {
    return completedStage(Signal.KILL)
        .thenComposeAsync(container::signal, plugins)
        .thenComposeAsync(killed -> container.awaitEmpty(), plugins)
        .thenComposeAsync(empty -> container.destroy(), plugins);
  }
}
