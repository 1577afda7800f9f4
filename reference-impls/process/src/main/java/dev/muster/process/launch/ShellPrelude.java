package dev.muster.process.launch;

import dev.muster.api.ResourceLimit;
import java.io.File;
import java.util.ArrayList;
import java.util.List;

/**
 * A shell that prepares its own process and then becomes the task, for whatever a tracker cannot
 * arrange from outside. It is the last resort, since a shell adds variables such as {@code PWD}.
 */
public final class ShellPrelude {
  /** Other shells drop exported functions, which {@code module} is. */
  private static final boolean HAS_BASH = new File("/bin/bash").canExecute();

  private final StringBuilder script = new StringBuilder();

  public void umask(int mask) {
    script.append("umask 0").append(Integer.toOctalString(mask)).append('\n');
  }

  public void limit(ResourceLimit limit, long value) {
    int unit =
        switch (limit) {
          case CPU, NOFILE, NPROC -> 1;
          case CORE, FSIZE -> HAS_BASH ? 1024 : 512;
          case AS, DATA, MEMLOCK, RSS, STACK -> 1024;
        };
    char option =
        switch (limit) {
          case AS -> 'v';
          case CORE -> 'c';
          case CPU -> 't';
          case DATA -> 'd';
          case FSIZE -> 'f';
          case MEMLOCK -> 'l';
          case NOFILE -> 'n';
          case NPROC -> 'u';
          case RSS -> 'm';
          case STACK -> 's';
        };
    script.append("ulimit -S -").append(option).append(' ');
    script.append(value == ResourceLimit.UNLIMITED ? "unlimited" : value / unit).append('\n');
  }

  public void enter(String directory) {
    String path = directory.startsWith("/") ? directory : "./" + directory;
    script.append("cd -P ").append(quoted(path)).append(" || exit 126\n");
  }

  /** Writes the text, if there is any, to standard error. */
  public void warn(String text) {
    if (!text.isEmpty()) {
      script.append("printf %s ").append(quoted(text)).append(" >&2\n");
    }
  }

  private static String quoted(String text) {
    return "'" + text.replace("'", "'\\''") + "'";
  }

  public boolean isEmpty() {
    return script.isEmpty();
  }

  /** The words that run the prelude and then this executable. The first is a path. */
  public List<String> before(String executable, List<String> arguments) {
    // With these options bash reads no start-up file and obeys no function of the job's.
    List<String> words =
        new ArrayList<>(HAS_BASH ? List.of("/bin/bash", "--norc", "-p") : List.of("/bin/sh"));
    words.addAll(List.of("-c", script + "exec \"$@\"", "muster"));
    words.add(executable.startsWith("-") ? "./" + executable : executable);
    words.addAll(arguments);
    return words;
  }
}
