package dev.muster.cli.daemon;

import dev.muster.cli.console.Invocation;
import dev.muster.cli.console.Terminal;
import dev.muster.core.StoreRepair;
import dev.muster.jdbc.JdbcStore;
import dev.muster.local.SystemClock;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Parameters;

@Command(
    name = "repair",
    description = {
      "Copies what is left of a damaged store into a new one, and prints what is lost.",
      "The damaged data stays as it is. Each store is a directory or a PostgreSQL JDBC URL."
    },
    footerHeading = "%nExamples:%n",
    footer = "  muster repair /var/lib/muster /var/lib/muster-repaired")
public final class RepairCommand implements Callable<Integer> {
  @Parameters(index = "0", paramLabel = "DAMAGED", description = "No controller may be using it.")
  private String from = "";

  @Parameters(index = "1", paramLabel = "NEW", description = "It must hold no state yet.")
  private String to = "";

  @Override
  public Integer call() throws IOException {
    if (from.equals(to)) {
      throw new IllegalArgumentException("a store is repaired into another, never in place");
    }
    try (JdbcStore damaged = store(from);
        JdbcStore empty = store(to);
        SystemClock clock = new SystemClock()) {
      List<String> losses = StoreRepair.copy(damaged, empty, clock);
      losses.forEach(Terminal::result);
      Terminal.note(
          losses.isEmpty()
              ? "nothing was lost; the copy is " + empty
              : "point the controller at "
                  + empty
                  + ", and look at the queue before you start the agents: a job may run again");
    }
    return ExitCode.OK;
  }

  private static JdbcStore store(String place) {
    return place.startsWith("jdbc:")
        ? JdbcStore.postgres(place).build()
        : JdbcStore.sqlite(Invocation.file(place));
  }
}
