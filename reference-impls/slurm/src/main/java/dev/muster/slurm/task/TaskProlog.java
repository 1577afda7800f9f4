package dev.muster.slurm.task;

import dev.muster.api.Program;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs a site's {@code TaskProlog} inside each task, as its user. A shell does what the prolog's
 * output says and then becomes the task's program, so the pid, signals and status are the task's.
 */
public final class TaskProlog {
  private static final String SHELL_PROGRAM =
      """
      _muster_said=$(SLURM_SCRIPT_CONTEXT=prolog_task SLURM_TASK_PID=$$ "$0" </dev/null 2>/dev/null) || {
        _muster_status=$?
        printf 'error: TaskProlog %s failed with status %s\\n' "$0" $_muster_status >&2
        exit $_muster_status
      }
      while IFS= read -r _muster_line; do
        if [[ $_muster_line =~ ^export\\ +([^=\\ ]+)\\ *=(.*) ]]; then
          export -- "${BASH_REMATCH[1]}=${BASH_REMATCH[2]}"
        elif [[ $_muster_line =~ ^unset\\ +([^\\ ]+) ]]; then
          unset -v -- "${BASH_REMATCH[1]}"
        elif [[ $_muster_line =~ ^print\\ +(.*) ]]; then
          printf '%s\\n' "${BASH_REMATCH[1]}"
        fi
      done <<<"$_muster_said"
      BASH_ARGV0=error
      exec -- "$@"
      """;

  private TaskProlog() {}

  /** A command, with the prolog before it. */
  public static Program before(Program command, String prolog) {
    // Unlike dash, bash passes exported functions on. With -p it obeys neither them nor BASH_ENV.
    List<String> words =
        new ArrayList<>(List.of("-p", "-c", SHELL_PROGRAM, prolog, command.name()));
    words.addAll(command.arguments());
    return Program.command("/bin/bash", words);
  }
}
