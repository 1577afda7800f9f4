package dev.muster.cli.client;

import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Redirect;
import dev.muster.api.SchedulerException;
import dev.muster.cli.console.Invocation;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.job.JobArguments;
import dev.muster.cli.job.JobRecord;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "submit",
    preprocessor = JobArguments.Splitter.class,
    customSynopsis =
        "muster submit [--wait] [--key TEXT] [--each FILE] [sbatch options] SCRIPT [ARGS]",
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

  /** So many submissions travel together, and share commits. */
  private static final int AT_ONCE = 100;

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

  @Option(
      names = "--each",
      paramLabel = "FILE",
      description =
          "Submits one job for each line, which it finds in MUSTER_ITEM. With --wait, the highest exit status counts.")
  private @Nullable String each;

  @Override
  public Integer call() throws IOException, InterruptedException {
    JobSpec spec = awayFromTerminal(readJob().spec()).key(key).build();
    Iterator<JobSpec> specs =
        each == null
            ? List.of(spec).iterator()
            : forEachItem(spec, ItemList.read(Invocation.file(each)));
    try (Connection controller = options.connect()) {
      List<JobId> ids = new ArrayList<>();
      while (specs.hasNext()) {
        List<JobSpec> batch = new ArrayList<>();
        while (specs.hasNext() && batch.size() < AT_ONCE) {
          batch.add(specs.next());
        }
        for (JobId id : submit(controller, batch)) {
          Terminal.result(id.toString());
          ids.add(id);
        }
      }
      int status = ExitCode.OK;
      for (JobId id : wait ? ids : List.<JobId>of()) {
        status = Math.max(status, awaitEnd(controller, id));
      }
      return status;
    }
  }

  private Iterator<JobSpec> forEachItem(JobSpec spec, List<String> items) {
    return IntStream.range(0, items.size())
        .mapToObj(
            i ->
                spec.toBuilder()
                    .environment("MUSTER_ITEM", items.get(i))
                    .key(key + "/" + i)
                    .build())
        .iterator();
  }

  private List<JobId> submit(Connection controller, List<JobSpec> specs)
      throws InterruptedException {
    try {
      return controller.change(
          scheduler -> {
            List<CompletableFuture<Job>> jobs = specs.stream().map(scheduler::submit).toList();
            return CompletableFuture.allOf(jobs.toArray(CompletableFuture<?>[]::new))
                .thenApply(all -> jobs.stream().map(job -> job.join().id()).toList());
          });
    } catch (SchedulerException e) {
      // Of several, the others may have been taken.
      if (e.code() == SchedulerException.Code.OUTCOME_UNKNOWN || each != null) {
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
  private static JobSpec.Builder awayFromTerminal(JobSpec spec) {
    JobSpec.Builder builder = spec.toBuilder();
    Redirect byDefault =
        Redirect.file(spec.array().isPresent() ? "slurm-%A_%a.out" : "slurm-%j.out");
    Redirect output = spec.output().kind() == Redirect.Kind.INHERIT ? byDefault : spec.output();
    spec.error().filter(Redirect.inherit()::equals).ifPresent(unused -> builder.error(output));
    return builder.output(output);
  }
}
