package dev.muster.local.hook;

import dev.muster.api.spi.HookRequest;
import dev.muster.process.launch.Launcher;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** One run of a hook: its scripts in turn, until one fails. No thread waits while a script runs. */
public final class ScriptSequence {
  private final Launcher launcher;
  private final HookRequest request;
  private final Map<String, String> environment;
  private final List<String> arguments;
  private final Iterator<String> globs;
  private final Deque<Path> matches = new ArrayDeque<>();
  private final AtomicBoolean killed = new AtomicBoolean();
  private final CompletableFuture<Void> done = new CompletableFuture<>();

  public ScriptSequence(
      Launcher launcher,
      HookRequest request,
      Map<String, String> environment,
      List<String> globs,
      List<String> arguments) {
    this.launcher = launcher;
    this.request = request;
    this.environment = Map.copyOf(environment);
    this.arguments = List.copyOf(arguments);
    this.globs = globs.iterator();
  }

  /** Starts the first script, and completes after the last. */
  public CompletionStage<Void> start() {
    next();
    return done;
  }

  private void next() {
    try {
      if (matches.isEmpty() && globs.hasNext()) {
        matches.addAll(Glob.expand(globs.next()));
      }
      if (matches.isEmpty()) {
        done.complete(null);
        return;
      }
      Script script = new Script(matches.remove(), arguments, environment);
      new ScriptRun(launcher, script, killed)
          .run(request)
          .whenComplete((result, failure) -> afterScript(failure));
    } catch (RuntimeException e) {
      done.completeExceptionally(e);
    }
  }

  private void afterScript(@Nullable Throwable failure) {
    if (failure == null) {
      next();
    } else {
      Throwable cause = failure instanceof CompletionException ? failure.getCause() : null;
      done.completeExceptionally(cause == null ? failure : cause);
    }
  }
}
