package dev.muster.process.procfs;

import dev.muster.api.OsText;
import dev.muster.api.spi.ProcessInfo;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Describes processes for explanations and evidence. */
public final class ProcInspector {
  private static final int MAX_PROCESSES = 1000;
  private static final int MAX_DESCRIPTORS = 32;
  private static final int MAX_COMMAND = 512;

  private ProcInspector() {}

  /** Describes up to 1,000 of these processes, parents first. */
  public static List<ProcessInfo> describe(List<ProcStat> processes) {
    Set<Integer> pids = processes.stream().map(ProcStat::pid).collect(Collectors.toSet());
    Map<Integer, List<ProcStat>> children =
        processes.stream().collect(Collectors.groupingBy(ProcStat::parent));
    Deque<ProcStat> next = new ArrayDeque<>();
    processes.stream().filter(process -> !pids.contains(process.parent())).forEach(next::add);
    List<ProcessInfo> described = new ArrayList<>();
    while (!next.isEmpty() && described.size() < MAX_PROCESSES) {
      ProcStat process = next.remove();
      described.add(describe(process));
      next.addAll(children.getOrDefault(process.pid(), List.of()));
    }
    return described;
  }

  private static ProcessInfo describe(ProcStat process) {
    String status = text(process, "status");
    String waitChannel = text(process, "wchan");
    return ProcessInfo.builder(Integer.toString(process.pid()), command(process))
        .parentId(Integer.toString(process.parent()))
        .state(field(status, "State:"))
        .waitChannel(waitChannel.equals("0") ? "" : waitChannel)
        .dumpingCore(field(status, "CoreDumping:").equals("1"))
        .details(descriptors(process.pid()))
        .build();
  }

  private static String command(ProcStat process) {
    // The command line lies in the process's memory, which one stuck in the kernel may have locked.
    String line = process.state() == 'D' ? "" : text(process, "cmdline").replace('\0', ' ').strip();
    if (line.isEmpty()) {
      return process.name();
    }
    return line.length() > MAX_COMMAND ? line.substring(0, MAX_COMMAND) + "..." : line;
  }

  private static String text(ProcStat process, String file) {
    return OsText.decode(ProcFiles.readIfPossible(process.pid(), file));
  }

  private static String field(String status, String key) {
    return status
        .lines()
        .filter(line -> line.startsWith(key))
        .map(line -> line.substring(key.length()).strip())
        .findFirst()
        .orElse("");
  }

  private static List<String> descriptors(int pid) {
    try (Stream<Path> links = Files.list(ProcFiles.path(pid, "fd"))) {
      return links.limit(MAX_DESCRIPTORS).flatMap(link -> descriptor(link).stream()).toList();
    } catch (IOException | UncheckedIOException e) {
      return List.of(); // It has ended, or belongs to another user.
    }
  }

  private static Optional<String> descriptor(Path link) {
    try {
      return Optional.of("fd " + link.getFileName() + " -> " + Files.readSymbolicLink(link));
    } catch (IOException e) {
      return Optional.empty(); // It was closed meanwhile.
    }
  }
}
