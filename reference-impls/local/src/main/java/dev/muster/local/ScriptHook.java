package dev.muster.local;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookRequest;
import dev.muster.local.hook.ScriptSequence;
import dev.muster.process.launch.Launcher;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;

/**
 * A hook that runs executable files, one at a time, each in a container of its own.
 *
 * <p>Paths run in the order given. Globs are expanded at every run, and the matches of one run in
 * reverse alphabetical order, as in Slurm; a glob that matches nothing is a failure. The first
 * failure skips the rest, and its message names the script, its status and its last output.
 *
 * <p>A script's standard input is empty, and it has only the variables that it is given. Whatever
 * it leaves running when it exits is killed. Before a reboot for features, its last argument is
 * those features, joined by commas.
 */
public final class ScriptHook implements Hook {
  private final Launcher launcher;
  private final List<String> pathsOrGlobs;
  private final List<String> arguments;
  private final Function<HookRequest, Map<String, String>> environment;

  private ScriptHook(
      Launcher launcher,
      List<String> pathsOrGlobs,
      List<String> arguments,
      Function<HookRequest, Map<String, String>> environment) {
    this.launcher = launcher;
    this.pathsOrGlobs = List.copyOf(pathsOrGlobs);
    this.arguments = List.copyOf(arguments);
    this.environment = requireNonNull(environment);
  }

  /**
   * A hook whose scripts run in this tracker's containers.
   *
   * @param pathsOrGlobs absolute, or relative to this JVM's working directory. {@code *}, {@code ?}
   *     and {@code [...]} work as in a shell.
   * @param environment gives all the variables for the scripts of one run
   */
  public static ScriptHook of(
      LocalTracker tracker,
      List<String> pathsOrGlobs,
      Function<HookRequest, Map<String, String>> environment) {
    return new ScriptHook(tracker.launcher(), pathsOrGlobs, List.of(), environment);
  }

  /** This hook, with these arguments for each of its scripts. */
  public ScriptHook withArguments(List<String> arguments) {
    return new ScriptHook(launcher, pathsOrGlobs, arguments, environment);
  }

  @Override
  public CompletionStage<?> run(HookRequest request) {
    List<String> all = new ArrayList<>(arguments);
    if (!request.features().isEmpty()) {
      all.add(String.join(",", request.features()));
    }
    return new ScriptSequence(launcher, request, environment.apply(request), pathsOrGlobs, all)
        .start();
  }
}
