package dev.muster.cli.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.JobSpec;
import dev.muster.api.Program;
import dev.muster.api.Redirect;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** What the workload's job of this number is to do. Its script writes down what it really does. */
record Plan(int number) {
  static final Duration TIME_LIMIT = Duration.ofSeconds(2);

  enum Fate {
    SUCCEEDS,
    FAILS,
    DIES_OF_A_SIGNAL,
    IS_CANCELLED,
    TIMES_OUT;

    boolean isStopped() {
      return this == IS_CANCELLED || this == TIMES_OUT;
    }
  }

  /** A short append is one write, and so whole whoever else appends. */
  private static final String SCRIPT =
      """
      #!/bin/sh
      export me="$1 job $SLURM_JOB_ID attempt ${SLURM_RESTART_COUNT:-0}"
      note() { echo "$me $*" >>notes; }
      leave() { note "exits $1"; exit "$1"; }
      die() { note "dies $1"; trap - "$1"; kill -"$1" $$; }
      trap 'die TERM' TERM
      note "keeper $PPID"
      if [ "$SLURM_JOB_NUM_NODES" = 2 ]; then
        said=$(srun sh -c 'echo "$me task $SLURM_PROCID" >>notes; sleep 0.1; echo $SLURM_PROCID') || leave $?
        note heard $(echo "$said" | sort)
      else
        sleep "$2"
      fi
      case $3 in IS_CANCELLED | TIMES_OUT) while :; do sleep 0.2; done ;; esac
      echo "$me"
      note done
      case $3 in DIES_OF_A_SIGNAL) die USR1 ;; FAILS) leave 3 ;; *) leave 0 ;; esac
      """;

  Fate fate() {
    return switch (usesSrun() ? number % 3 : number % 13) {
      case 2, 6 -> Fate.FAILS;
      case 4 -> Fate.DIES_OF_A_SIGNAL;
      case 8 -> Fate.IS_CANCELLED;
      case 11 -> Fate.TIMES_OUT;
      default -> Fate.SUCCEEDS;
    };
  }

  boolean usesSrun() {
    return number % 10 == 5;
  }

  JobSpec spec(Path directory) {
    String seconds = number % 20 == 0 ? "2" : "0.0" + number % 10;
    JobSpec.Builder spec =
        JobSpec.of(
                Program.script(
                    SCRIPT.getBytes(UTF_8), List.of("" + number, seconds, fate().name())))
            .nodes(usesSrun() ? 2 : 1)
            .directory(directory.toString())
            .output(Redirect.file("%j.out"))
            .key("workload " + number);
    return (fate() == Fate.TIMES_OUT ? spec.timeLimit(TIME_LIMIT) : spec).build();
  }
}
