package dev.muster.core.shared.supervise;

import com.google.common.base.Ascii;
import com.google.common.collect.Comparators;
import dev.muster.api.ClusterConfig;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Plugins;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.view.EvidenceRecord;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Looks at stuck work, within a deadline of its own, and puts what it finds into words. */
public final class Inspection {
  private static final Duration MAX_TIME = Duration.ofSeconds(5);
  private static final int MAX_NAMED = 16;
  private static final int MAX_COMMAND = 120;

  private Inspection() {}

  /** The longest that an inspection delays whatever follows it. */
  public static Duration timeout(ClusterConfig config) {
    return Comparators.min(MAX_TIME, config.pluginTimeout());
  }

  /** An inspection that fails finds nothing. */
  public static void run(
      Machine machine, Plugins.Work<List<ProcessInfo>> look, Consumer<List<ProcessInfo>> then) {
    machine
        .plugins()
        .callWithin(
            timeout(machine.config()),
            look,
            outcome -> then.accept(Objects.requireNonNullElse(outcome.value(), List.of())));
  }

  /** One line that names each process. Any user may see it, so it leaves their arguments out. */
  public static String summary(List<ProcessInfo> processes) {
    String named =
        processes.stream()
            .limit(MAX_NAMED)
            .map(Inspection::brief)
            .collect(Collectors.joining(", "));
    return processes.size() > MAX_NAMED
        ? named + " and " + (processes.size() - MAX_NAMED) + " more"
        : named;
  }

  /** The processes as a tree, each with its details. */
  public static String evidence(List<ProcessInfo> processes) {
    StringBuilder text =
        new StringBuilder(processes.isEmpty() ? "No process or thread could be inspected.\n" : "");
    Map<String, String> indents = new HashMap<>();
    for (ProcessInfo process : processes) {
      String parent = indents.get(process.parentId());
      String indent = parent == null ? "" : parent + "  ";
      indents.put(process.id(), indent);
      text.append(indent).append(Text.line(process.toString())).append('\n');
      process
          .details()
          .forEach(line -> text.append(indent).append("    ").append(Text.line(line)).append('\n'));
      if (text.length() > EvidenceRecord.MAX_CAPTURED) {
        break;
      }
    }
    return Ascii.truncate(text, EvidenceRecord.MAX_CAPTURED, "...\n");
  }

  private static String brief(ProcessInfo process) {
    String program = process.command().split("\\s", 2)[0];
    return ProcessInfo.builder(process.id(), Ascii.truncate(program, MAX_COMMAND, "..."))
        .state(process.state())
        .waitChannel(process.waitChannel())
        .dumpingCore(process.dumpingCore())
        .build()
        .toString();
  }
}
