package dev.muster.cli.client;

import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Redirect;
import dev.muster.api.SchedulerException;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.job.JobArguments;
import dev.muster.cli.job.JobRecord;
import dev.muster.slurm.BatchJob;
import java.io.IOException;
import java.util.UUID;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "submit",
    preprocessor = JobArguments.Splitter.class,
    customSynopsis = "muster submit [--wait] [--key TEXT] [sbatch options] SCRIPT [ARGS]",
    description = {
      "Queues a job script, and prints the job's id.",
      "Its output goes to slurm-ID.out, or an array's to slurm-ID_INDEX.out, unless it names a file."
    },
    footerHeading = JobArguments.SBATCH_HELP,
    footer = {
      "  muster submit -N2 train.sh --epochs 3",
      "  muster submit --wait --wrap 'srun hostname'"
    })
public final class SubmitCommand extends JobArguments implements Callable<Integer> {

  @Mixin private ConnectionOptions options = new ConnectionOptions();

  @Option(
      names = {"-W", "--wait"},
      description =
          "Waits for the job or the whole array to end, and exits as it did. An interrupt leaves the job alone.")
  private boolean wait;

  @Option(
      names = "--key",
      paramLabel = "TEXT",
      description = "Your own name for this submission: repeating it gives the same job.")
  private String key = UUID.randomUUID().toString();

  @Override
  public Integer call() throws IOException, InterruptedException {
    BatchJob job = readJob();
    JobSpec spec = awayFromTerminal(specOf(job), job).key(key).build();
    try (Connection controller = options.connect()) {
      JobId id = submit(controller, spec);
      Terminal.result(id.toString());
      return wait || job.waits() ? awaitEnd(controller, id) : ExitCode.OK;
    }
  }

  private JobId submit(Connection controller, JobSpec spec) throws InterruptedException {
    try {
      return controller.change(scheduler -> scheduler.submit(spec)).id();
    } catch (SchedulerException e) {
      if (e.code() == SchedulerException.Code.OUTCOME_UNKNOWN) {
        Terminal.note("it is safe to submit again with --key " + key);
      }
      throw e;
    }
  }

  private static int awaitEnd(Connection controller, JobId id) throws InterruptedException {
    JobRecord record =
        JobRecord.of(
            controller.follow(scheduler -> scheduler.find(id).thenCompose(Job::completion)));
    if (record.info().state() != JobState.COMPLETED) {
      Terminal.error(record.summary());
    }
    return record.exitStatus();
  }

  /** What would be inherited would end in an agent's log. */
  private static JobSpec.Builder awayFromTerminal(JobSpec spec, BatchJob job) {
    if (spec.input().equals(Redirect.inherit())) {
      throw new IllegalArgumentException(
          "--input: a submitted job cannot read this command's input; name a file instead");
    }
    JobSpec.Builder builder = spec.toBuilder();
    Redirect byDefault =
        job.outputFile(spec.array().isPresent() ? "slurm-%A_%a.out" : "slurm-%j.out");
    Redirect output = spec.output().kind() == Redirect.Kind.INHERIT ? byDefault : spec.output();
    spec.error().filter(Redirect.inherit()::equals).ifPresent(unused -> builder.error(output));
    return builder.output(output);
  }
}
