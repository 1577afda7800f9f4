package dev.muster.cli.client;

import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobState;
import dev.muster.api.Page;
import dev.muster.cli.console.Columns;
import dev.muster.cli.console.JsonList;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.job.JobRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "queue",
    description = "Lists the jobs that have not ended.",
    footerHeading = ClientCommand.EXAMPLES,
    footer = {"  muster queue", "  muster queue --all --user ann --json"})
public final class QueueCommand extends ClientCommand {
  @Option(names = "--all", description = "Lists ended jobs too.")
  private boolean all;

  @Option(
      names = {"-u", "--user"},
      paramLabel = "NAME",
      description = "Lists only this user's jobs.")
  private @Nullable String user;

  @Option(names = "--json", description = JSON)
  private boolean json;

  @Override
  void run(Connection controller) throws InterruptedException {
    if (json) {
      JsonList list = new JsonList();
      forEachJob(controller, job -> list.add(JobRecord.of(job).fields()));
      list.end();
      return;
    }
    Columns table = new Columns("ID", "NAME", "USER", "STATE", "TIME", "NODES", "REASON");
    forEachJob(
        controller,
        job ->
            table.add(
                job.id(),
                job.spec().name(),
                job.spec().user(),
                job.state(),
                elapsed(job.startTime(), job.endTime()),
                job.nodes(),
                job.reason()));
    Terminal.result(table.text());
  }

  static Optional<String> elapsed(Optional<Instant> start, Optional<Instant> end) {
    return start
        .map(from -> Math.max(0, Duration.between(from, end.orElseGet(Instant::now)).toSeconds()))
        .map(
            seconds ->
                String.format(
                    Locale.ROOT, "%d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60));
  }

  private void forEachJob(Connection controller, Consumer<JobInfo> action)
      throws InterruptedException {
    JobQuery first = query();
    for (Optional<JobQuery> next = Optional.of(first); next.isPresent(); ) {
      JobQuery query = next.get();
      Page<JobInfo> page = controller.read(scheduler -> scheduler.jobs(query));
      page.items().forEach(action);
      next = page.next().map(first::after);
    }
  }

  private JobQuery query() {
    JobQuery query = user == null ? JobQuery.all() : JobQuery.all().ofUser(user);
    JobState[] live =
        Stream.of(JobState.values()).filter(state -> !state.isEnded()).toArray(JobState[]::new);
    return all ? query : query.inState(JobState.PENDING, live);
  }
}
