package dev.muster.slurm.srun;

import dev.muster.api.JobId;
import dev.muster.api.OsText;
import dev.muster.api.Program;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.TaskDraft;
import dev.muster.slurm.task.Attributes;
import dev.muster.slurm.task.Variables;
import dev.muster.slurm.text.OsPaths;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A job's private directory on one node: {@code bin/srun} and the FIFOs that it talks through. */
final class JobDirectory {
  private static final byte[] CLIENT = ClientFiles.resource("srun.sh");
  private static final byte[] LOGIN = ClientFiles.resource("login.bash");
  private static final Pattern ANY_BIN = Pattern.compile("/[^:]*?muster-job-\\d+-\\d+/bin");
  private static final Pattern LOGIN_BASH =
      Pattern.compile("#![^\\n]*\\bbash\\h(?:[^\\n]*\\h)?(?:-[a-zA-Z]*l|--login)");

  private final Path path;
  private final String text;

  private JobDirectory(Path path) {
    this.path = path;
    text = OsPaths.text(path);
  }

  /** Makes a directory that only its owner can enter. */
  static JobDirectory create(Path parent, JobId job) throws IOException {
    Path path = Files.createTempDirectory(parent, "muster-job-" + job + "-");
    JobDirectory directory = new JobDirectory(path);
    try {
      ClientFiles.install(path, "srun", CLIENT);
      Fifos.create(path, "requests", "alive");
      return directory;
    } catch (IOException e) {
      directory.delete();
      throw e;
    }
  }

  Path resolve(String name) {
    return path.resolve(name);
  }

  /** Puts this directory's {@code srun} on a task's {@code PATH}, in place of any other's. */
  void addToPath(TaskDraft task) throws IOException {
    StepSpec spec = task.step().spec();
    Map<String, String> environment = task.environment();
    String given = variable(task, "PATH");
    String bin = text + "/bin";
    if (given != null && spec.attributes().containsKey(Attributes.FROM_SRUN)) {
      // The caller has chosen where srun stands in its PATH, if anywhere.
      environment.put("PATH", ANY_BIN.matcher(given).replaceAll(Matcher.quoteReplacement(bin)));
    } else {
      environment.put("PATH", bin + ":" + Objects.toString(given, Variables.DEFAULT_PATH));
    }
    if (task.step().id().isBatch() && isLoginBash(spec.program())) {
      Files.write(resolve("login.bash"), LOGIN);
      environment.compute("MUSTER_BASH_ENV", (name, old) -> variable(task, "BASH_ENV"));
      environment.put("BASH_ENV", text + "/login.bash");
    }
  }

  void addToPath(Map<String, String> environment) {
    environment.put(
        "PATH", text + "/bin:" + environment.getOrDefault("PATH", Variables.DEFAULT_PATH));
  }

  void delete() throws IOException {
    try {
      // Unlike a walk, this works in a process that has run out of file descriptors.
      for (String name : List.of("bin/srun", "bin", "requests", "alive", "login.bash", "")) {
        Files.deleteIfExists(path.resolve(name));
      }
    } catch (IOException e) {
      ClientFiles.deleteTree(path);
    }
  }

  private static @Nullable String variable(TaskDraft task, String name) {
    String own = task.environment().get(name);
    return own == null && task.step().spec().inheritsEnvironment() ? System.getenv(name) : own;
  }

  private static boolean isLoginBash(Program program) {
    byte[] script = program.bytes();
    String start = OsText.decode(Arrays.copyOf(script, Math.min(script.length, 256)));
    return LOGIN_BASH.matcher(start).lookingAt();
  }
}
