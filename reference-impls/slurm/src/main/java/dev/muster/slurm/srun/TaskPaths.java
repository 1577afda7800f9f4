package dev.muster.slurm.srun;

import dev.muster.api.OsText;
import dev.muster.api.Program;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.TaskDraft;
import dev.muster.slurm.task.Attributes;
import dev.muster.slurm.task.Variables;
import java.util.Arrays;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sets the variables that lead a job's processes to their service. It touches no file. */
final class TaskPaths {
  private static final Pattern ANY_BIN = Pattern.compile("/[^:]*?muster-job-\\d+-\\d+/bin");
  private static final Pattern ANY_FALLBACK = Pattern.compile("/[^:]*?muster-fallback-\\d+/bin");
  private static final Pattern LOGIN_BASH =
      Pattern.compile("#![^\\n]*\\bbash\\h(?:[^\\n]*\\h)?(?:-[a-zA-Z]*l|--login)");

  private final String directory;
  private final String door;
  private final String fallback;

  /** The steps of a job mostly come with one {@code PATH}. */
  private volatile @Nullable Rewritten last;

  private record Rewritten(String given, String own) {}

  /**
   * Those of one job on this node.
   *
   * @param directory the job's own, which need not exist yet
   * @param fallback the directory of the commands that ask for that
   */
  TaskPaths(String directory, String door, String fallback) {
    this.directory = directory;
    this.door = door;
    this.fallback = fallback;
  }

  /** Puts the job's {@code srun} on a task's {@code PATH}, in place of any other's. */
  void addTo(TaskDraft task) {
    StepSpec spec = task.step().spec();
    Map<String, String> environment = task.environment();
    String given = variable(task, "PATH");
    if (given == null) {
      set(environment, inFrontOf(Variables.DEFAULT_PATH));
    } else if (spec.attributes().containsKey(Attributes.FROM_SRUN)
        && !spec.attributes().containsKey(Attributes.FROM_OUTSIDE)) {
      // The caller has chosen where srun stands in its PATH, if anywhere.
      set(environment, rewritten(given));
    } else {
      set(environment, inFrontOf(withoutJobs(given)));
    }
    if (task.step().id().isBatch() && isLoginBash(spec.program())) {
      environment.compute("MUSTER_BASH_ENV", (name, old) -> variable(task, "BASH_ENV"));
      environment.put("BASH_ENV", fallback + "/" + DirectoryWatch.LOGIN_FILE);
    }
  }

  void addTo(Map<String, String> environment) {
    set(environment, inFrontOf(environment.getOrDefault("PATH", Variables.DEFAULT_PATH)));
  }

  private void set(Map<String, String> environment, String path) {
    environment.put(Desk.VARIABLE, directory);
    environment.put(Door.VARIABLE, door);
    environment.put("PATH", path);
  }

  private String inFrontOf(String path) {
    return directory + "/bin:" + fallback + "/bin:" + path;
  }

  private String rewritten(String given) {
    Rewritten known = last;
    if (known == null || !known.given.equals(given)) {
      known = new Rewritten(given, entries(given).map(this::own).collect(Collectors.joining(":")));
      last = known;
    }
    return known.own;
  }

  private String own(String entry) {
    if (matches(ANY_BIN, entry)) {
      return directory + "/bin";
    }
    return matches(ANY_FALLBACK, entry) ? fallback + "/bin" : entry;
  }

  /** Otherwise the {@code PATH} of a job that submits its successor would grow each time. */
  private static String withoutJobs(String path) {
    if (!path.contains("/muster-")) {
      return path;
    }
    return entries(path)
        .filter(entry -> !matches(ANY_BIN, entry) && !matches(ANY_FALLBACK, entry))
        .collect(Collectors.joining(":"));
  }

  private static Stream<String> entries(String path) {
    return Stream.of(path.split(":", -1));
  }

  private static boolean matches(Pattern pattern, String entry) {
    return entry.contains("/muster-") && pattern.matcher(entry).matches();
  }

  private static @Nullable String variable(TaskDraft task, String name) {
    String own = task.environment().get(name);
    return own == null && task.step().spec().inheritsEnvironment() ? System.getenv(name) : own;
  }

  private static boolean isLoginBash(Program program) {
    byte[] script = program.bytes();
    String start = OsText.decode(Arrays.copyOf(script, Math.min(script.length, 256)));
    return start.contains("bash") && LOGIN_BASH.matcher(start).lookingAt();
  }
}
