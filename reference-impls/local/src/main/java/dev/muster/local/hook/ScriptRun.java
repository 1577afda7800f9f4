package dev.muster.local.hook;

import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.api.spi.HookActivity;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.Supervised;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.Launcher;
import dev.muster.process.launch.OutputCapture;
import dev.muster.process.threads.Deadline;
import dev.muster.spi.proctrack.Container;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** One script in its container, from its start until nothing of it is left. */
final class ScriptRun implements HookActivity {
  /** Only a process that escaped the container can keep the pipes open for this long. */
  private static final Duration LAST_OUTPUT_TIMEOUT = Duration.ofSeconds(1);

  private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(10);
  private static final int MAX_ANSWER_MB = 1;

  private final Launcher launcher;
  private final Script script;
  private final AtomicBoolean hookKilled;
  private final OutputCapture capture = new OutputCapture(2);
  private volatile boolean asked;
  private volatile @Nullable Container container;

  ScriptRun(Launcher launcher, Script script, AtomicBoolean hookKilled) {
    this.launcher = launcher;
    this.script = script;
    this.hookKilled = hookKilled;
  }

  /** As {@link #run}, and gives the standard output. */
  CompletionStage<String> ask(Supervised call) {
    asked = true;
    capture.keepAnswer(MAX_ANSWER_MB << 20);
    return run(call)
        .thenApply(
            done ->
                capture
                    .answer()
                    .orElseThrow(
                        () ->
                            new HookFailure(
                                name()
                                    + " printed more than the limit of "
                                    + MAX_ANSWER_MB
                                    + " MiB")));
  }

  /** Completes on a thread that may block. */
  CompletionStage<Void> run(Supervised call) {
    call.report(this);
    if (hookKilled.get()) {
      throw new HookFailure(name() + " was not started, because the hook was killed");
    }
    Launch launch =
        new Launch(
            "hook",
            Program.command(script.file().toAbsolutePath().toString(), script.arguments()),
            Optional.empty(),
            false,
            List.of(
                new Launch.Task(
                    0,
                    script.environment(),
                    Redirect.discard(),
                    Redirect.stream(),
                    Redirect.stream())));
    return launcher.start(launch, capture).thenCompose(this::supervise);
  }

  private CompletionStage<Void> supervise(Container started) {
    container = started;
    if (hookKilled.get()) {
      kill();
    }
    return capture
        .exit()
        .thenCompose(status -> launcher.empty(started))
        .thenRunAsync(() -> conclude(started), launcher.workers());
  }

  private void conclude(Container empty) {
    boolean failed = !capture.exit().join().succeeded();
    boolean cutShort =
        (failed || asked)
            && !Deadline.after(failed ? LAST_OUTPUT_TIMEOUT : ANSWER_TIMEOUT)
                .awaitDone(capture.outputEnd());
    empty.destroy();
    if (failed) {
      throw new HookFailure(name() + " " + capture.outcome());
    }
    if (cutShort) {
      throw new HookFailure(name() + " ended, but a process that escaped holds its output open");
    }
  }

  @Override
  public String name() {
    return script.file().toString();
  }

  @Override
  public List<ProcessInfo> inspect() {
    Container started = container;
    return started == null ? List.of() : started.inspect().toCompletableFuture().join();
  }

  @Override
  public String lastOutput() {
    return capture.lastOutput();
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
