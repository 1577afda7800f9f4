package dev.muster.local.hook;

import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.api.spi.HookActivity;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.local.launch.Launch;
import dev.muster.local.launch.Launcher;
import dev.muster.local.launch.Transcript;
import dev.muster.local.threads.Deadline;
import dev.muster.spi.proctrack.Container;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** One script in its container, from its start until nothing of it is left. */
final class ScriptRun implements HookActivity {
  /** Only a process that escaped the container can keep the pipes open for this long. */
  private static final Duration LAST_WORDS = Duration.ofSeconds(1);

  private final Launcher launcher;
  private final Path script;
  private final AtomicBoolean hookKilled;
  private final Transcript transcript = new Transcript(2);
  private volatile @Nullable Container container;

  ScriptRun(Launcher launcher, Path script, AtomicBoolean hookKilled) {
    this.launcher = launcher;
    this.script = script;
    this.hookKilled = hookKilled;
  }

  /** Completes on a thread that may block. */
  CompletionStage<Void> run(Map<String, String> environment) {
    if (hookKilled.get()) {
      throw new HookFailure(script + " was not started, because the hook was killed");
    }
    Launch launch =
        new Launch(
            "hook",
            Program.command(script.toAbsolutePath().toString(), List.of()),
            Optional.empty(),
            false,
            List.of(
                new Launch.Task(
                    0, environment, Redirect.discard(), Redirect.stream(), Redirect.stream())));
    return launcher.start(launch, transcript).thenCompose(this::supervise);
  }

  private CompletionStage<Void> supervise(Container started) {
    container = started;
    if (hookKilled.get()) {
      kill();
    }
    return transcript
        .exit()
        .thenCompose(status -> launcher.empty(started))
        .thenRunAsync(() -> conclude(started), launcher.workers());
  }

  private void conclude(Container empty) {
    boolean failed = !transcript.exit().join().succeeded();
    if (failed) {
      Deadline.after(LAST_WORDS).awaitDone(transcript.outputEnd());
    }
    empty.destroy();
    if (failed) {
      throw new HookFailure(script + " " + transcript.outcome());
    }
  }

  @Override
  public String name() {
    return script.toString();
  }

  @Override
  public List<ProcessInfo> inspect() {
    Container started = container;
    return started == null ? List.of() : started.inspect().toCompletableFuture().join();
  }

  @Override
  public void kill() {
    hookKilled.set(true);
    Container started = container;
    if (started != null) {
      started.signal(Signal.KILL);
    }
  }
}
