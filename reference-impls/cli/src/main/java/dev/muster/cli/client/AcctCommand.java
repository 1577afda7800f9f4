package dev.muster.cli.client;

import dev.muster.api.ExitStatus;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.Signal;
import dev.muster.api.StepInfo;
import dev.muster.cli.console.Columns;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.job.JobRecord;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "acct",
    description = "Shows the record of a job and its steps, whether or not it has ended.",
    footerHeading = ClientCommand.EXAMPLES,
    footer = {"  muster acct 42", "  muster acct --json 42"})
public final class AcctCommand extends ClientCommand {
  @Parameters(paramLabel = "JOB", description = "The job's id.")
  private String job = "";

  @Option(names = "--json", description = JSON)
  private boolean json;

  @Override
  void run(Connection controller) throws InterruptedException {
    JobId id = JobId.parse(job);
    JobInfo info = controller.read(scheduler -> scheduler.job(id));
    Terminal.result(json ? Json.text(JobRecord.of(info).fields()) : table(info));
  }

  private static String table(JobInfo job) {
    Columns table = new Columns("ID", "NAME", "STATE", "EXIT", "START", "TIME", "NODES", "REASON");
    table.add(
        job.id(),
        job.spec().name(),
        job.state(),
        job.exitStatus().map(AcctCommand::brief),
        job.startTime(),
        QueueCommand.elapsed(job.startTime(), job.endTime()),
        job.nodes(),
        job.reason());
    for (StepInfo step : job.steps()) {
      table.add(
          step.id(),
          step.name(),
          step.state(),
          step.exitStatus().map(AcctCommand::brief),
          step.startTime(),
          QueueCommand.elapsed(step.startTime(), step.endTime()),
          step.nodes(),
          step.reason());
    }
    return table.text();
  }

  private static String brief(ExitStatus status) {
    return status.signal().map(Signal::toString).orElse(Integer.toString(status.code()));
  }
}
