package dev.muster.slurm.option;

import static dev.muster.slurm.option.Option.Support.ABSENT;
import static dev.muster.slurm.option.Option.Support.IGNORED;
import static dev.muster.slurm.option.Option.Support.MOOT;
import static dev.muster.slurm.option.Option.Support.REFUSED;
import static dev.muster.slurm.option.Option.Support.WORKS;

import dev.muster.api.Constraint;
import dev.muster.api.Dependency;
import dev.muster.api.Distribution;
import dev.muster.api.HostList;
import dev.muster.api.JobArray;
import dev.muster.api.JobId;
import dev.muster.api.Resource;
import dev.muster.api.TimeWarning;
import dev.muster.slurm.option.Option.Support;
import dev.muster.slurm.text.Dates;
import dev.muster.slurm.text.Resources;
import dev.muster.slurm.text.Units;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * Every option of {@code sbatch} and {@code srun}. To make one work, move it from the lists at the
 * end to a constant, and read that constant where the spec is built.
 */
public final class Options {
  private static final Map<String, Option<?>> OF_SBATCH = new TreeMap<>();
  private static final Map<String, Option<?>> OF_SRUN = new TreeMap<>();

  // Jobs and steps.
  public static final Option<String> NAME = text("J|job-name=", WORKS, WORKS);
  public static final Option<NodeCount> NODES = row("N|nodes=", WORKS, WORKS, NodeCount::parse);
  public static final Option<Integer> TASKS = row("n|ntasks=", WORKS, WORKS, Units::positive);
  public static final Option<Integer> TASKS_PER_NODE =
      row("ntasks-per-node|tasks-per-node=", WORKS, WORKS, Units::positive);
  public static final Option<Integer> CPUS_PER_TASK =
      row("c|cpus-per-task=", WORKS, WORKS, Units::positive);
  public static final Option<Long> MEMORY = row("mem=", WORKS, WORKS, Units::mebibytes);
  public static final Option<Long> MEMORY_PER_CPU =
      row("mem-per-cpu=", WORKS, WORKS, Units::mebibytes);
  public static final Option<Duration> TIME = row("t|time=", WORKS, WORKS, Units::timeLimit);
  public static final Option<Distribution> DISTRIBUTION =
      row("m|distribution=", WORKS, WORKS, Arguments::distribution);
  public static final Option<String> OVERCOMMIT = text("O|overcommit", WORKS, WORKS);
  public static final Option<String> EXCLUSIVE =
      row("exclusive?", WORKS, WORKS, Arguments.only(""));
  public static final Option<HostList> NODE_LIST =
      row("w|nodelist=", WORKS, WORKS, HostList::parse);
  public static final Option<HostList> EXCLUDE = row("x|exclude=", WORKS, WORKS, HostList::parse);
  public static final Option<String> DIRECTORY = text("D|chdir=", WORKS, WORKS);
  public static final Option<Export> EXPORT = row("export=", WORKS, WORKS, Export::parse);
  public static final Option<String> INPUT = row("i|input=", WORKS, WORKS, Arguments::file);
  public static final Option<String> OUTPUT = row("o|output=", WORKS, WORKS, Arguments::file);
  public static final Option<String> ERROR = row("e|error=", WORKS, WORKS, Arguments::file);
  public static final Option<Boolean> APPEND = row("open-mode=", WORKS, WORKS, Arguments::appends);
  public static final Option<String> COMMENT = text("comment=", WORKS, WORKS);
  public static final Option<String> QUIET = text("Q|quiet", WORKS, WORKS);
  public static final Option<List<Resource>> GRES = row("gres=", WORKS, WORKS, Arguments::gres);
  public static final Option<List<Resource>> GPUS = row("G|gpus=", WORKS, WORKS, Resources::gpus);
  public static final Option<List<Resource>> GPUS_PER_NODE =
      row("gpus-per-node=", WORKS, WORKS, Resources::gpus);
  public static final Option<List<Resource>> GPUS_PER_TASK =
      row("gpus-per-task=", WORKS, WORKS, Resources::gpus);

  // Jobs.
  public static final Option<String> WRAP = text("wrap=", WORKS, ABSENT);
  public static final Option<String> PARTITION = text("p|partition=", WORKS, MOOT);
  public static final Option<String> ACCOUNT = text("A|account=", WORKS, MOOT);
  public static final Option<Constraint> CONSTRAINT =
      row("C|constraint=", WORKS, REFUSED, Constraint::parse);
  public static final Option<String> REQUEUE = text("requeue", WORKS, ABSENT);
  public static final Option<String> NO_REQUEUE = text("no-requeue", WORKS, ABSENT);
  public static final Option<String> HOLD = text("H|hold", WORKS, MOOT);
  public static final Option<Boolean> WAIT_ALL_NODES =
      row("wait-all-nodes=", WORKS, ABSENT, Units::yesOrNo);
  public static final Option<Integer> NICE = row("nice?", WORKS, MOOT, Arguments::nice);
  public static final Option<Integer> PRIORITY = row("priority=", WORKS, MOOT, Arguments::priority);
  public static final Option<Optional<JobArray>> ARRAY =
      row("a|array=", WORKS, ABSENT, Arguments::array);
  public static final Option<Dependency> DEPENDENCY =
      row("d|dependency=", WORKS, IGNORED, Dependency::parse);
  public static final Option<Boolean> KILL_ON_INVALID_DEPENDENCY =
      row("kill-on-invalid-dep=", WORKS, ABSENT, Units::yesOrNo);
  public static final Option<Instant> BEGIN = row("b|begin=", WORKS, IGNORED, Dates::parse);
  public static final Option<TimeWarning> SIGNAL =
      row("signal=", WORKS, IGNORED, Arguments::warning);
  public static final Option<List<Resource>> LICENSES =
      row("L|licenses=", WORKS, IGNORED, Resources::licenses);
  public static final Option<String> RESERVATION = text("reservation=", WORKS, MOOT);
  public static final Option<Integer> CPUS_PER_GPU =
      row("cpus-per-gpu=", WORKS, REFUSED, Units::positive);
  public static final Option<Long> MEMORY_PER_GPU =
      row("mem-per-gpu=", WORKS, REFUSED, Units::mebibytes);
  public static final Option<String> WAIT = text("W|wait", MOOT, ABSENT);
  public static final Option<String> IGNORE_PBS = text("ignore-pbs", WORKS, ABSENT);

  // Steps.
  public static final Option<String> LABEL = text("l|label", ABSENT, WORKS);
  public static final Option<String> UNBUFFERED = text("u|unbuffered", ABSENT, WORKS);
  public static final Option<String> EXACT = text("exact", ABSENT, WORKS);
  public static final Option<String> OVERLAP =
      row("overlap?", ABSENT, WORKS, Arguments.only("", "force"));
  public static final Option<Boolean> KILL_ON_BAD_EXIT =
      row("K|kill-on-bad-exit?", ABSENT, WORKS, text -> text.isEmpty() || Units.yesOrNo(text));
  public static final Option<Integer> RELATIVE = row("r|relative=", ABSENT, WORKS, Units::count);
  public static final Option<Duration> IMMEDIATE =
      row("I|immediate?", ABSENT, WORKS, text -> Units.seconds(text.isEmpty() ? "0" : text));
  public static final Option<Integer> STRAGGLER_WAIT = row("W|wait=", ABSENT, WORKS, Units::count);
  public static final Option<JobId> JOB_ID = row("jobid=", ABSENT, WORKS, JobId::parse);
  public static final Option<String> HELP = text("h|help|usage", REFUSED, WORKS);
  public static final Option<String> VERSION = text("V|version", REFUSED, WORKS);

  static {
    // It works only with the value that asks for nothing.
    row("mpi=", ABSENT, MOOT, Arguments.only("none"));

    rows(MOOT, ABSENT, "parsable");
    rows(ABSENT, MOOT, "whole X|disable-status quit-on-interrupt");
    rows(
        IGNORED,
        IGNORED,
        """
        acctg-freq= B|extra-node-info= cluster-constraint= contiguous cores-per-socket= cpu-freq=
        delay-boot= extra= gpu-bind= gpu-freq= gres-flags= hint= k|no-kill? mail-type= mail-user=
        mcs-label= mem-bind|mem_bind= network= ntasks-per-core= ntasks-per-socket= oom-kill-step?
        power= prefer= profile= propagate? q|qos= S|core-spec= s|oversubscribe sockets-per-node=
        spread-job switches= thread-spec= threads-per-core= time-min= tmp= tres-bind= use-min-nodes
        v|verbose wckey=""");
    rows(IGNORED, ABSENT, "consolidate-segments get-user-env? spread-segments stepmgr");
    rows(
        ABSENT,
        IGNORED,
        """
        accel-bind= compress? cpu-bind|cpu_bind= msg-timeout= slurmd-debug= T|threads=""");
    rows(
        REFUSED,
        REFUSED,
        """
        bb= bbf= container= container-id= deadline= F|nodefile= gid= gpus-per-socket=
        M|clusters|cluster= mincpus= ntasks-per-gpu= reboot resv-ports? segment= test-only
        tres-per-task= uid= x11?""");
    rows(REFUSED, ABSENT, "batch= export-file=");
    rows(
        ABSENT,
        REFUSED,
        """
        bcast? bcast-exclude= E|preserve-env epilog= external-launcher het-group|pack-group=
        multi-prog prolog= pty? send-libs? task-epilog= task-prolog= wait-for-children
        Z|no-allocate""");
  }

  private Options() {}

  /** A command's options by every spelling, such as {@code -N} and {@code --nodes}. */
  static Map<String, Option<?>> of(Command command) {
    return command == Command.SBATCH ? OF_SBATCH : OF_SRUN;
  }

  private static void rows(Support sbatch, Support srun, String syntaxes) {
    for (String syntax : syntaxes.split("\\s+", -1)) {
      text(syntax, sbatch, srun);
    }
  }

  private static Option<String> text(String syntax, Support sbatch, Support srun) {
    return row(syntax, sbatch, srun, Function.identity());
  }

  private static <T> Option<T> row(
      String syntax, Support sbatch, Support srun, Function<String, T> reader) {
    Option<T> option = new Option<>(syntax, sbatch, srun, reader);
    for (Command command : Command.values()) {
      for (String spelling : option.spellings()) {
        if (option.support(command) != ABSENT && of(command).put(spelling, option) != null) {
          throw new IllegalStateException(spelling + " is defined twice");
        }
      }
    }
    return option;
  }
}
