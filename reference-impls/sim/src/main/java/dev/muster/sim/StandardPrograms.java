package dev.muster.sim;

import static dev.muster.sim.SimulatedTask.task;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.Channel;
import dev.muster.api.spi.StepContext;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.Map;

/** The commands that every simulated node has. */
final class StandardPrograms {
  static final Map<String, SimulatedProgram> ALL =
      Map.of(
          "true", (step, rank) -> task(),
          "false", (step, rank) -> task().exit(1),
          "cat", (step, rank) -> task().copyInput(),
          "echo", (step, rank) -> task().print(arguments(step) + "\n"),
          "hostname", (step, rank) -> task().print(step.job().node().name() + "\n"),
          "sleep", (step, rank) -> sleep(arguments(step)));

  private StandardPrograms() {}

  private static String arguments(StepContext step) {
    return String.join(" ", step.spec().program().arguments());
  }

  private static SimulatedTask sleep(String seconds) {
    if (seconds.equals("infinity")) {
      return task().hang();
    }
    try {
      return task().sleep(Duration.parse("PT" + seconds + "S"));
    } catch (DateTimeParseException | IllegalArgumentException e) {
      String complaint = "sleep: " + seconds + " is not a number of seconds\n";
      return task().write(Channel.STDERR, complaint.getBytes(UTF_8)).exit(1);
    }
  }
}
