package dev.muster.process.container;

import dev.muster.api.Signal;
import dev.muster.process.linux.Fds;
import dev.muster.process.linux.Processes;
import dev.muster.process.procfs.ProcStat;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Lists and kills the processes of a cgroup and of all below it, in either version. */
final class CgroupProcesses {
  /** How often one kill goes after children that were forked while it was under way. */
  private static final int MAX_KILL_ROUNDS = 1000;

  /** A file by which the kernel stops a cgroup's processes from multiplying. */
  private record ForkLimit(String file, String on, String off) {}

  /** Version 2 has the first since Linux 5.2, and SIGKILL ends a process that it has frozen. */
  private static final List<ForkLimit> FORK_LIMITS =
      List.of(new ForkLimit("cgroup.freeze", "1", "0"), new ForkLimit("pids.max", "0", "max"));

  private CgroupProcesses() {}

  static Set<Integer> pids(Path top) {
    Set<Integer> pids = new TreeSet<>();
    for (Path cgroup : deepestFirst(top)) {
      try {
        Files.readAllLines(cgroup.resolve("cgroup.procs"))
            .forEach(line -> pids.add(Integer.parseInt(line)));
      } catch (IOException e) {
        // One that a task made may be threaded, or just removed; its parent then has the list.
        if (cgroup.equals(top) && Files.exists(top)) {
          throw new UncheckedIOException(e);
        }
      }
    }
    return pids;
  }

  static List<ProcStat> living(Path top) {
    return living(top, pids(top));
  }

  private static List<ProcStat> living(Path top, Set<Integer> listed) {
    List<ProcStat> members = new ArrayList<>();
    for (int pid : listed) {
      ProcStat process = ProcStat.read(pid);
      if (process != null && !process.isDead()) {
        members.add(process);
      }
    }
    if (!members.isEmpty()) {
      // A pid that was reused before its start time was read is not in the second listing.
      Set<Integer> still = pids(top);
      members.removeIf(process -> !still.contains(process.pid()));
    }
    return members;
  }

  /** Does without {@code cgroup.kill}: sends SIGKILL until a listing shows no new process. */
  static void killEach(Path top) {
    if (pids(top).isEmpty()) {
      return;
    }
    Optional<ForkLimit> forkLimit =
        FORK_LIMITS.stream().filter(each -> Files.exists(top.resolve(each.file))).findFirst();
    forkLimit.ifPresent(it -> Fds.writeControl(top.resolve(it.file), it.on));
    try {
      Set<Integer> killed = new HashSet<>();
      for (int round = 0; round < MAX_KILL_ROUNDS; round++) {
        Set<Integer> fresh = pids(top);
        fresh.removeAll(killed);
        if (!killed.addAll(fresh)) {
          return;
        }
        living(top, fresh).forEach(process -> Processes.signal(process, Signal.KILL));
      }
    } finally {
      // A task that is still on its way in would otherwise never get past its start.
      forkLimit.ifPresent(it -> Fds.writeControl(top.resolve(it.file), it.off));
    }
  }

  static List<Path> deepestFirst(Path top) {
    List<Path> tree = new ArrayList<>(List.of(top));
    for (int i = 0; i < tree.size(); i++) {
      File[] children = tree.get(i).toFile().listFiles(File::isDirectory);
      if (children != null) {
        Arrays.stream(children).map(File::toPath).forEach(tree::add);
      }
    }
    Collections.reverse(tree);
    return tree;
  }
}
