package dev.muster.local;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.Power;
import dev.muster.api.spi.PowerRequest;
import dev.muster.local.hook.Script;
import dev.muster.process.launch.Launcher;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;

/**
 * Switches nodes with two programs, as Slurm's {@code SuspendProgram} and {@code ResumeProgram} do.
 * Each gets one argument, a host list such as {@code node[1-4]}, and runs as the script of a {@link
 * ScriptHook} does. A program that fails has failed for all of those nodes.
 */
public final class ScriptPower implements Power {
  private final Launcher launcher;
  private final Path suspend;
  private final Path resume;
  private final Function<PowerRequest, Map<String, String>> environment;

  private ScriptPower(
      Launcher launcher,
      Path suspend,
      Path resume,
      Function<PowerRequest, Map<String, String>> environment) {
    this.launcher = launcher;
    this.suspend = suspend;
    this.resume = resume;
    this.environment = requireNonNull(environment);
  }

  /**
   * A plugin whose programs run in this tracker's containers.
   *
   * @param environment gives all the variables for one run
   */
  public static ScriptPower of(
      LocalTracker tracker,
      String suspendProgram,
      String resumeProgram,
      Function<PowerRequest, Map<String, String>> environment) {
    return new ScriptPower(
        tracker.launcher(), Path.of(suspendProgram), Path.of(resumeProgram), environment);
  }

  @Override
  public CompletionStage<?> suspend(PowerRequest request) {
    return run(suspend, request);
  }

  @Override
  public CompletionStage<?> resume(PowerRequest request) {
    return run(resume, request);
  }

  private CompletionStage<?> run(Path program, PowerRequest request) {
    return new Script(program, List.of(request.nodeNames().toString()), environment.apply(request))
        .run(launcher, request);
  }
}
