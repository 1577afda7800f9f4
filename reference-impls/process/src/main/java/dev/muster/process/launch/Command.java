package dev.muster.process.launch;

import dev.muster.api.OsText;
import dev.muster.api.Program;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The argument vector that runs a program, and the temporary file that holds it if it is a script.
 *
 * <p>A script's interpreter is started directly, with the arguments that the kernel would give it.
 * The file itself is never executed, so neither a noexec mount nor ETXTBSY can get in the way.
 */
public final class Command implements AutoCloseable {
  /** Where commands are looked for if a task has no {@code PATH}. */
  public static final String DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin";

  private static final int MAX_INTERPRETER_LINE = 4096;
  private static final Pattern INTERPRETER_LINE =
      Pattern.compile("#![ \t]*+([^ \t\r]++)[ \t]*+(.*?)[ \t\r]*", Pattern.DOTALL);

  private static final Set<StandardOpenOption> NEW_FILE =
      Set.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);

  /** The file is executable, because a script may run {@code "$0"} again. */
  private static final FileAttribute<?> EXECUTABLE =
      PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));

  private final List<String> words;
  private final @Nullable Path script;

  private Command(List<String> words, @Nullable Path script) {
    this.words = words;
    this.script = script;
  }

  /** Prepares a command or a script, or throws {@link StartException}. */
  public static Command of(Program program) {
    List<String> words = new ArrayList<>();
    Path script = null;
    switch (program.kind()) {
      case COMMAND -> words.add(program.name());
      case SCRIPT -> {
        byte[] content = program.bytes();
        words.addAll(interpreter(content));
        script = write(content);
        words.add(script.toString());
      }
      default -> throw StartException.jobFault("a process cannot run a " + program.kind());
    }
    words.addAll(program.arguments());
    return new Command(words, script);
  }

  /** The interpreter, and the rest of the line as one argument if there is any. */
  private static List<String> interpreter(byte[] script) {
    int end = 0;
    while (end < script.length && script[end] != '\n' && script[end] != 0) {
      end++;
    }
    if (end > MAX_INTERPRETER_LINE) {
      throw StartException.jobFault(
          "the script's #! line is longer than " + MAX_INTERPRETER_LINE + " bytes");
    }
    Matcher line = INTERPRETER_LINE.matcher(OsText.decode(Arrays.copyOf(script, end)));
    if (!line.matches()) {
      throw StartException.jobFault("the script's #! line names no interpreter");
    }
    // The kernel does not search PATH for an interpreter.
    String interpreter = line.group(1).contains("/") ? line.group(1) : "./" + line.group(1);
    return line.group(2).isEmpty() ? List.of(interpreter) : List.of(interpreter, line.group(2));
  }

  private static Path write(byte[] content) {
    Path file = TempFiles.newName("script");
    try {

      try (OutputStream out =
          Channels.newOutputStream(Files.newByteChannel(file, NEW_FILE, EXECUTABLE))) {
        out.write(content);
      }
      return file;
    } catch (IOException e) {
      TempFiles.delete(file);
      throw StartException.nodeFault("cannot write the script to a temporary file: " + e);
    }
  }

  /** The executable as it was named. */
  public String name() {
    return words.get(0);
  }

  /** The name, then the arguments. */
  public List<String> words() {
    return words;
  }

  public List<String> arguments() {
    return words.subList(1, words.size());
  }

  /** The files that the name may mean, in order, given a task's {@code PATH}. */
  public List<String> candidates(String path) {
    if (!isSearched()) {
      return List.of(name());
    }
    return Arrays.stream(path.split(":", -1))
        .map(directory -> (directory.isEmpty() ? "." : directory) + "/" + name())
        .toList();
  }

  /** Whether the name is looked up on {@code PATH}. */
  public boolean isSearched() {
    return !name().contains("/");
  }

  /** The message for a failure to start, given the operating system's words for it. */
  public String cannotRun(String cause) {
    return "cannot run "
        + (script == null ? "" : "the script's interpreter ")
        + name()
        + ": "
        + cause;
  }

  /** Removes the script's file. */
  @Override
  public void close() {
    if (script != null) {
      TempFiles.delete(script);
    }
  }
}
